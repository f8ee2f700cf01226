/* The events that a performance monitoring unit describes in sysfs, which is at $SYSFS_PATH or else
 * /sys. Any thread. */
#pragma once

#include <linux/perf_event.h>

#include "base/error.h"
#include "base/vec.h"

/* Applies the "event=0x3c,edge,period=1000" of PMU/TERMS/ to `attr`. A name= term goes to `name`,
 * interned. */
MUST_CHECK struct error *pmu_encode(const char *pmu, const char *terms,
                                    struct perf_event_attr *attr, const char **name);

/* False if there is no such PMU. */
bool pmu_read_type(const char *pmu, uint32_t *type);
/* Appends the CPUs of one of pmu_list_cores(). */
void pmu_list_cpus(const char *pmu, u32_vec *out);
/* Appends the interned names of the PMUs that say which cores they belong to. */
void pmu_list_cores(string_vec *out);
/* Appends the interned "PMU/EVENT/" of every event that has a name. */
void pmu_list_events(string_vec *out);
