/* Who each thread is and when it lived, whether or not it has samples. Only a profile that keeps
 * time has these. Main thread. */
#pragma once

#include "base/map.h"
#include "profile/profile.h"

/* A process has the life of its first thread. */
struct life {
    pid_t pid;
    pid_t parent;                   /* of a process; 0 if not known */
    label_value comm, command_line; /* the latest */
    struct time_range time; /* it starts at 0 if it was there before, and ends at 0 until it ends */
};

MAP_DEFINE(lives, pid_t, struct life);

/* Past a limit, it forgets the threads that ended first. */
void lives_add_batch(struct lives *lives, const struct batch *batch);
