/* The one wait loop, and what it takes in. */
#include "base/clock.h"
#include "base/thread.h"
#include "profile/waits.h"
#include "session/inputs.h"
#include "session/warden.h"
#include "session/watches.h"

/* Taking in samples stops after this long, to look for keys and to hand out lookups. */
#define PUMP_SLICE (3 * NS_PER_MS)
#define SETTLING_TIME (10 * NS_PER_SECOND)

static void add_fds(const struct session *session, pollfd_vec *fds)
{
    const int own[] = {
        jobs_fd(session->jobs),
        session->has_ended ? -1 : feed_fd(session->feed),
        command_output_fd(&session->output, session->target),
    };
    for (size_t i = 0; i < COUNT_OF(own); i++)
        vec_push(fds, (struct pollfd){.fd = own[i], .events = POLLIN});
}

void session_wait(const struct session *session, const struct session *other, struct pollfd *fds,
                  size_t count, uint64_t deadline)
{
    AUTO_FREE pollfd_vec all = {0};
    for (size_t i = 0; i < count; i++)
        vec_push(&all, (struct pollfd){.fd = fds[i].fd, .events = fds[i].events});
    uint64_t due = watches_deadline(session);
    add_fds(session, &all);
    if (other)
        add_fds(other, &all);
    poll(all.items, all.count, clock_ms_until(MIN(MIN(deadline, due), clock_now() + TICK_NS)));
    for (size_t i = 0; i < count; i++)
        fds[i].revents = all.items[i].revents;
}

static void drain(struct session *session)
{
    if (!session->is_draining && !session->has_ended) {
        session_disarm_all(session); /* first, so that the reader gets their last hits */
        session->source->ops->stop(session->source);
    }
    session->is_draining = true;
}

void session_stop(struct session *session)
{
    session->was_stopped |= !session->has_ended;
    warden_dismiss(session->warden);
    drain(session);
}

static void heed_warden(struct session *session)
{
    enum run_verdict verdict =
        session->is_draining ? VERDICT_NONE : warden_verdict(session->warden);
    if (verdict == VERDICT_NONE)
        return;
    if (verdict == VERDICT_EXITED)
        target_has_ended(session->target, &session->exit_status);
    session->timed_out = verdict == VERDICT_TIMED_OUT;
    session->was_stopped = verdict == VERDICT_STOPPED;
    drain(session);
}

/* A span keeps the part of its period that lies inside. One that has none stays all the same if it
 * tells how an earlier part ended. */
static void keep_times(struct batch *batch, const time_range_vec *times)
{
    const uint32_t *frames = batch->frames.items;
    struct batch_span *span = batch->spans.items;
    size_t kept = 0;
    batch->frames.count = batch->spans.count = 0;
    vec_each (sample, &batch->samples) {
        size_t depth = sample->depth;
        bool is_kept = sample->has_span
                           ? span_clip(&span->span, &sample->period, times) || span->span.continues
                           : time_ranges_allow(times, sample->time);
        if (is_kept) {
            memmove(batch->frames.items + batch->frames.count, frames, depth * sizeof *frames);
            batch->frames.count += depth;
            if (sample->has_span)
                batch->spans.items[batch->spans.count++] = *span;
            batch->samples.items[kept++] = *sample;
        }
        frames += depth;
        if (sample->has_span)
            span++;
    }
    batch->samples.count = kept;
}

static void end_input(struct session *session)
{
    warden_dismiss(session->warden); /* a source also ends when its recording cannot be written */
    session->error = session->source->error;
    session->source->error = NULL;
    if (!session->error)
        session->error = session_open_next_input(session);
    session->has_ended |= session->error != NULL;
    session_disarm_all(session);
    if (session->timed_out)
        target_terminate(session->target);
}

/* NULL if none is waiting. */
static struct batch *take_batch(struct session *session)
{
    if (session->has_ended)
        return NULL;
    struct batch *batch = feed_take(session->feed);
    if (batch && session->options.times.count)
        keep_times(batch, &session->options.times);
    bool has_ended = !batch && feed_has_ended(session->feed);
    heed_warden(session);
    if (has_ended)
        end_input(session);
    return batch;
}

void session_pump(struct session *session)
{
    bool had_ended = session->has_ended;
    uint64_t deadline = clock_now() + PUMP_SLICE;
    for (struct batch *batch; clock_now() < deadline && (batch = take_batch(session));) {
        profile_add_batch(session->profile, batch);
        watches_take_batch(session, batch);
        batch_free(batch);
    }
    command_output_read(&session->output, session->target);
    jobs_collect(session->jobs);
    if (session->only_hits && !vec_any(watch, &session->watches, (*watch)->tally))
        return; /* nothing will ask for names */
    uint64_t now = clock_now();
    if (session->has_ended != had_ended || now - session->reviewed >= TICK_NS) {
        session->reviewed = now;
        locations_review(session->profile->locations);
    }
    /* A settled run meets a few new locations in each batch, which are not worth waking workers. */
    bool is_settled = session->target && !session->has_ended && !session->watches.count &&
                      now - session->started > SETTLING_TIME;
    if (!is_settled || session->reviewed == now)
        locations_resolve(session->profile->locations);
    profile_name_wakers(session->profile);
}

struct error *session_take_error(struct session *session)
{
    struct error *error = session->error;
    session->error = NULL;
    return error;
}

bool session_is_complete(const struct session *session)
{
    return session->has_ended && !locations_are_pending(session->profile->locations);
}

struct batch *session_next_batch(struct session *session)
{
    struct batch *batch;
    while (!(batch = take_batch(session)) && !session->has_ended)
        session_wait(session, NULL, NULL, 0, UINT64_MAX);
    return batch;
}

static void pump_until_complete(struct session *session)
{
    for (session_pump(session); !session_is_complete(session); session_pump(session)) {
        if (session->options.progress)
            progress_reach(session->options.progress, session_loaded_part(session));
        session_wait(session, NULL, NULL, 0, UINT64_MAX);
    }
}

void session_finish(struct session *session)
{
    pump_until_complete(session);
    /* Names may have got better during the last lookups. */
    locations_review(session->profile->locations);
    pump_until_complete(session);
}
