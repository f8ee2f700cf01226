#include "export/script/script.h"

#include <inttypes.h>

#include "base/arena.h"
#include "base/clock.h"
#include "base/text.h"
#include "profile/waits.h"
#include "symbols/cfi/roots.h"
#include "symbols/twins.h"

/* A location of the feed, looked up when a sample first needs it. */
struct script_location {
    struct location location;
    const struct frames *frames;
    const char *lines[2];        /* as a chain shows it: whole, and its own code alone */
    const struct frames *shared; /* of code that twins share, whose `frames` go by the sample */
    struct twins twins;
};

struct script {
    struct output *output;
    const struct session *session;
    const struct filter *filter;
    string_vec events;         /* the chosen one, and its parts if it is a sum */
    struct index_map idle;     /* tid labels */
    uint64_t samples_of_event; /* before the filter */

    /* Of the input that is being read. */
    const struct source_info *info;
    VEC(struct script_location) places;
    VEC(struct context) contexts;
    u32_vec wakers; /* the label of each waking */
    struct arena arena;
};

static file_off code_offset(const struct location *location)
{
    return (file_off){location->offset.v - (location->is_return && location->offset.v)};
}

static const struct frames *frames_of(struct script_location *place)
{
    if (place->frames)
        return place->frames;
    struct object *object = place->location.object;
    elf_addr address;
    place->frames = object_frames_at(object, code_offset(&place->location), DEPTH_DEBUG);
    if (object_offset_to_elf(object, code_offset(&place->location), &address) &&
        object_twins_at(object, address, &place->twins))
        place->shared = place->frames;
    return place->frames;
}

static void tell_twins_apart(struct script *script, const uint32_t *frames, size_t depth)
{
    const struct location *caller = NULL;
    for (size_t i = depth; i-- > 0;) {
        struct script_location *place = &script->places.items[frames[i]];
        const struct frames *before = frames_of(place);
        if (place->shared)
            place->frames = (caller ? twins_frames_under(&place->twins, place->shared,
                                                         caller->object, caller->offset)
                                    : NULL)
                                ?: place->shared;
        if (place->frames != before)
            memset(place->lines, 0, sizeof place->lines);
        caller = &place->location;
    }
}

/* "name+0x1c (/path)", or "name+0x1c (inlined)". */
static void add_frame(struct buf *out, const struct location *location, const struct frame *frame)
{
    text_add_safe(out, frame->function->name);
    elf_addr address;
    struct symbol symbol;
    file_off offset = code_offset(location);
    if (object_offset_to_elf(location->object, offset, &address) &&
        object_symbol_at(location->object, address, &symbol) &&
        !strstr(frame->function->name, "+0x"))
        buf_printf(out, "+0x%" PRIx64,
                   address.v - symbol.range.start.v + (location->offset.v - offset.v));
    buf_puts(out, " (");
    text_add_safe(out, frame->inlined ? "inlined" : location->object->path);
    buf_puts(out, ")\n");
}

static bool shows(const struct script *script, const struct frames *frames, uint32_t index,
                  bool only_own)
{
    return (!script->filter->no_inline || index + 1 == frames->count) &&
           (!only_own ||
            authorship_is_own(script->session->profile->authorship, &frames->items[index]));
}

/* As in perf, a chain has offsets into files, but the kernel's own addresses. */
static const char *lines_of(struct script *script, struct script_location *place, bool only_own)
{
    if (place->lines[only_own])
        return place->lines[only_own];
    const struct location *location = &place->location;
    const struct frames *frames = frames_of(place);
    uint64_t shown = object_is_kernel(location->object) || location->object->kind == OBJECT_JIT
                         ? location->address.v
                         : location->offset.v;
    AUTO_FREE struct buf text = {0};
    for (uint32_t i = 0; i < frames->count; i++) {
        if (!shows(script, frames, i, only_own))
            continue;
        buf_printf(&text, "\t%16" PRIx64 " ", shown);
        add_frame(&text, location, &frames->items[i]);
    }
    return place->lines[only_own] = arena_strdup(&script->arena, buf_text(&text));
}

/* Among own code, the innermost own frame of a sample; else NULL. */
static const struct frame *own_leaf(struct script *script, const struct batch_sample *sample,
                                    const uint32_t *stack)
{
    for (uint32_t level = 0; script->filter->own_code && level < sample->depth; level++) {
        const struct frames *frames = frames_of(&script->places.items[stack[level]]);
        for (uint32_t i = 0; i < frames->count; i++)
            if (shows(script, frames, i, true))
                return &frames->items[i];
    }
    return NULL;
}

static void add_heading(struct script *script, const struct batch_sample *sample, bool has_chain)
{
    enum { COMM_WIDTH = 16 };
    struct buf *out = &script->output->text;
    const label_value *labels = script->contexts.items[sample->context].labels.of;
    const char *comm = interned_text(labels[LABEL_COMM]);
    comm = comm && *comm ? comm : "[unknown]";
    size_t width = text_width(comm);
    buf_repeat(out, ' ', has_chain ? 0 : COMM_WIDTH - MIN(width, COMM_WIDTH));
    text_add_safe(out, comm);
    buf_printf(out, " %5d ", label_number(labels[LABEL_TID]));
    if (labels[LABEL_CPU])
        buf_printf(out, "[%03d] ", label_number(labels[LABEL_CPU]));
    buf_printf(out, "%5" PRIu64 ".%06" PRIu64 ": %10" PRIu64 " ", sample->time / NS_PER_SECOND,
               sample->time % NS_PER_SECOND / NS_PER_US, sample->period);
    text_add_safe(out,
                  script->info->events.items[script->contexts.items[sample->context].event].name);
    buf_puts(out, ": ");
}

static void add_sample(struct script *script, const struct batch_sample *sample,
                       const uint32_t *frames, const struct frame *own)
{
    struct buf *out = &script->output->text;
    uint32_t event = script->contexts.items[sample->context].event;
    bool has_chain = script->info->events.items[event].attr.sample_type & PERF_SAMPLE_CALLCHAIN;
    add_heading(script, sample, has_chain);
    if (!has_chain) {
        struct script_location *leaf = &script->places.items[frames[0]];
        const struct frames *names = frames_of(leaf);
        buf_printf(out, " %16" PRIx64 " ", sample->ip.v);
        add_frame(out, &leaf->location, own ?: &names->items[names->count - 1]);
        return;
    }
    uint32_t limit = script->filter->max_stack;
    uint32_t depth = limit ? MIN(sample->depth, limit) : sample->depth;
    buf_putc(out, '\n');
    for (uint32_t i = 0; i < depth; i++)
        buf_puts(out, lines_of(script, &script->places.items[frames[i]], own));
    bool is_shortened = depth < sample->depth;
    for (uint32_t i = 0; is_shortened && i < depth; i++)
        is_shortened = !frames_are_root(frames_of(&script->places.items[frames[i]]));
    if (sample->cut != CUT_NONE || is_shortened)
        buf_printf(out, "\t%16d [truncated] ([unknown])\n", 0);
    label_value value = script->contexts.items[sample->context].labels.of[LABEL_VALUE];
    if (value) {
        buf_printf(out, "\t%16d ", 0);
        text_add_safe(out, value_as_frame(value));
        buf_puts(out, " ([unknown])\n");
    }
    buf_putc(out, '\n');
}

/* A sample without a span is taken as one of a moment, and one that has no place in time passes
 * where no time has been chosen. */
static bool clip_to(struct span *span, struct batch_sample *sample, const time_range_vec *ranges)
{
    return !ranges->count || span_clip(span, &sample->period, ranges);
}

/* The profile's span keeps out what was zeroed, and what a live run has sampled since. */
static bool is_in_profile(const struct session *session, struct span *span,
                          struct batch_sample *sample)
{
    return clip_to(span, sample, &session->options.times) &&
           (span->start >= TIME_UNPLACED ||
            clip_to(span, sample, &(time_range_vec){&session->profile->span, 1, 1}));
}

static bool is_chosen(struct script *script, struct batch_sample *sample, struct span span,
                      uint32_t leaf, const struct frame *own)
{
    const struct filter *filter = script->filter;
    struct context context = script->contexts.items[sample->context];
    if (!vec_has(&script->events, script->info->events.items[context.event].name) ||
        !is_in_profile(script->session, &span, sample))
        return false;
    script->samples_of_event += span.samples;
    if (context.waking)
        context.labels.of[LABEL_WAKER] = script->wakers.items[context.waking - 1];
    struct time_range range = filter->range;
    context.event = filter->event;
    return clip_to(&span, sample, &(time_range_vec){&range, range.end != 0, 1}) &&
           !index_map_find(&script->idle, context.labels.of[LABEL_TID]) &&
           filter_allows_context(filter, &context) &&
           filter_allows_leaf(filter, frames_of(&script->places.items[leaf]),
                              own ? own->function : NULL);
}

static void name_wakers(struct script *script, const struct batch *batch)
{
    const uint32_t *frames = batch->waking_frames.items;
    vec_each (waking, &batch->wakings) {
        const struct frame *own = NULL;
        for (uint32_t i = 0; !own && i < waking->depth; i++)
            own = innermost_own_frame(script->session->profile,
                                      frames_of(&script->places.items[frames[i]]));
        vec_push(&script->wakers, label_of_waker_frame(own));
        frames += waking->depth;
    }
}

static void add_batch(struct script *script, struct batch *batch)
{
    vec_each (location, &batch->locations)
        vec_push(&script->places, (struct script_location){.location = *location});
    vec_each (context, &batch->contexts)
        vec_push(&script->contexts, *context);
    name_wakers(script, batch);
    const uint32_t *frames = batch->frames.items;
    const struct batch_span *part = batch->spans.items;
    vec_each (sample, &batch->samples) {
        tell_twins_apart(script, frames, sample->depth);
        const struct frame *own = own_leaf(script, sample, frames);
        struct span span = sample->has_span
                               ? part++->span
                               : (struct span){sample->time, sample->time, .samples = 1};
        if (is_chosen(script, sample, span, frames[0], own))
            add_sample(script, sample, frames, own);
        output_flush(script->output);
        frames += sample->depth;
    }
}

static void forget_input(struct script *script)
{
    vec_free(&script->places);
    vec_free(&script->contexts);
    vec_free(&script->wakers);
    arena_free(&script->arena);
}

static struct error *add_replay(struct script *script)
{
    struct session *replay;
    struct error *error = session_open_replay(script->session, script->output->progress, &replay);
    if (error)
        return error;
    size_t input = 0;
    for (struct batch *batch; !script->output->failure && (batch = session_next_batch(replay));
         batch_free(batch)) {
        if (input != replay->next_path)
            forget_input(script);
        input = replay->next_path;
        script->info = &replay->plan.info;
        add_batch(script, batch);
        output_reach(script->output, MAX(session_loaded_part(replay), 0), 1);
    }
    forget_input(script);
    error = session_take_error(replay);
    session_close(replay);
    return error;
}

struct error *export_script(struct output *output, struct session *session,
                            const struct filter *filter)
{
    const struct profile_event *event = &session->profile->events.items[filter->event];
    struct script script = {.output = output, .session = session, .filter = filter};
    vec_each (each, &session->profile->events)
        if (each == event || each->sum == filter->event + 1)
            vec_push(&script.events, each->name);
    if (filter->no_idle)
        profile_find_idle(session->profile, filter, &script.idle);
    struct error *error = add_replay(&script);
    index_map_free(&script.idle);
    vec_free(&script.events);
    if (!error && !output->failure && script.samples_of_event < event->samples)
        notes_add(&session->profile->notes, "incomplete-script", NULL,
                  "record to a file, and make the script from that",
                  "only %" PRIu64 " of %" PRIu64 " samples were still kept for the script",
                  script.samples_of_event, event->samples);
    return error;
}
