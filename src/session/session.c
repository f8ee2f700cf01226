#include "session/session.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/intern.h"
#include "base/thread.h"
#include "capture/perfdata/reader.h"
#include "session/folded_input.h"
#include "session/text_input.h"

enum {
    /* So that quick names and a view's job need not queue behind slow loads of debug data. */
    INTERACTIVE_WORKERS = 6,
    /* Nothing queries a text run until its end, so it can afford a larger store. */
    TEXT_STACK_LIMIT = 1 << 22,
};

#define FINISHING_SLICE_NS (2 * NS_PER_MS)

static struct session *new_session(const struct session_options *options, bool is_live)
{
    struct session *session = xmalloc(sizeof *session);
    *session = (struct session){
        .options = *options, .title = "", .started = clock_now(), .exit_status = -1};
    session->options.times = (time_range_vec){0};
    vec_each (range, &options->times)
        vec_push(&session->options.times, *range);
    unsigned threads = thread_count_available();
    session->jobs = jobs_new(options->interactive ? MAX(threads, INTERACTIVE_WORKERS) : threads);
    session->objects = object_store_new(&session->options.symbols);
    struct profile_options store = {.keeps_time = options->interactive,
                                    .unused_keys = options->unused_keys,
                                    .is_bounded = is_live,
                                    .stack_limit = options->interactive ? 0 : TEXT_STACK_LIMIT};
    session->profile =
        profile_new(session->objects,
                    locations_new(session->objects, session->jobs, options->interactive), &store);
    session->profile->locations->only_symbol = options->only_symbol;
    return session;
}

static void close_input(struct session *session)
{
    if (session->feed)
        feed_free(session->feed);
    if (session->source)
        session->source->ops->close(session->source);
    session->feed = NULL;
    session->source = NULL;
}

static void start_feed(struct session *session, struct source *source, bool can_be_read_again)
{
    close_input(session);
    session->source = source;
    profile_begin_input(session->profile, &source->info);
    struct feed_options options = {
        .spool = !can_be_read_again && (session->options.interactive || session->options.spool)};
    session->feed = feed_start(source, session->objects, &options);
}

static struct error *hand_over(struct session *session, struct error *error, struct session **out)
{
    *out = error ? NULL : session;
    if (error)
        session_close(session);
    return error;
}

struct error *session_open_live(const struct target_spec *target,
                                const struct sampling_options *sampling,
                                const struct session_options *options, struct session **out)
{
    struct session *session = new_session(options, true);
    struct source *source;
    struct error *error = target_open(target, &session->target);
    if (!error)
        error = live_open(session->target, sampling, &source);
    if (!error) {
        session->title = source->info.title;
        session->started = clock_now();
        start_feed(session, source, false);
        error = target_release(session->target);
    }
    return hand_over(session, error, out);
}

/* Reads folded files at once, up to the next recording, which it starts. */
static struct error *open_next_input(struct session *session)
{
    while (!session->was_stopped && session->next_path < session->paths.count) {
        const char *path = session->paths.items[session->next_path++];
        struct source *source = NULL;
        bool is_folded = text_input_detect(path);
        if (is_folded && session->options.times.count)
            return error_new("%s is text, and folded stacks have no times; leave out --time", path);
        struct error *error = is_folded ? folded_input_read(session->profile, path)
                                        : perfdata_open(path, session->options.force, &source);
        if (source && !error)
            start_feed(session, source, !file_is_stream(path));
        if (source || error)
            return error;
    }
    session->has_ended = true;
    return NULL;
}

struct error *session_open_files(string_vec paths, const struct session_options *options,
                                 struct session **out)
{
    struct session *session = new_session(options, false);
    struct buf title = {0};
    vec_each (path, &paths)
        vec_push(&session->paths, *path);
    if (paths.count)
        buf_puts(&title, strcmp(paths.items[0], "-") ? paths.items[0] : "standard input");
    if (paths.count > 1)
        buf_printf(&title, " and %zu more", paths.count - 1);
    session->title = intern(buf_text(&title));
    buf_free(&title);
    return hand_over(session, open_next_input(session), out);
}

void session_close(struct session *session)
{
    if (!session)
        return;
    object_store_cancel(session->objects);
    jobs_free(session->jobs);
    close_input(session);
    if (session->target)
        target_close(session->target);
    locations_free(session->profile->locations);
    profile_free(session->profile);
    object_store_free(session->objects);
    error_free(session->error);
    vec_free(&session->paths);
    vec_free(&session->options.times);
    free(session);
}

static bool is_sampling(const struct session *session)
{
    return session->target && !session->is_draining && !session->has_ended;
}

void session_poll_fds(const struct session *session, struct pollfd fds[SESSION_FDS])
{
    const int watched[SESSION_FDS] = {
        jobs_fd(session->jobs),
        session->has_ended ? -1 : feed_fd(session->feed),
        is_sampling(session) ? target_exit_fd(session->target) : -1,
    };
    for (size_t i = 0; i < SESSION_FDS; i++)
        fds[i] = (struct pollfd){.fd = watched[i], .events = POLLIN};
}

uint64_t session_next_deadline(const struct session *session)
{
    uint64_t next_tick = clock_now() + TICK_NS;
    if (is_sampling(session) && session->options.duration)
        return MIN(next_tick, session->started + session->options.duration);
    return next_tick;
}

static void drain(struct session *session)
{
    if (!session->is_draining && !session->has_ended)
        session->source->ops->stop(session->source);
    session->is_draining = true;
}

void session_stop(struct session *session)
{
    session->was_stopped |= !session->has_ended;
    drain(session);
}

static void watch_target(struct session *session)
{
    int status;
    if (target_has_ended(session->target, &status)) {
        session->exit_status = status;
        drain(session);
    } else if (session->options.duration &&
               clock_now() - session->started >= session->options.duration) {
        session->timed_out = true;
        drain(session);
    }
}

static void keep_times(struct batch *batch, const time_range_vec *times)
{
    const uint32_t *frames = batch->frames.items;
    size_t kept = 0;
    batch->frames.count = 0;
    vec_each (sample, &batch->samples) {
        size_t depth = sample->depth;
        if (time_ranges_allow(times, sample->time)) {
            memmove(batch->frames.items + batch->frames.count, frames, depth * sizeof *frames);
            batch->frames.count += depth;
            batch->samples.items[kept++] = *sample;
        }
        frames += depth;
    }
    batch->samples.count = kept;
}

static void end_input(struct session *session)
{
    session->error = session->source->error;
    session->source->error = NULL;
    if (!session->error)
        session->error = open_next_input(session);
    session->has_ended |= session->error != NULL;
    if (session->timed_out)
        target_terminate(session->target);
}

static void take_batches(struct session *session, uint64_t deadline)
{
    const struct session_options *options = &session->options;
    struct batch *batch;
    while ((batch = feed_take(session->feed))) {
        if (options->times.count)
            keep_times(batch, &options->times);
        profile_add_batch(session->profile, batch);
        if (options->observe)
            options->observe(options->observer_argument, session->profile, batch);
        batch_free(batch);
        if (clock_now() >= deadline)
            return;
    }
    if (feed_has_ended(session->feed))
        end_input(session);
}

void session_pump(struct session *session, uint64_t deadline)
{
    bool had_ended = session->has_ended;
    if (is_sampling(session))
        watch_target(session);
    if (!had_ended)
        take_batches(session, deadline);
    jobs_collect(session->jobs);
    uint64_t now = clock_now();
    if (session->has_ended != had_ended || now - session->reviewed >= TICK_NS) {
        session->reviewed = now;
        locations_review(session->profile->locations);
    }
    locations_resolve(session->profile->locations);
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

static void pump_until_complete(struct session *session, int stop_fd)
{
    for (;;) {
        session_pump(session, clock_now() + FINISHING_SLICE_NS);
        if (session_is_complete(session))
            return;
        struct pollfd fds[SESSION_FDS + 1];
        session_poll_fds(session, fds);
        fds[SESSION_FDS] = (struct pollfd){.fd = stop_fd, .events = POLLIN};
        poll(fds, COUNT_OF(fds), clock_ms_until(session_next_deadline(session)));
        if (fds[SESSION_FDS].revents) {
            session_stop(session);
            stop_fd = -1;
        }
    }
}

void session_finish(struct session *session, int stop_fd)
{
    pump_until_complete(session, stop_fd);
    /* Names may have got better during the last lookups. */
    locations_review(session->profile->locations);
    pump_until_complete(session, -1);
}
