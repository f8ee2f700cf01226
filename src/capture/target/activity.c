#include "capture/target/activity.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/intern.h"
#include "base/map.h"
#include "capture/clocks.h"

/* In cores. The gaps keep the messages from flickering. */
#define STARTS_WAITING 0.25
#define STOPS_WAITING 0.35
#define MOSTLY_WAITS 0.6
#define MOSTLY_WAITS_UNTIL 0.8
#define WINDOW_MIN_NS (100 * NS_PER_MS)

/* A thread is parked if it has lately had less CPU time than this part of the busiest one's. */
#define PARKED_BELOW 0.1
/* So that a thread's past does not outweigh what the others do now. */
#define EFFORT_STEP_MAX (20 * NS_PER_MS)

enum { THREADS_ASKED_MAX = 32, NEW_THREADS_MAX = 2048, REST_PER_WORK = 400, WAIT_MEMORY = 5 };

#define CALL(name)                                                                                 \
    {                                                                                              \
        SYS_##name, #name                                                                          \
    }

/* The system calls in which programs commonly wait. */
static const struct {
    long number;
    const char *name;
} waiting_calls[] = {
    CALL(read),
    CALL(readv),
    CALL(pread64),
    CALL(write),
    CALL(writev),
    CALL(pwrite64),
    CALL(openat),
    CALL(fsync),
    CALL(fdatasync),
    CALL(flock),
    CALL(fcntl),
    CALL(ioctl),
    CALL(splice),
    CALL(sendfile),
    CALL(accept),
    CALL(accept4),
    CALL(connect),
    CALL(recvfrom),
    CALL(recvmsg),
    CALL(recvmmsg),
    CALL(sendto),
    CALL(sendmsg),
    CALL(futex),
    CALL(nanosleep),
    CALL(clock_nanosleep),
    CALL(ppoll),
    CALL(pselect6),
    CALL(epoll_pwait),
    CALL(wait4),
    CALL(waitid),
    CALL(rt_sigsuspend),
    CALL(rt_sigtimedwait),
    CALL(semop),
    CALL(semtimedop),
    CALL(msgrcv),
    CALL(mq_timedreceive),
    CALL(io_getevents),
    CALL(io_uring_enter),
#ifdef SYS_poll
    CALL(poll),
    CALL(select),
    CALL(epoll_wait),
    CALL(pause),
#endif
};

static uint64_t system_cpu_time(const struct scope *scope)
{
    AUTO_FREE struct buf text = {0};
    char *rest = procfs_read(&text, "/proc/stat") ? text.data : NULL;
    uint64_t ticks = 0;
    for (char *line; (line = strsep(&rest, "\n"));) {
        uint64_t user, nice, system, irq, softirq;
        uint32_t cpu;
        if (sscanf(line,
                   "cpu%" SCNu32 " %" SCNu64 " %" SCNu64 " %" SCNu64 " %*u %*u %" SCNu64
                   " %" SCNu64,
                   &cpu, &user, &nice, &system, &irq, &softirq) == 6 &&
            isdigit((unsigned char)line[3]) && scope_has_cpu(scope, cpu))
            ticks += user + nice + system + irq + softirq;
    }
    return ticks * procfs_tick();
}

/* Interned; NULL if the kernel does not say. */
static const char *waiting_place(pid_t tid)
{
    AUTO_FREE struct buf text = {0};
    const char *place = NULL;
    if (procfs_read(&text, "/proc/%d/syscall", tid) && isdigit((unsigned char)*buf_text(&text)))
        for (size_t i = 0; i < COUNT_OF(waiting_calls); i++)
            if (waiting_calls[i].number == strtol(text.data, NULL, 10))
                place = waiting_calls[i].name;
    if (!place && procfs_read(&text, "/proc/%d/wchan", tid) && text.length > 1)
        place = text.data;
    place = place ? intern(place) : NULL;
    return place;
}

/* Interned; NULL for a thread that runs or has ended. */
static const char *wait_state(pid_t tid, char state)
{
    if (!strchr("SDITt", state))
        return NULL;
    if (state == 'T' || state == 't')
        return intern("stopped");
    const char *place = waiting_place(tid);
    char text[sizeof((struct target_activity *)NULL)->wait_state];
    snprintf(text, sizeof text, "%s%s%s", state == 'D' ? "blocked" : "sleeping",
             place ? " in " : "", place ? place : "");
    return intern(text);
}

static bool is_wait_for_child(const char *state)
{
    return strstr(state, " in wait");
}

MAP_DEFINE(vote_map, const char *, double);

typedef VEC(struct thread_effort) thread_effort_vec;

static int compare_efforts(const void *a, const void *b)
{
    return COMPARE(((const struct thread_effort *)b)->recent,
                   ((const struct thread_effort *)a)->recent);
}

/* Lists the threads, busiest first. While none of them runs, they keep their order. Only the new
 * and the busiest are read each time, and the others in turn. */
static void weigh_efforts(struct activity_meter *meter, const pid_vec *pids, thread_effort_vec *out)
{
    AUTO_FREE pid_vec tids = {0};
    vec_each (tid, &meter->scope->tids)
        vec_push(&tids, *tid);
    vec_each (pid, pids)
        procfs_list_threads(*pid, &tids);
    size_t turn = meter->weighings++, new_threads = 0;
    bool has_run = false;
    vec_each (tid, &tids) {
        struct thread_effort effort = *thread_efforts_insert(&meter->efforts, *tid, NULL);
        bool is_due = turn++ % (1 + tids.count / THREADS_ASKED_MAX) == 0;
        if (is_due ||
            (effort.rank ? effort.rank <= THREADS_ASKED_MAX : new_threads++ < NEW_THREADS_MAX)) {
            uint64_t time = MAX(procfs_thread_usage(*tid).time, effort.time);
            has_run |= time > effort.time;
            effort = (struct thread_effort){
                *tid, time, effort.recent + (double)MIN(time - effort.time, EFFORT_STEP_MAX), 0};
        }
        if (effort.tid)
            vec_push(out, effort);
    }
    vec_sort(out, compare_efforts);
    thread_efforts_clear(&meter->efforts);
    vec_each (effort, out) {
        effort->recent *= has_run ? 0.5 : 1;
        effort->rank = (size_t)(effort - out->items) + 1;
        *thread_efforts_insert(&meter->efforts, effort->tid, NULL) = *effort;
    }
}

/* Of the threads that are not parked. NULL if none of those waits. */
static const char *commonest_wait(struct activity_meter *meter, const pid_vec *pids, bool *any_runs)
{
    AUTO_FREE thread_effort_vec efforts = {0};
    weigh_efforts(meter, pids, &efforts);
    struct vote_map votes = {0};
    const char *best = NULL;
    double best_votes = 0, busiest = 0;
    for (size_t i = 0; i < MIN(efforts.count, THREADS_ASKED_MAX); i++) {
        const struct thread_effort *effort = &efforts.items[i];
        struct task_status status;
        if (effort->recent < PARKED_BELOW * busiest ||
            !procfs_status(effort->tid, effort->tid, &status))
            continue;
        *any_runs |= status.state == 'R';
        const char *state = wait_state(effort->tid, status.state);
        /* A parent that waits for its child says less than the child does. */
        bool is_parent = state && is_wait_for_child(state);
        if (!is_parent && status.state != 'Z')
            busiest = MAX(busiest, effort->recent);
        if (!state)
            continue;
        double *count = vote_map_insert(&votes, state, NULL);
        *count += is_parent ? 1.0 / THREADS_ASKED_MAX : effort->recent + 1;
        if (*count > best_votes) {
            best = state;
            best_votes = *count;
        }
    }
    vote_map_free(&votes);
    return best;
}

static void add_reading(struct activity_meter *meter, uint64_t cpu_time)
{
    memmove(meter->readings + 1, meter->readings, sizeof meter->readings - sizeof *meter->readings);
    meter->readings[0].time = clock_now();
    meter->readings[0].cpu_time = cpu_time;
    /* The sum falls when a process leaves unreaped, and then the older readings mean nothing. */
    if (meter->count && cpu_time + 20 * NS_PER_MS < meter->readings[1].cpu_time)
        meter->count = 0;
    meter->count = MIN(meter->count + 1, ACTIVITY_READINGS);

    uint64_t window = meter->readings[0].time - meter->readings[meter->count - 1].time;
    uint64_t before = meter->readings[meter->count - 1].cpu_time;
    if (window >= WINDOW_MIN_NS)
        meter->last = (struct target_activity){
            .is_known = true,
            .cpus_busy = (double)(MAX(cpu_time, before) - before) / (double)window};
}

/* Starting up, or one large allocation, is a step or two, and a collector's sawtooth falls again.
 */
static void add_size(struct activity_meter *meter, uint64_t resident)
{
    enum { RISES_MIN = 3, GROWTH_MIN = 256 << 10 };
    memmove(meter->sizes + 1, meter->sizes, sizeof meter->sizes - sizeof *meter->sizes);
    meter->sizes[0].time = clock_now();
    meter->last.resident = meter->sizes[0].resident = resident;
    size_t oldest = 0, rises = 0;
    for (; oldest + 1 < SIZE_READINGS && meter->sizes[oldest + 1].time &&
           meter->sizes[oldest + 1].resident <= meter->sizes[oldest].resident;
         oldest++)
        rises += meter->sizes[oldest + 1].resident < meter->sizes[oldest].resident;
    uint64_t growth = resident - meter->sizes[oldest].resident;
    meter->last.growth = rises < RISES_MIN || growth < GROWTH_MIN
                             ? 0
                             : (double)growth * NS_PER_SECOND /
                                   (double)(meter->sizes[0].time - meter->sizes[oldest].time);
}

struct target_activity activity_measure(struct activity_meter *meter)
{
    if (clock_now() < meter->rest_until)
        return meter->last;
    uint64_t began = clock_thread_time();
    const struct scope *scope = meter->scope;
    if (scope_is_system_wide(scope)) {
        add_reading(meter, system_cpu_time(scope));
    } else {
        AUTO_FREE pid_vec pids = {0};
        double threshold = *meter->last.wait_state ? STOPS_WAITING : STARTS_WAITING;
        add_reading(meter, cpu_meter_read(&meter->cpu, &pids).total);
        add_size(meter, meter->cpu.resident);
        bool has_slack = meter->last.is_known && meter->last.cpus_busy < MOSTLY_WAITS_UNTIL;
        bool any_runs = false;
        const char *state = has_slack ? commonest_wait(meter, &pids, &any_runs) : NULL;
        /* A thread must be seen to wait, since a busy machine also leaves a target little CPU. */
        bool is_seen = state && !(any_runs && is_wait_for_child(state));
        if (is_seen && (meter->wait_memory || meter->last.cpus_busy < MOSTLY_WAITS))
            meter->wait_memory = WAIT_MEMORY;
        else if (meter->wait_memory)
            meter->wait_memory--;
        meter->last.mostly_waits = has_slack && meter->wait_memory;
        if (meter->last.cpus_busy >= threshold) {
            state = NULL;
            any_runs = false;
        }
        /* Always runnable, yet with little CPU time: it is not idle, the machine is busy. */
        if (any_runs)
            state = meter->had_runnable ? NULL : state ?: meter->last_wait;
        meter->last_wait = state;
        meter->had_runnable = any_runs;
        snprintf(meter->last.wait_state, sizeof meter->last.wait_state, "%s", state ? state : "");
    }
    uint64_t work = clock_thread_time() - began;
    meter->rest_until =
        clock_now() + MIN(MAX(work * REST_PER_WORK, WINDOW_MIN_NS), 4 * NS_PER_SECOND);
    return meter->last;
}

void activity_start(struct activity_meter *meter, const struct scope *scope)
{
    *meter = (struct activity_meter){.scope = scope};
    cpu_meter_start(&meter->cpu, scope);
    activity_measure(meter);
    meter->rest_until = meter->sizes[0].time = 0;
}

void activity_free(struct activity_meter *meter)
{
    cpu_meter_free(&meter->cpu);
    thread_efforts_free(&meter->efforts);
}
