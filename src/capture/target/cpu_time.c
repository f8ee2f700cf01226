#include "capture/target/cpu_time.h"

#include <sys/param.h>

#include "capture/clocks.h"

void cpu_meter_start(struct cpu_meter *meter, const struct scope *scope)
{
    *meter = (struct cpu_meter){.scope = scope,
                                .since = scope->is_command ? 0 : clock_read(CLOCK_BOOTTIME)};
}

void cpu_meter_free(struct cpu_meter *meter)
{
    vec_free(&meter->strangers);
}

static void add(struct cpu_time *sum, uint64_t total, uint64_t system)
{
    sum->total += total;
    sum->system += system;
}

/* Returns whether one has gone since the last call. */
static bool update_strangers(struct cpu_meter *meter, const pid_vec *in_scope)
{
    pid_vec children = {0};
    for (size_t i = 0; !meter->scope->is_command && i < meter->scope->pids.count; i++)
        procfs_list_children(meter->scope->pids.items[i], &children);
    vec_keep_if(child, &children, !pids_contain(in_scope, *child));
    bool has_lost_one = vec_any(stranger, &meter->strangers, !pids_contain(&children, *stranger));
    vec_free(&meter->strangers);
    meter->strangers = children;
    return has_lost_one;
}

/* A child's time moves to its parent when it is reaped, so the sum keeps short-lived ones. Parents
 * are read first, so that none counts twice. */
struct cpu_time cpu_meter_read(struct cpu_meter *meter, pid_vec *pids)
{
    struct cpu_time sum = {0}, reaped = {0};
    vec_each (pid, &meter->scope->pids)
        vec_push(pids, *pid);
    procfs_add_descendants(pids, meter->since);
    meter->resident = 0;
    vec_each (pid, pids) {
        clockid_t clock;
        struct task_status status;
        if (!procfs_status(*pid, 0, &status) || clock_getcpuclockid(*pid, &clock))
            continue;
        add(&sum, clock_read(clock) + status.reaped_time,
            status.system_time + status.reaped_system_time);
        meter->resident += status.resident_bytes;
        if (pids_contain(&meter->scope->pids, *pid))
            add(&reaped, status.reaped_time, status.reaped_system_time);
    }
    vec_each (tid, &meter->scope->tids) {
        struct task_status status;
        if (!procfs_status(*tid, *tid, &status))
            continue;
        add(&sum, procfs_thread_usage(*tid).time, status.system_time);
        meter->resident = meter->resident ?: status.resident_bytes;
    }
    if (update_strangers(meter, pids) && reaped.total > meter->reaped.total)
        add(&meter->ignored, reaped.total - meter->reaped.total,
            reaped.system - MIN(reaped.system, meter->reaped.system));
    meter->reaped = reaped;
    return (struct cpu_time){sum.total - MIN(sum.total, meter->ignored.total),
                             sum.system - MIN(sum.system, meter->ignored.system)};
}
