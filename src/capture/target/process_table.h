/* The processes that this user may watch, and how busy each is. Any one thread at a time. Zero is
 * the table before its first update. */
#pragma once

#include "capture/target/procfs.h"

struct listed_process {
    pid_t pid, parent;
    uint64_t started; /* as in struct task_status */
    uint64_t cpu_time, resident;
    double cpus_busy; /* since the update before; 1.0 is one whole core */
    char *command;    /* owned; NULL for one that is not to be shown, such as another user's */
};

struct process_table {
    VEC(struct listed_process) list; /* by pid */
    uint64_t read_at;
    uint32_t updates;
};

/* Blocks: a process that holds its own memory's lock keeps its command line from being read. */
void process_table_update(struct process_table *table);
struct process_table process_table_copy(const struct process_table *table);
void process_table_free(struct process_table *table);
/* NULL if it is not there, or not to be shown. */
const struct listed_process *process_table_find(const struct process_table *table, pid_t pid);
