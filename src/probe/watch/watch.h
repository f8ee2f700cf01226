/* Watching a fixed set of probes in a running target. A thread of its own arms them, keeps them to
 * their budget and decodes their hits. The functions here belong to one other thread at a time. */
#pragma once

#include "callchain/batch.h"
#include "capture/source.h"
#include "capture/target/scope.h"
#include "probe/hits/condition.h"

/* Everything is borrowed until watch_free(). */
struct watch_options {
    probe_vec probes;                  /* resolved with `return_instructions` */
    const struct condition *condition; /* or NULL */
    const struct scope *scope;
    struct object_store *objects;
    uint64_t children_since; /* if not 0, descendants that started after it are in scope too */
    bool before_exec;        /* see target_is_waiting() */
    bool all_hits;           /* no budget */
    bool wants_stacks;
};

struct probe_status {
    uint64_t hits;   /* that were taken */
    uint64_t passed; /* those of them that passed the condition */
    uint64_t bursts; /* 0 if no hit was ever left out */
    bool is_sampled; /* now */
    double rate;     /* hits a second of late; negative where that was not measured */
};

/* What has happened since the last watch_take(). */
struct watch_news {
    hit_vec hits;               /* in order of time */
    VEC(struct batch *) stacks; /* of those hits, as samples of watch_source_info()'s event */
    VEC(struct probe_status) probes;
    string_vec warnings; /* interned */
    uint64_t lost;       /* hits that the kernel has dropped so far, with `all_hits` */
    bool has_ended;      /* this is the last news */
};

void watch_news_free(struct watch_news *news);

/* NULL if probes in user space, or in the kernel, can be armed; else why not, and the cure.
 * `only_breakpoints` says that tracefs is out of reach. */
MUST_CHECK struct error *watch_check_rights(bool in_kernel, bool *only_breakpoints);

struct watch;

/* Arms all of the probes or none. Blocks. */
MUST_CHECK struct error *watch_start(const struct watch_options *options, struct watch **out);
/* Makes the last news come soon, with the hits so far. */
void watch_stop(struct watch *watch);
/* Stops, and leaves the target and tracefs as they were. Blocks. */
void watch_free(struct watch *watch);

/* A stopped hotline cannot keep to the budget. Between these two calls, every watch that has one
 * is disarmed. The first blocks for a moment. */
void watches_pause(void);
void watches_resume(void);

/* Readable when there is news. */
int watch_fd(const struct watch *watch);
/* The caller frees the result. Does not block. */
struct watch_news watch_take(struct watch *watch);

const struct source_info *watch_source_info(const struct watch *watch);
