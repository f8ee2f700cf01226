/* A source gives records in time order, from a live target or a recording. One thread reads it;
 * the functions marked "Any thread" are for the others. */
#pragma once

#include "base/error.h"
#include "base/note.h"
#include "capture/events/generic_events.h"
#include "capture/record.h"

struct scope;

struct source_event {
    const char *name; /* interned, without modifiers: "cpu-clock", "sched:sched_switch" */
    struct perf_event_attr attr;
};

/* Fixed once the source is open. Strings are interned, and NULL if not known. */
struct source_info {
    VEC(struct source_event) events; /* at least one */
    enum arch arch;
    bool is_live;
    bool has_dormant_event; /* the last has no samples, unless the user asks for it later */
    const char *title;      /* the recording's path, or the target: "shop (4121)" */
    const char *sampler;    /* of a live source: "perf" or "ptrace" */
    const char *machine;    /* as uname -m */
    const char *hostname;
    const char *kernel_release;
    uint64_t first_time, last_time; /* of the samples; 0 if not known in advance */
    uint64_t written_at;   /* of a recording that is a file: its time of modification, since 1970 */
    uint64_t branch_depth; /* how many last branches the CPU keeps; 0 if not known */
};

/* The first event that follows time, else the number of events. */
static inline uint32_t source_time_event(const struct source_info *info)
{
    uint32_t event = 0;
    while (event < info->events.count && !event_follows_time(&info->events.items[event].attr))
        event++;
    return event;
}

enum source_status {
    SOURCE_RECORD,
    SOURCE_IDLE, /* nothing came for a while: a moment to pass on what has been gathered */
    SOURCE_END,
};

struct source_progress {
    uint64_t bytes_done, bytes_total; /* the total is 0 for a pipe or a live target */
    uint64_t frequency;               /* the sampling rate in force, in Hz; 0 if not by rate */
};

/* Of source_time_event(), so far, and in its unit. */
struct source_tally {
    uint64_t counted;  /* sampled or not */
    uint64_t at_exits; /* the most that tasks can have taken with them, unsampled, as they ended */
};

/* Marks the event of a sample as the number that an added event was given. */
#define ADDED_EVENT (UINT32_C(1) << 30)

/* A software event that joins a live source under way. Its samples are like the first event's. */
struct added_event {
    uint64_t config;
    uint32_t number;
    const struct scope *scope;
};

struct source {
    const struct source_ops *ops;
    struct source_info info;
    /* Both belong to the reading thread. Damage that leaves something to show is a note; `error`
     * is set before SOURCE_END when the results should not be used. */
    note_vec notes;
    struct error *error;
};

struct source_ops {
    /* Waits for a record. When it has nothing more for now it says SOURCE_IDLE, at least once
     * before it sleeps and then about every tick; it may then set out->time to say that
     * every earlier record has come. */
    enum source_status (*next)(struct source *source, struct record *out);
    /* Makes SOURCE_END come soon: a live source first gives what it has sampled. Any thread. */
    void (*stop)(struct source *source);
    /* Any thread. */
    struct source_progress (*progress)(struct source *source);
    /* Frees everything, the source itself included. */
    void (*close)(struct source *source);
    /* NULL for a source that does not count. Any thread. */
    struct source_tally (*tally)(struct source *source);
    /* Only for the perf sampler, and once. Waits for the reading thread; any other thread. */
    struct error *(*add_event)(struct source *source, const struct added_event *event);
};

/* For close(): frees what every source has. */
static inline void source_free_fields(struct source *source)
{
    vec_free(&source->info.events);
    vec_free(&source->notes);
    error_free(source->error);
}
