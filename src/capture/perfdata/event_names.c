#include "capture/perfdata/event_names.h"

#include <inttypes.h>

#include "base/intern.h"
#include "capture/events/events.h"
#include "capture/events/generic_events.h"

#define MODIFIERS "ukhpPGHSDIWebRX"

static const char *pmu_name(const struct header *header, uint32_t type)
{
    vec_each (pmu, &header->pmus)
        if (pmu->type == type)
            return pmu->name;
    return NULL;
}

static const char *name_of_attr(const struct header *header, const struct perf_event_attr *attr)
{
    /* On a hybrid CPU, the upper half of a generic event's config is its core type's PMU. */
    bool may_be_hybrid = event_is_generic_hardware(attr->type);
    uint64_t config = may_be_hybrid ? (uint32_t)attr->config : attr->config;
    uint32_t core_type = may_be_hybrid ? (uint32_t)(attr->config >> 32) : 0;
    const char *known = generic_event_name(attr->type, config);
    const char *pmu = pmu_name(header, core_type ? core_type : attr->type);
    char *text;
    if (known && core_type && pmu)
        text = xasprintf("%s/%s/", pmu, known);
    else if (known)
        text = xstrdup(known);
    else if (attr->type == PERF_TYPE_RAW)
        text = xasprintf("r%" PRIx64, config);
    else if (attr->type == PERF_TYPE_TRACEPOINT)
        text = xasprintf("tracepoint:%" PRIu64, config);
    else if (attr->type == PERF_TYPE_BREAKPOINT)
        text = xasprintf("mem:%#llx", attr->bp_addr);
    else if (pmu)
        text = xasprintf("%s/config=%#" PRIx64 "/", pmu, config);
    else
        text = xasprintf("type%" PRIu32 "/config=%#" PRIx64 "/", attr->type, config);
    const char *name = intern(text);
    free(text);
    return name;
}

const char *event_name_without_modifiers(const char *name, bool is_tracepoint)
{
    AUTO_FREE struct buf text = {0};
    buf_puts(&text, name);
    const char *slash = strrchr(name, '/');
    bool has_terms = slash && slash != strchr(name, '/');
    if (has_terms && !slash[1 + strspn(slash + 1, MODIFIERS)])
        buf_truncate(&text, (size_t)(slash + 1 - name));
    char *colon = strrchr(text.data, ':');
    if (colon && colon != text.data && !(is_tracepoint && colon == strchr(text.data, ':'))) {
        const char *rest = colon + 1 + strspn(colon + 1, MODIFIERS);
        if (!*rest || (has_terms && !strcmp(rest, "/")))
            memmove(colon, rest, strlen(rest) + 1);
    }
    return intern(text.data);
}

void event_names_choose(const struct header *header, struct source_event *events)
{
    AUTO_FREE string_vec spellings = {0};
    for (size_t i = 0; i < header->events.count; i++) {
        const struct header_event *event = &header->events.items[i];
        events[i].name = event->name ? event_name_without_modifiers(
                                           event->name, event->attr.type == PERF_TYPE_TRACEPOINT)
                                     : name_of_attr(header, &event->attr);
        vec_push(&spellings, event->name);
    }
    events_tell_apart(events, &spellings);
}
