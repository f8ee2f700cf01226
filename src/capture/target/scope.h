/* Which tasks and CPUs a target covers. A scope never changes once it is made, so any thread may
 * read it. */
#pragma once

#include "capture/target/procfs.h"

struct scope {
    pid_vec pids;    /* whole processes, with all that they start from now on */
    pid_vec tids;    /* single threads */
    u32_vec cpus;    /* in order; empty for all of them */
    bool is_command; /* `pids` holds just the command that hotline started */
    /* If `pids` was given the descendants that ran already: since boot, just before that. */
    uint64_t tree_listed;
};

/* From when on new descendants belong to it, for one who attaches at `attached`. Both count from
 * boot. */
static inline uint64_t scope_children_since(const struct scope *scope, uint64_t attached)
{
    return scope->is_command ? 0 : MIN(attached, scope->tree_listed ?: attached);
}

/* It covers every task on its CPUs. */
static inline bool scope_is_system_wide(const struct scope *scope)
{
    return !scope->pids.count && !scope->tids.count;
}

bool scope_has_cpu(const struct scope *scope, uint32_t cpu);

/* Appends the processes that are in scope now, once each: the owners of its threads too, and the
 * descendants of a command or a tree. */
void scope_list_processes(const struct scope *scope, pid_vec *out);
/* Whether thread `tid` of a process from scope_list_processes() is itself in scope. */
bool scope_has_thread(const struct scope *scope, pid_t pid, pid_t tid);

/* A copy with the descendants that have joined it: all of a command's, and else those that started
 * after `since`, a time since boot. */
struct scope scope_with_descendants(const struct scope *scope, uint64_t since);
void scope_free(struct scope *scope);
