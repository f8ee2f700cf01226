/* From the definitions on a command line to a target that runs with them armed. */
#pragma once

#include "probe/watch/search.h"
#include "session/session.h"

/* Set the fields down to `is_quiet`; the rest starts as zero. */
struct arming {
    struct session *session;
    struct probe_options options;
    const char *condition; /* or NULL */
    bool all_hits, marks_samples;
    bool has_object_options; /* the command has -x */
    bool is_quiet;

    object_vec objects; /* where definitions are looked for */
    bool objects_are_named;
    bool is_held;     /* see startup_hold() */
    string_vec names; /* "GROUP/EVENT" of the probes */
    probe_vec probes; /* until the session takes them */
    VEC(struct backend_list) backends;
};

/* Resolves them in `object`, or if that is NULL in the target's files. Before session_sample(). */
MUST_CHECK struct error *arming_prepare(struct arming *arming, struct object *object,
                                        const string_vec *definitions);
/* Arms what was prepared, if anything, and takes the place of session_release(). */
MUST_CHECK struct error *arming_release(struct arming *arming);
/* Before the session is closed. */
void arming_end(struct arming *arming);

/* Appends a probe's name for messages. One that a glob made is more than its first match. */
void arming_add_title(struct buf *out, const struct probe *probe);
