#include "profile/waits.h"

#include "base/clock.h"
#include "profile/cell_filter.h"

/* A cycle is no deadlock if its links were seen at different moments. */
#define DEADLOCK_MIN (500 * NS_PER_MS)
/* In a view of recent time, what weighs less than this does not count as shown. */
#define SHOWN_FACTOR (1.0 / 16)

const struct frame *innermost_own_frame(const struct profile *profile, const struct frames *frames)
{
    for (uint32_t i = 0; frames && i < frames->count; i++)
        if (frames->items[i].function->object->kind != OBJECT_UNKNOWN &&
            authorship_is_own(profile->authorship, &frames->items[i]))
            return &frames->items[i];
    return NULL;
}

label_value label_of_waker_frame(const struct frame *own)
{
    return own ? interned_number(own->function->name) : label_of_waker(WAKER_UNKNOWN);
}

const struct frame *profile_own_leaf(const struct profile *profile, const u32_vec *stack)
{
    const struct frame *own = NULL;
    for (size_t i = 0; !own && i < stack->count; i++)
        own = innermost_own_frame(profile, profile->locations->frames.items[stack->items[i]]);
    return own;
}

void profile_name_wakers(struct profile *profile)
{
    struct spans *spans = &profile->store->spans;
    struct waits *waits = profile->waits;
    size_t first = spans->named_version == profile->locations->version ? spans->named_wakings : 0;
    spans->named_version = profile->locations->version;
    spans->named_wakings = waits->wakings.count;
    bool is_changed = false;
    for (size_t i = first; i < waits->wakings.count; i++) {
        struct waking_stack *waking = &waits->wakings.items[i];
        label_value waker = label_of_waker_frame(profile_own_leaf(profile, &waking->frames));
        is_changed |= waker != waking->waker;
        waking->waker = waker;
    }
    for (size_t i = 0; is_changed && i < profile->contexts.count; i++) {
        struct context *context = &profile->contexts.items[i];
        if (context->waking)
            context->labels.of[LABEL_WAKER] = waits->wakings.items[context->waking - 1].waker;
    }
}

/* Each thread has one holder, so a walk that comes back to its start has found a cycle. It is
 * reported from its lowest id. */
static bool is_lowest_of_cycle(const struct waits *waits, pid_t first, pid_vec *cycle)
{
    enum { CYCLE_MAX = 1000 };
    struct time_range shared = {0, UINT64_MAX};
    pid_t tid = first;
    do {
        const struct thread_now *now = thread_nows_find(&waits->threads, tid);
        if (!now || now->has_ended || now->holder < first || cycle->count == CYCLE_MAX)
            return false;
        shared =
            (struct time_range){MAX(shared.start, now->time.start), MIN(shared.end, now->time.end)};
        vec_push(cycle, tid);
        tid = now->holder;
    } while (tid != first);
    return shared.end > shared.start && shared.end - shared.start >= DEADLOCK_MIN;
}

static int compare_cycles(const void *a, const void *b)
{
    return COMPARE(*((const pid_vec *)a)->items, *((const pid_vec *)b)->items);
}

void profile_find_deadlocks(const struct profile *profile, deadlock_vec *out)
{
    map_each (slot, &profile->waits->threads) {
        pid_vec cycle = {0};
        if (slot->value.holder && is_lowest_of_cycle(profile->waits, slot->key, &cycle))
            vec_push(out, cycle);
        else
            vec_free(&cycle);
    }
    vec_sort(out, compare_cycles);
}

void deadlocks_free(deadlock_vec *deadlocks)
{
    vec_each (cycle, deadlocks)
        vec_free(cycle);
    vec_free(deadlocks);
}

void deadlock_describe(struct buf *out, const pid_vec *cycle)
{
    buf_printf(out, "thread %d waits for a mutex ", cycle->items[0]);
    for (size_t i = 1; i < cycle->count; i++)
        buf_printf(out, "of %d, which waits for one ", cycle->items[i]);
    buf_printf(out, cycle->count > 1 ? "of %d" : "that it holds itself", cycle->items[0]);
}

void profile_find_idle(const struct profile *profile, const struct filter *filter,
                       struct index_map *idle)
{
    if (filter->event >= profile->events.count ||
        !profile->events.items[filter->event].has_idle_threads)
        return;
    AUTO_FREE bool *is_shown = xcalloc(profile->contexts.count, sizeof *is_shown);
    AUTO_FREE struct index_map active = {0};
    vec_each (bucket, &profile->store->cells.buckets)
        if (cell_filter_bucket_factor(&(struct cell_filter){.filter = filter}, bucket) >=
            SHOWN_FACTOR)
            vec_each (cell, &bucket->cells)
                is_shown[cell->context] = true;
    for (int pass = 0; pass < 2; pass++) {
        for (size_t i = 0; i < profile->contexts.count; i++) {
            const struct context *context = &profile->contexts.items[i];
            label_value tid = context->labels.of[LABEL_TID];
            if (!is_shown[i])
                continue;
            if (pass == 0 && state_of_label(context->labels.of[LABEL_STATE]) <= STATE_LOCK)
                set_add(&active, tid);
            if (pass == 1 && context->event == filter->event && !index_map_find(&active, tid))
                set_add(idle, tid);
        }
    }
}

bool span_clip(struct span *span, uint64_t *period, const time_range_vec *ranges)
{
    if (span->start == span->end) {
        bool is_inside = span->start < TIME_UNPLACED && time_ranges_allow(ranges, span->start);
        *period = is_inside ? *period : 0;
        return is_inside;
    }
    struct time_range hull = {span->end, span->start};
    uint64_t inside = 0;
    vec_each (range, ranges) {
        uint64_t start = MAX(range->start, span->start), end = MIN(range->end, span->end);
        if (start < end) {
            hull = (struct time_range){MIN(hull.start, start), MAX(hull.end, end)};
            inside += end - start;
        }
    }
    double share = MIN((double)inside / (double)(span->end - span->start), 1);
    *period = share < 1 ? (uint64_t)((double)*period * share) : *period;
    span->samples = (uint32_t)MAX(span->samples * share, 1);
    span->start = hull.start;
    span->end = MAX(hull.start, hull.end);
    return inside;
}
