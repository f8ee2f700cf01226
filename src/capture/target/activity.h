/* How busy a scope is, and what it waits for. Private to the target; main thread. */
#pragma once

#include "capture/target/target.h"

enum { ACTIVITY_READINGS = 4 };

struct activity_meter {
    const struct scope *scope;
    uint64_t since; /* since boot: older children of an attached process are not in scope */
    struct {
        uint64_t time, cpu_time;
    } readings[ACTIVITY_READINGS]; /* newest first */
    size_t count;
    uint64_t rest_until; /* a huge target is measured less often */
    bool had_runnable;   /* at the last measurement */
    struct target_activity last;
};

/* Takes the first reading. */
void activity_start(struct activity_meter *meter, const struct scope *scope);
struct target_activity activity_measure(struct activity_meter *meter);
