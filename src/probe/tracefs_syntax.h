/* Probes in the syntax of tracefs's uprobe_events and kprobe_events. Any thread. */
#pragma once

#include "probe/probe.h"

/* Appends "PATH:0xOFFSET" with any "(0xSEMAPHORE)", or the place in the kernel. `path` is how the
 * kernel can reach a user object's file; one with white space in it is refused. */
MUST_CHECK struct error *tracefs_add_place(const struct probe_site *site, const char *path,
                                           struct buf *out);

/* Appends a read without a name or a type, such as "+8(-24(%bp))". */
void tracefs_add_read(const struct probe *probe, const struct probe_site *site,
                      const struct fetch_read *read, struct buf *out);

/* Appends the whole definition of one site, as `probe -D` prints it, without a newline. Fails if a
 * value that was asked for is missing or needs --watch, or if the kernel's limits are passed. */
MUST_CHECK struct error *tracefs_add_definition(const struct probe *probe,
                                                const struct probe_site *site, const char *path,
                                                struct buf *out);

/* Whether a plain definition can express the fetch; if not, only --watch shows it. */
bool tracefs_can_express(const struct fetch *fetch);
/* Appends the names and types of a site's arguments, which sites of one event must agree on. */
void tracefs_add_signature(const struct probe *probe, const struct probe_site *site,
                           struct buf *out);
