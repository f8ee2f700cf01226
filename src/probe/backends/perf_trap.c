#include "probe/backends/perf_trap.h"

#include <errno.h>
#include <linux/hw_breakpoint.h>
#include <unistd.h>

#include "capture/perf/ring.h"
#include "capture/refusal.h"

enum { LEAST_RING_BYTES = 64 << 10, HITS_PER_WAKEUP = 16, CALL_HITS_PER_WAKEUP = 64 };

struct error *perf_trap_check(const struct scope *scope)
{
    struct perf_event_attr attr = perf_dummy_attr();
    int fd = perf_event_open(&attr, 0, -1);
    if (fd >= 0) {
        close(fd);
        return NULL;
    }
    return perf_explain(errno, scope, false);
}

struct error *perf_trap_open(struct trap_host *host)
{
    if (host->collector)
        return NULL;
    struct perf_event_attr attr = perf_dummy_attr();
    attr.mmap = 1;
    attr.disabled = attr.enable_on_exec = host->before_exec;
    struct collector *collector;
    struct counter *tracker;
    scope_free(&host->scope);
    host->scope = trap_host_list_scope(host);
    struct error *error =
        collector_open(&host->scope, host->ring_bytes, LEAST_RING_BYTES, &collector);
    if (!error && (error = collector_add(collector, &attr, HOST_TAG, &tracker)))
        collector_close(collector);
    if (error)
        return error;
    host->collector = collector;
    host->processes = trap_host_new_processes(host);
    return NULL;
}

struct error *perf_trap_arm(struct trap *trap,
                            void (*request)(const struct trap *trap, const struct trigger *trigger,
                                            struct perf_event_attr *attr),
                            const char *(*explain)(int code))
{
    struct error *error = NULL;
    if (trap->triggers.count >> TRIGGER_BITS)
        return error_new("its sites need over %d events; name fewer", (1 << TRIGGER_BITS) - 1);
    for (uint32_t i = 0; !error && i < trap->triggers.count; i++) {
        struct trigger *trigger = &trap->triggers.items[i];
        struct perf_event_attr attr = trap->host->attr;
        attr.enable_on_exec = trap->host->before_exec;
        attr.wakeup_events = trap->has_budget ? MIN(trap->backend->burst_hits, HITS_PER_WAKEUP) : 0;
        if (trap->has_budget && trap->probe->timing)
            attr.wakeup_events = CALL_HITS_PER_WAKEUP;
        request(trap, trigger, &attr);
        if (!trigger->counter)
            error = collector_add(trap->host->collector, &attr, trap->number << TRIGGER_BITS | i,
                                  &trigger->counter);
    }
    const char *cause = error ? explain(error->code) : NULL;
    if (!cause)
        return error;
    error_free(error);
    return error_new("%s", cause);
}

void perf_trap_request_call(const struct trap *trap, enum call_role role,
                            struct perf_event_attr *attr)
{
    if (role == ROLE_UNTIMED)
        return;
    attr->sample_type &= ~(uint64_t)PERF_SAMPLE_CALLCHAIN;
    if (!trap->has_budget) /* so that the rings hold more calls */
        attr->sample_stack_user = STACK_COPY_BYTES;
    if (role != ROLE_ENTRY && trap->probe->timing == TIMING_CALLS)
        attr->sample_stack_user = sizeof(uint64_t);
}

void perf_trap_request_breakpoint(uint64_t address, struct perf_event_attr *attr)
{
    attr->type = PERF_TYPE_BREAKPOINT;
    attr->bp_type = HW_BREAKPOINT_X;
    attr->bp_addr = address;
    attr->bp_len = ARCH_HOST == ARCH_AARCH64 ? HW_BREAKPOINT_LEN_4 : sizeof(long);
    attr->exclude_kernel = attr->exclude_callchain_kernel = attr->exclude_hv = 1;
}

void perf_trap_set_mode(struct trap *trap, enum trap_mode mode)
{
    vec_each (trigger, &trap->triggers)
        if (trigger->counter && !trap->host->before_exec)
            counter_set_enabled(trigger->counter, mode != TRAP_RESTING);
}

uint64_t perf_trap_disarm(struct trap *trap)
{
    uint64_t trapped = 0;
    vec_each (trigger, &trap->triggers) {
        if (!trigger->counter)
            continue;
        trapped += counter_total(trigger->counter);
        collector_remove(trap->host->collector, trigger->counter);
        trigger->counter = NULL;
    }
    return trapped;
}

uint64_t perf_trap_count_lost(const struct trap *trap)
{
    uint64_t lost = 0;
    vec_each (trigger, &trap->triggers)
        lost += trigger->counter ? counter_lost(trigger->counter) : 0;
    return lost;
}
