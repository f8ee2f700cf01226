/* How busy a scope is, and what it waits for. Private to the target; main thread. */
#pragma once

#include "base/map.h"
#include "capture/target/cpu_time.h"
#include "capture/target/target.h"

enum { ACTIVITY_READINGS = 4, SIZE_READINGS = 6 };

struct thread_effort {
    pid_t tid;
    uint64_t time; /* on a CPU, so far */
    double recent; /* the same, fading from one measurement to the next */
    size_t rank;   /* by that, from 1 */
};

MAP_DEFINE(thread_efforts, pid_t, struct thread_effort);

struct activity_meter {
    const struct scope *scope;
    struct cpu_meter cpu;
    struct thread_efforts efforts;
    size_t weighings;
    const char *last_wait; /* interned, or NULL */
    struct {
        uint64_t time, cpu_time;
    } readings[ACTIVITY_READINGS]; /* newest first */
    size_t count;
    struct {
        uint64_t time, resident;
    } sizes[SIZE_READINGS]; /* likewise; a time of 0 is no reading */
    uint64_t rest_until;    /* a huge target is measured less often */
    unsigned wait_memory;   /* measurements for which a wait that was seen still counts */
    bool had_runnable;      /* at the last measurement */
    struct target_activity last;
};

/* Takes the first reading. */
void activity_start(struct activity_meter *meter, const struct scope *scope);
void activity_free(struct activity_meter *meter);
struct target_activity activity_measure(struct activity_meter *meter);
