#include "capture/events/generic_events.h"

#include <strings.h>

#include "base/intern.h"

#define HARDWARE(name) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##name
#define SOFTWARE(name) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##name

static const struct {
    const char *name, *alias;
    uint32_t type, config;
} named_events[] = {
    {"cycles", "cpu-cycles", HARDWARE(CPU_CYCLES)},
    {"instructions", NULL, HARDWARE(INSTRUCTIONS)},
    {"cache-references", NULL, HARDWARE(CACHE_REFERENCES)},
    {"cache-misses", NULL, HARDWARE(CACHE_MISSES)},
    {"branches", "branch-instructions", HARDWARE(BRANCH_INSTRUCTIONS)},
    {"branch-misses", NULL, HARDWARE(BRANCH_MISSES)},
    {"bus-cycles", NULL, HARDWARE(BUS_CYCLES)},
    {"stalled-cycles-frontend", "idle-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND)},
    {"stalled-cycles-backend", "idle-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND)},
    {"ref-cycles", NULL, HARDWARE(REF_CPU_CYCLES)},
    {"cpu-clock", NULL, SOFTWARE(CPU_CLOCK)},
    {"task-clock", NULL, SOFTWARE(TASK_CLOCK)},
    {"page-faults", "faults", SOFTWARE(PAGE_FAULTS)},
    {"context-switches", "cs", SOFTWARE(CONTEXT_SWITCHES)},
    {"cpu-migrations", "migrations", SOFTWARE(CPU_MIGRATIONS)},
    {"minor-faults", NULL, SOFTWARE(PAGE_FAULTS_MIN)},
    {"major-faults", NULL, SOFTWARE(PAGE_FAULTS_MAJ)},
    {"alignment-faults", NULL, SOFTWARE(ALIGNMENT_FAULTS)},
    {"emulation-faults", NULL, SOFTWARE(EMULATION_FAULTS)},
    {"dummy", NULL, SOFTWARE(DUMMY)},
};

/* In the kernel's order. An ending's index is twice the operation, plus one for its misses. */
static const char *const caches[] = {"L1-dcache", "L1-icache", "LLC", "dTLB",
                                     "iTLB",      "branch",    "node"};
static const char *const cache_endings[] = {"loads",        "load-misses", "stores",
                                            "store-misses", "prefetches",  "prefetch-misses"};

static const char *cache_event_name(size_t cache, size_t ending)
{
    AUTO_FREE char *text = xasprintf("%s-%s", caches[cache], cache_endings[ending]);
    return intern(text);
}

static uint64_t cache_event_config(size_t cache, size_t ending)
{
    return cache | (ending / 2) << 8 | (ending % 2) << 16;
}

void generic_events_list(string_vec *out)
{
    for (size_t i = 0; i < COUNT_OF(named_events); i++)
        vec_push(out, intern(named_events[i].name));
    for (size_t cache = 0; cache < COUNT_OF(caches); cache++)
        for (size_t ending = 0; ending < COUNT_OF(cache_endings); ending++)
            vec_push(out, cache_event_name(cache, ending));
}

static bool select_event(struct perf_event_attr *attr, uint32_t type, uint64_t config)
{
    attr->type = type;
    attr->config = config;
    return true;
}

bool generic_event_encode(const char *name, struct perf_event_attr *attr)
{
    for (size_t i = 0; i < COUNT_OF(named_events); i++) {
        const char *alias = named_events[i].alias;
        if (!strcmp(name, named_events[i].name) || (alias && !strcmp(name, alias)))
            return select_event(attr, named_events[i].type, named_events[i].config);
    }
    for (size_t cache = 0; cache < COUNT_OF(caches); cache++)
        for (size_t ending = 0; ending < COUNT_OF(cache_endings); ending++)
            if (!strcasecmp(name, cache_event_name(cache, ending)))
                return select_event(attr, PERF_TYPE_HW_CACHE, cache_event_config(cache, ending));
    size_t digits = *name == 'r' ? strspn(name + 1, "0123456789abcdefABCDEF") : 0;
    if (digits >= 1 && digits <= 16 && !name[1 + digits])
        return select_event(attr, PERF_TYPE_RAW, strtoull(name + 1, NULL, 16));
    return false;
}

const char *generic_event_name(uint32_t type, uint64_t config)
{
    for (size_t i = 0; i < COUNT_OF(named_events); i++)
        if (named_events[i].type == type && named_events[i].config == config)
            return named_events[i].name;
    for (size_t cache = 0; type == PERF_TYPE_HW_CACHE && cache < COUNT_OF(caches); cache++)
        for (size_t ending = 0; ending < COUNT_OF(cache_endings); ending++)
            if (cache_event_config(cache, ending) == config)
                return cache_event_name(cache, ending);
    return NULL;
}
