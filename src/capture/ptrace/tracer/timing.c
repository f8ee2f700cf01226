/* A call is timed by the tracer's clock, less the time that its thread lost by our stops. */
#include "base/clock.h"
#include "capture/ptrace/tracer/tracer.h"

enum { FIRST_REPEATS = 7, HITS_PER_REPEAT = 16 };

void timing_watch_return(struct tracer *tracer, pid_t tid, struct return_watch watch)
{
    struct traced_thread *thread = traced_threads_find(&tracer->threads, tid);
    struct return_watch *place = NULL;
    for (size_t i = 0; thread && i < RETURN_WATCHES; i++) {
        struct return_watch *each = &thread->traps.returns[i];
        if (each->address ? each->trap == watch.trap : !place)
            place = each;
    }
    if (place)
        *place = watch.address % sizeof(uint64_t) ? (struct return_watch){0} : watch;
}

void timing_forget_returns(struct tracer *tracer, const uint32_t *trap)
{
    map_each (slot, &tracer->threads)
        for (size_t i = 0; i < RETURN_WATCHES; i++)
            if (!trap || slot->value.traps.returns[i].trap == *trap)
                slot->value.traps.returns[i] = (struct return_watch){0};
}

static void add_stop_cost(struct tracer *tracer, uint64_t cost)
{
    tracer->stop_costs[tracer->stop_costs_taken++ % STOP_COSTS_KEPT] = cost;
    u64_vec costs = {(uint64_t[STOP_COSTS_KEPT]){0},
                     .count = MIN(tracer->stop_costs_taken, STOP_COSTS_KEPT)};
    memcpy(costs.items, tracer->stop_costs, sizeof tracer->stop_costs);
    vec_sort(&costs, compare_u64);
    tracer->stop_cost = costs.items[(costs.count - 1) / 2];
}

bool timing_repeats_hit(struct tracer *tracer, pid_t tid, struct traced_thread *thread)
{
    bool was_repeated = thread->traps.repeated_at;
    if (was_repeated)
        add_stop_cost(tracer, tracer->now - thread->traps.repeated_at);
    thread->traps.repeated_at = 0;
    bool is_due = tracer->stop_costs_taken < FIRST_REPEATS ||
                  (!was_repeated && ++tracer->timed_hits % HITS_PER_REPEAT == 0);
    if (!is_due || !tracee_repeat_breakpoint(tid))
        return false;
    thread->traps.repeated_at = tracer->now;
    return true;
}

void timing_end_stop(const struct tracer *tracer, struct traced_thread *thread)
{
    uint64_t now = clock_now();
    thread->held += now - thread->stopped_at + tracer->stop_cost;
    /* Any other stop that comes between spoils the measure. */
    thread->traps.repeated_at = thread->traps.repeated_at == thread->stopped_at ? now : 0;
}
