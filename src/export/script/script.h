/* Writing each sample in the text form of `perf script`. Main thread; blocks. */
#pragma once

#include "export/output.h"
#include "profile/selection.h"
#include "session/session.h"

/* Reads the session's recordings, or its spool, again. */
MUST_CHECK struct error *export_script(struct output *output, struct session *session,
                                       const struct filter *filter);
