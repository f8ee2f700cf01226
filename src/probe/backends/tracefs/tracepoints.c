/* A probe as uprobe or kprobe events in tracefs, opened as perf tracepoints. That is the one form
 * that a target's new threads and children inherit safely. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "base/intern.h"
#include "base/thread.h"
#include "capture/events/tracefs.h"
#include "capture/perf/ring.h"
#include "probe/backends/perf_trap.h"
#include "probe/backends/probed_code.h"
#include "probe/backends/tracefs/event_files.h"
#include "probe/backends/tracefs/payload.h"
#include "probe/backends/trap_costs.h"
#include "probe/tracefs_syntax.h"

enum {
    LONGEST_FORMAT = 1 << 20,
    REMOVAL_TRIES = 50,
    REMOVAL_PAUSE_US = 10000,
    KERNEL_ENOTSUPP = 524
};

/* One event, for all the sites whose arguments have the same types. */
struct tracepoint {
    const char *name;  /* "GROUP/EVENT" */
    uint64_t id;       /* perf_event_attr.config */
    size_t first_site; /* whose plan stands for them all */
    payload_layout layout;
    int registration_fd; /* see keep_registered(); or -1 */
};

struct tracepoints {
    const struct probe *probe;
    VEC(struct payload_plan) plans; /* by site */
    VEC(struct tracepoint) events;
};

static const char *group_of(const struct tracepoint *event)
{
    return intern_n(event->name, strcspn(event->name, "/"));
}

static const char *event_of(const struct tracepoint *event)
{
    return strchr(event->name, '/') + 1;
}

static struct tracepoint *event_for_site(struct tracepoints *tracepoints, size_t site)
{
    const struct payload_plan *plans = tracepoints->plans.items;
    vec_each (event, &tracepoints->events)
        if (payload_plans_match(&plans[event->first_site], &plans[site]) &&
            (plans[event->first_site].site->call.role == ROLE_ENTRY) ==
                (plans[site].site->call.role == ROLE_ENTRY))
            return event;
    return vec_push(&tracepoints->events, (struct tracepoint){.name = event_file_new_name(),
                                                              .first_site = site,
                                                              .registration_fd = -1});
}

static struct error *define_site(struct tracepoints *tracepoints, size_t index, const char *path)
{
    const struct probe *probe = tracepoints->probe;
    struct payload_plan *plan = vec_push(&tracepoints->plans, (struct payload_plan){0});
    payload_plan_make(plan, probe, index);
    const struct probe_site *site = plan->site;
    const struct tracepoint *event = event_for_site(tracepoints, index);

    AUTO_FREE struct buf line = {0};
    /* By default the kernel follows only about ten calls at once, those of other processes too, and
     * drops the returns of the rest. */
    const char *kind = site->kind == SITE_RETURN_PROBE ? "r4096" : "p";
    buf_printf(&line, "%s:%s ", kind, event->name);
    struct error *error = tracefs_add_place(site, path, &line);
    payload_plan_print(plan, &line);
    error = error ?: event_file_define(probe_space_of(probe->is_kernel), line.data);
    return error ? error_wrap(error, "%s+%" PRIu64, site->symbol, site->symbol_offset) : NULL;
}

static void *open_registration(void *argument)
{
    struct tracepoint *event = argument;
    struct perf_event_attr attr = {.type = PERF_TYPE_TRACEPOINT,
                                   .size = sizeof attr,
                                   .config = event->id,
                                   .disabled = 1,
                                   .enable_on_exec = 1};
    event->registration_fd = perf_event_open(&attr, 0, -1);
    return NULL;
}

/* A uprobe traps until its descriptors are closed, and closing the last one takes the kernel tens
 * of milliseconds. So one more stays open, on a thread that has ended and can trap nowhere; then
 * closing the others takes the trap out of the target at once. */
static void keep_registered(struct tracepoint *event)
{
    pthread_join(thread_start("registration", open_registration, event), NULL);
}

static struct error *describe_event(const struct tracepoints *tracepoints, struct tracepoint *event)
{
    AUTO_FREE struct buf format = {0};
    AUTO_FREE char *path = xasprintf("%s/events/%s/format", event_file_root(), event->name);
    size_t count = tracepoints->plans.items[event->first_site].arguments.count;
    struct error *error =
        tracefs_event_id(event_file_root(), group_of(event), event_of(event), &event->id);
    error = error ?: file_read(path, LONGEST_FORMAT, &format);
    if (!error && !payload_layout_parse(buf_text(&format), count, &event->layout))
        error = error_new("%s lacks a field that was defined; please report this", path);
    if (!error && !tracepoints->probe->is_kernel)
        keep_registered(event);
    return error;
}

static struct error *prepare(struct trap *trap, const struct scope *scope)
{
    const struct probe *probe = trap->probe;
    struct tracepoints *out = trap->own = xcalloc(1, sizeof *out);
    out->probe = probe;
    int fd = -1;
    struct error *error =
        probe->is_kernel ? probed_kernel_check(probe) : probed_file_open(probe, scope, &fd);
    if (error)
        return error;
    /* This names the file that was checked, whatever its own name holds. */
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    for (size_t i = 0; !error && i < probe->sites.count; i++)
        error = define_site(out, i, path);
    struct stat status;
    trap->inode = fstat(fd, &status) == 0 ? status.st_ino : 0;
    if (fd >= 0)
        close(fd);
    vec_each (event, &out->events) {
        error = error ?: describe_event(out, event);
        vec_push(&trap->triggers, (struct trigger){.part = trap->triggers.count});
    }
    return error;
}

/* This takes tens of milliseconds an event. */
static void release(struct trap *trap)
{
    struct tracepoints *tracepoints = trap->own;
    vec_each (event, &tracepoints->events) {
        if (event->registration_fd >= 0)
            close(event->registration_fd);
        /* A task that is exiting may hold its inherited copy for a moment longer. */
        enum probe_space space = probe_space_of(tracepoints->probe->is_kernel);
        for (int i = 0; i < REMOVAL_TRIES && event_file_remove(space, event->name) == EBUSY; i++)
            usleep(REMOVAL_PAUSE_US);
        vec_free(&event->layout);
    }
    vec_each (plan, &tracepoints->plans)
        payload_plan_free(plan);
    vec_free(&tracepoints->events);
    vec_free(&tracepoints->plans);
    free(tracepoints);
}

static struct hit *decode(struct trap *trap, const struct record *record)
{
    const struct trigger *trigger = perf_trap_trigger(trap, record);
    const struct tracepoints *tracepoints = trap->own;
    const struct tracepoint *tracepoint = &tracepoints->events.items[trigger->part];
    struct bytes raw = record->sample.raw;
    const struct payload_plan *plans = tracepoints->plans.items;
    size_t site = payload_site(&tracepoint->layout, raw);
    if (site >= tracepoints->plans.count || plans[site].arguments.count != tracepoint->layout.count)
        return NULL;
    struct hit *hit = hit_new(tracepoints->probe, &tracepoints->probe->sites.items[site]);
    payload_decode(&plans[site], &tracepoint->layout, raw, hit);
    return hit;
}

static struct error *check(const struct scope *scope, bool in_kernel)
{
    return event_file_open(probe_space_of(in_kernel)) ?: perf_trap_check(scope);
}

static void request(const struct trap *trap, const struct trigger *trigger,
                    struct perf_event_attr *attr)
{
    attr->type = PERF_TYPE_TRACEPOINT;
    const struct tracepoint *event =
        &((const struct tracepoints *)trap->own)->events.items[trigger->part];
    attr->config = event->id;
    perf_trap_request_call(trap, trap->probe->sites.items[event->first_site].call.role, attr);
    attr->sample_type |= PERF_SAMPLE_RAW;
}

static const char *explain(int code)
{
    bool is_refused = code == KERNEL_ENOTSUPP || code == EOPNOTSUPP ||
                      (ARCH_HOST == ARCH_AARCH64 && code == EINVAL);
    return is_refused ? "the kernel cannot probe the instruction there; try a line nearby" : NULL;
}

static struct error *arm(struct trap *trap)
{
    return perf_trap_arm(trap, request, explain);
}

static struct error *measure(const struct trap *trap, struct trap_costs *out)
{
    return trap_costs_measure(trap, true, out);
}

const struct backend tracefs_backend = {
    .name = "uprobe",
    .description = "uprobes",
    .gives = NEEDS_FETCHES,
    .hit_cost = 10 * NS_PER_US,
    .burst_hits = 50,
    .check = check,
    .prepare = prepare,
    .release = release,
    .open = perf_trap_open,
    .arm = arm,
    .set_mode = perf_trap_set_mode,
    .disarm = perf_trap_disarm,
    .count_lost = perf_trap_count_lost,
    .decode = decode,
    .measure = measure,
};
