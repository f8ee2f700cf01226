#include "callchain/batcher.h"

#include "capture/waits/states.h"

enum { CONTEXTS_REMEMBERED = 1 << 17, WAKINGS_MAX = 1 << 14 };

void batcher_init(struct batcher *batcher, struct source *source, struct object_store *objects)
{
    *batcher = (struct batcher){
        .source = source,
        .processes = processes_new(&source->info, objects),
        .cache = location_cache_new(objects, source->info.arch),
        .batch = xcalloc(1, sizeof *batcher->batch),
        .running.of = {[LABEL_STATE] = label_of_state(STATE_RUNNING),
                       [LABEL_WAKER] = label_of_waker(WAKER_NONE)},
    };
    batcher->unwinder = unwinder_new(&source->info, batcher->processes, batcher->cache);
}

void batcher_use_crew(struct batcher *batcher, bool omits_repeats)
{
    batcher->crew = crew_new(&batcher->source->info, batcher->processes, batcher->cache,
                             batcher->unwinder, omits_repeats);
}

static void catch_up(struct batcher *batcher)
{
    if (batcher->crew)
        crew_catch_up(batcher->crew, batcher->batch);
}

void batcher_free(struct batcher *batcher)
{
    crew_free(batcher->crew);
    batch_free(batcher->batch);
    unwinder_free(batcher->unwinder);
    location_cache_free(batcher->cache);
    processes_free(batcher->processes);
    context_numbers_free(&batcher->contexts);
    index_map_free(&batcher->wakings);
    vec_free(&batcher->notes);
}

/* The fields of `fresh` have just been written one by one. Reading two at once, as memcmp() does,
 * would wait until both have reached the cache. */
static bool is_same_context(const struct context *fresh, const struct context *old)
{
    typedef uint32_t __attribute__((may_alias)) field;
    field differences = 0;
#pragma GCC unroll 16
    for (size_t i = 0; i < sizeof *old / sizeof differences; i++)
        differences |= ((const volatile field *)fresh)[i] ^ ((const field *)old)[i];
    return !differences;
}

static uint32_t context_number(struct batcher *batcher, struct context context)
{
    if (batcher->contexts.count == CONTEXTS_REMEMBERED)
        context_numbers_clear(&batcher->contexts);
    bool is_new;
    uint32_t *number = context_numbers_insert(&batcher->contexts, context, &is_new);
    if (is_new) {
        *number = batcher->context_count++;
        vec_push(&batcher->batch->contexts, context);
    }
    batcher->last_context = context;
    return batcher->last_context_number = *number;
}

/* Past WAKINGS_MAX different ones, a waker is not known. */
static uint32_t waking_number(struct batcher *batcher, const struct sample_details *details)
{
    static const struct perf_event_attr attr = {.sample_type = PERF_SAMPLE_CALLCHAIN,
                                                .sample_max_stack = UNWOUND_BY_COPY};
    if (details->waker_chain.count < 2)
        return 0;
    catch_up(batcher);
    const struct record waker = {
        .cpumode = PERF_RECORD_MISC_USER,
        .sample = {.ip = {word_at(details->waker_chain.data, 1)}, .chain = details->waker_chain}};
    const struct task *task =
        processes_task(batcher->processes, details->waker_pid, details->span.waker_tid);
    const struct stack *stack = unwinder_unwind(batcher->unwinder, &waker, &attr, task->process);
    struct batch_waking waking = {interned_number(task->comm), (uint32_t)stack->depth};
    uint64_t key = hash_mix(hash_bytes(stack->locations, stack->depth * sizeof *stack->locations),
                            waking.comm);
    const uint32_t *known = index_map_find(&batcher->wakings, key);
    if (known || batcher->wakings.count == WAKINGS_MAX)
        return known ? *known : 0;
    vec_push(&batcher->batch->wakings, waking);
    for (size_t i = 0; i < stack->depth; i++)
        vec_push(&batcher->batch->waking_frames, stack->locations[i]);
    uint32_t number = (uint32_t)batcher->wakings.count + 1;
    return *index_map_insert(&batcher->wakings, key, NULL) = number;
}

/* Of the batch's last sample. */
static void add_stack(struct batcher *batcher, const struct record *record,
                      const struct perf_event_attr *attr, const struct process *process)
{
    struct batch *batch = batcher->batch;
    if (batcher->crew) {
        crew_add(batcher->crew, batch, record, attr, process);
        return;
    }
    const struct stack *stack = unwinder_unwind(batcher->unwinder, record, attr, process);
    vec_last(&batch->samples).depth = (uint16_t)stack->depth;
    vec_last(&batch->samples).cut = (uint8_t)stack->cut;
    vec_reserve(&batch->frames, batch->frames.count + stack->depth);
    memcpy(batch->frames.items + batch->frames.count, stack->locations,
           stack->depth * sizeof *stack->locations);
    batch->frames.count += stack->depth;
}

static void add_sample(struct batcher *batcher, const struct record *record,
                       const struct perf_event_attr *attr)
{
    const struct sample_details *details = record->sample.details;
    struct context context = {record->event, details ? details->labels : batcher->running,
                              details ? waking_number(batcher, details) : 0, record->sample.call};
    const struct task *task = processes_task(batcher->processes, record->pid, record->tid);
    context.labels.of[LABEL_COMM] = interned_number(task->comm);
    context.labels.of[LABEL_CMDLINE] = interned_number(task->process->command_line);
    context.labels.of[LABEL_PID] = label_of_number(record->pid);
    context.labels.of[LABEL_TID] = label_of_number(record->tid);
    context.labels.of[LABEL_CPU] = label_of_number(record->cpu);
    bool has_span = details && details->span.samples;
    struct batch *batch = batcher->batch;
    batch->subject = batch->subject ?: details ? details->subject : NULL;
    uint32_t number = is_same_context(&context, &batcher->last_context)
                          ? batcher->last_context_number
                          : context_number(batcher, context);
    vec_reserve(&batch->samples, batch->samples.count + 1);
    batch->samples.items[batch->samples.count++] = (struct batch_sample){
        .time = record->time,
        .period = record->sample.period,
        .ip = record->sample.ip,
        .context = number,
        .has_attachment = record->sample.attachment,
        .has_span = has_span,
    };
    if (has_span)
        vec_push(&batch->spans, {details->span, context.labels});
    if (record->sample.attachment)
        vec_push(&batch->attachments, record->sample.attachment);
    add_stack(batcher, record, attr, task->process);
}

static void add_loss(struct batcher *batcher, const struct record *record)
{
    vec_each (loss, &batcher->batch->losses)
        if (loss->event == record->event && loss->kind == record->loss) {
            loss->samples += record->lost;
            return;
        }
    vec_push(&batcher->batch->losses, {record->event, record->loss, record->lost});
}

static void add_call_choice(struct batcher *batcher, const struct record *record)
{
    batcher->batch->call_choice = record->call_choice;
    batcher->batch->call_choice.function = intern(record->call_choice.function);
}

static void add_task(struct batcher *batcher, const struct record *record)
{
    processes_apply(batcher->processes, record);
    if (record->tid <= 0)
        return;
    const struct task *task = processes_task(batcher->processes, record->pid, record->tid);
    bool is_fork = record->kind == RECORD_FORK;
    bool is_timed = record->kind == RECORD_EXIT || (is_fork && !record->task.was_running) ||
                    (record->kind == RECORD_COMM && record->comm.is_exec);
    vec_push(&batcher->batch->tasks,
             {record->kind, task->process->pid, record->tid, is_fork ? record->task.parent_pid : 0,
              is_timed ? record->time : 0, interned_number(task->comm),
              interned_number(task->process->command_line)});
}

const struct mapping *batcher_add(struct batcher *batcher, const struct record *record,
                                  const struct perf_event_attr *attr)
{
    if (record->kind != RECORD_SAMPLE && processes_change_is_shared(batcher->processes, record))
        catch_up(batcher);
    if (record->kind == RECORD_SAMPLE)
        add_sample(batcher, record,
                   attr ?: &batcher->source->info.events.items[record->event].attr);
    else if (record->kind == RECORD_LOST)
        add_loss(batcher, record);
    else if (record->kind == RECORD_THROTTLE)
        batcher->batch->throttles++;
    else if (record->kind == RECORD_COVERAGE)
        vec_push(&batcher->batch->coverage, {record->event, record->coverage});
    else if (record->kind == RECORD_CALL_CHOICE)
        add_call_choice(batcher, record);
    else if (record->kind == RECORD_FORK || record->kind == RECORD_EXIT ||
             record->kind == RECORD_COMM || record->kind == RECORD_COMMAND_LINE)
        add_task(batcher, record);
    else
        return processes_apply(batcher->processes, record);
    return NULL;
}

static void add_new_notes(struct batcher *batcher, bool is_final)
{
    const note_vec *theirs = &batcher->source->notes;
    for (; batcher->source_notes < theirs->count; batcher->source_notes++)
        vec_push(&batcher->notes, theirs->items[batcher->source_notes]);
    processes_add_notes(batcher->processes, &batcher->notes);
    /* A note cannot be taken back, so a recording is judged as a whole. */
    if (is_final || batcher->source->info.is_live)
        unwinder_add_notes(batcher->unwinder, is_final, &batcher->notes);
    for (; batcher->notes_sent < batcher->notes.count; batcher->notes_sent++)
        vec_push(&batcher->batch->notes, batcher->notes.items[batcher->notes_sent]);
}

struct batch *batcher_take(struct batcher *batcher, bool is_final)
{
    struct batch *batch = batcher->batch;
    if (is_final && batcher->crew)
        crew_finish(batcher->crew, batch);
    add_new_notes(batcher, is_final);
    if (batch_is_empty(batch))
        return batcher->crew ? crew_take(batcher->crew) : NULL;
    batcher->batch = xcalloc(1, sizeof *batch);
    vec_reserve(&batcher->batch->samples, batch->samples.count);
    vec_reserve(&batcher->batch->frames, batch->frames.count);
    vec_reserve(&batcher->batch->repeats, batch->repeats.count);
    if (batcher->crew) {
        crew_give(batcher->crew, batch);
        return crew_take(batcher->crew);
    }
    location_cache_move_fresh(batcher->cache, batch);
    return batch;
}
