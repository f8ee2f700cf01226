/* The threads that the observer looks at, and how it learns of new ones. The observer's thread. */
#pragma once

#include "base/map.h"
#include "capture/target/mappings.h"
#include "capture/waits/queueing.h"
#include "capture/waits/reading.h"
#include "capture/waits/thread_files.h"

/* As of the last look. */
struct observed_thread {
    struct thread_files files;
    struct thread_times times;
    struct thread_standing standing;
    struct thread_call call;
    struct thread_reading reading;
    uint64_t looked_at, reported_at;
    uint64_t waits_since; /* 0 unless it waits */
    bool was_preempted;   /* and has not run since */
    bool needs_larger_copy;
    struct queueing queueing;
};

struct observed_process {
    size_t threads;
    struct known_mappings mappings;
};

MAP_DEFINE(observed_threads, pid_t, struct observed_thread *);
MAP_DEFINE(observed_processes, pid_t, struct observed_process);

struct roster {
    const struct scope *scope;
    struct observed_threads threads;
    struct observed_processes processes;
    VEC(struct observed_thread *) list;
    int newest_id_fd;
    pid_t newest_id;
    pid_vec unborn; /* ids that had been given out, but were not in /proc yet */
};

/* The processes in scope now. Children of attached ones count if they began after `since`, which
 * counts from boot. */
void roster_list_processes(const struct scope *scope, uint64_t since, pid_vec *out);

void roster_start(struct roster *roster, const struct scope *scope, uint64_t since);
void roster_free(struct roster *roster);

/* Adds the threads that have begun since the last call. Past `most` new ids on the machine, it
 * leaves them to roster_add(). */
void roster_add_newborn(struct roster *roster, pid_t most);
/* Adds a thread if it is in scope and new. For a new process, it adds them all. */
void roster_add(struct roster *roster, pid_t pid, pid_t tid);
/* Takes out those whose last reading is READING_GONE. */
void roster_remove_gone(struct roster *roster);
