/* A label is something known about a sample besides its stack. Sort keys, filters, zooms, JSON
 * fields and help are all made from this table. Any thread. */
#pragma once

#include <stdbool.h>

#include "base/buf.h"
#include "base/intern.h"

/* The enum, what its values are, its name as a sort key and in JSON, then its filter's option,
 * letter, argument and help, and then the fields of struct label_info. */
#define LABELS(X)                                                                                  \
    X(COMM, TEXT, "comm", "comms", 'c', "NAME,...", "only threads with these names",               \
      .heading = "Command", .noun = "command")                                                     \
    X(PID, NUMBER, "pid", "pid", 0, "PID,...", "only these processes", .heading = "Pid",           \
      .screen_heading = "PID", .noun = "process")                                                  \
    X(TID, NUMBER, "tid", "tid", 0, "TID,...", "only these threads", .heading = "Tid",             \
      .screen_heading = "TID", .noun = "thread")                                                   \
    X(CPU, NUMBER, "cpu", "cpu", 'C', "CPUS", "only these CPUs, as in 0,2-3", .heading = "CPU",    \
      .noun = "CPU")                                                                               \
    X(STATE, TEXT, "state", "states", 0, "STATE,...", "only time in these states, as in lock,io",  \
      .heading = "State", .noun = "state")                                                         \
    X(WAKER, TEXT, "waker", "wakers", 0, "NAME,...", "only waits that these functions ended",      \
      .heading = "Waker", .noun = "waker")                                                         \
    X(CMDLINE, TEXT, "cmdline", "cmdlines", 0, "LINE,...",                                         \
      "only processes with these command lines", .heading = "Command line",                        \
      .noun = "command line")                                                                      \
    X(VALUE, TEXT, "value", "value", 0, "TEXT", "only samples with this value of --by",            \
      .heading = "Value", .noun = "value")

#define LABEL_ID(id, ...) LABEL_##id,
enum label { LABELS(LABEL_ID) LABEL_COUNT };

enum label_kind { LABEL_IS_TEXT, LABEL_IS_NUMBER };

struct label_info {
    const char *name;
    enum label_kind kind;
    const char *heading;
    const char *screen_heading; /* if the browser's differs */
    const char *noun;           /* for one of its values, as in "thread 4121" */
};

extern const struct label_info label_infos[LABEL_COUNT];

/* A value is a number plus one, or an interned string's number. 0 means that it is not known. */
typedef uint32_t label_value;

struct labels {
    label_value of[LABEL_COUNT];
};

static inline label_value label_of_number(int32_t number)
{
    return (uint32_t)number + 1;
}

/* -1 if it is not known. */
static inline int32_t label_number(label_value value)
{
    return (int32_t)(value - 1);
}

/* Appends the value as it is, not yet safe. Text that is not known is "[unknown]". */
void label_add(struct buf *out, enum label label, label_value value);
/* An order that is the same in every run. */
int label_compare(enum label label, label_value a, label_value b);

/* What LABEL_VALUE has in place of a value. */
enum value_mark { MARK_OUTSIDE, MARK_UNREADABLE, MARK_OTHER };

label_value value_mark(enum value_mark mark);
bool value_is_mark(label_value value);
/* The interned name of the frame that stands for it where a format has no labels. Not yet safe. */
const char *value_as_frame(label_value value);
/* Appends it for a screen: safe, on one line, and in quotes if its ends would not show. */
void value_add_shown(struct buf *out, label_value value);
