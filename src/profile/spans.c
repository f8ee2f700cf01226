#include "profile/spans.h"

#include "profile/store.h"
#include "profile/waits.h"

/* A merge goes through all cells, so it waits for enough contexts to be worth it. */
enum { MERGED_MIN = 1024, CELLS_PER_MERGED = 64 };

void spans_take_wakings(struct profile *profile, const struct batch *batch)
{
    const uint32_t *frames = batch->waking_frames.items;
    vec_each (waking, &batch->wakings) {
        struct waking_stack *stack = vec_push(&profile->waits->wakings, {.comm = waking->comm});
        for (uint32_t i = 0; i < waking->depth; i++)
            vec_push(&stack->frames, profile_input_location(profile, *frames++));
    }
}

static uint32_t new_context(struct profile *profile, uint32_t model)
{
    u32_vec *spare = &profile->store->spans.spare_contexts;
    if (!spare->count) {
        vec_push(spare, (uint32_t)profile->contexts.count);
        vec_resize(&profile->contexts, profile->contexts.count + 1);
    }
    uint32_t context = spare->items[--spare->count];
    profile->contexts.items[context] = profile->contexts.items[model];
    return context;
}

/* Returns the context for this part of a wait. */
static uint32_t follow_wait(struct profile *profile, const struct batch_span *part, uint32_t usual)
{
    struct spans *spans = &profile->store->spans;
    uint64_t key =
        (uint64_t)profile->contexts.items[usual].event << 32 | part->labels.of[LABEL_TID];
    const uint32_t *own = part->span.continues ? index_map_find(&spans->unfinished, key) : NULL;
    if (part->span.is_unfinished) {
        uint32_t context = own ? *own : new_context(profile, usual);
        return *index_map_insert(&spans->unfinished, key, NULL) = context;
    }
    if (own) {
        profile->contexts.items[*own] = profile->contexts.items[usual];
        vec_push(&spans->finished, {*own, usual});
        index_map_remove(&spans->unfinished, key);
    }
    return usual;
}

static void note_waker(struct profile *profile, uint32_t waking, pid_t tid)
{
    pid_vec *tids = &profile->waits->wakings.items[waking - 1].tids;
    if (tids->count < WAKER_THREADS_MAX && !pids_contain(tids, tid))
        vec_push(tids, tid);
}

static void note_thread(struct profile *profile, const struct batch_span *part, uint64_t period,
                        const location_id *frames, size_t depth)
{
    const struct span *span = &part->span;
    struct thread_now *now = thread_nows_insert(&profile->waits->threads,
                                                label_number(part->labels.of[LABEL_TID]), NULL);
    now->has_ended = span->ends_thread;
    /* Brief spells are spread thinly over the time of the others, and end with it. */
    float fill = (float)period / (float)MAX(span->end - span->start, period);
    if (span->end < now->time.end || (span->end == now->time.end && fill < now->fill))
        return;
    now->fill = fill;
    bool is_same = now->holder == span->holder && now->frames.count == depth &&
                   now->labels.of[LABEL_STATE] == part->labels.of[LABEL_STATE] &&
                   !memcmp(now->frames.items, frames, depth * sizeof *frames);
    now->labels = part->labels;
    now->holder = span->holder;
    now->time = (struct time_range){
        is_same && span->start <= now->time.end ? now->time.start : span->start, span->end};
    vec_resize(&now->frames, depth);
    memcpy(now->frames.items, frames, depth * sizeof *frames);
}

void spans_add(struct profile *profile, const struct batch_span *part, struct cell cell,
               const location_id *frames, size_t depth)
{
    const struct context *context = &profile->contexts.items[cell.context];
    if (context->waking)
        note_waker(profile, context->waking, part->span.waker_tid);
    if (!(profile->store->options.unused_keys & KEY_WAKER))
        cell.context = follow_wait(profile, part, cell.context);
    if (!cell.period)
        return;
    if (part->labels.of[LABEL_STATE] && part->span.start < TIME_UNPLACED)
        note_thread(profile, part, cell.period, frames, depth);
    vec_push(&profile->store->spans.coming, {cell, {part->span.start, part->span.end}});
}

void spans_flush(struct profile *profile)
{
    struct spans *spans = &profile->store->spans;
    struct cells *cells = &profile->store->cells;
    cells_spread(cells, &spans->coming);
    if (spans->finished.count < MERGED_MIN + cells->count / CELLS_PER_MERGED)
        return;
    AUTO_FREE uint32_t *new_contexts = xcalloc(profile->contexts.count, sizeof *new_contexts);
    for (uint32_t i = 0; i < profile->contexts.count; i++)
        new_contexts[i] = i;
    vec_each (merge, &spans->finished) {
        new_contexts[merge->from] = merge->into;
        vec_push(&spans->spare_contexts, merge->from);
    }
    spans->finished.count = 0;
    cells_renumber_contexts(cells, new_contexts);
}

void spans_free(struct profile *profile)
{
    struct spans *spans = &profile->store->spans;
    vec_free(&spans->coming);
    index_map_free(&spans->unfinished);
    vec_free(&spans->finished);
    vec_free(&spans->spare_contexts);
    vec_each (waking, &profile->waits->wakings) {
        vec_free(&waking->frames);
        vec_free(&waking->tids);
    }
    vec_free(&profile->waits->wakings);
    map_each (slot, &profile->waits->threads)
        vec_free(&slot->value.frames);
    thread_nows_free(&profile->waits->threads);
    free(profile->waits);
}
