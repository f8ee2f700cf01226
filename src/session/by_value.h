/* The profile by a value, in a live session. Main thread, unless noted. */
#pragma once

#include "probe/by_value/labeller.h"
#include "session/session.h"

/* Does session_sample(). If `sampling` has a subject, samples are labelled by
 * it from the first on, and a command does not begin unless it resolves. Blocks. */
MUST_CHECK struct error *session_sample_by_value(struct session *session,
                                                 const struct sampling_options *sampling,
                                                 const struct recording *recording);

/* Why its samples cannot be labelled, consent aside. */
MUST_CHECK struct error *session_check_labelling(const struct session *session);
/* For one that passes that, and may be traced: labels by `subject`, or by nothing if that is NULL.
 * `object` is where to look first, or NULL for the present subject's. The profile starts afresh
 * with the first sample that has a new subject. Blocks; any thread. */
MUST_CHECK struct error *session_label_by(const struct session *session, const char *subject,
                                          struct object *object);

/* For src/session: makes the labeller, if the source allows one. */
void by_value_prepare(struct session *session, const struct sampling_options *sampling,
                      const struct source_info *info, struct feed_options *feed);
