/* The page faults of a live target, as an event that joins a session under way. Lists of events and
 * saved recordings leave it out. Main thread. */
#pragma once

#include "session/session.h"

/* Its number in the profile, or NO_EVENT until it is sampled. */
uint32_t session_growth_event(const struct session *session);
/* Starts that in the background. `done` owns the error. It is not called if the session ends first,
 * or if the start is already under way. */
void session_sample_growth(struct session *session,
                           void (*done)(struct error *error, void *argument), void *argument);
