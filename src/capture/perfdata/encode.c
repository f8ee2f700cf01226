#include "capture/perfdata/encode.h"

#include <sys/sysmacros.h>

#include "capture/perfdata/details.h"
#include "capture/perfdata/format.h"

enum {
    NAME_LENGTH_MAX = 4095,
    CHAIN_MAX = 5500,
    BRANCHES_MAX = 128,
    RAW_MAX = 8 << 10,
    /* Those leave room for the fixed fields and the registers. A stack gets what is left. */
    ALIGNED_RECORD_MAX = RECORD_SIZE_MAX / 8 * 8,
};

static struct perf_event_attr attr_for_writing(struct perf_event_attr attr, bool needs_id,
                                               bool raw_stacks)
{
    uint64_t kept = PERF_SAMPLE_CPU | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_RAW;
    if (raw_stacks)
        kept |= PERF_SAMPLE_BRANCH_STACK | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    attr.sample_type = (attr.sample_type & kept) | PERF_SAMPLE_IP | PERF_SAMPLE_TID |
                       PERF_SAMPLE_TIME | PERF_SAMPLE_PERIOD |
                       (needs_id ? PERF_SAMPLE_IDENTIFIER : 0);
    attr.branch_sample_type &= ~(uint64_t)(BRANCH_HAS_HW_INDEX | BRANCH_HAS_COUNTERS);
    if (!raw_stacks) {
        attr.branch_sample_type = attr.sample_regs_user = attr.sample_stack_user = 0;
        attr.exclude_callchain_user = 0;
    }
    attr.size = ENCODED_ATTR_SIZE;
    attr.read_format = PERF_FORMAT_ID;
    attr.sample_regs_intr = 0;
    attr.sample_id_all = 1;
    return attr;
}

void encoder_init(struct encoder *encoder, const struct source_info *info, bool raw_stacks)
{
    *encoder = (struct encoder){0};
    vec_each (event, &info->events) {
        struct perf_event_attr attr =
            attr_for_writing(event->attr, info->events.count > 1, raw_stacks);
        vec_push(&encoder->events, (struct source_event){.name = event->name, .attr = attr});
    }
}

void encoder_free(struct encoder *encoder)
{
    vec_free(&encoder->events);
}

void encode_attr(const struct perf_event_attr *attr, struct buf *out)
{
    size_t known = MIN(sizeof *attr, ENCODED_ATTR_SIZE);
    buf_add(out, attr, known);
    buf_repeat(out, 0, ENCODED_ATTR_SIZE - known);
}

size_t encode_begin(struct buf *out, uint32_t type, uint16_t misc)
{
    struct perf_event_header header = {.type = type, .misc = misc};
    buf_add(out, &header, sizeof header);
    return out->length - sizeof header;
}

void encode_end(struct buf *out, size_t start)
{
    uint16_t size = (uint16_t)(out->length - start);
    memcpy(out->data + start + offsetof(struct perf_event_header, size), &size, sizeof size);
}

static void put_pair(struct buf *out, int32_t first, int32_t second)
{
    buf_add(out, (int32_t[]){first, second}, 8);
}

static void put_bytes(struct buf *out, const uint8_t *data, size_t size)
{
    if (size)
        buf_add(out, data, size);
}

static void put_counted(struct buf *out, struct words words, size_t words_each, size_t limit)
{
    size_t count = MIN(words.count / words_each, limit);
    put_u64(out, count);
    put_bytes(out, words.data, 8 * words_each * count);
}

static void put_raw(struct buf *out, size_t start, struct bytes raw)
{
    size_t size = MIN(raw.size, RAW_MAX);
    put_u32(out, (uint32_t)((size + 4 + 7) / 8 * 8 - 4));
    put_bytes(out, raw.data, size);
    put_padding(out, start);
}

static void put_registers(struct buf *out, const struct perf_event_attr *attr,
                          const struct sample_record *sample)
{
    bool has_all = sample->regs.count == (size_t)__builtin_popcountll(attr->sample_regs_user);
    put_u64(out, has_all ? sample->regs_abi : 0);
    if (has_all && sample->regs_abi)
        put_bytes(out, sample->regs.data, 8 * sample->regs.count);
}

/* Only the valid bytes are kept, with a spare word if the copy did not fill its room. */
static void put_stack(struct buf *out, size_t start, const struct sample_record *sample)
{
    size_t room_max =
        ALIGNED_RECORD_MAX - (out->length - start) - 16 - (sample->details ? DETAILS_BYTES_MAX : 0);
    size_t room = MIN((sample->stack.size + (sample->stack_is_full ? 0 : 8)) / 8 * 8, room_max);
    size_t valid = MIN(sample->stack.size, room);
    put_u64(out, valid ? room : 0);
    if (!valid)
        return;
    buf_add(out, sample->stack.data, valid);
    buf_repeat(out, 0, room - valid);
    put_u64(out, valid);
}

static size_t put_sample(struct buf *out, const struct perf_event_attr *attr,
                         const struct record *record)
{
    const struct sample_record *sample = &record->sample;
    size_t start = encode_begin(out, PERF_RECORD_SAMPLE, record->cpumode);
    if (attr->sample_type & PERF_SAMPLE_IDENTIFIER)
        put_u64(out, encoded_id(record->event));
    put_u64(out, sample->ip.v);
    put_pair(out, record->pid, record->tid);
    put_u64(out, record->time);
    if (attr->sample_type & PERF_SAMPLE_CPU)
        put_pair(out, record->cpu, 0);
    put_u64(out, sample->period);
    if (attr->sample_type & PERF_SAMPLE_CALLCHAIN)
        put_counted(out, sample->chain, 1, CHAIN_MAX);
    if (attr->sample_type & PERF_SAMPLE_RAW)
        put_raw(out, start, sample->raw);
    if (attr->sample_type & PERF_SAMPLE_BRANCH_STACK)
        put_counted(out, sample->branches, 3, BRANCHES_MAX);
    if (attr->sample_type & PERF_SAMPLE_REGS_USER)
        put_registers(out, attr, sample);
    if (attr->sample_type & PERF_SAMPLE_STACK_USER)
        put_stack(out, start, sample);
    if (sample->details)
        details_encode(sample->details, out);
    return start;
}

static void put_name(struct buf *out, size_t start, const char *name)
{
    buf_add(out, name, strnlen(name, NAME_LENGTH_MAX));
    buf_putc(out, 0);
    put_padding(out, start);
}

/* The build id goes into the record itself, which a pipe and an unfinished file then have too. */
static size_t put_mmap(struct buf *out, const struct record *record)
{
    enum { PROTECTION_READ = 1, PROTECTION_EXECUTE = 4, FLAG_PRIVATE = 2 };
    const struct mmap_record *map = &record->mmap;
    uint16_t misc = record->cpumode | (map->executable ? 0 : PERF_RECORD_MISC_MMAP_DATA) |
                    (map->build_id.size ? MISC_MMAP_BUILD_ID : 0);
    size_t start = encode_begin(out, PERF_RECORD_MMAP2, misc);
    put_pair(out, record->pid, record->tid);
    put_u64(out, map->start.v);
    put_u64(out, map->length);
    put_u64(out, map->offset);
    if (map->build_id.size) {
        buf_add(out, (uint8_t[4]){map->build_id.size}, 4);
        buf_add(out, map->build_id.bytes, BUILD_ID_MAX);
    } else {
        put_u32(out, major(map->device));
        put_u32(out, minor(map->device));
        put_u64(out, map->inode);
        put_u64(out, 0);
    }
    put_pair(out, PROTECTION_READ | (map->executable ? PROTECTION_EXECUTE : 0), FLAG_PRIVATE);
    put_name(out, start, map->path);
    return start;
}

static size_t put_comm(struct buf *out, const struct record *record)
{
    size_t start =
        encode_begin(out, PERF_RECORD_COMM, record->comm.is_exec ? PERF_RECORD_MISC_COMM_EXEC : 0);
    put_pair(out, record->pid, record->tid);
    put_name(out, start, record->comm.name);
    return start;
}

static size_t put_fork_or_exit(struct buf *out, const struct record *record)
{
    size_t start =
        encode_begin(out, record->kind == RECORD_FORK ? PERF_RECORD_FORK : PERF_RECORD_EXIT,
                     record->task.was_running ? PERF_RECORD_MISC_FORK_EXEC : 0);
    put_pair(out, record->pid, record->task.parent_pid);
    put_pair(out, record->tid, record->task.parent_tid);
    put_u64(out, record->time);
    return start;
}

static size_t put_loss_or_throttle(struct buf *out, const struct record *record)
{
    bool is_loss = record->kind == RECORD_LOST;
    size_t start = encode_begin(out, is_loss ? PERF_RECORD_LOST_SAMPLES : PERF_RECORD_THROTTLE, 0);
    put_u64(out, is_loss ? record->lost : record->time);
    if (!is_loss) {
        put_u64(out, encoded_id(record->event));
        put_u64(out, encoded_id(record->event)); /* as its stream's id */
    } else if (record->loss != LOSS_UNREAD) {
        put_u64(out, OWN_FIELDS_MAGIC);
        put_u64(out, record->loss);
    }
    return start;
}

/* To perf a record of our own is a count that was read, which it passes over. */
static size_t begin_own_record(struct buf *out, const struct record *record, uint64_t magic)
{
    size_t start = encode_begin(out, PERF_RECORD_READ, 0);
    put_pair(out, record->pid, record->tid);
    put_u64(out, 0);
    put_u64(out, encoded_id(record->event));
    put_u64(out, magic);
    return start;
}

static void put_trailer(struct buf *out, const struct perf_event_attr *attr,
                        const struct record *record)
{
    put_pair(out, record->pid, record->tid);
    put_u64(out, record->time);
    if (attr->sample_type & PERF_SAMPLE_CPU)
        put_pair(out, MAX(record->cpu, 0), 0);
    if (attr->sample_type & PERF_SAMPLE_IDENTIFIER)
        put_u64(out, encoded_id(record->event));
}

void encode_record(const struct encoder *encoder, const struct record *record, struct buf *out)
{
    const struct perf_event_attr *attr = &encoder->events.items[record->event].attr;
    size_t start = 0;
    switch (record->kind) {
    case RECORD_SAMPLE:
        encode_end(out, put_sample(out, attr, record));
        return;
    case RECORD_MMAP:
        start = put_mmap(out, record);
        break;
    case RECORD_COMM:
        start = put_comm(out, record);
        break;
    case RECORD_FORK:
    case RECORD_EXIT:
        start = put_fork_or_exit(out, record);
        break;
    case RECORD_LOST:
    case RECORD_THROTTLE:
        start = put_loss_or_throttle(out, record);
        break;
    case RECORD_COVERAGE:
        start = begin_own_record(out, record, OWN_FIELDS_MAGIC);
        buf_add(out, &record->coverage, sizeof record->coverage);
        break;
    case RECORD_COMMAND_LINE:
        start = begin_own_record(out, record, COMMAND_LINE_MAGIC);
        put_name(out, start, record->command_line);
        break;
    case RECORD_CALL_CHOICE:
        start = begin_own_record(out, record, CALL_CHOICE_MAGIC);
        put_u64(out, record->call_choice.slower_than);
        put_u64(out, record->call_choice.covered_percent);
        put_name(out, start, record->call_choice.function);
        break;
    case RECORD_SWITCH:
        start =
            encode_begin(out, PERF_RECORD_SWITCH,
                         record->switched.is_out * PERF_RECORD_MISC_SWITCH_OUT |
                             record->switched.is_preempted * PERF_RECORD_MISC_SWITCH_OUT_PREEMPT);
        break;
    case RECORD_SUBJECT: /* each sample names it */
    case RECORD_BURST:   /* its samples have been left out, which is all that it is for */
    case RECORD_CALL:
        return;
    }
    put_trailer(out, attr, record);
    encode_end(out, start);
}
