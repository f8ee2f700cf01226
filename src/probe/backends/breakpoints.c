/* Sites as hardware execute breakpoints, which need no privileges. A sample of one holds only the
 * registers and a copy of the stack, so other values are missing. */
#include <errno.h>
#include <unistd.h>

#include "capture/samplers.h"
#include "code/registers.h"
#include "probe/backends/perf_trap.h"
#include "probe/backends/probed_code.h"
#include "probe/backends/trap_costs.h"
#include "probe/values/source.h"

enum { RED_ZONE_BYTES = 128 };

#define BEYOND(place)                                                                              \
    (geteuid() ? "needs root or ptrace: " place : "needs another --prober: " place)
#define OUT_OF_REACH BEYOND("not in a register or on the stack")

static bool reads_memory(const struct probe *probe, const struct probe_site *site)
{
    for (size_t i = 0; i < probe->values.count; i++)
        for (size_t j = 0; !site->fetches[i].missing && j < site->fetches[i].read_count; j++)
            if (site->fetches[i].reads[j].depth)
                return true;
    return false;
}

static void request(const struct trap *trap, const struct trigger *trigger,
                    struct perf_event_attr *attr)
{
    const struct probe *probe = trap->probe;
    perf_trap_request_breakpoint(trigger->address.v, attr);
    perf_trap_request_call(trap, probe->sites.items[trigger->part].call.role, attr);
    attr->sample_type |= PERF_SAMPLE_REGS_USER;
    attr->sample_regs_user = SAMPLED_REGISTERS;
    if (reads_memory(probe, &probe->sites.items[trigger->part])) {
        attr->sample_type |= PERF_SAMPLE_STACK_USER;
        attr->sample_stack_user = MAX(attr->sample_stack_user, STACK_COPY_BYTES);
    }
}

static const char *read_register(void *context, unsigned number, uint64_t *out)
{
    return sampled_register(((const struct sample_record *)context)->regs, number, out)
               ? NULL
               : OUT_OF_REACH;
}

/* Only the copied stack is there. */
static const char *read_memory(void *context, uint64_t address, void *out, size_t *size)
{
    const struct sample_record *sample = context;
    uint64_t top = 0;
    if (read_register(context, register_set_of(ARCH_HOST)->stack_pointer, &top))
        return OUT_OF_REACH;
    uint64_t at = address - top;
    if (at && -at <= RED_ZONE_BYTES)
        return BEYOND("below the stack pointer");
    if (at >= sample->stack.size)
        return OUT_OF_REACH;
    *size = MIN(*size, sample->stack.size - at);
    memcpy(out, sample->stack.data + at, *size);
    return NULL;
}

static struct hit *decode(struct trap *trap, const struct record *record)
{
    const struct trigger *trigger = perf_trap_trigger(trap, record);
    const struct probe *probe = trap->probe;
    const struct probe_site *site = &probe->sites.items[trigger->part];
    /* After an exec, or in another process, the address may hold other code. */
    const struct task *task = processes_task(trap->host->processes, record->pid, record->tid);
    const struct mapping *mapping = address_space_find(task->process->space, trigger->address);
    if (!mapping || mapping_offset(mapping, trigger->address).v != site->offset.v ||
        !probed_object_is(mapping->object, probe->object))
        return NULL;
    struct value_source source = {.context = (void *)&record->sample,
                                  .read_register = read_register,
                                  .read_memory = read_memory,
                                  .lacking = OUT_OF_REACH,
                                  .load_bias = trigger->address.v - site->address.v};
    return hit_read(probe, site, &source);
}

static bool follow(struct trap *trap, const struct mapping *mapping)
{
    const struct probe *probe = trap->probe;
    size_t before = trap->triggers.count;
    if (!probed_object_is(mapping->object, probe->object))
        return false;
    for (size_t site = 0; site < probe->sites.count; site++) {
        uint64_t within = probe->sites.items[site].offset.v - mapping->offset.v;
        run_addr address = {mapping->start.v + within};
        if (within >= mapping->end.v - mapping->start.v ||
            vec_any(trigger, &trap->triggers, trigger->address.v == address.v))
            continue;
        trap->is_partial = trap->triggers.count == DEBUG_REGISTERS;
        if (!trap->is_partial)
            vec_push(&trap->triggers, (struct trigger){.part = site, .address = address});
    }
    return trap->triggers.count > before;
}

static struct error *check(const struct scope *scope, bool in_kernel)
{
    return in_kernel ? error_new("breakpoints cannot watch the kernel; leave out --prober")
                     : perf_trap_check(scope);
}

static const char *explain(int code)
{
    if (code == ENOSPC)
        return "the hardware breakpoints are all in use; remove a probe, or run with sudo";
    return code == ENOENT || code == EOPNOTSUPP
               ? "this machine has no hardware breakpoints; run with sudo"
               : NULL;
}

static struct error *arm(struct trap *trap)
{
    if (probe_has_semaphores(trap->probe))
        return error_new("the program skips this marker until its semaphore is raised, which "
                         "breakpoints cannot do; use --prober ptrace, or run with sudo");
    return perf_trap_arm(trap, request, explain);
}

static struct error *measure(const struct trap *trap, struct trap_costs *out)
{
    return trap_costs_measure(trap, false, out);
}

const struct backend breakpoint_backend = {
    .name = "breakpoint",
    .description = "hardware breakpoints",
    .gives = NEEDS_STACK,
    .hit_cost = 10 * NS_PER_US,
    .burst_hits = 4,
    .is_quick = true,
    .check = check,
    .open = perf_trap_open,
    .follow = follow,
    .arm = arm,
    .set_mode = perf_trap_set_mode,
    .disarm = perf_trap_disarm,
    .count_lost = perf_trap_count_lost,
    .decode = decode,
    .measure = measure,
};
