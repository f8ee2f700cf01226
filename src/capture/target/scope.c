#include "capture/target/scope.h"

bool scope_has_cpu(const struct scope *scope, uint32_t cpu)
{
    vec_each (each, &scope->cpus)
        if (*each == cpu)
            return true;
    return !scope->cpus.count;
}

void scope_list_processes(const struct scope *scope, pid_vec *out)
{
    if (scope_is_system_wide(scope))
        procfs_list_processes(out);
    vec_each (pid, &scope->pids)
        vec_push(out, *pid);
    if (scope->is_command || scope->tree_listed)
        procfs_add_descendants(out, scope_children_since(scope, UINT64_MAX));
    vec_each (tid, &scope->tids) {
        pid_t pid = procfs_process_of(*tid);
        if (pid > 0 && !pids_contain(out, pid))
            vec_push(out, pid);
    }
}

bool scope_has_thread(const struct scope *scope, pid_t pid, pid_t tid)
{
    return !scope->tids.count || pids_contain(&scope->pids, pid) || pids_contain(&scope->tids, tid);
}

struct scope scope_with_descendants(const struct scope *scope, uint64_t since)
{
    struct scope copy = {0};
    vec_each (pid, &scope->pids)
        vec_push(&copy.pids, *pid);
    vec_each (tid, &scope->tids)
        vec_push(&copy.tids, *tid);
    vec_each (cpu, &scope->cpus)
        vec_push(&copy.cpus, *cpu);
    procfs_add_descendants(&copy.pids, scope_children_since(scope, since));
    return copy;
}

void scope_free(struct scope *scope)
{
    vec_free(&scope->pids);
    vec_free(&scope->tids);
    vec_free(&scope->cpus);
}
