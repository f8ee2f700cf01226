#include "session/elapsed.h"

#include "capture/events/generic_events.h"
#include "capture/samplers.h"
#include "profile/selection.h"

static void make_observer(struct session *session, const struct sampling_options *sampling,
                          const struct source_info *info)
{
    struct perf_event_attr copies = {0};
    struct sampling_options deep = *sampling;
    /* A waiting thread's frame pointer is not known, so its chain cannot be followed. */
    deep.call_graph = sampling->call_graph == CALL_GRAPH_NONE ? CALL_GRAPH_NONE : CALL_GRAPH_DWARF;
    sampling_request_stacks(&deep, &copies);
    struct observer_options options = {.frequency = MIN(sampling->frequency, 10 * LOOKS_PER_SECOND),
                                       .stack_bytes = copies.sample_stack_user,
                                       .reports_mappings = strcmp(info->sampler, "perf"),
                                       .reports_names = !session->plan.has_time,
                                       .traces_switches = !strcmp(info->sampler, "perf") &&
                                                          copies.sample_stack_user};
    session->observations = record_queue_new();
    session->observer =
        observer_new(target_scope(session->target), &options, session->observations);
}

struct error *elapsed_open_source(struct session *session, const struct sampling_options *sampling,
                                  bool is_recorded, struct source **out)
{
    AUTO_FREE string_vec others = {0};
    struct elapsed_request request =
        elapsed_request_split(&sampling->events, sampling->adds_off_cpu, &others);
    struct error *refusal = observer_check(target_scope(session->target));
    if (refusal && request.events)
        return refusal;
    request.may_come_later = session->options.interactive && !session->only_hits && !refusal;
    error_free(refusal);
    struct sampling_options sampled = *sampling;
    sampled.events = others;
    sampled.may_take_no_samples = request.hides_last && !others.count;
    struct error *error = live_open(session->target, &sampled, out);
    if (error)
        return error;
    /* The browser can switch to CPU time. */
    request.hides_last &=
        !request.may_come_later || !event_follows_time(&vec_last(&(*out)->info.events).attr);
    event_plan_make(&session->plan, &(*out)->info, &request);
    if (event_plan_derives(&session->plan))
        make_observer(session, sampling, &(*out)->info);
    session->observes_from_start = request.events;
    bool with_wakers = is_recorded || !(session->options.unused_keys & KEY_WAKER);
    if (request.events && target_is_waiting(session->target))
        observer_prepare(session->observer, with_wakers);
    else if (request.events && with_wakers)
        observer_trace_wakings(session->observer);
    return NULL;
}

void elapsed_start(struct session *session)
{
    if (!strcmp(session->source->info.sampler, "ptrace"))
        ptrace_source_report_queued(session->target);
    observer_start(session->observer);
}

static struct error *explain_lack(const struct session *session)
{
    if (!session->target)
        return error_new(
            session->plan.derivable
                ? "elapsed time is worked out only on request; open the recording with -e %s"
                : "this recording has no elapsed time; make one with hotline record -e %s",
            session->plan.derivable == 1U << ELAPSED_OFF_CPU ? "off-cpu" : "wall-clock");
    if (session->has_ended)
        return error_new(
            "elapsed time was not taken while the target ran; start it with -e wall-clock");
    return observer_check(target_scope(session->target))
               ?: error_new("elapsed time needs samples of CPU time; start again with -e "
                            "wall-clock added");
}

struct error *session_take_elapsed(struct session *session, bool with_wakers, uint32_t *event)
{
    struct profile *profile = session->profile;
    if (session->observer && !session->is_draining && !session->has_ended) {
        profile_wake_dormant(profile);
        feed_wake_dormant(session->feed);
        if (with_wakers)
            observer_trace_wakings(session->observer);
        elapsed_start(session);
    }
    *event = profile_elapsed_event(profile);
    return *event == NO_EVENT ? explain_lack(session) : NULL;
}
