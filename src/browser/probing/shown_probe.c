#include "browser/probing/shown_probe.h"

#include "base/intern.h"
#include "base/text.h"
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
    free(shown->values);
    free(shown);
}

/* A line probe shows under its line. Any other shows under that of its instruction, since a
 * function's first line often has no code, and then the annotation leaves it out. */
static struct error *find_places(struct shown_probe *shown)
{
    struct probe_definition parsed;
    struct error *error = probe_definition_parse(shown->definition, &parsed);
    if (error)
        return error;
    shown->kind = parsed.point.kind;
    probe_definition_free(&parsed);
    vec_each (site, &shown->probe->sites) {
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

struct error *shown_probe_resolve(struct shown_probe *shown, const struct source_options *source)
{
    object_vec objects = {&shown->object, 1, 1};
    struct probe *probe;
    struct error *error = search_resolve(&objects, shown->definition,
                                         &(struct probe_options){.source = source}, &probe);
    if (error)
        return error;
    const struct probe *alone = shown->probe = probe;
    shown->values = xcalloc(probe->values.count + 1, sizeof *shown->values);
    error = find_places(shown);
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

bool shown_probe_update(struct shown_probe *shown)
{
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
