#include "browser/probing/shown_probe.h"

#include "base/clock.h"
#include "base/intern.h"
#include "base/text.h"
#include "probe/watch/search.h"

struct watched *watched_new(struct object *object, const char *definition, const char *condition)
{
    struct watched *watched = xcalloc(1, sizeof *watched);
    watched->object = object;
    watched->definition = intern(definition);
    watched->condition_text = intern(condition + strspn(condition, " "));
    watched->status.rate = watched->new_status.rate = -1;
    return watched;
}

void watched_free(struct watched *watched)
{
    if (watched->watch)
        watch_free(watched->watch);
    hit_log_clear(&watched->log);
    hit_log_clear(&watched->new_hits);
    if (watched->callers)
        profile_free(watched->callers);
    condition_free(watched->condition);
    if (watched->probe)
        probe_free(watched->probe);
    vec_free(&watched->options.probes);
    vec_free(&watched->places);
    error_free(watched->error);
    free(watched->values);
    free(watched);
}

/* A line probe shows under its line. Any other shows under that of its instruction, since a
 * function's first line often has no code, and then the annotation leaves it out. */
static void find_places(struct watched *watched)
{
    struct probe_definition parsed;
    if ((watched->error = probe_definition_parse(watched->definition, &parsed)))
        return;
    watched->kind = parsed.point.kind;
    probe_definition_free(&parsed);
    vec_each (site, &watched->probe->sites) {
        const struct frames *frames =
            object_frames_at_elf(watched->object, site->address, DEPTH_DEBUG);
        struct frame *place = vec_push(&watched->places, frames->items[0]);
        for (uint32_t i = frames->count; site->function && i-- > 0;)
            if (!strcmp(frames->items[i].function->name, site->function))
                *place = frames->items[i];
        if (watched->kind == POINT_LINE || watched->kind == POINT_PATTERN) {
            place->file = site->file;
            place->line = site->line;
        }
    }
}

void watched_resolve(struct watched *watched, const struct source_options *source)
{
    object_vec objects = {&watched->object, 1, 1};
    struct probe_options how = {.source = source};
    struct probe *probe;
    if ((watched->error = search_resolve(&objects, watched->definition, &how, &probe)))
        return;
    watched->probe = probe;
    watched->values = xcalloc(probe->values.count + 1, sizeof *watched->values);
    find_places(watched);
    vec_push(&watched->options.probes, probe);
    if (!watched->error && *watched->condition_text)
        watched->error =
            condition_parse(watched->condition_text, &watched->options.probes, &watched->condition);
    if (!watched->error)
        watched->error = watch_check_rights(probe->is_kernel, &watched->only_breakpoints);
}

static uint64_t since_boot(uint64_t time)
{
    struct timespec now;
    clock_gettime(CLOCK_BOOTTIME, &now);
    return clock_nanoseconds(now) - (clock_now() - time);
}

void watched_prepare(struct watched *watched, struct session *session)
{
    watched->options.condition = watched->condition;
    watched->options.scope = target_scope(session->target);
    watched->options.objects = session->objects;
    watched->options.children_since = since_boot(session->started);
    watched->options.wants_stacks = true;
    watched->callers = profile_new(session->objects, session->profile->locations,
                                   &(struct profile_options){.is_bounded = true});
}

void watched_arm(struct watched *watched)
{
    watched->error = watch_start(&watched->options, &watched->watch);
}

bool watched_pump(struct watched *watched, struct browser *browser)
{
    struct watch_news news = watch_take(watched->watch);
    if (!watched->callers->events.count)
        profile_begin_input(watched->callers, watch_source_info(watched->watch));
    vec_each (batch, &news.stacks)
        profile_add_batch(watched->callers, *batch);
    vec_each (warning, &news.warnings)
        browser_complain(browser, error_new("%s", *warning));
    hit_log_add(&watched->new_hits, &news.hits);
    watched->new_status = news.probes.items[0];
    watch_news_free(&news);
    return news.has_ended;
}

static void summarise(struct watched *watched)
{
    struct buf text = {0};
    for (size_t i = 0; i < watched->probe->values.count; i++) {
        struct value_display *value = &watched->values[i];
        value->summary = hit_log_summarise(&watched->log, i);
        buf_truncate(&text, 0);
        if (value->summary.last)
            value_format(&text, value->summary.last);
        value->width = MAX(value->width, (int)text_width(buf_text(&text)));
    }
    buf_free(&text);
}

bool watched_update(struct watched *watched)
{
    struct probe_status old = watched->status;
    bool has_hits = watched->new_hits.hits.count;
    watched->status = watched->new_status;
    if (has_hits) {
        watched->log.dropped += watched->new_hits.dropped;
        watched->new_hits.dropped = 0;
        hit_log_add(&watched->log, &watched->new_hits.hits);
        summarise(watched);
    }
    return has_hits || old.hits != watched->status.hits ||
           old.is_sampled != watched->status.is_sampled || old.rate != watched->status.rate;
}

void watched_zero(struct watched *watched)
{
    hit_log_clear(&watched->log);
    hit_log_clear(&watched->new_hits);
    profile_zero(watched->callers);
    summarise(watched);
}
