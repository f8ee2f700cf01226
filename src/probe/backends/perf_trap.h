/* The operations of the back ends whose triggers are perf events. */
#pragma once

#include "probe/backends/backend.h"

/* Whether this user may open perf events on the scope. */
MUST_CHECK struct error *perf_trap_check(const struct scope *scope);

/* Gives the host its collector, which also tells of the target's forks and mappings. */
MUST_CHECK struct error *perf_trap_open(struct trap_host *host);

/* `request` adds what selects a trigger's event to the host's attributes. `explain` words an errno
 * of opening it, or gives NULL. */
MUST_CHECK struct error *perf_trap_arm(struct trap *trap,
                                       void (*request)(const struct trap *trap,
                                                       const struct trigger *trigger,
                                                       struct perf_event_attr *attr),
                                       const char *(*explain)(int code));
/* What a sample at a site of a probe that times calls must hold, and no more. */
void perf_trap_request_call(const struct trap *trap, enum call_role role,
                            struct perf_event_attr *attr);
void perf_trap_request_breakpoint(uint64_t address, struct perf_event_attr *attr);
void perf_trap_set_mode(struct trap *trap, enum trap_mode mode);
uint64_t perf_trap_disarm(struct trap *trap);
uint64_t perf_trap_count_lost(const struct trap *trap);

static inline const struct trigger *perf_trap_trigger(const struct trap *trap,
                                                      const struct record *record)
{
    return &trap->triggers.items[record->event % (1 << TRIGGER_BITS)];
}
