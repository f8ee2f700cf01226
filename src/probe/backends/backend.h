/* A back end is one way to stop at a probe's sites and read its values, as a table of operations.
 * One thread at a time uses a host and its traps. */
#pragma once

#include "callchain/processes.h"
#include "capture/perf/collector.h"
#include "probe/hits/hit.h"

/* What all the traps on one target share. */
struct trap_host {
    struct scope scope; /* follows the target's forks */
    struct collector *collector;
    struct perf_event_attr attr; /* what every hit samples */
    struct processes *processes; /* NULL until a back end has needed run-time addresses */
    string_vec warnings;         /* for the user; interned, and each once */
};

/* Takes the error. */
void trap_host_warn(struct trap_host *host, struct error *error);

/* A record's event holds the number of its trap and, in these low bits, of its trigger. */
enum { TRIGGER_BITS = 12 };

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
    VEC(struct trigger) triggers;
    void *own; /* the back end's */
};

struct backend {
    const char *name;
    const char *description; /* for a message that names it; NULL for the usual one */
    /* NULL if it can be used for probes in user space, or in the kernel; else why not, and the
     * cure. */
    struct error *(*check)(bool in_kernel);
    /* NULL if so many sites can be armed at once. Optional. */
    struct error *(*check_sites)(size_t count);

    /* The slow work before the first arming and after the last, which touches no host and so needs
     * no turn. `scope` is NULL before a command's exec. `release` follows even a failure. Optional.
     */
    struct error *(*prepare)(struct trap *trap, const struct scope *scope);
    void (*release)(struct trap *trap);
    /* Only for a back end that needs run-time addresses. Returns whether the mapping adds any. */
    bool (*follow)(struct trap *trap, const struct mapping *mapping);

    /* Gets ready whatever is not. Hits come after `enable`, or with `on_exec`, after the exec. */
    struct error *(*arm)(struct trap *trap, bool on_exec);
    /* While it is disabled, earlier hits can still be decoded, but the target may still trap. */
    void (*enable)(struct trap *trap, bool is_enabled);
    /* Leaves the target alone. Returns how often it has trapped since it was armed. */
    uint64_t (*disarm)(struct trap *trap);
    /* The hits since then that the kernel has dropped. */
    uint64_t (*count_lost)(const struct trap *trap);
    /* A new hit from a sample of one of its triggers; NULL if it is none. */
    struct hit *(*decode)(struct trap *trap, const struct trigger *trigger,
                          const struct record *record);
};

extern const struct backend tracefs_backend, breakpoint_backend;

/* The best one that this user can have. */
MUST_CHECK struct error *backend_choose(bool in_kernel, const struct backend **out);
