/* Sites as hardware execute breakpoints, which need no privileges. A sample of one holds only the
 * registers and a copy of the stack, so other values are missing. Any thread. */
#pragma once

#include "capture/record.h"
#include "probe/hits/hit.h"

enum { BREAKPOINTS_MAX = 4 };

/* Makes `attr` a breakpoint at `address` that samples what the site's values need, besides what it
 * already asks for. */
void breakpoint_request(const struct probe *probe, const struct probe_site *site, run_addr address,
                        struct perf_event_attr *attr);

/* A new hit from a sample of that event. */
struct hit *breakpoint_decode(const struct probe *probe, const struct probe_site *site,
                              const struct sample_record *sample);
