/* The watches of a live session, and their hits. Main thread. */
#pragma once

#include "session/session.h"

/* Takes the probes and the condition. The watch lasts as long as the session, since hits that are
 * on their way point into it. One of the next two calls must follow. */
struct watch *session_add_watch(struct session *session, probe_vec probes,
                                struct condition *condition, struct backend_list backends,
                                bool all_hits);
/* Arms all of them or none. Blocks. */
MUST_CHECK struct error *session_arm(struct session *session, watch_vec watches);
/* Its state tells when that is over, and how it went. */
void session_arm_in_background(struct session *session, struct watch *watch);
/* Its last hits still come. Does not block. */
void session_disarm(struct session *session, struct watch *watch);
void session_disarm_all(struct session *session);

/* Between these two calls, hotline may be stopped without slowing its target. */
void session_pause_watches(struct session *session);
void session_resume_watches(struct session *session);

/* Brings each watch's status up to date, and returns the hits that are ready, in order of time, for
 * the caller to free. */
hit_vec session_take_hits(struct session *session);
/* The next interned warning about a watch, or NULL. */
const char *session_take_warning(struct session *session);
/* The hits that came faster than they were read. */
uint64_t session_count_lost_hits(const struct session *session);

/* For the rest of src/session. */

/* Takes the hits out of a batch that the profile has just taken. */
void watches_take_batch(struct session *session, struct batch *batch);
/* When session_take_hits() will next have something. */
uint64_t watches_deadline(const struct session *session);
/* Their jobs and the feed must be gone. */
void watches_free(struct session *session);

/* Which calls the samples are kept to, for good. Its function is NULL if they are not. */
struct call_choice session_call_choice(const struct session *session);
