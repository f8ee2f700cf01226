/* Measures what the kernel's traps cost here, on an empty function of hotline's own. Any thread. */
#pragma once

#include "probe/backends/backend.h"

/* For the probe's kind of entry, sampled as its hits are. Blocks for some tens
 * of milliseconds. */
MUST_CHECK struct error *trap_costs_measure(const struct trap *trap, bool with_uprobes,
                                            struct trap_costs *out);
