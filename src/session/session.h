/* A session joins a live target or some recordings to a profile. It owns every producer of events
 * and the one wait loop, and is how the browser and the commands reach them. Main thread. */
#pragma once

#include <poll.h>

#include "callchain/feed.h"
#include "capture/live.h"
#include "probe/watch/watch.h"
#include "profile/selection.h"
#include "session/command_output.h"

/* Copied, but for the strings, which are borrowed for the life of the session. */
struct session_options {
    struct symbol_options symbols;
    bool interactive; /* keep time, give quick names first, and spool what cannot be read again */
    bool spool;       /* spool even when not interactive */
    unsigned unused_keys;    /* labels that nothing will ask for */
    uint64_t duration;       /* of a live session; 0 for no limit */
    unsigned elapsed_events; /* to work out from recordings; see elapsed_events_named() */
    enum prober_choice prober;
    bool all_hits;             /* no watch will have a budget */
    bool wants_first_hits;     /* of a hot line, rather than true shares */
    bool wants_touches;        /* see callchain/touches.h */
    string_vec own;            /* see authorship_new() */
    const char *only_symbol;   /* see struct locations */
    struct progress *progress; /* hears from session_finish() how much is read; or NULL */
    /* Only samples inside one of these are taken; all of them if it is empty. */
    time_range_vec times;
    struct call_gate_options within;
};

/* The fields down to `error` are for reading. */
struct session {
    struct session_options options;
    struct jobs *jobs; /* views submit their slow work here too */
    struct object_store *objects;
    struct profile *profile;
    struct target *target;     /* NULL for recordings */
    struct source *source;     /* the one being read, or the last; NULL for text input */
    struct event_plan plan;    /* of that source */
    struct observer *observer; /* NULL unless elapsed time is taken, or may be */
    struct labeller *labeller; /* NULL unless samples can be labelled by a value */
    string_vec paths;          /* of the recordings */
    size_t next_path;
    const char *title;
    struct session *baseline; /* the old side of differential folded stacks, else NULL; owned */
    watch_vec watches;        /* all that there have been */
    struct command_output output;
    uint64_t started;    /* clock_now() */
    bool has_ended;      /* no more samples will come */
    bool timed_out;      /* because the duration was over */
    bool was_stopped;    /* because of session_stop() or a signal */
    int exit_status;     /* of a command that ended by itself, else -1 */
    struct error *error; /* why a source failed midway */

    struct feed *feed; /* of the source */
    struct writer *writer;
    struct record_queue *queue, *observations;
    bool observes_from_start;
    struct prober *_Atomic prober; /* the warden reads it */
    struct warden *warden;
    struct {
        uint32_t event; /* 0 until it is first asked for */
        bool is_starting, is_sampled;
    } growth;
    hit_vec hits;
    uint64_t hits_since;            /* when the oldest of those came */
    const struct session *original; /* whose objects a replay borrows */
    char *scratch_path;             /* of a replay's copy of a spool */
    bool only_hits;                 /* it has no sampler */
    bool times_calls;  /* set before the first watch, if any will and it has no sampler */
    bool is_draining;  /* the source has been told to stop */
    uint64_t reviewed; /* when better names were last looked for */
};

/* Opening and closing. */

/* Recordings or text files, merged. */
MUST_CHECK struct error *session_open_files(string_vec paths, const struct session_options *options,
                                            struct session **out);
/* A live target. Follow it with session_sample(), and then session_release(). */
MUST_CHECK struct error *session_open_target(const struct target_spec *target,
                                             const struct session_options *options,
                                             struct session **out);

struct recording {
    const char *path;
    struct writer_options options;
};

/* Without `sampling` it only follows the target, for watches. With a `recording`, every record is
 * written there too; unless session_end_recording() is called, that file is discarded. */
MUST_CHECK struct error *session_sample(struct session *session,
                                        const struct sampling_options *sampling,
                                        const struct recording *recording);
/* Lets a command run that is still waiting. The duration counts from here, and from here on that
 * and the signals of base/ending.h end the run even while the main thread is blocked. */
MUST_CHECK struct error *session_release(struct session *session);
/* A session over the single samples of another, which a profile does not keep: its recordings and
 * its spool, read again. Close it before the original. */
MUST_CHECK struct error *session_open_replay(const struct session *original,
                                             struct progress *progress, struct session **out);
/* What export_profile() needs for `filter`, for one other thread to use while the session goes on.
 * That must have opened its last input. See profile/snapshot.h. */
struct session *session_snapshot(const struct session *session, const struct filter *filter);
void session_snapshot_free(struct session *snapshot);

/* Disarms its watches, ends a command that it started, and collects every job. */
void session_shut_down(struct session *session);
/* Does that, and frees it. */
void session_close(struct session *session);

/* The loop. */

/* Sleeps until it has work, or `other` has unless that is NULL; until one of the caller's `fds` is
 * ready; or until `deadline`. That is at most a tick. */
void session_wait(const struct session *session, const struct session *other, struct pollfd *fds,
                  size_t count, uint64_t deadline);
/* Takes what has arrived into the profile, for a few milliseconds, and collects jobs. Never blocks.
 */
void session_pump(struct session *session);
/* Waits and pumps until it is complete. */
void session_finish(struct session *session);
/* The same for a caller that wants the batches in place of a profile. It owns the result, which is
 * of session->source, or NULL at the end. */
struct batch *session_next_batch(struct session *session);
/* Stops reading, sampling and watching; what has been gathered stays. */
void session_stop(struct session *session);

/* Hands over `error`, if there is one. */
MUST_CHECK struct error *session_take_error(struct session *session);
/* It has ended, and every name is final. */
bool session_is_complete(const struct session *session);
/* When it started, as a time since boot. */
uint64_t session_start_since_boot(const struct session *session);
/* Of the source that is being read. */
struct source_progress session_progress(const struct session *session);
/* Of all its recordings, from 0 to 1; negative if that is not known. */
double session_loaded_part(const struct session *session);

/* Saving. */

/* Once it has ended. */
MUST_CHECK struct error *session_end_recording(struct session *session,
                                               struct writer_totals *totals);
/* Writes the spool as a perf.data file. Blocks; any thread. */
MUST_CHECK struct error *session_save(const struct session *session, const char *path,
                                      struct progress *progress, struct shortfall *out);
/* See feed_keep_binaries(). */
MUST_CHECK struct error *session_keep_binaries(const struct session *session);
