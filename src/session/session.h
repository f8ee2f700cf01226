/* A session joins a live target or some recordings to a profile, and owns all the parts between.
 * Main thread. */
#pragma once

#include <poll.h>

#include "callchain/feed.h"
#include "capture/live.h"
#include "profile/profile.h"

/* Copied, but for the strings, which are borrowed for the life of the session. */
struct session_options {
    struct symbol_options symbols;
    bool interactive; /* keep time, give quick names first, and spool what cannot be read again */
    bool spool;       /* spool even when not interactive */
    unsigned unused_keys;    /* labels that nothing will ask for */
    uint64_t duration;       /* of a live session; 0 for no limit */
    bool force;              /* read recordings that other users own */
    const char *only_symbol; /* see struct locations */
    /* Only samples inside one of these are taken; all of them if it is empty. */
    time_range_vec times;
    /* If set, sees each batch just after the profile has taken it. */
    void (*observe)(void *argument, struct profile *profile, const struct batch *batch);
    void *observer_argument;
};

/* The fields are for reading. */
struct session {
    struct session_options options;
    struct jobs *jobs; /* views submit their slow work here too */
    struct object_store *objects;
    struct profile *profile;
    struct target *target; /* NULL for recordings */
    struct source *source; /* the one being read, or the last; NULL for folded input */
    struct feed *feed;     /* of that source */
    string_vec paths;      /* of the recordings */
    const char *title;
    uint64_t started;    /* clock_now() */
    bool has_ended;      /* no more samples will come */
    bool timed_out;      /* because the duration was over */
    bool was_stopped;    /* because of session_stop() */
    int exit_status;     /* of a command that ended by itself, else -1 */
    struct error *error; /* why a source failed midway */
    size_t next_path;
    bool is_draining;  /* the source has been told to stop */
    uint64_t reviewed; /* when better names were last looked for */
};

MUST_CHECK struct error *session_open_live(const struct target_spec *target,
                                           const struct sampling_options *sampling,
                                           const struct session_options *options,
                                           struct session **out);
/* Recordings or folded files, merged. */
MUST_CHECK struct error *session_open_files(string_vec paths, const struct session_options *options,
                                            struct session **out);
/* Ends a command that it started, and collects every job. */
void session_close(struct session *session);

enum { SESSION_FDS = 3 };

/* What to wait on before session_pump(). Pump at session_next_deadline() as well. */
void session_poll_fds(const struct session *session, struct pollfd fds[SESSION_FDS]);
uint64_t session_next_deadline(const struct session *session);
/* Takes in what has arrived, stopping near `deadline`, and collects jobs. Never blocks. */
void session_pump(struct session *session, uint64_t deadline);
/* Stops reading or sampling; what has been gathered stays. */
void session_stop(struct session *session);
/* Hands over `error`, if there is one. */
MUST_CHECK struct error *session_take_error(struct session *session);
/* It has ended, and every name is final. */
bool session_is_complete(const struct session *session);
/* Pumps until it is complete. Stops it early if `stop_fd`, unless -1, becomes readable. */
void session_finish(struct session *session, int stop_fd);
