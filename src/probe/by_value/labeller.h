/* The labeller gives each sample the value of a subject. It has the tracer stop running threads on
 * a timer, reads each on a thread of its own, and pushes the samples to a queue, where they take
 * the place of the source's. It also reads the threads that the observer finds waiting. It costs
 * nothing until it is started. Any thread. */
#pragma once

#include "callchain/feed.h"
#include "capture/target/target.h"
#include "probe/by_value/subject.h"

struct labeller_options {
    struct target *target;
    struct object_store *objects;
    struct observer *observer; /* or NULL */
    uint32_t event;            /* the source's, whose samples it replaces */
    struct perf_event_attr attr;
    uint64_t interval;
};

struct labeller;

/* What the options point to must outlive it. */
struct labeller *labeller_new(const struct labeller_options *options);
/* After the feed and the observer. Accepts NULL. */
void labeller_free(struct labeller *labeller);
void labeller_connect(struct labeller *labeller, struct feed_options *feed);

/* Labels by `subject` from now on, and owns it even on failure. With NULL it lets go of the target,
 * and the source's samples count again. Blocks. */
MUST_CHECK struct error *labeller_set(struct labeller *labeller, struct subject *subject);

/* The strings are an interned 'FUNC EXPR', or NULL. */
struct labelling {
    const char *subject;
    const char *proposal;  /* what could be read where the subject mostly cannot */
    struct object *object; /* of the subject */
    bool is_number;
};

/* Accepts NULL. */
struct labelling labeller_describe(struct labeller *labeller);
