#include "profile/threads.h"

#include "base/clock.h"
#include "base/intern.h"
#include "profile/cell_filter.h"

#define PRESENT_NS NS_PER_SECOND

/* What a context's cells are to the table. */
struct thread_part {
    uint32_t thread; /* its index plus one; 0 if they do not count */
    uint8_t state;   /* STATE_UNKNOWN if they add to none */
    bool is_work;
};

struct place_key {
    uint32_t context;
    location_id location;
};

MAP_DEFINE(place_weights, struct place_key, double);

static const struct profile_event *event_of(const struct thread_table *table, uint32_t event)
{
    return event == NO_EVENT ? NULL : &table->profile->events.items[event];
}

static bool work_is_time(const struct thread_table *table)
{
    const struct profile_event *work = event_of(table, table->query.work);
    return work && work->unit == UNIT_NANOSECONDS;
}

static bool lacks_running(const struct thread_table *table)
{
    const struct profile_event *elapsed = event_of(table, table->query.elapsed);
    return elapsed && elapsed_events_named(elapsed->name) == 1U << ELAPSED_OFF_CPU;
}

static enum thread_state state_among(const struct labels *labels)
{
    return MIN(state_of_label(labels->of[LABEL_STATE]), STATE_OTHER);
}

static struct thread_part part_of(const struct thread_table *table, const struct context *context)
{
    struct thread_part part = {0, STATE_UNKNOWN, context->event == table->query.work};
    if (context->event == table->query.elapsed)
        part.state = state_among(&context->labels);
    else if (part.is_work && lacks_running(table) && work_is_time(table))
        part.state = STATE_RUNNING;
    part.is_work |= table->query.work == NO_EVENT && part.state == STATE_RUNNING;
    return part;
}

/* By context. The caller frees it. */
static struct thread_part *find_parts(const struct thread_table *table)
{
    const struct profile *profile = table->profile;
    struct thread_part *parts = xcalloc(profile->contexts.count, sizeof *parts);
    AUTO_FREE struct index_map by_tid = {0};
    for (uint32_t i = 0; i < table->threads.count; i++)
        *index_map_insert(&by_tid, label_of_number(table->threads.items[i].tid), NULL) = i + 1;
    for (size_t i = 0; i < profile->contexts.count; i++) {
        const struct context *context = &profile->contexts.items[i];
        const uint32_t *thread = index_map_find(&by_tid, context->labels.of[LABEL_TID]);
        parts[i] = part_of(table, context);
        if (thread && (parts[i].is_work || parts[i].state != STATE_UNKNOWN))
            parts[i].thread = *thread;
    }
    return parts;
}

static void add_cell(struct thread_sums *sums, struct thread_part part, const struct cell *cell,
                     double factor)
{
    if (part.is_work)
        weight_add(&sums->work, cell_weight(cell, factor));
    if (part.state != STATE_UNKNOWN)
        sums->states[part.state] += (double)cell->period * factor;
}

static void add_scaled(struct thread_sums *sums, const struct thread_sums *more, double factor)
{
    weight_add(&sums->work,
               (struct weight){more->work.samples * factor, more->work.period * factor});
    for (enum thread_state state = 0; state < STATE_COUNT; state++)
        sums->states[state] += more->states[state] * factor;
    sums->lived += more->lived * factor;
}

void thread_sums_add(struct thread_sums *sums, const struct thread_sums *more)
{
    add_scaled(sums, more, 1);
}

double thread_sums_elapsed(const struct thread_sums *sums)
{
    double sum = 0;
    for (enum thread_state state = 0; state < STATE_COUNT; state++)
        sum += sums->states[state];
    return sum;
}

enum thread_state thread_sums_heaviest(const struct thread_sums *sums)
{
    enum thread_state most = STATE_RUNNING;
    for (enum thread_state state = 0; state < STATE_COUNT; state++)
        most = sums->states[state] > sums->states[most] ? state : most;
    return most;
}

bool thread_sums_are_idle(const struct thread_sums *sums)
{
    return sums->work.period + sums->states[STATE_RUNNING] + sums->states[STATE_READY] +
               sums->states[STATE_LOCK] <=
           0;
}

static struct time_range intersection(struct time_range a, struct time_range b)
{
    uint64_t start = MAX(a.start, b.start);
    return (struct time_range){start, MAX(start, MIN(a.end, b.end))};
}

static double length_of(struct time_range range)
{
    return (double)(range.end - range.start);
}

static struct time_range time_alive(const struct thread_table *table,
                                    const struct listed_thread *thread)
{
    struct time_range life = {thread->life.time.start, thread->life.time.end ?: UINT64_MAX};
    return intersection(life, table->query.range);
}

/* The first and the last are filled only as far as the samples go. */
static struct time_range time_filled(const struct thread_table *table, const struct bucket *bucket)
{
    return intersection(bucket->time, table->profile->span);
}

static double share_in_range(const struct thread_table *table, const struct bucket *bucket)
{
    struct time_range time = time_filled(table, bucket);
    if (time.start == time.end)
        return table->query.is_whole_run;
    return length_of(intersection(time, table->query.range)) / length_of(time);
}

static void list_threads(struct thread_table *table)
{
    const struct profile *profile = table->profile;
    map_each (slot, profile->lives)
        vec_push(&table->threads, {.tid = slot->key, .life = slot->value, .has_life = true});
    AUTO_FREE struct index_map listed = {0};
    for (size_t i = profile->contexts.count; i-- > 0;) {
        const label_value *of = profile->contexts.items[i].labels.of;
        pid_t tid = label_number(of[LABEL_TID]), pid = label_number(of[LABEL_PID]);
        if (tid >= 0 && !lives_find(profile->lives, tid) && set_add(&listed, (uint64_t)tid))
            vec_push(&table->threads, {.tid = tid,
                                       .life = {.pid = pid < 0 ? tid : pid,
                                                .comm = of[LABEL_COMM],
                                                .command_line = of[LABEL_CMDLINE]}});
    }
}

static struct whereabouts whereabouts_at(const struct profile *profile, enum thread_state state,
                                         location_id location, double weight)
{
    const struct frames *frames = profile->locations->frames.items[location];
    const struct frame *own = innermost_own_frame(profile, frames);
    return (struct whereabouts){state, own ?: frames ? frames->items : NULL, location, weight, 0};
}

static bool is_in_kernel(const struct profile *profile, location_id location)
{
    const struct frames *frames = profile->locations->frames.items[location];
    return frames && object_is_kernel(frames_host(frames)->object);
}

/* Every wait ends in the scheduler, so it goes by the call that entered the kernel. */
static location_id telling_leaf(const struct profile *profile, stack_id stack, bool waits)
{
    const struct stacks *stacks = &profile->store->cells.stacks;
    while (waits && stacks->nodes.items[stack].parent &&
           is_in_kernel(profile, stacks_leaf(stacks, profile->locations, stack)))
        stack = stacks->nodes.items[stack].parent;
    return stacks_leaf(stacks, profile->locations, stack);
}

/* As stacks_find_own_leaves() has it, for a few stacks. */
static location_id own_leaf(const struct profile *profile, stack_id stack)
{
    const struct stacks *stacks = &profile->store->cells.stacks;
    for (; stack != STACK_ROOT; stack = stacks->nodes.items[stack].parent) {
        location_id leaf = stacks_leaf(stacks, profile->locations, stack);
        if (authorship_of(profile->authorship, leaf)->own)
            return leaf;
    }
    return 0;
}

static void add_latest_place(const struct profile *profile, struct listed_thread *thread)
{
    const struct thread_now *now = thread_nows_find(&profile->waits->threads, thread->tid);
    if (!now || now->has_ended || thread->has_ended) {
        thread->places.count = 0;
        return;
    }
    /* One that moves on faster than the screen does is shown by its shares of the last second.
     * Its latest sample would be luck, and of another moment than its neighbours'. */
    double whole = 0;
    vec_each (place, &thread->places)
        whole += place->weight;
    if (whole > 0 && now->time.end - now->time.start < TICK_NS) {
        vec_each (place, &thread->places) {
            place->weight /= whole;
            place->holder = place->state == STATE_LOCK ? now->holder : 0;
        }
        return;
    }
    thread->places.count = 0;
    size_t leaf = 0;
    while (leaf + 1 < now->frames.count && is_in_kernel(profile, now->frames.items[leaf]))
        leaf++;
    location_id location = now->frames.items[leaf];
    for (size_t i = now->frames.count; i-- > 0;)
        if (innermost_own_frame(profile, profile->locations->frames.items[now->frames.items[i]]))
            location = now->frames.items[i];
    vec_push(&thread->places, whereabouts_at(profile, state_among(&now->labels), location, 1))
        ->holder = now->holder;
}

/* Where a thread's states are known, its other samples would count it twice. */
static void add_places(struct thread_table *table, const struct thread_part *parts,
                       const struct place_weights *weights)
{
    map_each (slot, weights) {
        struct thread_part part = parts[slot->key.context];
        struct listed_thread *thread = &table->threads.items[part.thread - 1];
        if (part.state != STATE_UNKNOWN || thread_sums_elapsed(&thread->sums) <= 0)
            vec_push(&thread->places,
                     whereabouts_at(table->profile,
                                    part.state == STATE_UNKNOWN ? STATE_RUNNING : part.state,
                                    slot->key.location, slot->value));
    }
}

static void weigh_threads(struct thread_table *table)
{
    const struct profile *profile = table->profile;
    AUTO_FREE struct thread_part *parts = find_parts(table);
    AUTO_FREE location_id *own =
        table->query.wants_latest ? NULL : stacks_find_own_leaves(profile, false);
    struct place_weights weights = {0};
    vec_each (bucket, &profile->store->cells.buckets) {
        double factor = share_in_range(table, bucket);
        if (factor <= 0)
            continue;
        vec_each (cell, &bucket->cells) {
            struct thread_part part = parts[cell->context];
            if (!part.thread)
                continue;
            add_cell(&table->threads.items[part.thread - 1].sums, part, cell, factor);
            if (part.state != STATE_UNKNOWN && !table->states_since)
                table->states_since = bucket->time.start;
            if (!own && bucket->time.end + PRESENT_NS < table->query.range.end)
                continue;
            location_id leaf = own ? own[cell->stack] : own_leaf(profile, cell->stack);
            struct place_key key = {
                cell->context,
                leaf ?: telling_leaf(profile, cell->stack, state_is_wait(part.state))};
            *place_weights_insert(&weights, key, NULL) += (double)cell->period * factor;
        }
    }
    add_places(table, parts, &weights);
    place_weights_free(&weights);
}

static bool belongs(const struct thread_table *table, const struct listed_thread *thread)
{
    const struct thread_query *query = &table->query;
    struct time_range life = thread->life.time;
    if (thread->sums.work.period > 0 || thread_sums_elapsed(&thread->sums) > 0)
        return true;
    return thread->has_life && (!life.end || life.end > query->range.start) &&
           (life.start < query->range.end || query->is_whole_run);
}

void thread_table_fill(struct thread_table *table, const struct profile *profile,
                       struct thread_query query)
{
    thread_table_free(table);
    *table = (struct thread_table){.profile = profile, .query = query};
    authorship_update(profile->authorship, profile->locations);
    list_threads(table);
    weigh_threads(table);
    vec_keep_if(thread, &table->threads, belongs(table, thread));
    vec_each (thread, &table->threads) {
        uint64_t end = thread->life.time.end;
        thread->has_ended =
            end && (end <= query.range.end || query.is_whole_run || query.wants_latest);
        thread->sums.lived = thread->has_life ? length_of(time_alive(table, thread)) : 0;
        if (query.wants_latest)
            add_latest_place(profile, thread);
    }
}

void thread_table_free(struct thread_table *table)
{
    vec_each (thread, &table->threads)
        vec_free(&thread->places);
    vec_free(&table->threads);
}

struct thread_shares thread_table_shares(const struct thread_table *table,
                                         const struct thread_sums *sums)
{
    double whole = thread_sums_elapsed(sums);
    if (whole <= 0) {
        bool is_known = work_is_time(table) && sums->work.period > 0 && sums->lived > 0;
        return (struct thread_shares){is_known ? MIN(sums->work.period / sums->lived, 1) : -1, -1,
                                      -1, sums->lived};
    }
    double running = sums->states[STATE_RUNNING], ready = sums->states[STATE_READY];
    double waiting = MAX(whole - running - ready, 0);
    bool has_running = !lacks_running(table) || work_is_time(table);
    /* perf's --off-cpu has no ready time, and misses the waits that never end. */
    bool has_all_waits = event_of(table, table->query.elapsed)->has_idle_threads;
    if (!has_running || !has_all_waits)
        whole = MAX(whole, sums->lived);
    return (struct thread_shares){has_running ? running / whole : -1,
                                  has_all_waits ? ready / whole : -1, waiting / whole, whole};
}

struct whereabouts thread_table_place(const struct thread_table *table, struct thread_set set)
{
    AUTO_FREE VEC(struct whereabouts) sums = {0};
    AUTO_FREE struct index_map index = {0};
    struct thread_sums by_state = {0};
    for (size_t i = set.first; i < set.first + set.count; i++) {
        if (!thread_set_has(set, &table->threads.items[i]))
            continue;
        vec_each (place, &table->threads.items[i].places) {
            const struct frame *frame = place->frame;
            /* A wait has its line, but running time is spread over a function. */
            uint64_t line = frame && state_is_wait(place->state) ? frame->line : 0;
            uint64_t key = hash_mix(hash_mix(0, frame ? (uintptr_t)frame->function : 0),
                                    line << 8 | place->state);
            bool is_new;
            uint32_t *at = index_map_insert(&index, key, &is_new);
            if (is_new) {
                *at = (uint32_t)sums.count;
                vec_push(&sums, *place)->weight = 0;
            }
            struct whereabouts *sum = &sums.items[*at];
            sum->weight += place->weight;
            sum->holder = sum->holder == place->holder ? sum->holder : 0;
            by_state.states[place->state] += place->weight;
        }
    }
    struct whereabouts best = {.state = STATE_UNKNOWN};
    enum thread_state state = thread_sums_heaviest(&by_state);
    vec_each (sum, &sums)
        best = sum->state == state && sum->weight > best.weight ? *sum : best;
    return best;
}

/* Shares `sums` among the columns that `time` overlaps. */
static void spread(const struct thread_sums *sums, struct time_range time, struct time_range axis,
                   struct thread_sums *cells, size_t columns)
{
    double scale = (double)columns / length_of(axis);
    double from = (double)(int64_t)(time.start - axis.start) * scale,
           to = from + length_of(time) * scale;
    for (size_t column = (size_t)MAX(from, 0); from < to && column < columns && (double)column < to;
         column++)
        add_scaled(&cells[column], sums,
                   (MIN(to, (double)column + 1) - MAX(from, (double)column)) / (to - from));
}

struct lanes_of_thread {
    uint32_t count, lanes[LANES_PER_THREAD];
};

void thread_table_lanes(const struct thread_table *table, const struct thread_set *sets,
                        size_t set_count, struct time_range axis, struct thread_sums *cells,
                        size_t columns)
{
    memset(cells, 0, set_count * columns * sizeof *cells);
    if (axis.end <= axis.start)
        return;
    AUTO_FREE struct lanes_of_thread *of_thread =
        xcalloc(table->threads.count + 1, sizeof *of_thread);
    for (uint32_t lane = 0; lane < set_count; lane++) {
        for (size_t i = sets[lane].first; i < sets[lane].first + sets[lane].count; i++) {
            const struct listed_thread *thread = &table->threads.items[i];
            if (!thread_set_has(sets[lane], thread))
                continue;
            of_thread[i + 1].lanes[of_thread[i + 1].count++] = lane;
            spread(&(struct thread_sums){.lived = thread->sums.lived}, time_alive(table, thread),
                   axis, cells + lane * columns, columns);
        }
    }
    AUTO_FREE struct thread_part *parts = find_parts(table);
    AUTO_FREE struct thread_sums *sums = xcalloc(set_count, sizeof *sums);
    vec_each (bucket, &table->profile->store->cells.buckets) {
        struct time_range time = time_filled(table, bucket);
        if (time.end <= axis.start || time.start >= MIN(axis.end, table->query.range.end))
            continue;
        memset(sums, 0, set_count * sizeof *sums);
        vec_each (cell, &bucket->cells) {
            const struct lanes_of_thread *own = &of_thread[parts[cell->context].thread];
            for (uint32_t i = 0; i < own->count; i++)
                add_cell(&sums[own->lanes[i]], parts[cell->context], cell, 1);
        }
        for (size_t lane = 0; lane < set_count; lane++)
            spread(&sums[lane], time, axis, cells + lane * columns, columns);
    }
}
