/* The operations of the back ends whose triggers are perf events. */
#pragma once

#include "probe/backends/backend.h"

/* Whether this user may open perf events at all. */
MUST_CHECK struct error *perf_trap_check(void);

/* `request` adds what selects a trigger's event to the host's attributes. `explain` words an errno
 * of opening it, or gives NULL. */
MUST_CHECK struct error *perf_trap_arm(struct trap *trap, bool on_exec,
                                       void (*request)(const struct trap *trap,
                                                       const struct trigger *trigger,
                                                       struct perf_event_attr *attr),
                                       const char *(*explain)(int code));
void perf_trap_enable(struct trap *trap, bool is_enabled);
uint64_t perf_trap_disarm(struct trap *trap);
uint64_t perf_trap_count_lost(const struct trap *trap);
