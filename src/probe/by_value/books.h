/* The inside of the labeller, for its own files. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "capture/waits/roster.h"
#include "probe/by_value/admission.h"
#include "probe/by_value/advice.h"
#include "probe/by_value/labeller.h"

/* Where a thread stands still. */
struct standpoint {
    uint64_t sp, pc;
};

struct sleeper {
    struct standpoint wanted; /* of a wait whose value is to come from a stop */
    uint64_t wanted_since;    /* 0 if there is none */
    label_value answer;       /* for that, until the observer has it */

    struct standpoint stopped; /* at the last stop, with what it found */
    label_value value;
    uint64_t sleeps; /* by then, if it was stopped for a wait; else 0 */

    char *unadmitted; /* the text of its wait, while that counts as [other]; owned */
};

MAP_DEFINE(sleeper_map, pid_t, struct sleeper);

struct labeller {
    struct labeller_options options;
    struct record_queue *queue;
    struct tracer_channel *channel;
    atomic_bool should_stop;

    pthread_mutex_t control; /* over starting and stopping, and these three */
    pthread_t thread;
    bool is_running, has_finished;

    pthread_mutex_t lock;    /* over the rest */
    struct subject *subject; /* it changes only while the thread does not run */
    struct frame_reader *reader;
    struct admission admission;
    struct doubts doubts;
    const char *proposal;
    struct sleeper_map sleepers;
    note_vec notes;
};

/* Counts the finding. The lock is held. */
label_value labeller_name(struct labeller *labeller, const struct finding *finding);

/* sleepers.c */

/* For observer_label_waits(). */
void sleepers_label(void *context, struct observed_thread *thread,
                    const struct sample_record *sample);

/* For the rest, the lock is held. */

/* Takes what a stop has found, and returns its label. */
label_value sleepers_answer(struct labeller *labeller, const struct still_thread *thread,
                            const struct finding *finding, uint64_t sleeps);
void sleepers_forget(struct labeller *labeller, pid_t tid);
void sleepers_free(struct labeller *labeller);
