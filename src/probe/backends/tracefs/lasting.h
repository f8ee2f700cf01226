/* Lasting events: probes that stay in tracefs for any tool to record. Blocks; any thread. */
#pragma once

#include "probe/backends/tracefs/event_files.h"
#include "probe/probe.h"

/* One line of tracefs. The strings are interned. */
struct lasting_site {
    enum probe_space space;
    const char *name; /* "GROUP/EVENT" */
    bool is_return;
    const char *place;     /* "PATH:0xOFFSET", or "symbol+N" in the kernel */
    const char *arguments; /* "a=%di:s32 b=…", or "" */
};

typedef VEC(struct lasting_site) lasting_site_vec;

/* Appends everyone's, but for the probes that some hotline is watching. */
MUST_CHECK struct error *lasting_list(lasting_site_vec *out);
/* Whether "GROUP/EVENT" matches a glob of the form [GROUP:]EVENT. */
bool lasting_matches(const char *name, const char *glob);

/* Defines every site, and appends to `added` each event as soon as it exists, so that the caller
 * can undo a failure. No name may be taken. */
MUST_CHECK struct error *lasting_add(const struct probe *probe, string_vec *added);
MUST_CHECK struct error *lasting_remove(enum probe_space space, const char *name);
