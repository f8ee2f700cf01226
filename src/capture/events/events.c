#include "capture/events/events.h"

#include <inttypes.h>

#include "base/intern.h"
#include "base/map.h"
#include "base/nearest.h"
#include "base/text.h"
#include "capture/events/generic_events.h"
#include "capture/events/pmu.h"
#include "capture/events/tracefs.h"

#define MODIFIERS "ukhpPGHI"

MAP_DEFINE(name_counts, const char *, uint32_t);

static bool are_modifiers(const char *text)
{
    return *text && !text[strspn(text, MODIFIERS)];
}

static struct error *apply_modifiers(const char *modifiers, struct parsed_event *event)
{
    if (!modifiers || !*modifiers)
        return NULL;
    if (!are_modifiers(modifiers))
        return error_usage("unknown event modifier in '%s'; use u for user space, k for the "
                           "kernel, or p for more precision",
                           modifiers);
    struct perf_event_attr *attr = &event->event.attr;
    event->chose_modes = strpbrk(modifiers, "ukh") != NULL;
    attr->exclude_user = event->chose_modes && !strchr(modifiers, 'u');
    attr->exclude_kernel = event->chose_modes && !strchr(modifiers, 'k');
    attr->exclude_hv = event->chose_modes && !strchr(modifiers, 'h');
    event->chose_guest = strpbrk(modifiers, "GH") != NULL;
    attr->exclude_host = strchr(modifiers, 'G') && !strchr(modifiers, 'H');
    attr->exclude_guest = strchr(modifiers, 'H') && !strchr(modifiers, 'G');
    attr->exclude_idle = strchr(modifiers, 'I') != NULL;
    for (const char *at = modifiers; *at; at++)
        if (*at == 'P' || *at == 'p')
            attr->precise_ip = *at == 'P' ? 3 : MIN(attr->precise_ip + 1, 3);
    return NULL;
}

static struct error *add_event(struct parsed_event event, const char *modifiers,
                               parsed_event_vec *out)
{
    if (out->count == EVENTS_MAX)
        return error_usage("more than %d events; ask for fewer", EVENTS_MAX);
    const char *name = event.event.name;
    char *spelling =
        xasprintf("%s%s%s", name, text_ends_with(name, "/") ? "" : ":", modifiers ?: "");
    event.spelling = modifiers && *modifiers ? intern(spelling) : name;
    free(spelling);
    return apply_modifiers(modifiers, vec_push(out, event));
}

static struct error *unknown_event(const char *name, string_vec *known, const char *otherwise)
{
    struct nearest nearest = {.wanted = name};
    vec_each (each, known)
        nearest_offer(&nearest, *each);
    return nearest_advise(&nearest, error_usage("unknown event '%s'", name), otherwise);
}

static bool is_hybrid_pmu(const char *pmu)
{
    AUTO_FREE string_vec pmus = {0};
    hybrid_list_pmus(&pmus);
    bool is_listed = false;
    vec_each (each, &pmus)
        is_listed |= *each == pmu;
    return is_listed;
}

/* `pmu` is interned. */
static struct error *encode_for_pmu(const char *pmu, const char *terms, struct parsed_event *event)
{
    event->event.attr = (struct perf_event_attr){0};
    struct error *error = pmu_encode(pmu, terms, &event->event.attr, &event->event.name);
    if (!error && is_hybrid_pmu(pmu))
        variants_add(&event->variants, pmu, &event->event.attr);
    return error;
}

static struct error *parse_pmu_event(char *text, parsed_event_vec *out)
{
    char *last_slash = strrchr(text, '/');
    if (last_slash == strchr(text, '/'))
        return error_usage("the event '%s' lacks its closing slash; write PMU/TERMS/", text);
    struct parsed_event event = {.event.name = intern_n(text, (size_t)(last_slash + 1 - text))};
    const char *pmu = strsep(&text, "/"), *terms = strsep(&text, "/");
    struct error *error = encode_for_pmu(intern(pmu), terms, &event);
    return error ? error : add_event(event, text + (*text == ':'), out);
}

static struct error *parse_tracepoints(const char *group, const char *pattern,
                                       const char *modifiers, parsed_event_vec *out)
{
    const char *root;
    struct error *error = tracefs_locate(&root);
    if (error)
        return error_wrap(error, "tracepoint %s:%s", group, pattern);
    AUTO_FREE string_vec names = {0};
    tracefs_list_events(root, group, pattern, &names);
    for (size_t i = 0; !error && i < names.count; i++) {
        const char *name = names.items[i], *colon = strchr(name, ':');
        uint64_t id = 0;
        error = tracefs_event_id(root, intern_n(name, (size_t)(colon - name)), colon + 1, &id);
        struct source_event event = {name, {.type = PERF_TYPE_TRACEPOINT, .config = id}};
        if (!error)
            error = add_event((struct parsed_event){.event = event}, modifiers, out);
    }
    if (!names.count) {
        AUTO_FREE char *name = xasprintf("%s:%s", group, pattern);
        AUTO_FREE char *otherwise = xasprintf("%s/available_events lists the tracepoints", root);
        tracefs_list_events(root, "*", "*", &names);
        error = unknown_event(name, &names, otherwise);
    }
    return error;
}

/* A name that only a PMU knows, such as "mem-loads". It is the first such PMU's, or that of each
 * kind of core that has it. */
static struct error *parse_bare_alias(const char *name, const char *modifiers,
                                      parsed_event_vec *out)
{
    AUTO_FREE string_vec known = {0};
    pmu_list_events(&known);
    char *ending = xasprintf("/%s/", name);
    struct parsed_event event = {.event.name = intern(name)};
    struct error *error = NULL;
    bool is_found = false;
    vec_each (each, &known) {
        if (error || !text_ends_with(*each, ending))
            continue;
        const char *pmu = intern_n(*each, strcspn(*each, "/"));
        if (!is_found || (event.variants.count && is_hybrid_pmu(pmu)))
            error = encode_for_pmu(pmu, name, &event);
        is_found = true;
    }
    free(ending);

    if (is_found) {
        error = error ?: add_event(event, modifiers, out);
    } else {
        generic_events_list(&known);
        error = unknown_event(name, &known,
                              "try cycles, cpu-clock, page-faults, GROUP:TRACEPOINT, rHEX or "
                              "PMU/TERMS/");
    }
    return error;
}

static void spread_over_cores(struct parsed_event *event)
{
    AUTO_FREE string_vec pmus = {0};
    if (event->event.attr.type != PERF_TYPE_SOFTWARE)
        hybrid_list_pmus(&pmus);
    vec_each (pmu, &pmus)
        variants_add(&event->variants, *pmu, &event->event.attr);
}

static struct error *parse_event(char *text, parsed_event_vec *out)
{
    if (strpbrk(text, "{}"))
        return error_usage("event groups are not supported; list the events without braces");
    if (strchr(text, '/'))
        return parse_pmu_event(text, out);
    const char *name = strsep(&text, ":");
    struct parsed_event event = {.event.name = intern(name)};
    if (generic_event_encode(name, &event.event.attr)) {
        spread_over_cores(&event);
        return add_event(event, text, out);
    }
    if (!text || are_modifiers(text))
        return parse_bare_alias(name, text, out);
    const char *pattern = strsep(&text, ":");
    return parse_tracepoints(name, pattern, text, out);
}

struct error *events_parse(const char *list, parsed_event_vec *out)
{
    for (;;) {
        /* A comma between slashes separates a PMU's terms, not events. */
        size_t length = 0;
        for (bool in_terms = false; list[length] && (in_terms || list[length] != ','); length++)
            in_terms ^= list[length] == '/';
        AUTO_FREE char *text = xstrndup(list, length);
        struct error *error = parse_event(text, out);
        if (error || !list[length])
            return error;
        list += length + 1;
    }
}

void events_tell_apart(struct source_event *events, const string_vec *spellings)
{
    struct name_counts plain = {0}, chosen = {0};
    for (size_t i = 0; i < spellings->count; i++)
        ++*name_counts_insert(&plain, events[i].name, NULL);
    for (size_t i = 0; i < spellings->count; i++) {
        if (spellings->items[i] && *name_counts_insert(&plain, events[i].name, NULL) > 1)
            events[i].name = spellings->items[i];
        uint32_t number = ++*name_counts_insert(&chosen, events[i].name, NULL);
        if (number > 1) {
            AUTO_FREE char *numbered = xasprintf("%s#%" PRIu32, events[i].name, number);
            events[i].name = intern(numbered);
        }
    }
    name_counts_free(&plain);
    name_counts_free(&chosen);
}
