#include "callchain/batcher.h"

enum { CONTEXTS_REMEMBERED = 1 << 17 };

void batcher_init(struct batcher *batcher, struct source *source, struct object_store *objects)
{
    *batcher = (struct batcher){
        .source = source,
        .processes = processes_new(&source->info, objects),
        .cache = location_cache_new(objects, source->info.arch),
        .batch = xcalloc(1, sizeof *batcher->batch),
    };
    batcher->unwinder = unwinder_new(&source->info, batcher->processes, batcher->cache);
}

void batcher_free(struct batcher *batcher)
{
    batch_free(batcher->batch);
    unwinder_free(batcher->unwinder);
    location_cache_free(batcher->cache);
    processes_free(batcher->processes);
    context_numbers_free(&batcher->contexts);
    vec_free(&batcher->notes);
}

static uint32_t context_number(struct batcher *batcher, struct context context)
{
    if (!memcmp(&context, &batcher->last_context, sizeof context))
        return batcher->last_context_number;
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

static void add_sample(struct batcher *batcher, const struct record *record,
                       const struct perf_event_attr *attr)
{
    const struct task *task = processes_task(batcher->processes, record->pid, record->tid);
    const struct stack *stack = unwinder_unwind(batcher->unwinder, record, attr, task->process);
    struct context context = {record->event,
                              {{[LABEL_COMM] = interned_number(task->comm),
                                [LABEL_PID] = label_of_number(record->pid),
                                [LABEL_TID] = label_of_number(record->tid),
                                [LABEL_CPU] = label_of_number(record->cpu)}}};
    struct batch *batch = batcher->batch;
    vec_push(&batch->samples, {
                                  .time = record->time,
                                  .period = record->sample.period,
                                  .ip = record->sample.ip,
                                  .context = context_number(batcher, context),
                                  .depth = (uint16_t)stack->depth,
                                  .cut = (uint8_t)stack->cut,
                                  .has_attachment = record->sample.attachment,
                              });
    if (record->sample.attachment)
        vec_push(&batch->attachments, record->sample.attachment);
    vec_reserve(&batch->frames, batch->frames.count + stack->depth);
    memcpy(batch->frames.items + batch->frames.count, stack->locations,
           stack->depth * sizeof *stack->locations);
    batch->frames.count += stack->depth;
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

const struct mapping *batcher_add(struct batcher *batcher, const struct record *record,
                                  const struct perf_event_attr *attr)
{
    if (record->kind == RECORD_SAMPLE)
        add_sample(batcher, record,
                   attr ?: &batcher->source->info.events.items[record->event].attr);
    else if (record->kind == RECORD_LOST)
        add_loss(batcher, record);
    else if (record->kind == RECORD_THROTTLE)
        batcher->batch->throttles++;
    else if (record->kind == RECORD_COVERAGE)
        vec_push(&batcher->batch->coverage, {record->event, record->coverage});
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
    add_new_notes(batcher, is_final);
    if (batch_is_empty(batch))
        return NULL;
    vec_each (place, &batcher->cache->fresh)
        vec_push(&batch->locations, *place);
    batcher->cache->fresh.count = 0;
    batcher->batch = xcalloc(1, sizeof *batch);
    vec_reserve(&batcher->batch->samples, batch->samples.count);
    vec_reserve(&batcher->batch->frames, batch->frames.count);
    return batch;
}
