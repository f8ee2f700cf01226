#include "callchain/call_gate.h"

#include "base/clock.h"
#include "capture/record_copy.h"

/* Past this, or CALL_MARK_SURE_MAX, a call's samples go on with the time that it has taken so far.
 */
enum { WAITING_BYTES_MAX = 64 << 20 };

/* Samples of elapsed time come this much later at most. */
#define HISTORY_NS (2 * NS_PER_SECOND)
#define STILL_OPEN UINT64_MAX

struct gated_call {
    uint64_t start, end, returns_to;
    uint64_t duration; /* unless it has returned, up to its last sample */
    uint64_t entry_trap, exit_trap;
    uint32_t event;
    bool has_returned, is_slowest;
};

struct waiting_sample {
    struct kept_sample *sample;
    const struct perf_event_attr *attr;
    uint64_t user_ip;
};

struct gated_thread {
    VEC(struct gated_call) calls;       /* in order */
    VEC(struct waiting_sample) waiting; /* of the last */
};

MAP_DEFINE(gated_threads, pid_t, struct gated_thread);

struct call_gate {
    struct call_gate_options options;
    struct batcher *batcher;
    call_gate_giver *give;
    void *context;
    struct gated_threads threads;
    size_t waiting_bytes;
};

struct call_gate *call_gate_new(struct call_gate_options options, struct batcher *batcher,
                                call_gate_giver *give, void *context)
{
    return NEW(struct call_gate, options, batcher, give, .context = context);
}

/* Rounds down to a power of two, or to the duration that matters. */
static struct call_mark mark_of(const struct call_gate *gate, const struct gated_call *call)
{
    uint64_t least = call->duration ? UINT64_C(1) << (63 - __builtin_clzll(call->duration)) : 0;
    if (call->duration >= gate->options.slower_than)
        least = MAX(least, gate->options.slower_than);
    return (struct call_mark){call->event, (float)(call->is_slowest ? call->duration : least)};
}

/* `call` may be NULL. */
static void pass(struct call_gate *gate, struct record record, const struct perf_event_attr *attr,
                 const struct gated_call *call)
{
    if (gate->options.drops_others && (!call || call->duration < gate->options.slower_than))
        return record_drop(&record);
    if (call && !gate->options.drops_others)
        record.sample.call = mark_of(gate, call);
    gate->give(gate->context, &record, attr);
}

/* The time of our own traps is subtracted from a call, and so is no part of its profile. The kernel
 * shows a trapped thread at the instruction, or just past it. */
static const struct gated_call *unless_trapped(const struct gated_call *call, uint64_t user_ip)
{
    enum { PAST_TRAP = 2 };
    return user_ip - call->entry_trap <= PAST_TRAP || user_ip - call->exit_trap <= PAST_TRAP ? NULL
                                                                                             : call;
}

static void pass_waiting(struct call_gate *gate, struct gated_thread *thread)
{
    vec_each (waiting, &thread->waiting) {
        pass(gate, waiting->sample->record, waiting->attr,
             unless_trapped(&vec_last(&thread->calls), waiting->user_ip));
        gate->waiting_bytes -= waiting->sample->size;
        free(waiting->sample);
    }
    thread->waiting.count = 0;
}

static void end_thread(struct call_gate *gate, struct gated_thread *thread)
{
    pass_waiting(gate, thread);
    vec_free(&thread->waiting);
    vec_free(&thread->calls);
}

void call_gate_close(struct call_gate *gate)
{
    map_each (slot, &gate->threads)
        end_thread(gate, &slot->value);
    gated_threads_free(&gate->threads);
    free(gate);
}

void call_gate_hear(struct call_gate *gate, const struct record *record)
{
    const struct call_news *news = &record->call;
    struct gated_thread *thread = gated_threads_insert(&gate->threads, record->tid, NULL);
    struct gated_call *last = thread->calls.count ? &vec_last(&thread->calls) : NULL;
    if (last && last->end == STILL_OPEN) {
        last->end = MAX(record->time, last->start + last->duration);
        last->has_returned = news->kind == CALL_RETURNED && news->event == last->event;
        last->duration = last->has_returned ? news->duration : last->duration;
        last->is_slowest = news->is_slowest;
        last->exit_trap = news->trap;
        pass_waiting(gate, thread);
    }
    if (news->kind != CALL_BEGAN)
        return;
    if (last && thread->calls.items[thread->calls.count / 2].end + HISTORY_NS < record->time)
        vec_keep_if(call, &thread->calls, call->end + HISTORY_NS >= record->time);
    vec_push(&thread->calls, {record->time, STILL_OPEN, news->returns_to, .entry_trap = news->trap,
                              .event = news->event});
}

/* A call may have been left unseen, and a span may be placed only roughly. */
static bool is_on_stack(const struct gated_call *call, const struct stack *stack)
{
    for (size_t i = stack->user_start; i < stack->depth; i++)
        if (stack->addresses[i] == call->returns_to)
            return true;
    return !call->returns_to || stack->cut != CUT_NONE || stack->depth <= stack->user_start + 1;
}

static void take_sample(struct call_gate *gate, struct gated_thread *thread,
                        const struct record *record, const struct perf_event_attr *attr)
{
    struct span span = sample_span(record);
    uint64_t middle = span.start + (span.end - span.start) / 2;
    size_t begun = thread ? vec_bisect(call, &thread->calls, call->start <= middle) : 0;
    struct gated_call *call = begun ? &thread->calls.items[begun - 1] : NULL;
    if (!call || middle > call->end)
        return pass(gate, *record, attr, NULL);
    const struct task *task = processes_task(gate->batcher->processes, record->pid, record->tid);
    const struct stack *stack =
        unwinder_unwind(gate->batcher->unwinder, record, attr, task->process);
    if (!is_on_stack(call, stack))
        return pass(gate, *record, attr, NULL);
    uint64_t user_ip =
        stack->user_start < stack->depth ? stack->addresses[stack->user_start] : UINT64_MAX;
    if (!call->has_returned)
        call->duration = MAX(call->duration, middle - call->start);
    if (call->end != STILL_OPEN)
        return pass(gate, *record, attr, unless_trapped(call, user_ip));
    gate->waiting_bytes +=
        vec_push(&thread->waiting, {sample_keep(record), attr, user_ip})->sample->size;
    uint64_t enough = gate->options.drops_others
                          ? 2 * gate->options.slower_than
                          : MAX(CALL_MARK_SURE_MAX, gate->options.slower_than);
    if (call->duration >= enough || gate->waiting_bytes > WAITING_BYTES_MAX)
        pass_waiting(gate, thread);
}

void call_gate_take(struct call_gate *gate, const struct record *record,
                    const struct perf_event_attr *attr)
{
    struct gated_thread *thread = gated_threads_find(&gate->threads, record->tid);
    if (record->kind == RECORD_SAMPLE)
        return take_sample(gate, thread, record, attr);
    /* Their mappings are about to go. */
    if (thread &&
        (record->kind == RECORD_EXIT || (record->kind == RECORD_COMM && record->comm.is_exec))) {
        end_thread(gate, thread);
        gated_threads_remove(&gate->threads, record->tid);
    }
    gate->give(gate->context, record, attr);
}
