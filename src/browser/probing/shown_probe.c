#include "browser/probing/shown_probe.h"

#include "base/intern.h"
#include "base/text.h"
#include "export/probes/calls.h"
#include "probe/suggest.h"
#include "probe/watch/search.h"

struct shown_probe *shown_probe_new(struct object *object, const char *definition,
                                    const char *condition)
{
    struct shown_probe *shown = xcalloc(1, sizeof *shown);
    shown->object = object;
    shown->definition = intern(definition);
    shown->condition_text = intern(condition + strspn(condition, " "));
    shown->status.rate = -1;
    return shown;
}

void shown_probe_free(struct shown_probe *shown)
{
    hit_log_clear(&shown->log);
    hit_log_clear(&shown->new_hits);
    if (!shown->watch)
        condition_free(shown->condition);
    if (!shown->watch && shown->probe)
        probe_free(shown->probe);
    vec_free(&shown->places);
    call_summary_free(&shown->calls);
    hits_free(&shown->slowest);
    vec_free(&shown->call_limits);
    free(shown->values);
    free(shown);
}

/* A line probe shows under its line. Any other shows under that of its instruction, since a
 * function's first line often has no code, and then the annotation leaves it out. */
struct error *shown_probe_place(struct shown_probe *shown)
{
    struct probe_definition parsed;
    struct error *error = probe_definition_parse(shown->definition, &parsed);
    if (error)
        return error;
    shown->kind = parsed.point.kind;
    probe_definition_free(&parsed);
    vec_each (site, &shown->probe->sites) {
        if (shown->times_calls && site->call.role != ROLE_ENTRY)
            continue;
        const struct frames *frames =
            object_frames_at_elf(shown->object, site->address, DEPTH_DEBUG);
        struct frame *place = vec_push(&shown->places, frames->items[0]);
        for (uint32_t i = frames->count; site->function && i-- > 0;)
            if (!strcmp(frames->items[i].function->name, site->function))
                *place = frames->items[i];
        if (shown->kind == POINT_LINE || shown->kind == POINT_PATTERN) {
            place->file = site->file;
            place->line = site->line;
        }
    }
    return NULL;
}

static struct error *resolve_in_objects(struct shown_probe *shown, const char *definition,
                                        const struct source_options *source)
{
    AUTO_FREE object_vec objects = {0};
    if (shown->object)
        vec_push(&objects, shown->object);
    else
        search_list_objects(target_scope(shown->session->target), shown->session->objects,
                            &objects);
    if (!objects.count)
        return error_new("the target's files are not known; press %s on one of its functions",
                         keymap_key_name(shown->keymap, ACT_TIME_CALLS));
    struct probe_options options = {.source = source, .times_calls = shown->times_calls};
    struct error *error = search_resolve(&objects, definition, &options, &shown->probe);
    if (error) {
        shown->probe = NULL;
        return error;
    }
    shown->definition = definition;
    shown->object = shown->probe->object;
    return NULL;
}

struct error *shown_probe_resolve(struct shown_probe *shown, const struct source_options *source)
{
    struct error *error =
        shown->function ? probe_spell_function(shown->object, shown->function, &shown->definition)
                        : NULL;
    /* A function that has just been chosen comes with its parameters, if those can be had. */
    if (!error && (shown->function || (!shown->object && !strchr(shown->definition, ' '))))
        error_free(
            resolve_in_objects(shown, intern_printf("%s $params", shown->definition), source));
    if (!error && !shown->probe)
        error = resolve_in_objects(shown, shown->definition, source);
    if (error)
        return error;
    const struct probe *alone = shown->probe;
    shown->values = xcalloc(alone->values.count + 1, sizeof *shown->values);
    error = shown_probe_place(shown);
    if (!error && *shown->condition_text)
        error =
            condition_parse(shown->condition_text, &(probe_vec){&alone, 1, 1}, &shown->condition);
    return error;
}

static void summarise(struct shown_probe *shown)
{
    AUTO_FREE struct buf text = {0};
    for (size_t i = 0; i < shown->probe->values.count; i++) {
        struct value_display *value = &shown->values[i];
        value->summary = hit_log_summarise(&shown->log, i);
        buf_truncate(&text, 0);
        if (value->summary.last)
            value_format_briefly(&text, value->summary.last);
        value->width = MAX(value->width, (int)text_width(buf_text(&text)));
    }
}

static bool update_calls(struct shown_probe *shown)
{
    struct call_summary old = shown->calls;
    bool has_hits = shown->new_hits.hits.count;
    vec_each (hit, &shown->new_hits.hits)
        slowest_calls_add(&shown->slowest, *hit);
    shown->new_hits.hits.count = 0;
    hit_log_clear(&shown->new_hits);
    shown->status = shown->watch->status;
    call_tally_read(shown->watch->tally, &shown->calls);
    shown->call_limits.count = 0;
    calls_list_limits(&shown->calls, shown->status.lost,
                      keymap_key_name(shown->keymap, ACT_ALL_HITS), &shown->call_limits);
    return has_hits || old.all.calls != shown->calls.all.calls ||
           old.unfinished != shown->calls.unfinished ||
           old.coverage.elapsed / NS_PER_SECOND != shown->calls.coverage.elapsed / NS_PER_SECOND;
}

bool shown_probe_update(struct shown_probe *shown)
{
    if (shown->times_calls)
        return update_calls(shown);
    struct watch_status old = shown->status;
    bool has_hits = shown->new_hits.hits.count;
    shown->status = shown->watch->status;
    if (has_hits) {
        shown->log.dropped += shown->new_hits.dropped;
        shown->new_hits.dropped = shown->new_hits.weight = 0;
        hit_log_add(&shown->log, &shown->new_hits.hits);
        summarise(shown);
    }
    return has_hits || old.hits != shown->status.hits ||
           old.is_sampled != shown->status.is_sampled || old.backend != shown->status.backend ||
           old.takes_turns != shown->status.takes_turns || old.rate != shown->status.rate;
}

void shown_probe_zero(struct shown_probe *shown, struct profile *profile)
{
    hit_log_clear(&shown->log);
    hit_log_clear(&shown->new_hits);
    profile_zero(profile, shown->watch->event, shown->watch->event + 1);
    summarise(shown);
}
