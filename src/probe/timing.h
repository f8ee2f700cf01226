/* What resolving adds for a probe that times calls. Private to src/probe. */
#pragma once

#include "probe/probe.h"

struct finder;

/* Says how the definition times calls, if it does, and fails where it cannot. */
MUST_CHECK struct error *timing_choose(const struct probe_definition *definition,
                                       const struct probe_options *options, enum timing *out);
enum value_moment timing_moment(enum timing timing, const struct probe_argument *argument);
/* Whether it needs more of a return than the result. */
bool timing_reads_exit(enum timing timing, const struct probe_argument *argument);
/* False if it is to be read at such a site; else `out` says that it is not. */
bool timing_skips(enum timing timing, const struct probe_argument *argument, enum call_role role,
                  struct fetch *out);
/* The top of the running goroutine's stack. */
struct probe_argument timing_goroutine_argument(enum arch arch);
