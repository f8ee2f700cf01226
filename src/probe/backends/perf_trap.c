#include "probe/backends/perf_trap.h"

#include <errno.h>
#include <unistd.h>

#include "capture/perf/ring.h"
#include "capture/refusal.h"

struct error *perf_trap_check(void)
{
    struct perf_event_attr attr = perf_dummy_attr();
    int fd = perf_event_open(&attr, 0, -1);
    if (fd >= 0) {
        close(fd);
        return NULL;
    }
    pid_t self = getpid();
    struct scope scope = {.pids = {&self, 1, 1}, .is_command = true};
    return perf_explain(errno, &scope, false);
}

struct error *perf_trap_arm(struct trap *trap, bool on_exec,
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
        attr.enable_on_exec = on_exec;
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

void perf_trap_enable(struct trap *trap, bool is_enabled)
{
    vec_each (trigger, &trap->triggers)
        if (trigger->counter)
            counter_set_enabled(trigger->counter, is_enabled);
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
