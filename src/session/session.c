#include "session/session.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/intern.h"
#include "base/thread.h"
#include "capture/clocks.h"
#include "capture/perfdata/reader.h"
#include "capture/perfdata/scratch.h"
#include "profile/snapshot.h"
#include "session/by_value.h"
#include "session/elapsed.h"
#include "session/inputs.h"
#include "session/text/folded.h"
#include "session/text/input.h"
#include "session/text/script.h"
#include "session/warden.h"
#include "session/watches.h"

enum {
    /* So that quick names and a view's job need not queue behind slow loads of debug data. */
    INTERACTIVE_WORKERS = 6,
    /* Nothing queries a text run until its end, so it can afford a larger store. */
    TEXT_STACK_LIMIT = 1 << 22,
    FOLLOWING_RING_BYTES = 256 << 10,
};

static struct session *new_session(const struct session_options *options, bool is_live,
                                   const struct session *original)
{
    struct session *session = NEW(struct session, .options = *options, .original = original,
                                  .title = "", .started = clock_now(), .exit_status = -1);
    session->options.times = (time_range_vec){0};
    vec_each (range, &options->times)
        vec_push(&session->options.times, *range);
    unsigned threads = thread_count_available();
    session->jobs = jobs_new(options->interactive ? MAX(threads, INTERACTIVE_WORKERS) : threads);
    session->objects = original ? original->objects : object_store_new(&session->options.symbols);
    struct profile_options store = {.keeps_time = options->interactive,
                                    .unused_keys = options->unused_keys,
                                    .own = options->own,
                                    .is_bounded = is_live,
                                    .stack_limit = options->interactive ? 0 : TEXT_STACK_LIMIT};
    session->profile =
        profile_new(session->objects,
                    locations_new(session->objects, session->jobs, options->interactive), &store);
    session->profile->locations->only_symbol = options->only_symbol;
    if (options->wants_touches)
        touches_want(session->profile->locations);
    return session;
}

static void close_input(struct session *session)
{
    if (session->feed)
        feed_free(session->feed);
    if (session->source)
        session->source->ops->close(session->source);
    event_plan_free(&session->plan);
    session->feed = NULL;
    session->source = NULL;
}

/* The plan has been made. */
static void start_feed(struct session *session, struct source *source, struct feed_options options)
{
    session->source = source;
    options.plan = &session->plan;
    profile_begin_input(session->profile, &session->plan.info);
    options.spool &= session->options.interactive || session->options.spool;
    session->feed = feed_start(source, session->objects, &options);
}

static struct error *hand_over(struct session *session, struct error *error, struct session **out)
{
    *out = error ? NULL : session;
    if (error)
        session_close(session);
    return error;
}

struct error *session_open_target(const struct target_spec *target,
                                  const struct session_options *options, struct session **out)
{
    struct session *session = new_session(options, true, NULL);
    struct error *error = target_open(target, &session->target);
    if (!error && options->prober == PROBER_PTRACE)
        target_allow_tracing(session->target);
    return hand_over(session, error, out);
}

struct error *session_sample(struct session *session, const struct sampling_options *sampling,
                             const struct recording *recording)
{
    const char *no_event = "dummy:u";
    const struct sampling_options following = {.events = {&no_event, 1, 1},
                                               .period = 1,
                                               .call_graph = CALL_GRAPH_NONE,
                                               .ring_bytes = FOLLOWING_RING_BYTES,
                                               .only_follows = true};
    struct source *source;
    session->only_hits = !sampling;
    struct error *error = elapsed_open_source(session, sampling ?: &following, recording, &source);
    if (!error && recording &&
        (error = feed_open_writer(recording->path, &session->plan.info, &recording->options,
                                  &session->writer)))
        source->ops->close(source);
    if (error)
        return error;
    session->title = source->info.title;
    session->started = clock_now();
    session->queue = record_queue_new();
    struct feed_options feed = {
        .spool = true,
        .within = session->options.within,
        .writer = session->writer,
        .raw_stacks = recording && recording->options.raw_stacks,
        .queues = {[PRODUCER_PROBER] = session->queue, [PRODUCER_OBSERVER] = session->observations},
        .observer = session->observer,
        .reads_titles = recording || (sampling && !(session->options.unused_keys & KEY_CMDLINE))};
    if (sampling)
        by_value_prepare(session, sampling, &source->info, &feed);
    start_feed(session, source, feed);
    return NULL;
}

uint64_t session_start_since_boot(const struct session *session)
{
    return clock_read(CLOCK_BOOTTIME) - (clock_now() - session->started);
}

struct error *session_release(struct session *session)
{
    session->started = clock_now();
    struct error *error = target_release(session->target);
    if (!error && session->observes_from_start)
        elapsed_start(session);
    if (!error)
        session->warden = warden_start(session);
    return error;
}

static struct error *read_folded(struct session *session, const char *name, struct slice text)
{
    if (session->options.times.count)
        return error_new("%s is text, and folded stacks have no times; leave out --time", name);
    if (!folded_input_is_differential(text))
        return folded_input_read(session->profile, NULL, name, text);
    if (session->paths.count > 1)
        return error_new("%s has two counts on each line, and so is a diff; name it alone", name);
    struct session *baseline = session->baseline = new_session(&session->options, false, NULL);
    baseline->has_ended = true;
    baseline->title = intern_printf("%s, first counts", session->title);
    session->title = intern_printf("%s, second counts", session->title);
    return folded_input_read(session->profile, baseline->profile, name, text);
}

static struct error *read_text(struct session *session, const char *path)
{
    AUTO_FREE struct buf bytes = {0};
    struct error *error = text_input_read(path, &bytes);
    if (error)
        return error;
    const char *name = strcmp(path, "-") ? path : "stdin";
    struct slice text = slice_of_buf(&bytes);
    return script_input_detect(text)
               ? script_input_read(session->profile, name, text, &session->options.times)
               : read_folded(session, name, text);
}

struct error *session_open_next_input(struct session *session)
{
    /* A repeat needs its first sample to have gone into the profile. */
    bool omits_repeats = !session->original && !session->options.times.count;
    while (!session->was_stopped && session->next_path < session->paths.count) {
        const char *path = session->paths.items[session->next_path++];
        struct source *source = NULL;
        struct error *error = text_input_detect(path)
                                  ? read_text(session, path)
                                  : perfdata_open(path, session->options.symbols.force, &source);
        if (source && !error) {
            close_input(session);
            event_plan_make(&session->plan, &source->info,
                            &(struct elapsed_request){.events = session->options.elapsed_events});
            start_feed(session, source,
                       (struct feed_options){.spool = file_is_stream(path),
                                             .omits_repeats = omits_repeats});
        }
        if (source || error)
            return error;
    }
    session->has_ended = true;
    return NULL;
}

struct error *session_open_files(string_vec paths, const struct session_options *options,
                                 struct session **out)
{
    alloc_keep_freed(options->interactive);
    struct session *session = new_session(options, false, NULL);
    AUTO_FREE struct buf title = {0};
    vec_each (path, &paths)
        vec_push(&session->paths, *path);
    if (paths.count)
        buf_puts(&title, strcmp(paths.items[0], "-") ? paths.items[0] : "standard input");
    if (paths.count > 1)
        buf_printf(&title, " and %zu more", paths.count - 1);
    session->title = intern(buf_text(&title));
    return hand_over(session, session_open_next_input(session), out);
}

static struct error *add_spool(struct session *replay, struct progress *progress)
{
    struct error *error = scratch_name(&replay->scratch_path);
    vec_push(&replay->paths, replay->scratch_path);
    return error
               ?: session_save(replay->original, replay->scratch_path, progress,
                               &(struct shortfall){0});
}

struct error *session_open_replay(const struct session *original, struct progress *progress,
                                  struct session **out)
{
    struct session *replay =
        new_session(&(struct session_options){.symbols = original->options.symbols,
                                              .elapsed_events = original->options.elapsed_events},
                    false, original);
    struct error *error = original->target ? add_spool(replay, progress) : NULL;
    for (size_t i = 0; !error && i < original->paths.count; i++) {
        const char *path = original->paths.items[i];
        if (!original->feed || (!file_is_stream(path) && text_input_detect(path)))
            error = error_new(
                "text input keeps no single samples to write as a script; choose another format");
        else if (!file_is_stream(path))
            vec_push(&replay->paths, path);
        else if (i + 1 < original->paths.count)
            error = error_new(
                "a pipe cannot be read again for a script; name it last, or save it first");
        else
            error = add_spool(replay, progress);
    }
    return hand_over(replay, error ?: session_open_next_input(replay), out);
}

struct session *session_snapshot(const struct session *session, const struct filter *filter)
{
    bool is_final = session->has_ended && !session->target;
    return NEW(struct session, .options = session->options, .objects = session->objects,
               .profile = profile_snapshot(session->profile, filter, is_final),
               .target = session->target, .paths = session->paths, .title = session->title,
               .feed = session->feed, .has_ended = true);
}

void session_snapshot_free(struct session *snapshot)
{
    profile_snapshot_free(snapshot->profile);
    free(snapshot);
}

struct error *session_end_recording(struct session *session, struct writer_totals *totals)
{
    struct writer *writer = session->writer;
    session->writer = NULL;
    struct record calls = {RECORD_CALL_CHOICE, .cpu = -1,
                           .call_choice = session_call_choice(session)};
    if (calls.call_choice.function)
        writer_add(writer, &calls);
    return writer_close(writer, totals);
}

struct error *session_save(const struct session *session, const char *path,
                           struct progress *progress, struct shortfall *out)
{
    return feed_save_samples(session->feed, path, progress, out);
}

struct error *session_keep_binaries(const struct session *session)
{
    return feed_keep_binaries(session->feed);
}

struct source_progress session_progress(const struct session *session)
{
    return session->source ? session->source->ops->progress(session->source)
                           : (struct source_progress){0};
}

double session_loaded_part(const struct session *session)
{
    if (session->has_ended || !session->source)
        return 1;
    struct source_progress progress = session_progress(session);
    if (!progress.bytes_total)
        return -1;
    double part = MIN((double)progress.bytes_done / (double)progress.bytes_total, 1);
    return ((double)session->next_path - 1 + part) / (double)session->paths.count;
}

void session_shut_down(struct session *session)
{
    session->is_draining = true;
    session_disarm_all(session);
    if (session->target)
        target_terminate(session->target);
    warden_free(session->warden);
    session->warden = NULL;
    command_output_read(&session->output, session->target);
    if (!session->original)
        object_store_cancel(session->objects);
    jobs_finish(session->jobs);
}

void session_close(struct session *session)
{
    if (!session)
        return;
    session_close(session->baseline);
    session_shut_down(session);
    jobs_free(session->jobs);
    close_input(session);
    observer_free(session->observer);
    labeller_free(session->labeller);
    if (session->observations)
        record_queue_free(session->observations);
    watches_free(session);
    if (session->writer)
        writer_discard(session->writer);
    if (session->scratch_path)
        scratch_remove(session->scratch_path);
    if (session->target)
        target_close(session->target);
    locations_free(session->profile->locations);
    profile_free(session->profile);
    if (!session->original)
        object_store_free(session->objects);
    error_free(session->error);
    buf_free(&session->output.text);
    vec_free(&session->paths);
    vec_free(&session->options.times);
    free(session);
}
