/* The observer looks at a target's threads through /proc at random moments, on a thread of its own,
 * and pushes what it finds to a queue (see reading.h). It never wakes or stops a thread, and costs
 * nothing until it is started. Main thread, unless noted. */
#pragma once

#include "base/error.h"
#include "base/note.h"
#include "capture/record_queue.h"
#include "capture/target/scope.h"

enum { LOOKS_PER_SECOND = 500 };

struct observer_options {
    uint64_t frequency;   /* of its looks at each thread; 0 for LOOKS_PER_SECOND */
    uint32_t stack_bytes; /* to copy */
    /* What the source does not report, or not in time, so that the observer has to. */
    bool reports_mappings, reports_names;
    bool traces_switches; /* if it may */
};

struct observer;

/* The scope and the queue must outlive it. */
struct observer *observer_new(const struct scope *scope, const struct observer_options *options,
                              struct record_queue *queue);
/* Accepts NULL. */
void observer_free(struct observer *observer);

/* Why it cannot observe this scope on this machine, if it cannot. */
MUST_CHECK struct error *observer_check(const struct scope *scope);
/* For a command that is still waiting: its threads then inherit the observer's perf events, which
 * makes their switches cheaper. */
void observer_prepare(struct observer *observer, bool with_wakings);
/* These do nothing the second time. */
void observer_start(struct observer *observer);
void observer_trace_wakings(struct observer *observer);

/* Any thread may call the rest. */

/* It takes a last look at every thread, and ends. Does not block, and accepts NULL. */
void observer_stop(struct observer *observer);
/* Tells it of a thread that it may have missed. Returns whether it observes that one. */
bool observer_introduce(struct observer *observer, pid_t pid, pid_t tid);

struct observed_thread;

/* From now on `label` may set the values of each reading before it is reported, on the observer's
 * thread. The waits that are under way get their stacks read again. Always with the same arguments.
 */
void observer_label_waits(struct observer *observer,
                          void (*label)(void *context, struct observed_thread *thread,
                                        const struct sample_record *sample),
                          void *context);
void observer_add_notes(struct observer *observer, note_vec *notes);
/* The looks a second that it manages. */
uint64_t observer_frequency(const struct observer *observer);
