/* The CPU time that a scope's tasks have used, by the scheduler's own books. One thread at a time.
 */
#pragma once

#include "capture/target/scope.h"

struct cpu_time {
    uint64_t total;
    uint64_t system; /* the part in the kernel, which is only estimated from the timer's ticks */
};

struct cpu_meter {
    const struct scope *scope;
    uint64_t since;    /* since boot: older children of an attached process are not in scope */
    pid_vec strangers; /* those children, whose time passes to their parent when they end */
    struct cpu_time reaped, ignored;
    uint64_t resident; /* bytes of those processes, at the last reading */
};

void cpu_meter_start(struct cpu_meter *meter, const struct scope *scope);
void cpu_meter_free(struct cpu_meter *meter);

/* Only differences mean anything, and they are never too high. The sum falls when a process leaves
 * without a parent in scope that waits for it. Appends the processes to `pids`. */
struct cpu_time cpu_meter_read(struct cpu_meter *meter, pid_vec *pids);
