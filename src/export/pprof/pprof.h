/* Writing pprof's profile.proto, gzipped. Main thread. */
#pragma once

#include "export/output.h"
#include "profile/selection.h"

/* The selection is split by comm, pid and tid, which become the samples' labels. */
MUST_CHECK struct error *export_pprof(struct output *output, const struct selection *selection);
