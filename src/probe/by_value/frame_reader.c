#include "probe/by_value/frame_reader.h"

#include <math.h>

#include "base/text.h"
#include "callchain/unwinder.h"
#include "capture/target/procfs.h"
#include "probe/backends/probed_code.h"
#include "probe/values/source.h"

enum {
    FIRST_COPY_BYTES = 16 << 10,
    COPY_GROWTH = 4,
    COPY_BYTES_MAX = 256 << 10,
    TEXT_BYTES_MAX = 360
};

static const char lost_register[] = "in a register that is not known";
static const char changed_register[] = "in a register that the call may have changed";

struct frame_reader {
    struct source_info info;
    struct processes *processes;
    struct location_cache *cache;
    struct unwinder *unwinder;
    struct object *object;    /* of the subject */
    struct index_map is_same; /* by object id: whether it is that one */
    VEC(uint8_t) stack;
    struct buf text;
};

/* One frame, as a source of values. */
struct frame_source {
    struct frame_reader *reader;
    const struct still_thread *thread;
    size_t index;
    enum believed_registers believed;
};

struct frame_reader *frame_reader_new(struct object_store *objects)
{
    struct frame_reader *reader =
        NEW(struct frame_reader, .info = {.arch = ARCH_HOST, .is_live = true},
            .cache = location_cache_new(objects, ARCH_HOST));
    reader->processes = processes_new(&reader->info, objects);
    reader->unwinder = unwinder_new(&reader->info, reader->processes, reader->cache);
    return reader;
}

void frame_reader_free(struct frame_reader *reader)
{
    unwinder_free(reader->unwinder);
    location_cache_free(reader->cache);
    processes_free(reader->processes);
    index_map_free(&reader->is_same);
    vec_free(&reader->stack);
    buf_free(&reader->text);
    free(reader);
}

void frame_reader_follow(struct frame_reader *reader, const struct record *record)
{
    processes_apply(reader->processes, record);
}

static const char *read_register(void *context, unsigned number, uint64_t *out)
{
    const struct frame_source *frame = context;
    if (!register_is_believed(frame->believed, number))
        return changed_register;
    return unwinder_register(frame->reader->unwinder, frame->index, number, out) ? NULL
                                                                                 : lost_register;
}

/* Unwind tables are not read for where a callee has saved a vector register. On x86-64 none does,
 * so one that gcc still uses has not been touched. */
static const char *read_vector(void *context, unsigned number, uint8_t out[VECTOR_BYTES])
{
    const struct frame_source *frame = context;
    if (frame->index && (frame->believed != BELIEVE_ALL ||
                         !unwinder_frames_are_plain(frame->reader->unwinder, frame->index)))
        return changed_register;
    return frame->thread->held && held_thread_vector(frame->thread->held, number, out)
               ? NULL
               : lost_register;
}

static const char *read_memory(void *context, uint64_t address, void *out, size_t *size)
{
    const struct frame_source *frame = context;
    *size = procfs_read_memory(frame->thread->tid, address, out, *size);
    return *size ? NULL : "behind a bad pointer";
}

static const char *read_thread_pointer(void *context, uint64_t *out)
{
    const struct held_thread *held = ((const struct frame_source *)context)->thread->held;
    *out = held ? held->thread_pointer : 0;
    return *out ? NULL : lost_register;
}

static void add_power(struct buf *out, const struct value *value)
{
    long double number = value_number(value), size = fabsl(number);
    bool is_float = value->type->kind == VALUE_FLOAT;
    if (!isnormal(number) || (!is_float && size == 1))
        return buf_printf(out, "%Lg", number);
    long double low = ldexpl(1, ilogbl(size)), high = 2 * low - !is_float;
    buf_printf(out, is_float ? "%Lg..%Lg" : "%.0Lf..%.0Lf", number < 0 ? -high : low,
               number < 0 ? -low : high);
}

static void add_label(struct buf *out, const struct value *value, bool in_powers)
{
    bool is_string = value->type->kind == VALUE_STRING;
    for (size_t i = 0; is_string && i < value->text_length; i++)
        buf_add(out, value->text[i] ? &value->text[i] : "\\0", value->text[i] ? 1 : 2);
    if (!is_string)
        (in_powers && value_is_number(value) ? add_power : value_format)(out, value);
    size_t length = MIN(out->length, TEXT_BYTES_MAX);
    while (length && length < out->length && (out->data[length] & 0xc0) == 0x80)
        length--;
    bool is_cut = length < out->length || (is_string && value->is_cut);
    buf_truncate(out, length);
    buf_puts(out, is_cut ? "..." : "");
}

/* False unless the frame is in the subject's object. */
static bool find_address(struct frame_reader *reader, uint32_t number, elf_addr *out)
{
    const struct cached_location *location = &reader->cache->all.items[number];
    bool is_new;
    uint32_t *is_same = index_map_insert(&reader->is_same, location->object->id, &is_new);
    if (is_new)
        *is_same = probed_object_is(location->object, reader->object);
    return *is_same &&
           object_offset_to_elf(reader->object,
                                (file_off){location->offset.v - location->is_return}, out);
}

static struct finding read_frame(struct frame_source *frame, const struct subject *subject,
                                 const struct stack *stack, elf_addr address)
{
    struct frame_reader *reader = frame->reader;
    const struct subject_site *site = subject_site_at(subject, address);
    bool is_return = reader->cache->all.items[stack->locations[frame->index]].is_return;
    elf_addr next = {address.v + is_return};
    frame->believed = is_return ? site->believed : BELIEVE_ALL;
    const struct value_source source = {.context = frame,
                                        .read_register = read_register,
                                        .read_vector = read_vector,
                                        .read_memory = read_memory,
                                        .read_thread_pointer = read_thread_pointer,
                                        .lacking = lost_register,
                                        .load_bias = stack->addresses[frame->index] - next.v,
                                        .is_remote = true};
    struct value value = fetch_value(site->fetch, next, &source);
    if (value.missing == changed_register && site->after)
        value = fetch_value(site->after, next, &source);
    struct finding finding = {value.missing ? FOUND_NOTHING : FOUND_VALUE, .why = value.missing,
                              .wants_registers = value.missing == lost_register,
                              .trail.starts_at_leaf = !is_return};
    /* A structure of which only a part could be read would pass for another value. */
    for (size_t i = 0; !frame->thread->held && i < value.part_count; i++)
        if (value.parts[i].missing == lost_register)
            finding =
                (struct finding){FOUND_NOTHING, .why = lost_register, .wants_registers = true};
    buf_truncate(&reader->text, 0);
    if (finding.kind == FOUND_VALUE)
        add_label(&reader->text, &value, subject->in_powers);
    finding.text = buf_text(&reader->text);
    value_free(&value);
    struct frame_trail *trail = &finding.trail;
    for (size_t i = frame->index; finding.why && i < stack->depth && trail->count < TRAIL_FRAMES;
         i++)
        trail->count += find_address(reader, stack->locations[i], &trail->addresses[trail->count]);
    return finding;
}

/* Returns false if the copy of the stack has run out before the subject's function. */
static bool search_stack(struct frame_reader *reader, const struct subject *subject,
                         const struct still_thread *thread, const struct sample_record *sample,
                         struct finding *out)
{
    const struct perf_event_attr attr = {.sample_type =
                                             PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
                                         .sample_regs_user = thread->register_mask,
                                         .sample_stack_user = FIRST_COPY_BYTES};
    const struct record record = {.cpumode = PERF_RECORD_MISC_USER, .sample = *sample};
    const struct task *task = processes_task(reader->processes, thread->pid, thread->tid);
    const struct stack *stack = unwinder_unwind(reader->unwinder, &record, &attr, task->process);
    reader->cache->fresh.count = 0;
    for (size_t i = 0; i < stack->depth; i++) {
        elf_addr address;
        if (find_address(reader, stack->locations[i], &address) &&
            subject_site_at(subject, address)) {
            *out = read_frame(&(struct frame_source){reader, thread, .index = i}, subject, stack,
                              address);
            return true;
        }
    }
    *out = stack->cut == CUT_NONE && task->process->space
               ? (struct finding){.kind = FOUND_OUTSIDE}
               : (struct finding){FOUND_NOTHING, .why = "beyond where the stack could be unwound",
                                  .wants_registers = true};
    return stack->cut != CUT_STACK_COPY;
}

struct finding frame_reader_read(struct frame_reader *reader, const struct subject *subject,
                                 const struct still_thread *thread)
{
    if (reader->object != subject->object)
        index_map_clear(&reader->is_same);
    reader->object = subject->object;
    struct sample_record sample = *thread->sample;
    struct finding finding;
    sample.chain.count = 0;
    for (size_t size = MAX(sample.stack.size, FIRST_COPY_BYTES);; size *= COPY_GROWTH) {
        if (sample.stack.size < size && (sample.stack_is_full || !sample.stack.size)) {
            vec_resize(&reader->stack, MAX(size, reader->stack.count));
            sample.stack = (struct bytes){
                reader->stack.items,
                procfs_read_memory(thread->tid, thread->stack_pointer, reader->stack.items, size)};
            sample.stack_is_full = sample.stack.size == size;
        }
        if (search_stack(reader, subject, thread, &sample, &finding) || size >= COPY_BYTES_MAX)
            return finding;
    }
}
