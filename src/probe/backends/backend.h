/* A back end is one way to stop at a probe's sites and read its values, as a table of operations.
 * One thread at a time uses a host and its traps. */
#pragma once

#include "callchain/processes.h"
#include "capture/perf/collector.h"
#include "capture/target/target.h"
#include "probe/values/source.h"

/* What all the traps on one target share. Each part comes when a back end first needs it. */
struct trap_host {
    const struct target *target;
    uint64_t children_since; /* descendants that started after this, since boot, are in scope too */
    struct object_store *objects;
    struct perf_event_attr attr; /* what every hit samples */
    size_t ring_bytes;
    bool before_exec;    /* see target_is_waiting() */
    string_vec warnings; /* for the user; interned, and each once */

    struct collector *collector;
    struct scope scope;          /* the collector's, which follows the target's forks */
    struct processes *processes; /* as the collector tells of them */
    struct tracing *tracing;     /* see ptrace.h */
};

/* Takes the error, which may be NULL. It is no news that the target has ended. */
void trap_host_warn(struct trap_host *host, struct error *error);
/* The target's tasks as they are now, for the caller to free. Any thread. */
struct scope trap_host_list_scope(const struct trap_host *host);
struct processes *trap_host_new_processes(const struct trap_host *host);

/* A record's event holds the number of its trap and, in these low bits, of its trigger. */
enum { TRIGGER_BITS = 12, HOST_TAG = INT32_MAX };

/* One perf event: a tracepoint of a probe, or a breakpoint on one of its sites. */
struct trigger {
    size_t part;             /* the tracepoint or the site */
    run_addr address;        /* of a breakpoint */
    struct counter *counter; /* NULL while it is disarmed */
};

/* One probe in a back end's hands. */
struct trap {
    const struct backend *backend;
    const struct probe *probe;
    struct trap_host *host;
    uint32_t number;
    bool has_budget;
    uint64_t inode; /* of the one file that it is in; 0 if it is in every copy of the code */
    VEC(struct trigger) triggers;
    bool is_partial; /* the code is in more places than it can watch */
    uint64_t delay; /* of the hit that was last decoded: how long the one before held its thread up,
 if that was measured */
    /* Of that hit too, for a back end that has `watch_return`. */
    uint64_t held;     /* how long all stops so far have held its thread up */
    bool is_at_return; /* it is no site's: the thread has touched the watched address */
    void *own;         /* the back end's */
};

/* How long hits hold a thread up. */
struct trap_costs {
    uint64_t entry, exit;
    uint64_t between; /* the part of both that lies between their times */
};

struct backend {
    const char *name;        /* for --prober */
    const char *description; /* to follow "with" */
    enum value_needs gives;
    uint64_t hit_cost; /* a generous guess of how long a hit holds its thread up */
    unsigned burst_hits;
    /* Resting takes the trap out of the target at once, so bursts can be short and many. */
    bool is_quick;
    /* NULL if it can be used for probes in user space, or in the kernel; else why not, and the
     * cure. */
    struct error *(*check)(const struct scope *scope, bool in_kernel);

    /* The slow work before the first arming and after the last, which touches no host and so needs
     * no turn. `scope` is NULL before a command's exec. `release` follows even a failure. Optional.
     */
    struct error *(*prepare)(struct trap *trap, const struct scope *scope);
    void (*release)(struct trap *trap);
    /* Sets up the host's part that it needs, unless that is there. */
    struct error *(*open)(struct trap_host *host);
    /* Only for a back end that needs the collector's mappings. Returns whether this adds a trigger.
     */
    bool (*follow)(struct trap *trap, const struct mapping *mapping);

    /* Gets ready whatever is not. Hits come once it is not at rest, or after a command's exec. */
    struct error *(*arm)(struct trap *trap);
    /* At rest, earlier hits can still be decoded, and unless it is quick the target still traps. */
    void (*set_mode)(struct trap *trap, enum trap_mode mode);
    /* Leaves the target alone. Returns how often it has trapped since it was armed, if it counts
     * that. */
    uint64_t (*disarm)(struct trap *trap);
    /* The hits since then that were dropped on their way to us. */
    uint64_t (*count_lost)(const struct trap *trap);
    /* A new hit from one of its samples; NULL if it is none. */
    struct hit *(*decode)(struct trap *trap, const struct record *record);

    /* To time calls, it has one of these. The first is like `prepare`. The second is for the thread
     * of the hit that was last decoded, and replaces what that thread was watched for; 0 is
     * nothing. With `skips_entries`, the thread meanwhile does not stop at the trap's sites. */
    struct error *(*measure)(const struct trap *trap, struct trap_costs *out);
    void (*watch_return)(struct trap *trap, pid_t tid, uint64_t address, bool skips_entries);
};

extern const struct backend tracefs_backend, breakpoint_backend, ptrace_backend;

/* Of a value source: a register by its DWARF number, from those of SAMPLED_REGISTERS. */
bool sampled_register(struct words registers, unsigned number, uint64_t *out);

/* Whether the back end sees calls end by watching their return addresses, and so needs no exits. */
static inline bool backend_watches_returns(const struct backend *backend, const struct probe *probe)
{
    return backend->watch_return && probe->timing && !probe->has_goroutines && !probe->reads_exits;
}

static inline bool trap_stops_at(const struct trap *trap, const struct probe_site *site)
{
    return site->call.role == ROLE_ENTRY || !backend_watches_returns(trap->backend, trap->probe);
}
