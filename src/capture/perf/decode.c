#include "capture/perf/decode.h"

#include <sys/sysmacros.h>

#include "base/buf.h"
#include "base/map.h"
#include "base/vec.h"
#include "capture/perfdata/details.h"
#include "capture/perfdata/format.h"

#define TRAILER_FIELDS                                                                             \
    (PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID |                 \
     PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER)

/* Offsets count from a record's start, and distances back from its end; 0 means absent. */
struct sample_layout {
    uint64_t fields, read_format, default_period;
    uint32_t time_offset, id_offset;
    uint32_t trailer_size, time_distance, id_distance;
    uint32_t register_count;
    bool has_hw_index, has_branch_counters, is_inherited;
};

struct counter_key {
    uint64_t id;
    int64_t tid;
};
MAP_DEFINE(counter_map, struct counter_key, uint64_t);

struct decoder {
    bool swap;
    VEC(struct sample_layout) events;
    struct index_map event_of_id;

    struct counter_map counters; /* the last value read from each */
    struct record group_sample;
    struct cursor members; /* the counters of group_sample that are still to be looked at */

    uint64_t lost_in_rings, lost_in_summary;
    u64_vec swapped;
    struct buf name;
    struct sample_details details;
};

struct raw_header {
    uint32_t type;
    uint16_t misc;
};

struct decoder *decoder_new(bool swap)
{
    struct decoder *decoder = xcalloc(1, sizeof *decoder);
    decoder->swap = swap;
    if (swap)
        vec_reserve(&decoder->swapped, RECORD_SIZE_MAX / 8 + 1);
    return decoder;
}

void decoder_free(struct decoder *decoder)
{
    if (!decoder)
        return;
    vec_free(&decoder->events);
    index_map_free(&decoder->event_of_id);
    counter_map_free(&decoder->counters);
    vec_free(&decoder->swapped);
    buf_free(&decoder->name);
    free(decoder);
}

static uint32_t size_of_fields(uint64_t fields)
{
    return 8 * (uint32_t)__builtin_popcountll(fields);
}

static void place_sample_fields(struct sample_layout *layout)
{
    const uint64_t before_time = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID;
    const uint64_t before_id = before_time | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR;
    if (layout->fields & PERF_SAMPLE_TIME)
        layout->time_offset = RECORD_HEADER_SIZE + size_of_fields(layout->fields & before_time);
    if (layout->fields & PERF_SAMPLE_IDENTIFIER)
        layout->id_offset = RECORD_HEADER_SIZE;
    else if (layout->fields & PERF_SAMPLE_ID)
        layout->id_offset = RECORD_HEADER_SIZE + size_of_fields(layout->fields & before_id);
}

static void place_trailer_fields(struct sample_layout *layout)
{
    uint64_t fields = layout->fields & TRAILER_FIELDS;
    layout->trailer_size = size_of_fields(fields);
    if (fields & PERF_SAMPLE_TIME)
        layout->time_distance = size_of_fields(fields & ~(uint64_t)PERF_SAMPLE_TID);
    if (fields & PERF_SAMPLE_IDENTIFIER)
        layout->id_distance = 8;
    else if (fields & PERF_SAMPLE_ID)
        layout->id_distance =
            size_of_fields(fields & ~(uint64_t)(PERF_SAMPLE_TID | PERF_SAMPLE_TIME));
}

uint32_t decoder_add_event(struct decoder *decoder, const struct perf_event_attr *attr)
{
    struct sample_layout layout = {
        .fields = attr->sample_type,
        .read_format = attr->read_format,
        .default_period = MAX(attr->sample_period, 1),
        .register_count = (uint32_t)__builtin_popcountll(attr->sample_regs_user),
        .has_hw_index = attr->branch_sample_type & BRANCH_HAS_HW_INDEX,
        .has_branch_counters = attr->branch_sample_type & BRANCH_HAS_COUNTERS,
        .is_inherited = attr->inherit,
    };
    place_sample_fields(&layout);
    if (attr->sample_id_all)
        place_trailer_fields(&layout);
    vec_push(&decoder->events, layout);
    return (uint32_t)decoder->events.count - 1;
}

void decoder_add_id(struct decoder *decoder, uint32_t event, uint64_t id)
{
    *index_map_insert(&decoder->event_of_id, id, NULL) = event;
}

void decoder_add_group(struct decoder *decoder, uint32_t leader, uint32_t count)
{
    size_t end = MIN((size_t)leader + count, decoder->events.count);
    bool has_counters = false;
    for (size_t event = leader; event < end; event++)
        has_counters |= decoder->events.items[event].has_branch_counters;
    for (size_t event = leader; event < end; event++)
        decoder->events.items[event].has_branch_counters = has_counters;
}

/* 0 if it is not there. An offset that wrapped below zero is not there either. */
static inline uint64_t peek(const struct decoder *decoder, struct bytes raw, size_t offset)
{
    if (offset < RECORD_HEADER_SIZE || offset > raw.size || raw.size - offset < 8)
        return 0;
    uint64_t word = word_at(raw.data + offset, 0);
    return decoder->swap ? __builtin_bswap64(word) : word;
}

static inline const struct sample_layout *layout_of_id(const struct decoder *decoder, uint64_t id)
{
    if (decoder->events.count == 1 || !id)
        return decoder->events.items;
    const uint32_t *event = index_map_find(&decoder->event_of_id, id);
    return event ? &decoder->events.items[*event] : NULL;
}

/* NULL only for a sample of an unknown event, or while there are no events. */
static inline const struct sample_layout *layout_of(const struct decoder *decoder, struct bytes raw,
                                                    bool is_sample)
{
    const struct sample_layout *first = decoder->events.items;
    if (decoder->events.count <= 1)
        return first;
    if (is_sample)
        return layout_of_id(decoder, peek(decoder, raw, first->id_offset));
    const struct sample_layout *found =
        layout_of_id(decoder, peek(decoder, raw, raw.size - first->id_distance));
    return found ? found : first;
}

__attribute__((flatten)) uint64_t decoder_time(const struct decoder *decoder, struct bytes raw)
{
    struct cursor cursor = cursor_over(raw.data, raw.size, decoder->swap);
    uint32_t type = cursor_u32(&cursor);
    bool is_sample = type == PERF_RECORD_SAMPLE;
    const struct sample_layout *layout =
        type < TYPE_ATTR ? layout_of(decoder, raw, is_sample) : NULL;
    if (!layout)
        return 0;
    uint64_t time =
        peek(decoder, raw, is_sample ? layout->time_offset : raw.size - layout->time_distance);
    return time == UINT64_MAX ? 0 : time;
}

static inline struct words take_words(struct decoder *decoder, struct cursor *cursor,
                                      uint64_t count, size_t words_each)
{
    const uint8_t *data = cursor_take(cursor, count, 8 * words_each);
    if (!data)
        return (struct words){0};
    struct words words = {data, count * words_each};
    if (decoder->swap) {
        uint64_t *swapped = decoder->swapped.items + decoder->swapped.count;
        for (size_t i = 0; i < words.count; i++)
            swapped[i] = __builtin_bswap64(word_at(data, i));
        decoder->swapped.count += words.count;
        words.data = (const uint8_t *)swapped;
    }
    return words;
}

static inline void skip_fields(struct cursor *cursor, uint64_t fields)
{
    for (; fields; fields &= fields - 1)
        cursor_take(cursor, 1, 8);
}

static inline void read_task(struct cursor *cursor, struct record *out)
{
    out->pid = (pid_t)cursor_u32(cursor);
    out->tid = (pid_t)cursor_u32(cursor);
}

/* From TID to CPU, which samples and trailers share. */
static inline void read_identity(struct cursor *cursor, uint64_t fields, struct record *out)
{
    if (fields & PERF_SAMPLE_TID)
        read_task(cursor, out);
    if (fields & PERF_SAMPLE_TIME) {
        uint64_t time = cursor_u64(cursor);
        out->time = time == UINT64_MAX ? 0 : time;
    }
    skip_fields(cursor, fields & (PERF_SAMPLE_ADDR | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID));
    if (fields & PERF_SAMPLE_CPU) {
        out->cpu = (int32_t)cursor_u32(cursor);
        cursor_u32(cursor);
    }
}

static uint64_t read_times(uint64_t format)
{
    return format & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING);
}

/* Returns the counters, or nothing if they have no ids to tell them apart. */
static struct cursor take_counters(struct cursor *cursor, uint64_t format)
{
    uint64_t count = 1;
    size_t size = 8 + size_of_fields(format & (PERF_FORMAT_ID | READ_FORMAT_LOST));
    if (format & PERF_FORMAT_GROUP) {
        count = cursor_u64(cursor);
        skip_fields(cursor, read_times(format));
    } else {
        size += size_of_fields(read_times(format));
    }
    const uint8_t *data = cursor_take(cursor, count, size);
    if (!data || !(format & PERF_FORMAT_ID))
        return (struct cursor){0};
    return cursor_over(data, count * size, cursor->swap);
}

bool decoder_next_member(struct decoder *decoder, struct record *out)
{
    struct cursor *members = &decoder->members;
    while (cursor_left(members)) {
        const struct sample_layout *leader = &decoder->events.items[decoder->group_sample.event];
        uint64_t value = cursor_u64(members);
        if (!(leader->read_format & PERF_FORMAT_GROUP))
            skip_fields(members, read_times(leader->read_format));
        struct counter_key key = {cursor_u64(members), -1};
        skip_fields(members, leader->read_format & READ_FORMAT_LOST);

        const struct sample_layout *member = layout_of_id(decoder, key.id);
        if (!member)
            continue;
        if (leader->is_inherited)
            key.tid = decoder->group_sample.tid;
        uint64_t *last = counter_map_insert(&decoder->counters, key, NULL);
        /* A counter falls only when it starts again, as for a thread id that is reused. */
        uint64_t rise = value >= *last ? value - *last : value;
        *last = value;
        if (rise) {
            *out = decoder->group_sample;
            out->event = (uint32_t)(member - decoder->events.items);
            out->sample.period = rise;
            return true;
        }
    }
    return false;
}

static void read_branches(struct decoder *decoder, const struct sample_layout *layout,
                          struct cursor *cursor, struct sample_record *sample)
{
    uint64_t count = cursor_u64(cursor);
    if (layout->has_hw_index)
        cursor_u64(cursor);
    sample->branches = take_words(decoder, cursor, count, 3);
    if (layout->has_branch_counters)
        cursor_take(cursor, count, 8);
}

static void read_stack(struct cursor *cursor, struct sample_record *sample)
{
    uint64_t room = cursor_u64(cursor);
    if (!room)
        return;
    const uint8_t *data = cursor_take(cursor, room, 1);
    uint64_t valid = cursor_u64(cursor);
    cursor->failed |= valid > room;
    sample->stack = (struct bytes){data, valid};
    sample->stack_is_full = valid == room;
}

static bool has_own_fields(struct cursor *cursor, size_t count)
{
    return cursor_left(cursor) >= 8 * (1 + count) && cursor_u64(cursor) == OWN_FIELDS_MAGIC;
}

/* The fields that follow the stack are of no use to us, so they are not even stepped over. */
static enum decoded decode_sample(struct decoder *decoder, const struct sample_layout *layout,
                                  struct cursor cursor, struct record *out)
{
    uint64_t fields = layout->fields;
    struct sample_record *sample = &out->sample;
    struct cursor counters = {0};
    out->kind = RECORD_SAMPLE;
    skip_fields(&cursor, fields & PERF_SAMPLE_IDENTIFIER);
    if (fields & PERF_SAMPLE_IP)
        sample->ip.v = cursor_u64(&cursor);
    read_identity(&cursor, fields, out);
    sample->period = fields & PERF_SAMPLE_PERIOD ? cursor_u64(&cursor) : layout->default_period;
    if (fields & PERF_SAMPLE_READ)
        counters = take_counters(&cursor, layout->read_format);
    if (fields & PERF_SAMPLE_CALLCHAIN)
        sample->chain = take_words(decoder, &cursor, cursor_u64(&cursor), 1);
    if (fields & PERF_SAMPLE_RAW) {
        sample->raw.size = cursor_u32(&cursor);
        sample->raw.data = cursor_take(&cursor, sample->raw.size, 1);
    }
    if (fields & PERF_SAMPLE_BRANCH_STACK)
        read_branches(decoder, layout, &cursor, sample);
    if (fields & PERF_SAMPLE_REGS_USER) {
        sample->regs_abi = cursor_u64(&cursor);
        if (sample->regs_abi)
            sample->regs = take_words(decoder, &cursor, layout->register_count, 1);
    }
    if (fields & PERF_SAMPLE_STACK_USER)
        read_stack(&cursor, sample);

    if (cursor.failed)
        return DECODED_DAMAGED;
    if (has_own_fields(&cursor, 1)) {
        struct cursor rest = cursor;
        details_decode(&rest, &decoder->details);
        sample->details = &decoder->details;
    }
    if (!counters.base)
        return DECODED_RECORD;
    decoder->group_sample = *out;
    decoder->members = counters;
    return decoder_next_member(decoder, out) ? DECODED_RECORD : DECODED_NOTHING;
}

/* Copied, because it may lack its NUL, and a mapped file may change after we have looked. */
static const char *take_name(struct decoder *decoder, struct cursor *cursor)
{
    size_t room = cursor_left(cursor);
    const char *name = (const char *)cursor_take(cursor, room, 1);
    cursor->failed |= !room;
    buf_truncate(&decoder->name, 0);
    if (name)
        buf_add(&decoder->name, name, strnlen(name, room));
    return buf_text(&decoder->name);
}

static void read_file_identity(struct cursor *cursor, uint16_t misc, struct mmap_record *map)
{
    if (misc & MISC_MMAP_BUILD_ID) {
        const uint8_t *field = cursor_take(cursor, 4 + BUILD_ID_MAX, 1);
        uint8_t size = field ? field[0] : 0;
        map->build_id.size = MIN(size, BUILD_ID_MAX);
        if (size)
            memcpy(map->build_id.bytes, field + 4, map->build_id.size);
    } else {
        uint32_t major = cursor_u32(cursor), minor = cursor_u32(cursor);
        map->device = makedev(major, minor);
        map->inode = cursor_u64(cursor);
        cursor_u64(cursor); /* the inode's generation */
    }
    cursor_take(cursor, 2, 4); /* protection and flags */
}

static void read_mmap(struct decoder *decoder, struct raw_header header, struct cursor *cursor,
                      struct record *out)
{
    out->kind = RECORD_MMAP;
    read_task(cursor, out);
    out->mmap.start.v = cursor_u64(cursor);
    out->mmap.length = cursor_u64(cursor);
    out->mmap.offset = cursor_u64(cursor);
    if (header.type == PERF_RECORD_MMAP2)
        read_file_identity(cursor, header.misc, &out->mmap);
    out->mmap.path = take_name(decoder, cursor);
    out->mmap.executable = !(header.misc & PERF_RECORD_MISC_MMAP_DATA);
    if (out->cpumode == PERF_RECORD_MISC_KERNEL)
        out->pid = out->tid = -1;
}

/* Code that the kernel made, such as a BPF program, is a mapping named after it. */
static bool read_kernel_symbol(struct decoder *decoder, struct cursor *cursor, struct record *out)
{
    out->kind = RECORD_MMAP;
    out->pid = out->tid = -1;
    out->cpumode = PERF_RECORD_MISC_KERNEL;
    out->mmap.start.v = cursor_u64(cursor);
    out->mmap.length = cursor_u32(cursor);
    cursor_u16(cursor); /* its kind */
    uint16_t flags = cursor_u16(cursor);
    out->mmap.path = take_name(decoder, cursor);
    out->mmap.executable = true;
    return out->mmap.length && !(flags & KSYMBOL_UNREGISTER);
}

static void read_fork_or_exit(struct raw_header header, struct cursor *cursor, struct record *out)
{
    out->kind = header.type == PERF_RECORD_FORK ? RECORD_FORK : RECORD_EXIT;
    out->pid = (pid_t)cursor_u32(cursor);
    out->task.parent_pid = (pid_t)cursor_u32(cursor);
    out->tid = (pid_t)cursor_u32(cursor);
    out->task.parent_tid = (pid_t)cursor_u32(cursor);
    out->task.was_running = header.misc & PERF_RECORD_MISC_FORK_EXEC;
}

/* perf ends a recording with a summary of what the rings lost, which they have mostly reported
 * already. So the loss is the greater of the two tallies, and this returns what `more` adds. */
static uint64_t tally_loss(struct decoder *decoder, uint64_t *tally, uint64_t more)
{
    uint64_t before = MAX(decoder->lost_in_rings, decoder->lost_in_summary);
    *tally += more;
    return *tally > before ? *tally - before : 0;
}

static bool read_loss(struct decoder *decoder, const struct sample_layout *layout,
                      struct raw_header header, struct cursor *cursor, struct record *out)
{
    out->kind = RECORD_LOST;
    if (header.type == PERF_RECORD_LOST) {
        const struct sample_layout *loser = layout_of_id(decoder, cursor_u64(cursor));
        if (loser)
            out->event = (uint32_t)(loser - decoder->events.items);
        out->lost = tally_loss(decoder, &decoder->lost_in_rings, cursor_u64(cursor));
    } else if (!(header.misc & MISC_LOST_TO_FILTER)) {
        out->lost = cursor_u64(cursor);
        uint64_t loss = has_own_fields(cursor, 1) ? cursor_u64(cursor) : LOSS_UNREAD;
        out->loss = loss < LOSS_KINDS ? (enum loss)loss : LOSS_UNREAD;
        if (!out->time && layout->read_format & READ_FORMAT_LOST)
            out->lost = tally_loss(decoder, &decoder->lost_in_summary, out->lost);
    }
    return out->lost;
}

static bool read_coverage(struct cursor own, struct record *out)
{
    int64_t fields[sizeof out->coverage / 8];
    if (!has_own_fields(&own, COUNT_OF(fields)))
        return false;
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        fields[i] = (int64_t)cursor_u64(&own);
    out->kind = RECORD_COVERAGE;
    memcpy(&out->coverage, fields, sizeof fields);
    return true;
}

static bool read_own_record(struct decoder *decoder, struct cursor body, struct record *out)
{
    read_task(&body, out);
    cursor_take(&body, 2, 8); /* a count and its id */
    if (body.failed || read_coverage(body, out))
        return !body.failed;
    uint64_t magic = cursor_u64(&body);
    if (magic == COMMAND_LINE_MAGIC) {
        out->kind = RECORD_COMMAND_LINE;
        out->command_line = take_name(decoder, &body);
    } else if (magic == CALL_CHOICE_MAGIC) {
        out->kind = RECORD_CALL_CHOICE;
        out->call_choice.slower_than = cursor_u64(&body);
        out->call_choice.covered_percent = cursor_u64(&body);
        out->call_choice.function = take_name(decoder, &body);
    } else {
        return false;
    }
    return !body.failed;
}

/* Reads the trailer, and takes it off the end of `body`. */
static void split_trailer(const struct sample_layout *layout, struct cursor *body,
                          struct record *out)
{
    if (!layout->trailer_size)
        return;
    if (cursor_left(body) < layout->trailer_size) {
        body->failed = true;
        return;
    }
    body->size -= layout->trailer_size;
    struct cursor trailer = cursor_over(body->base + body->size, layout->trailer_size, body->swap);
    read_identity(&trailer, layout->fields & TRAILER_FIELDS, out);
}

/* `raw` holds at least a header. */
static inline struct cursor body_of(struct bytes raw, bool swap)
{
    return (struct cursor){.base = raw.data,
                           .size = MIN(raw.size, RECORD_SIZE_MAX),
                           .at = RECORD_HEADER_SIZE,
                           .swap = swap};
}

static __attribute__((noinline)) enum decoded decode_other(struct decoder *decoder,
                                                           const struct sample_layout *layout,
                                                           struct raw_header header,
                                                           struct bytes raw, struct record *out)
{
    struct cursor body = body_of(raw, decoder->swap);
    bool is_of_use = true;
    split_trailer(layout, &body, out);
    switch (header.type) {
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        read_mmap(decoder, header, &body, out);
        break;
    case PERF_RECORD_KSYMBOL:
        is_of_use = read_kernel_symbol(decoder, &body, out);
        break;
    case PERF_RECORD_COMM:
        out->kind = RECORD_COMM;
        read_task(&body, out);
        out->comm.name = take_name(decoder, &body);
        out->comm.is_exec = header.misc & PERF_RECORD_MISC_COMM_EXEC;
        break;
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        read_fork_or_exit(header, &body, out);
        break;
    case PERF_RECORD_LOST:
    case PERF_RECORD_LOST_SAMPLES:
        is_of_use = read_loss(decoder, layout, header, &body, out);
        break;
    case PERF_RECORD_READ:
        if (!read_own_record(decoder, body, out))
            return DECODED_NOTHING;
        break;
    case PERF_RECORD_SWITCH:
    case PERF_RECORD_SWITCH_CPU_WIDE:
        out->kind = RECORD_SWITCH;
        out->switched.is_out = header.misc & PERF_RECORD_MISC_SWITCH_OUT;
        out->switched.is_preempted = header.misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;
        break;
    case PERF_RECORD_THROTTLE:
        out->kind = RECORD_THROTTLE;
        break;
    default:
        return DECODED_NOTHING;
    }
    if (body.failed)
        return DECODED_DAMAGED;
    return is_of_use ? DECODED_RECORD : DECODED_NOTHING;
}

/* Returns a cursor at the record's body. */
static inline struct cursor begin_record(struct decoder *decoder, struct bytes raw,
                                         struct raw_header *header)
{
    struct cursor cursor = cursor_over(raw.data, MIN(raw.size, RECORD_SIZE_MAX), decoder->swap);
    header->type = cursor_u32(&cursor);
    header->misc = cursor_u16(&cursor);
    cursor_u16(&cursor);
    decoder->members.at = decoder->members.size;
    decoder->swapped.count = 0;
    return cursor;
}

__attribute__((flatten)) enum decoded decoder_decode(struct decoder *decoder, struct bytes raw,
                                                     struct record *out)
{
    /* Copying this compiles to a few moves; clearing the record in place is a slow string store. */
    static const struct record blank = {.pid = -1, .tid = -1, .cpu = -1};
    struct raw_header header;
    struct cursor body = begin_record(decoder, raw, &header);
    if (header.type >= TYPE_ATTR)
        return DECODED_NOTHING;
    bool is_sample = header.type == PERF_RECORD_SAMPLE;
    const struct sample_layout *layout = layout_of(decoder, raw, is_sample);
    if (!layout || body.failed)
        return DECODED_DAMAGED;
    memcpy(out, &blank, sizeof blank);
    out->event = (uint32_t)(layout - decoder->events.items);
    out->cpumode = header.misc & PERF_RECORD_MISC_CPUMODE_MASK;
    if (!is_sample)
        return decode_other(decoder, layout, header, raw, out);
    /* A copy of the decoding for our own byte order has no swaps to consider. */
    return decoder->swap ? decode_sample(decoder, layout, body_of(raw, true), out)
                         : decode_sample(decoder, layout, body_of(raw, false), out);
}

bool decoder_decode_deferred(struct decoder *decoder, struct bytes raw, struct deferred_chain *out)
{
    struct raw_header header;
    struct cursor body = begin_record(decoder, raw, &header);
    const struct sample_layout *layout = layout_of(decoder, raw, false);
    if (!layout)
        return false;
    struct record identity = {.tid = -1};
    split_trailer(layout, &body, &identity);
    out->tid = identity.tid;
    out->cookie = cursor_u64(&body);
    out->chain = take_words(decoder, &body, cursor_u64(&body), 1);
    return !body.failed;
}
