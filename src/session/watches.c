#include "session/watches.h"

#include "base/clock.h"
#include "probe/watch/prober.h"

/* Hits wait this long, so that those which turn out to open a burst can be marked as sampled. */
#define HOLD_NS (50 * NS_PER_MS)

struct watch_job {
    struct session *session;
    struct watch *watch;
    struct error *error;
};

struct watch *session_add_watch(struct session *session, probe_vec probes,
                                struct condition *condition, struct backend_list backends,
                                bool all_hits)
{
    if (!session->prober)
        session->prober = prober_new(
            &(struct prober_options){.target = session->target,
                                     .children_since = session_start_since_boot(session),
                                     .objects = session->objects,
                                     .queue = session->queue,
                                     .all_hits = session->options.all_hits,
                                     .wants_stacks = !session->only_hits || session->times_calls});
    struct watch *watch =
        NEW(struct watch, .probes = probes, .condition = condition, .backends = backends,
            .all_hits = all_hits,
            .tally = probes.items[0]->timing == TIMING_CALLS ? call_tally_new() : NULL,
            .event = profile_add_unlisted_event(session->profile, probes.items[0]->name),
            .status.rate = -1);
    prober_adopt(session->prober, watch);
    return *vec_push(&session->watches, watch);
}

static void update_status(struct session *session, struct watch *watch)
{
    watch->status = prober_status(session->prober, watch);
    watch->status.hits -= watch->left_out;
    watch->status.passed -= watch->left_out;
}

struct error *session_arm(struct session *session, watch_vec watches)
{
    struct error *error = prober_arm(session->prober, watches, target_is_waiting(session->target));
    vec_each (watch, &watches) {
        (*watch)->state = error ? WATCH_OFF : WATCH_ARMED;
        update_status(session, *watch);
    }
    return error;
}

static void submit(struct session *session, struct watch *watch, void (*run)(void *),
                   void (*done)(void *))
{
    struct watch_job *job = NEW(struct watch_job, .session = session, .watch = watch);
    jobs_submit(session->jobs, run, done, job);
}

static void release(void *argument)
{
    struct watch_job *job = argument;
    prober_release(job->session->prober, job->watch);
}

static void arm(void *argument)
{
    struct watch_job *job = argument;
    job->error = prober_arm(job->session->prober, (watch_vec){&job->watch, 1, 1}, false);
}

static void armed(void *argument)
{
    struct watch_job *job = argument;
    struct watch *watch = job->watch;
    watch->error = job->error;
    update_status(job->session, watch);
    if (!watch->error && watch->is_unwanted)
        submit(job->session, watch, release, free);
    watch->state = watch->error || watch->is_unwanted ? WATCH_OFF : WATCH_ARMED;
    free(job);
}

void session_arm_in_background(struct session *session, struct watch *watch)
{
    watch->is_unwanted = session->is_draining;
    submit(session, watch, arm, armed);
}

void session_disarm(struct session *session, struct watch *watch)
{
    watch->is_unwanted = true;
    prober_stop(session->prober, watch);
    if (watch->state == WATCH_ARMED) {
        watch->state = WATCH_OFF;
        submit(session, watch, release, free);
    }
}

void session_disarm_all(struct session *session)
{
    vec_each (watch, &session->watches)
        session_disarm(session, *watch);
}

void session_pause_watches(struct session *session)
{
    if (session->prober)
        prober_pause(session->prober);
}

void session_resume_watches(struct session *session)
{
    if (session->prober)
        prober_resume(session->prober);
}

void watches_take_batch(struct session *session, struct batch *batch)
{
    const struct profile *profile = session->profile;
    const uint32_t *frames = batch->frames.items;
    size_t taken = 0;
    if (!session->hits.count)
        session->hits_since = clock_now();
    for (const struct batch_sample *sample = batch->samples.items; taken < batch->attachments.count;
         frames += sample++->depth) {
        if (!sample->has_attachment)
            continue;
        struct hit *hit =
            *vec_push(&session->hits, (struct hit *)batch->attachments.items[taken++]);
        const struct context *context = profile_input_context(profile, sample->context);
        hit->time = sample->time;
        hit->event = context->event;
        hit->pid = label_number(context->labels.of[LABEL_PID]);
        hit->tid = label_number(context->labels.of[LABEL_TID]);
        hit->comm = interned_text(context->labels.of[LABEL_COMM]);
        for (size_t i = 0;
             (!session->only_hits || hit->probe->timing == TIMING_CALLS) && i < sample->depth; i++)
            vec_push(&hit->stack, profile_input_location(profile, frames[i]));
    }
    batch->attachments.count = 0;
}

uint64_t watches_deadline(const struct session *session)
{
    uint64_t deadline = session->hits_since + HOLD_NS;
    vec_each (watch, &session->watches)
        deadline =
            MAX(deadline, MIN((*watch)->status.run_judged, session->hits_since + 2 * TICK_NS));
    return !session->hits.count ? UINT64_MAX : session->has_ended ? 0 : deadline;
}

/* Marks the hit, or frees it and returns false. */
static bool review_hit(struct session *session, struct hit *hit)
{
    struct watch *watch =
        session->watches.items[vec_bisect(each, &session->watches, (*each)->event < hit->event)];
    hit->is_sampled |= hit->time <= watch->status.burst_end;
    if (session->options.wants_first_hits || hit->time <= watch->status.run_start ||
        hit->time > watch->status.run_end)
        return true;
    watch->left_out++;
    watch->status.hits--;
    watch->status.passed--;
    hit_free(hit);
    return false;
}

hit_vec session_take_hits(struct session *session)
{
    vec_each (watch, &session->watches)
        update_status(session, *watch);
    if (clock_now() < watches_deadline(session))
        return (hit_vec){0};
    hit_vec hits = session->hits;
    session->hits = (hit_vec){0};
    vec_keep_if(hit, &hits, review_hit(session, *hit));
    return hits;
}

const char *session_take_warning(struct session *session)
{
    return session->prober ? prober_take_warning(session->prober) : NULL;
}

uint64_t session_count_lost_hits(const struct session *session)
{
    uint64_t on_the_way = 0, unread = 0;
    vec_each (watch, &session->watches) {
        on_the_way += (*watch)->status.lost;
        unread += session->profile->events.items[(*watch)->event].lost;
    }
    return (on_the_way ?: prober_count_lost(session->prober)) + unread;
}

void watches_free(struct session *session)
{
    if (session->prober)
        prober_free(session->prober);
    if (session->queue)
        record_queue_free(session->queue);
    hits_free(&session->hits);
    vec_each (watch, &session->watches) {
        prober_forget(*watch);
        condition_free((*watch)->condition);
        call_tally_free((*watch)->tally);
        probes_free(&(*watch)->probes);
        error_free((*watch)->error);
        free(*watch);
    }
    vec_free(&session->watches);
}

struct call_choice session_call_choice(const struct session *session)
{
    if (!session->options.within.drops_others || !session->watches.count)
        return (struct call_choice){0};
    const struct watch *watch = session->watches.items[0];
    struct call_summary summary = {0};
    call_tally_read(watch->tally, &summary);
    double percent = 100 * call_summary_covered(&summary);
    struct call_choice choice = {watch->probes.items[0]->timed_function,
                                 session->options.within.slower_than,
                                 percent >= 100 ? 100 : (uint64_t)MIN(MAX(percent + 0.5, 1), 99)};
    call_summary_free(&summary);
    return choice;
}
