/* A hybrid CPU has a PMU for each kind of core, and the kernel refuses an event of one on the cores
 * of another. So a hardware event is opened there in several variants. A generic or raw one is
 * refused if a kind lacks it, and one from sysfs counts on the kinds that list it. Any thread. */
#pragma once

#include <linux/perf_event.h>
#include <sched.h>
#include <stdbool.h>

#include "base/vec.h"
#include "capture/source.h"

enum { CORE_KINDS_MAX = 8 };

struct event_variant {
    cpu_set_t cpus;
    uint32_t type;
    uint64_t config, config1, config2;
};

/* Zero stands for an event that is the same on every CPU. */
struct event_variants {
    struct event_variant of_kind[CORE_KINDS_MAX];
    size_t count;
};

/* Appends the interned names of the cores' PMUs, unless there is only one kind. */
void hybrid_list_pmus(string_vec *out);

/* Has the cores of `pmu` count the event that `attr` selects. */
void variants_add(struct event_variants *variants, const char *pmu,
                  const struct perf_event_attr *attr);
/* Makes `attr` select the event as `cpu` knows it. False if that CPU does not count it. */
bool variants_select(const struct event_variants *variants, uint32_t cpu,
                     struct perf_event_attr *attr);
/* Leaves it to the kernel to find the PMU of a generic event, since on Arm it takes none from the
 * config before Linux 6.6. Returns whether that changes anything. */
bool variants_unname_pmus(struct event_variants *variants);

/* If a recording has that event once for each kind of core, the interned name of them together,
 * which none of its own events has; else NULL. */
const char *hybrid_common_name(const struct source_info *info, size_t event);
