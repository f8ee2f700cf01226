#include "profile/profile.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/intern.h"
#include "base/text.h"
#include "capture/events/generic_events.h"
#include "capture/events/hybrid.h"
#include "capture/perfdata/off_cpu.h"
#include "profile/lives.h"
#include "profile/selection.h"
#include "profile/store.h"
#include "profile/waits.h"

enum {
    DEFAULT_STACK_LIMIT = 150000, /* a busy interpreter reaches it in four minutes */
    BUCKETS_AIMED_AT = 400,
    GROUP_MAX = 256,
};

struct profile *profile_new(struct object_store *objects, struct locations *locations,
                            const struct profile_options *options)
{
    struct profile *profile = NEW(struct profile, .objects = objects, .locations = locations,
                                  .authorship = authorship_new(options->own));
    profile->waits = xcalloc(1, sizeof *profile->waits);
    profile->lives = xcalloc(1, sizeof *profile->lives);
    profile->store = xcalloc(1, sizeof *profile->store);
    profile->store->options = *options;
    size_t limit = options->stack_limit ? options->stack_limit : DEFAULT_STACK_LIMIT;
    cells_init(&profile->store->cells);
    profile->store->pruning = pruning_make(options->is_bounded ? limit : 0);
    return profile;
}

void profile_free(struct profile *profile)
{
    if (!profile)
        return;
    struct profile_store *store = profile->store;
    authorship_free(profile->authorship);
    spans_free(profile);
    lives_free(profile->lives);
    free(profile->lives);
    cells_free(&store->cells);
    context_ids_free(&store->context_ids);
    vec_free(&store->input_events);
    vec_free(&store->input_contexts);
    vec_free(&store->input_locations);
    vec_free(&store->frames);
    free(store->repeated);
    free(store);
    vec_free(&profile->events);
    vec_free(&profile->contexts);
    vec_free(&profile->notes);
    free(profile);
}

/* The first event from `start` on that has the interned `name`, else the number of events. */
static uint32_t find_event(const struct profile *profile, const char *name, uint32_t start)
{
    while (start < profile->events.count && profile->events.items[start].name != name)
        start++;
    return start;
}

uint32_t profile_add_event(struct profile *profile, const char *name, bool samples_are_assumed)
{
    name = intern(name);
    uint32_t event = find_event(profile, name, 0);
    if (event == profile->events.count)
        vec_push(&profile->events, (struct profile_event){.name = name});
    profile->events.items[event].samples_are_assumed |= samples_are_assumed;
    profile->listed_events = (uint32_t)profile->events.count;
    return event;
}

uint32_t profile_add_unlisted_event(struct profile *profile, const char *name)
{
    vec_push(&profile->events, (struct profile_event){.name = intern(name)});
    return *vec_push(&profile->store->input_events, (uint32_t)profile->events.count - 1);
}

uint32_t profile_input_event(const struct profile *profile, uint32_t event)
{
    return profile->store->input_events.items[event];
}

const struct context *profile_input_context(const struct profile *profile, uint32_t context)
{
    return &profile->contexts.items[profile->store->input_contexts.items[context]];
}

location_id profile_input_location(const struct profile *profile, uint32_t frame)
{
    return profile->store->input_locations.items[frame];
}

static enum unit unit_of(const struct source_event *event)
{
    return event_is_clock(&event->attr) || event_is_perf_off_cpu(event) ? UNIT_NANOSECONDS
                                                                        : UNIT_COUNT;
}

/* Software events other than clocks, such as page faults, come from the instruction itself. */
static bool is_exact(const struct source_event *event)
{
    return (event->attr.precise_ip >= 2 && !event_is_clock(&event->attr)) ||
           text_starts_with(event->name, "ibs_op") ||
           (event->attr.type == PERF_TYPE_SOFTWARE &&
            event->attr.config >= PERF_COUNT_SW_PAGE_FAULTS &&
            event->attr.config <= PERF_COUNT_SW_EMULATION_FAULTS);
}

static uint32_t join_event(struct profile *profile, const struct source_event *event,
                           uint32_t start, bool is_sum)
{
    uint32_t index = find_event(profile, event->name, start);
    bool is_elapsed = elapsed_events_named(event->name);
    if (index == profile->events.count)
        vec_push(&profile->events, {.name = event->name,
                                    .is_user_only = event->attr.exclude_kernel,
                                    .is_exact = true,
                                    .unit = unit_of(event),
                                    .is_sum = true,
                                    .is_elapsed = is_elapsed,
                                    .has_idle_threads = is_elapsed && !event->attr.exclude_idle});
    profile->events.items[index].is_sum &= is_sum;
    profile->events.items[index].is_exact &= is_exact(event);
    return index;
}

static void join_kinds_of_core(struct profile *profile, const struct source_info *info)
{
    for (uint32_t i = 0; i < info->events.count; i++) {
        struct source_event sum = info->events.items[i];
        uint32_t part = profile_input_event(profile, i);
        if (!profile->events.items[part].sum && (sum.name = hybrid_common_name(info, i))) {
            uint32_t index = join_event(profile, &sum, 0, true);
            profile->events.items[part].sum = index + 1;
        }
    }
}

/* Namesakes within one input, such as cycles:u and cycles:k, stay apart. */
static void join_events(struct profile *profile, const struct source_info *info)
{
    AUTO_FREE struct index_map search_from = {0};
    vec_each (event, &info->events) {
        uint32_t *start = index_map_insert(&search_from, (uintptr_t)event->name, NULL);
        uint32_t index = join_event(profile, event, *start, false);
        *start = index + 1;
        vec_push(&profile->store->input_events, index);
    }
    join_kinds_of_core(profile, info);
    profile->store->has_dormant_event = info->has_dormant_event;
    profile->listed_events = (uint32_t)profile->events.count - profile->store->has_dormant_event;
}

void profile_wake_dormant(struct profile *profile)
{
    profile->listed_events += profile->store->has_dormant_event;
    profile->store->has_dormant_event = false;
}

uint32_t profile_elapsed_event(const struct profile *profile)
{
    uint32_t found = NO_EVENT;
    for (uint32_t event = 0; event < profile->listed_events; event++)
        if (profile->events.items[event].is_elapsed &&
            (found == NO_EVENT ||
             elapsed_events_named(profile->events.items[event].name) == 1U << ELAPSED_WALL_CLOCK))
            found = event;
    return found;
}

void profile_begin_input(struct profile *profile, const struct source_info *info)
{
    struct profile_store *store = profile->store;
    store->input_events.count = store->input_contexts.count = store->input_locations.count = 0;
    store->spans.first_waking = (uint32_t)profile->waits->wakings.count;
    join_events(profile, info);
    profile->machine = info->machine;
    profile->kernel_release = info->kernel_release;
    if (store->options.keeps_time && !store->cells.buckets.count) {
        uint64_t length = info->last_time - MIN(info->first_time, info->last_time);
        store->cells.keeps_ticks = info->is_live;
        store->cells.grid =
            info->is_live ? TICK_NS : MAX(100 * NS_PER_US, length / BUCKETS_AIMED_AT);
    }
    profile->version++;
}

static uint32_t intern_context(struct profile *profile, const struct context *context)
{
    bool is_new;
    uint32_t *id = context_ids_insert(&profile->store->context_ids, *context, &is_new);
    if (is_new) {
        *id = (uint32_t)profile->contexts.count;
        struct context *added = vec_push(&profile->contexts, *context);
        if (added->waking)
            added->labels.of[LABEL_WAKER] = profile->waits->wakings.items[added->waking - 1].waker;
    }
    return *id;
}

static void widen_span(struct time_range *span, uint64_t time)
{
    time = MIN(time, UINT64_MAX - 1);
    span->start = span->end ? MIN(span->start, time) : time;
    span->end = MAX(span->end, time + 1);
}

/* The samples of a batch that go through the store's tables together. */
struct group {
    size_t first, end;
    const uint32_t *input_frames;                    /* of those that follow */
    struct stack_request stacks[STACKS_AT_ONCE + 1]; /* of those that are not repeats */
    struct cell cells[GROUP_MAX];
    uint8_t cuts[GROUP_MAX];
};

/* Moves on to the next group, and finds its stacks. */
static void intern_stacks(struct profile *profile, const struct batch *batch, struct group *group)
{
    struct profile_store *store = profile->store;
    const struct batch_sample *samples = batch->samples.items, *deep[STACKS_AT_ONCE];
    size_t count = 0, room = 0, at = group->first = group->end;
    for (size_t end = MIN(batch->samples.count, at + GROUP_MAX); at < end && count < STACKS_AT_ONCE;
         at++) {
        deep[count] = &samples[at];
        count += samples[at].depth > 0;
        room += samples[at].depth;
    }
    group->end = at;
    for (size_t i = group->first; i < MIN(at, batch->repeats.count); i++)
        __builtin_prefetch(&store->repeated[batch->repeats.items[i]], 1);
    vec_reserve(&store->frames, room + count);
    location_id *frames = store->frames.items;
    const location_id *locations = store->input_locations.items;
    for (size_t i = 0; i < count; i++) {
        size_t depth = deep[i]->depth;
        for (size_t level = 0; level < depth; level++)
            frames[level] = locations[group->input_frames[level]];
        frames[depth] = LOCATION_TRUNCATED;
        group->stacks[i] = (struct stack_request){frames, depth + (deep[i]->cut != CUT_NONE), 0};
        group->input_frames += depth;
        frames += depth + 1;
    }
    stacks_intern_many(&store->cells.stacks, group->stacks, count);
}

static void make_cells(struct profile_store *store, const struct batch *batch, struct group *group)
{
    const struct stack_request *next = group->stacks;
    for (size_t i = group->first; i < group->end; i++) {
        const struct batch_sample *sample = &batch->samples.items[i];
        struct repeated found = {next->id, sample->cut};
        if (batch->repeats.count) {
            struct repeated *known = &store->repeated[batch->repeats.items[i]];
            found = *known = sample->depth ? found : *known;
        }
        next += sample->depth > 0;
        group->cuts[i - group->first] = (uint8_t)found.cut;
        group->cells[i - group->first] = (struct cell){store->input_contexts.items[sample->context],
                                                       found.stack, 1, sample->period};
    }
}

static void count_cell(struct profile *profile, const struct cell *cell, enum stack_cut cut,
                       size_t depth)
{
    struct profile_event *event =
        &profile->events.items[profile->contexts.items[cell->context].event];
    event->samples += cell->count;
    event->has_stacks |= depth > 1;
    event->cut[cut] += cell->count;
}

static void add_to_event(struct profile *profile, uint64_t time, const struct cell *cell,
                         enum stack_cut cut, size_t depth)
{
    cells_add(&profile->store->cells, time, cell);
    count_cell(profile, cell, cut, depth);
}

static void add_span(struct profile *profile, const struct batch_span *part, struct cell cell,
                     const struct batch_sample *sample, const location_id *frames)
{
    cell.count = part->span.samples;
    spans_add(profile, part, cell, frames, sample->depth);
    if (!cell.period)
        return;
    count_cell(profile, &cell, sample->cut, sample->depth);
    if (part->span.start < TIME_UNPLACED) {
        widen_span(&profile->span, part->span.start);
        widen_span(&profile->span, part->span.end - (part->span.end > part->span.start));
    }
}

static void add_cell(struct profile *profile, uint64_t time, const struct cell *cell,
                     enum stack_cut cut, size_t depth)
{
    add_to_event(profile, time, cell, cut, depth);
    const struct context *context = &profile->contexts.items[cell->context];
    uint32_t sum = profile->events.items[context->event].sum;
    if (sum) {
        struct context of_sum = *context;
        of_sum.event = sum - 1;
        struct cell again = *cell;
        again.context = intern_context(profile, &of_sum);
        add_to_event(profile, time, &again, cut, depth);
    }
}

static void add_loss(struct profile_event *event, const struct batch_loss *loss)
{
    event->lost += loss->samples;
    event->lost_by[loss->kind] += loss->samples;
}

static void add_samples(struct profile *profile, const struct batch *batch)
{
    struct profile_store *store = profile->store;
    if (batch->repeats.count && !store->repeated)
        store->repeated = xcalloc(REPEAT_PLACES, sizeof *store->repeated);
    const struct batch_span *span = batch->spans.items;
    for (struct group group = {.input_frames = batch->frames.items};
         group.end < batch->samples.count;) {
        intern_stacks(profile, batch, &group);
        make_cells(store, batch, &group);
        cells_prefetch(&store->cells, group.cells, group.end - group.first);
        const struct stack_request *stack = group.stacks;
        for (size_t i = group.first; i < group.end; i++) {
            const struct batch_sample *sample = &batch->samples.items[i];
            const struct cell *cell = &group.cells[i - group.first];
            if (sample->has_span) {
                add_span(profile, span++, *cell, sample, stack->frames);
            } else {
                add_cell(profile, sample->time, cell, group.cuts[i - group.first], sample->depth);
                widen_span(&profile->span, sample->time);
            }
            stack += sample->depth > 0;
        }
    }
}

/* Shares by value are of the time in which that value was being read, so a live profile starts
 * afresh. A recording keeps what came before. */
static void take_subject(struct profile *profile, const struct batch *batch)
{
    if (batch->begins_subject) {
        profile_zero(profile, 0, profile->listed_events);
        vec_keep_if(note, &profile->notes, !note_is_of_values(note));
    } else if (!batch->subject || batch->subject == profile->subject || !batch->samples.count) {
        return;
    } else if (profile->span.end) {
        uint64_t since = batch->spans.count ? batch->spans.items->span.start : UINT64_MAX;
        since = MIN(since, batch->samples.items->time);
        notes_add(&profile->notes, "values-mixed", NULL,
                  intern_printf("leave out the others with --time %" PRIu64 ".%09" PRIu64 ",",
                                since / NS_PER_SECOND, since % NS_PER_SECOND),
                  "only the later samples have values of %s", batch->subject);
    }
    profile->subject = batch->subject;
    profile->subject_changes++;
}

void profile_choose_calls(struct profile *profile, const struct call_choice *choice)
{
    if (!choice->function)
        return;
    AUTO_FREE struct buf text = {0};
    buf_printf(&text, "calls of %s", choice->function);
    if (choice->slower_than) {
        buf_puts(&text, " that took ");
        text_add_time(&text, choice->slower_than);
        buf_puts(&text, " or more");
    }
    profile->calls = intern(buf_text(&text));
    if (choice->covered_percent >= 100)
        return;
    profile->lacks_some_calls = true;
    notes_add(&profile->notes, "calls-in-windows", NULL, "add --all-hits to time every call",
              "calls of %s were timed in windows that cover %" PRIu64
              "%% of the time, and the others have no samples",
              choice->function, choice->covered_percent);
}

void profile_add_batch(struct profile *profile, const struct batch *batch)
{
    struct profile_store *store = profile->store;
    take_subject(profile, batch);
    profile_choose_calls(profile, &batch->call_choice);
    vec_each (place, &batch->locations)
        vec_push(&store->input_locations, locations_add(profile->locations, place));
    spans_take_wakings(profile, batch);
    vec_each (context, &batch->contexts) {
        struct context own = {store->input_events.items[context->event],
                              labels_among(&context->labels, ~store->options.unused_keys), 0,
                              context->call};
        if (context->waking && !(store->options.unused_keys & KEY_WAKER))
            own.waking = store->spans.first_waking + context->waking;
        vec_push(&store->input_contexts, intern_context(profile, &own));
    }
    add_samples(profile, batch);
    spans_flush(profile);
    if (store->options.keeps_time)
        lives_add_batch(profile->lives, batch);
    vec_each (loss, &batch->losses) {
        struct profile_event *event =
            &profile->events.items[store->input_events.items[loss->event]];
        add_loss(event, loss);
        if (event->sum)
            add_loss(&profile->events.items[event->sum - 1], loss);
    }
    vec_each (each, &batch->coverage)
        coverage_add(&profile->events.items[store->input_events.items[each->event]].coverage,
                     &each->added);
    profile->throttles += batch->throttles;
    vec_each (note, &batch->notes)
        notes_add(&profile->notes, note->problem, note->object, note->advice, "%s", note->cause);
    profile_prune(profile);
    if (!batch_is_empty(batch))
        profile->version++;
}

void profile_add_stack(struct profile *profile, const struct named_stack *stack)
{
    struct profile_store *store = profile->store;
    struct context context = {stack->context.event,
                              labels_among(&stack->context.labels, ~store->options.unused_keys),
                              .waking = 0};
    struct cell cell = {intern_context(profile, &context),
                        stacks_intern(&store->cells.stacks, stack->frames, stack->depth),
                        stack->samples, stack->period};
    bool is_cut = stack->frames[stack->depth - 1] == LOCATION_TRUNCATED;
    if (stack->time)
        widen_span(&profile->span, stack->time);
    add_cell(profile, stack->time ?: profile->span.start, &cell, is_cut ? CUT_RECORDED : CUT_NONE,
             stack->depth);
    profile->version++;
}

void profile_zero(struct profile *profile, uint32_t first, uint32_t end)
{
    bool *forgotten = xcalloc(profile->contexts.count, sizeof *forgotten);
    for (size_t i = 0; i < profile->contexts.count; i++)
        forgotten[i] =
            profile->contexts.items[i].event >= first && profile->contexts.items[i].event < end;
    cells_forget(&profile->store->cells, forgotten);
    free(forgotten);
    if (first < profile->listed_events)
        profile->store->pruning = pruning_make(profile->store->pruning.limit);
    for (struct profile_event *event = profile->events.items + first;
         event < profile->events.items + end; event++) {
        event->samples = event->lost = event->grain = 0;
        event->coverage = (struct coverage){0};
        memset(event->lost_by, 0, sizeof event->lost_by);
        memset(event->cut, 0, sizeof event->cut);
    }
    if (first < profile->listed_events) {
        profile->span = (struct time_range){0, 0};
        profile->throttles = 0;
    }
    profile->version++;
}

uint32_t profile_default_event(const struct profile *profile)
{
    for (uint32_t event = 0; event < profile->listed_events; event++)
        if (profile->events.items[event].samples || (!event && profile->events.items->is_elapsed))
            return profile->events.items[event].sum ? profile->events.items[event].sum - 1 : event;
    return 0;
}

uint32_t profile_counterpart(const struct profile *profile, const struct profile *other,
                             uint32_t event)
{
    for (uint32_t i = 0; event < other->events.count && i < profile->events.count; i++)
        if (profile->events.items[i].samples &&
            profile->events.items[i].name == other->events.items[event].name)
            return i;
    return profile_default_event(profile);
}

bool time_ranges_allow(const time_range_vec *ranges, uint64_t time)
{
    vec_each (range, ranges)
        if (time_range_holds(*range, time))
            return true;
    return !ranges->count;
}

struct time_range profile_align_range(const struct profile *profile, struct time_range range)
{
    vec_each (bucket, &profile->store->cells.buckets) {
        if (bucket->time.start < range.end && bucket->time.end > range.start) {
            range.start = MIN(range.start, bucket->time.start);
            range.end = MAX(range.end, bucket->time.end);
        }
    }
    return range;
}
