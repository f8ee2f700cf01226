/* Event names, as -e takes them, made into perf attributes. Any thread. */
#pragma once

#include "capture/events/hybrid.h"
#include "capture/source.h"

enum { EVENTS_MAX = 64 };

struct parsed_event {
    struct source_event event; /* the attr has what selects the event, and any period it names */
    struct event_variants variants;
    const char *spelling; /* the name with its modifiers; interned */
    bool chose_modes;     /* :u or :k was given, so the modes must not be changed */
    bool chose_guest;     /* the same for :G or :H */
};

typedef VEC(struct parsed_event) parsed_event_vec;

/* Appends the events of a list such as "cycles:u,r1a8,cpu/event=0x3c/,sched:sched_*". */
MUST_CHECK struct error *events_parse(const char *list, parsed_event_vec *out);

/* Events that share a name take their spellings instead, or failing that get a number. There is one
 * spelling for each event: interned, or NULL. */
void events_tell_apart(struct source_event *events, const string_vec *spellings);
