/* Sites as hardware execute breakpoints, which need no privileges. A sample of one holds only the
 * registers and a copy of the stack, so other values are missing. */
#include <errno.h>
#include <linux/hw_breakpoint.h>

#include "capture/samplers.h"
#include "code/registers.h"
#include "probe/backends/perf_trap.h"
#include "probe/backends/probed_code.h"
#include "probe/values/source.h"

enum { BREAKPOINTS_MAX = 4, RED_ZONE_BYTES = 128 };

#define NEEDS_ROOT "needs root: not in a register or on the stack"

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
    attr->type = PERF_TYPE_BREAKPOINT;
    attr->bp_type = HW_BREAKPOINT_X;
    attr->bp_addr = trigger->address.v;
    attr->bp_len = probe->arch == ARCH_AARCH64 ? HW_BREAKPOINT_LEN_4 : sizeof(long);
    attr->exclude_kernel = attr->exclude_callchain_kernel = attr->exclude_hv = 1;
    attr->sample_type |= PERF_SAMPLE_REGS_USER;
    attr->sample_regs_user = SAMPLED_REGISTERS;
    if (reads_memory(probe, &probe->sites.items[trigger->part])) {
        attr->sample_type |= PERF_SAMPLE_STACK_USER;
        attr->sample_stack_user = MAX(attr->sample_stack_user, STACK_COPY_BYTES);
    }
}

static const char *read_register(void *context, unsigned number, uint64_t *out)
{
    const struct sample_record *sample = context;
    const struct register_set *arch = register_set_of(ARCH_HOST);
    if (number >= arch->register_count || !arch->registers[number].name)
        return NEEDS_ROOT;
    uint64_t bit = UINT64_C(1) << arch->registers[number].perf_index;
    size_t index = __builtin_popcountll(SAMPLED_REGISTERS & (bit - 1));
    if (!(SAMPLED_REGISTERS & bit) || index >= sample->regs.count)
        return NEEDS_ROOT;
    *out = word_at(sample->regs.data, index);
    return NULL;
}

/* Only the copied stack is there. */
static const char *read_memory(void *context, uint64_t address, void *out, size_t *size)
{
    const struct sample_record *sample = context;
    uint64_t top = 0;
    if (read_register(context, register_set_of(ARCH_HOST)->stack_pointer, &top))
        return NEEDS_ROOT;
    uint64_t at = address - top;
    if (at && -at <= RED_ZONE_BYTES)
        return "needs root: below the stack pointer";
    if (at >= sample->stack.size)
        return NEEDS_ROOT;
    *size = MIN(*size, sample->stack.size - at);
    memcpy(out, sample->stack.data + at, *size);
    return NULL;
}

static struct hit *decode(struct trap *trap, const struct trigger *trigger,
                          const struct record *record)
{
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
                                  .lacking = NEEDS_ROOT,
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
        if (trap->triggers.count < BREAKPOINTS_MAX)
            vec_push(&trap->triggers, (struct trigger){.part = site, .address = address});
        else
            trap_host_warn(trap->host,
                           error_new("the target's processes have the probed code at more than %d "
                                     "addresses, so some go unwatched; run with sudo",
                                     BREAKPOINTS_MAX));
    }
    return trap->triggers.count > before;
}

static struct error *check(bool in_kernel)
{
    return in_kernel ? error_new("breakpoints cannot watch the kernel; run with sudo")
                     : perf_trap_check();
}

static struct error *check_sites(size_t count)
{
    if (count <= BREAKPOINTS_MAX)
        return NULL;
    return error_new("there are %zu sites to watch, but without root only %d hardware "
                     "breakpoints; run with sudo, or name fewer sites",
                     count, BREAKPOINTS_MAX);
}

static const char *explain(int code)
{
    if (code == ENOSPC)
        return "the hardware breakpoints are all in use; remove a probe, or run with sudo";
    return code == ENOENT || code == EOPNOTSUPP
               ? "this machine has no hardware breakpoints; run with sudo"
               : NULL;
}

static struct error *arm(struct trap *trap, bool on_exec)
{
    return perf_trap_arm(trap, on_exec, request, explain);
}

const struct backend breakpoint_backend = {
    .name = "breakpoint",
    .description = "hardware breakpoints",
    .check = check,
    .check_sites = check_sites,
    .follow = follow,
    .arm = arm,
    .enable = perf_trap_enable,
    .disarm = perf_trap_disarm,
    .count_lost = perf_trap_count_lost,
    .decode = decode,
};
