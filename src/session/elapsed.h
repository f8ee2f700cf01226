/* Elapsed time in a live session: the observer, and the events that come of it. Main thread. */
#pragma once

#include "session/session.h"

/* Makes sure that wall-clock is being taken, and gives its number in the profile, or else that of
 * off-cpu. Tracing who ends each wait costs the target more, and so is asked for apart. */
MUST_CHECK struct error *session_take_elapsed(struct session *session, bool with_wakers,
                                              uint32_t *event);

/* The rest is for src/session. */

/* Opens the source, and makes the session's plan and its observer. */
MUST_CHECK struct error *elapsed_open_source(struct session *session,
                                             const struct sampling_options *sampling,
                                             bool is_recorded, struct source **out);

/* Once the target has been released. */
void elapsed_start(struct session *session);
