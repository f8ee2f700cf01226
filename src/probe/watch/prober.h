/* The prober produces the hits of all the watches on one target. Its thread keeps them to their
 * budgets and pushes their hits to the reader, and waits for nothing but the kernel. Any thread. */
#pragma once

#include "capture/record_queue.h"
#include "probe/watch/watch.h"

/* Everything is borrowed until prober_free(). */
struct prober_options {
    const struct target *target;
    uint64_t children_since; /* descendants that started after this, since boot, are in scope too */
    struct object_store *objects;
    struct record_queue *queue;
    bool all_hits; /* no watch will have a budget */
    bool wants_stacks;
};

struct prober;

/* It costs nothing until the first arming. */
struct prober *prober_new(const struct prober_options *options);
/* Every watch must have been released. */
void prober_free(struct prober *prober);

/* Gives a new watch its group, which lasts until prober_forget(). */
void prober_adopt(struct prober *prober, struct watch *watch);
void prober_forget(struct watch *watch);

/* Arms all of the watches or none. See target_is_waiting() for `before_exec`. Blocks. */
MUST_CHECK struct error *prober_arm(struct prober *prober, watch_vec watches, bool before_exec);
/* Has it disarmed at once, after its last hits. Does not block. */
void prober_stop(struct prober *prober, struct watch *watch);
/* The same for every watch, and for any that is armed later. */
void prober_stop_all(struct prober *prober);
/* For an armed watch: stops it, and leaves the target and tracefs as they were. Blocks. */
void prober_release(struct prober *prober, struct watch *watch);

/* A stopped hotline cannot keep to a budget. Between these two calls, from one thread, every watch
 * that has one rests. The first blocks for a moment. */
void prober_pause(struct prober *prober);
void prober_resume(struct prober *prober);

/* These do not block. */
struct watch_status prober_status(struct prober *prober, const struct watch *watch);
/* The next interned warning, or NULL. */
const char *prober_take_warning(struct prober *prober);
/* With `all_hits`, the records that the kernel has dropped. That counts forks and exits too, so it
 * is only for kernels before Linux 6.0, on which a watch cannot count its own. */
uint64_t prober_count_lost(const struct prober *prober);
