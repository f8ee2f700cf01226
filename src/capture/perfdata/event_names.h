/* Naming a recording's events. */
#pragma once

#include "capture/perfdata/header.h"

/* Sets the name of each of `events`, which are the header's: the recorded name without modifiers,
 * or else one made from the attr. Events that would share a name keep their modifiers, or failing
 * that get a number, since their samples must not be added together. */
void event_names_choose(const struct header *header, struct source_event *events);

/* Interned. They are written "cycles:u", "sched:sched_switch:k", "cpu/cycles/u" and
 * "cpu_core/cycles:u/". */
const char *event_name_without_modifiers(const char *name, bool is_tracepoint);
