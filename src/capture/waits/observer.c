#include "capture/waits/observer.h"

#include <errno.h>
#include <poll.h>
#include <stdatomic.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/thread.h"
#include "capture/clocks.h"
#include "capture/waits/look.h"
#include "capture/waits/scheduler_trace.h"

#define REPORT_INTERVAL (100 * NS_PER_MS) /* of a thread without news */
#define QUIET_INTERVAL (20 * NS_PER_MS)   /* while all threads are in long waits */
#define LONG_WAIT_LOOK NS_PER_MS          /* how often one of those is looked at */
/* A thread that is preempted after less than this was mostly in a call that woke another. */
#define BRIEF_TURN (500 * NS_PER_US)
#define MISPLACED_MIN (200 * NS_PER_MS) /* that is worth a note */

enum {
    REST_PER_WORK = 9,
    BRIEF_TURNS_MIN = 3,      /* between two looks; fewer may be chance */
    NEW_IDS_MAX = 32,         /* for a round, where the source reports new threads too */
    NEW_IDS_ALONE_MAX = 4096, /* and where it does not */
};

struct newcomer {
    pid_t pid, tid;
};

struct wait_labeller {
    void (*label)(void *context, struct observed_thread *thread,
                  const struct sample_record *sample);
    void *context;
};

struct observer {
    const struct scope *scope;
    struct observer_options options;
    struct record_queue *queue;
    uint64_t attached_at; /* since boot */
    pthread_t thread;
    bool is_started;
    atomic_bool should_stop, wants_wakings;
    _Atomic uint64_t frequency;
    pthread_mutex_t lock; /* over these four */
    VEC(struct newcomer) newcomers;
    note_vec notes;
    struct wait_labeller wished_labeller;
    bool has_new_labeller;

    /* The thread's, once it runs. */
    struct roster roster;
    struct looker *looker;
    struct wait_labeller labeller;
    struct scheduler_trace *trace;
    bool has_tried_wakings, has_noted_bursts, has_noted_refusal, has_noted_misplaced;
    uint64_t misplaced;    /* ready time after brief turns, without a trace to place it */
    size_t next_long_wait; /* in the roster's list */
    uint64_t long_waits_paid_at;
    unsigned short random[3];
};

static void add_note(struct observer *observer, const char *problem, const char *advice,
                     const char *cause)
{
    pthread_mutex_lock(&observer->lock);
    notes_add(&observer->notes, problem, NULL, advice, "%s", cause);
    pthread_mutex_unlock(&observer->lock);
}

/* Without the rights, ready time is placed less well; see count_misplaced(). */
static void open_trace(struct observer *observer, bool is_waiting)
{
    const struct scope *whole = observer->scope;
    struct scope scope = {.is_command = whole->is_command};
    if (whole->is_command || whole->tids.count) {
        vec_each (pid, &whole->pids)
            vec_push(&scope.pids, *pid);
        /* A thread that is watched alone is woken by its siblings. */
        vec_each (tid, &whole->tids)
            vec_push(&scope.pids, procfs_process_of(*tid));
    } else if (whole->pids.count) {
        roster_list_processes(whole, observer->attached_at, &scope.pids);
    }
    observer->trace = scheduler_trace_new(scope);
    if (observer->options.traces_switches)
        error_free(scheduler_trace_add(observer->trace, OBSERVED_SWITCH, is_waiting));
}

static void trace_wakings(struct observer *observer, bool is_waiting)
{
    observer->has_tried_wakings = true;
    struct error *error = scheduler_trace_add(observer->trace, OBSERVED_WAKING, is_waiting);
    if (error && error->code != ESRCH)
        add_note(observer, "no-wakers",
                 geteuid()                      ? "run with sudo"
                 : strstr(error->message, "; ") ? strstr(error->message, "; ") + 2
                                                : error->message,
                 "who ends each wait is not known, since that needs the kernel's tracepoints");
    error_free(error);
}

static void free_attachment(struct attachment *attachment)
{
    free(attachment);
}

static void push(struct observer *observer, struct record *record, struct attachment *attachment,
                 size_t size)
{
    attachment->free = free_attachment;
    record->sample.attachment = memcpy(xmalloc(size), attachment, size);
    record_queue_push(observer->queue, record,
                      record->event == OBSERVED_WAKING ? scheduler_trace_attr() : look_attr());
}

/* Only a waking that ends a wait which has been seen is of use. `leaving` is a thread whose wait
 * has just been found to be over, or NULL. */
static void read_trace(struct observer *observer, const struct observed_thread *leaving)
{
    scheduler_trace_refresh(observer->trace);
    for (struct record record; scheduler_trace_next(observer->trace, &record);) {
        struct waking waking;
        bool is_waking = record.event == OBSERVED_WAKING;
        if (is_waking && !waking_decode(&record.sample, scheduler_trace_attr(), ARCH_HOST, &waking))
            continue;
        struct observed_thread **thread =
            observed_threads_find(&observer->roster.threads, is_waking ? waking.woken : record.tid);
        if (thread && is_waking && (*thread == leaving || (*thread)->waits_since))
            push(observer, &record, &waking.attachment, sizeof waking);
        if (thread && !is_waking)
            queueing_follow(&(*thread)->queueing, &record,
                            scheduler_trace_whole_since(observer->trace), observer->random);
    }
}

/* `ready` is how long it has waited for a CPU since the last look. */
static void push_queued(struct observer *observer, struct observed_thread *thread, uint64_t ready)
{
    bool is_whole = scheduler_trace_coverage(observer->trace, OBSERVED_SWITCH,
                                             thread->reading.previous) == TRACED_ALL;
    struct record drawn[QUEUE_CAUSES];
    size_t count = queueing_draw(&thread->queueing, ready, is_whole, observer->random, drawn);
    for (size_t i = 0; i < count; i++) {
        drawn[i].time = thread->looked_at;
        record_queue_push(observer->queue, &drawn[i], scheduler_trace_attr());
    }
}

/* Without a trace, ready time goes where the thread was seen running. That is right if a tick
 * preempted it, but not if the thread that it woke did. */
static void count_misplaced(struct observer *observer, uint64_t preemptions, uint64_t running,
                            uint64_t ready)
{
    if (observer->options.traces_switches && preemptions >= BRIEF_TURNS_MIN &&
        running / preemptions < BRIEF_TURN &&
        scheduler_trace_coverage(observer->trace, OBSERVED_SWITCH, 0) == TRACED_NONE)
        observer->misplaced += ready;
}

static void push_mappings(struct observer *observer, const struct observed_thread *thread)
{
    pid_t pid = thread->files.pid;
    struct known_mappings *known =
        &observed_processes_find(&observer->roster.processes, pid)->mappings;
    uint64_t size = thread->standing.mapped_bytes;
    if (mappings_cover(known, thread->call.pc) &&
        (size == known->mapped_bytes || !mappings_are_due(known, size, thread->looked_at)))
        return;
    struct snapshot found = {.time = thread->looked_at};
    mappings_refresh(known, pid, thread->files.tid, size, &found);
    for (struct record record; snapshot_next(&found, &record);) {
        record.mmap.path = intern(record.mmap.path);
        record_queue_push(observer->queue, &record, NULL);
    }
}

static void observe(struct observer *observer, struct observed_thread *thread, bool must_report)
{
    struct record record = {.kind = RECORD_SAMPLE,
                            .event = OBSERVED_THREAD,
                            .pid = thread->files.pid,
                            .tid = thread->files.tid,
                            .cpu = -1,
                            .cpumode = PERF_RECORD_MISC_USER};
    struct thread_standing before = thread->standing;
    bool was_waiting = thread->waits_since;
    struct thread_times times = thread->times;
    bool has_news = look_at_thread(observer->looker, thread, &record.sample);
    record.time = thread->looked_at;
    struct thread_reading *reading = &thread->reading;
    uint64_t ready = thread->times.ready - MIN(times.ready, thread->times.ready);
    if (was_waiting && reading->kind != READING_SAME_WAIT)
        read_trace(observer, thread);
    else if (ready)
        read_trace(observer, NULL);
    if (ready)
        push_queued(observer, thread, ready);
    if (reading->previous)
        count_misplaced(observer, thread->standing.preemptions - before.preemptions,
                        thread->times.running - times.running, ready);
    if (!has_news && !must_report && record.time - thread->reported_at < REPORT_INTERVAL)
        return;
    if (observer->options.reports_mappings && record.sample.ip.v)
        push_mappings(observer, thread);
    if (observer->options.reports_names && strcmp(before.name, thread->standing.name))
        record_queue_push(observer->queue,
                          &(struct record){.kind = RECORD_COMM,
                                           .time = record.time,
                                           .pid = record.pid,
                                           .tid = record.tid,
                                           .comm.name = intern(thread->standing.name)},
                          NULL);
    look_for_holder(observer->looker, thread);
    reading->value = reading->late.value = 0;
    if (observer->labeller.label)
        observer->labeller.label(observer->labeller.context, thread, &record.sample);
    reading->wakings =
        scheduler_trace_coverage(observer->trace, OBSERVED_WAKING, reading->previous);
    thread->reported_at = record.time;
    push(observer, &record, &reading->attachment, sizeof *reading);
}

static void admit_newcomers(struct observer *observer)
{
    roster_add_newborn(&observer->roster,
                       observer->options.reports_names ? NEW_IDS_ALONE_MAX : NEW_IDS_MAX);
    pthread_mutex_lock(&observer->lock);
    AUTO_FREE __typeof__(observer->newcomers) newcomers = observer->newcomers;
    memset(&observer->newcomers, 0, sizeof observer->newcomers);
    pthread_mutex_unlock(&observer->lock);
    vec_each (newcomer, &newcomers)
        roster_add(&observer->roster, newcomer->pid, newcomer->tid);
}

static void admit_labeller(struct observer *observer)
{
    pthread_mutex_lock(&observer->lock);
    bool is_new = observer->has_new_labeller;
    observer->labeller = observer->wished_labeller;
    observer->has_new_labeller = false;
    pthread_mutex_unlock(&observer->lock);
    for (size_t i = 0; is_new && i < observer->roster.list.count; i++)
        observer->roster.list.items[i]->needs_larger_copy = true;
}

static void note_limits(struct observer *observer)
{
    bool wakings_rest =
        scheduler_trace_coverage(observer->trace, OBSERVED_WAKING, clock_now()) == TRACED_PART;
    if (wakings_rest && !observer->has_noted_bursts)
        add_note(observer, "wakers-sampled", "to trace every one, watch fewer or calmer processes",
                 "threads are woken too often to trace it all, so a wait whose end was missed is "
                 "given the waker of an earlier one with its stack");
    observer->has_noted_bursts |= wakings_rest;
    if (observer->looker->refusal && !observer->has_noted_refusal)
        add_note(
            observer, "waits-hidden",
            "run with sudo, or if the process is yours, 'sudo sysctl kernel.yama.ptrace_scope=0'",
            "some waits have no stack and no state, since this user may not read their threads");
    observer->has_noted_refusal = observer->looker->refusal;
    uint64_t lasted = clock_read(CLOCK_BOOTTIME) - observer->attached_at;
    if (observer->has_noted_misplaced || observer->misplaced < MAX(MISPLACED_MIN, lasted / 20))
        return;
    add_note(observer, "ready-misplaced", "run with sudo, or come closer with --sampler ptrace",
             "threads often lose their CPU to one that they wake, and that ready time is shown "
             "where they ran, not in the call that woke it");
    observer->has_noted_misplaced = true;
}

/* Threads in long waits take turns. Returns whether there is any other. */
static bool look_around(struct observer *observer, bool is_last)
{
    struct roster *roster = &observer->roster;
    uint64_t now = clock_now();
    if (observer->wants_wakings && !observer->has_tried_wakings)
        trace_wakings(observer, false);
    admit_newcomers(observer);
    admit_labeller(observer);
    observer->long_waits_paid_at = MAX(observer->long_waits_paid_at, now - MIN(now, 2 * LONG_WAIT));
    bool is_any_active = false;
    for (size_t i = 0, first = observer->next_long_wait; i < roster->list.count; i++) {
        size_t at = (first + i) % roster->list.count;
        struct observed_thread *thread = roster->list.items[at];
        if (!is_last && is_long_wait(thread, thread->looked_at)) {
            if (observer->long_waits_paid_at > now)
                continue;
            observer->long_waits_paid_at += LONG_WAIT_LOOK;
            observer->next_long_wait = at + 1;
        }
        observe(observer, thread, is_last);
        is_any_active |= !is_long_wait(thread, thread->looked_at);
    }
    roster_remove_gone(roster);
    read_trace(observer, NULL);
    scheduler_trace_pace(observer->trace);
    note_limits(observer);
    return is_any_active;
}

static void sleep_until(struct observer *observer, uint64_t deadline)
{
    struct pollfd asked = {record_queue_fd(observer->queue), POLLIN, 0};
    for (uint64_t now; (now = clock_now()) < deadline && !observer->should_stop;) {
        /* The reader asks before it takes an exit, which closes that thread's account. */
        if (asked.revents)
            read_trace(observer, NULL);
        record_queue_advance(observer->queue, now);
        struct timespec left = {(time_t)((deadline - now) / NS_PER_SECOND),
                                (long)((deadline - now) % NS_PER_SECOND)};
        if (ppoll(&asked, 1, &left, NULL) > 0)
            wakeup_clear(asked.fd);
    }
}

/* A look must not wait for a thread to give up its CPU, or it would mostly see waits begin. Since
 * Linux 6.12 a short time slice gets that, and takes no rights. */
static void ask_for_punctuality(void)
{
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t runtime, deadline, period;
    } attr = {0};
    prctl(PR_SET_TIMERSLACK, 1);
    if (!syscall(SYS_sched_getattr, 0, &attr, sizeof attr, 0)) {
        attr.runtime = 300 * NS_PER_US;
        syscall(SYS_sched_setattr, 0, &attr, 0);
    }
}

static void *run(void *argument)
{
    struct observer *observer = argument;
    uint64_t wanted = NS_PER_SECOND / observer->frequency, usual_work = 0;
    ask_for_punctuality();
    roster_start(&observer->roster, observer->scope, observer->attached_at);
    if (!observer->trace)
        open_trace(observer, false);
    observer->looker = xcalloc(1, sizeof *observer->looker);
    observer->looker->roster = &observer->roster;
    observer->looker->stack_bytes = observer->options.stack_bytes;
    for (bool is_first = true; !observer->should_stop; is_first = false) {
        uint64_t began = clock_thread_time();
        bool is_any_active = look_around(observer, false);
        /* It is averaged, so that the next look does not depend on what this one saw. */
        if (!is_first)
            usual_work = (7 * usual_work + clock_thread_time() - began) / 8;
        uint64_t interval = MAX(wanted, usual_work * REST_PER_WORK);
        observer->frequency = MAX(NS_PER_SECOND / interval, 1);
        interval = is_any_active ? interval : MAX(interval, QUIET_INTERVAL);
        sleep_until(observer,
                    clock_now() + (uint64_t)((double)interval * (0.5 + erand48(observer->random))));
    }
    look_around(observer, true);
    record_queue_advance(observer->queue, UINT64_MAX);
    scheduler_trace_free(observer->trace);
    observer->trace = NULL;
    roster_free(&observer->roster);
    free(observer->looker);
    return NULL;
}

struct error *observer_check(const struct scope *scope)
{
    if (scope->cpus.count)
        return error_usage(
            "a thread that waits is on no CPU, so elapsed time needs a target without -C");
    if (!procfs_thread_usage(gettid()).turns)
        return error_new("this kernel does not count each thread's time in /proc/PID/schedstat; "
                         "elapsed time needs one with CONFIG_SCHED_INFO");
    return NULL;
}

struct observer *observer_new(const struct scope *scope, const struct observer_options *options,
                              struct record_queue *queue)
{
    uint64_t now = clock_read(CLOCK_BOOTTIME);
    return NEW(struct observer, .scope = scope, .options = *options, .queue = queue,
               .attached_at = now, .frequency = options->frequency ?: LOOKS_PER_SECOND,
               .lock = PTHREAD_MUTEX_INITIALIZER,
               .random = {(unsigned short)now, (unsigned short)(now >> 16)});
}

void observer_start(struct observer *observer)
{
    if (observer->is_started)
        return;
    observer->is_started = true;
    record_queue_advance(observer->queue, clock_now());
    observer->thread = thread_start("observer", run, observer);
}

void observer_prepare(struct observer *observer, bool with_wakings)
{
    open_trace(observer, true);
    if (with_wakings)
        trace_wakings(observer, true);
}

void observer_trace_wakings(struct observer *observer)
{
    observer->wants_wakings = true;
}

void observer_stop(struct observer *observer)
{
    if (!observer)
        return;
    observer->should_stop = true;
    wakeup_signal(record_queue_fd(observer->queue));
}

bool observer_introduce(struct observer *observer, pid_t pid, pid_t tid)
{
    if (!scope_has_thread(observer->scope, pid, tid))
        return false;
    pthread_mutex_lock(&observer->lock);
    vec_push(&observer->newcomers, {pid, tid});
    pthread_mutex_unlock(&observer->lock);
    return true;
}

void observer_label_waits(struct observer *observer,
                          void (*label)(void *context, struct observed_thread *thread,
                                        const struct sample_record *sample),
                          void *context)
{
    pthread_mutex_lock(&observer->lock);
    observer->wished_labeller = (struct wait_labeller){label, context};
    observer->has_new_labeller = true;
    pthread_mutex_unlock(&observer->lock);
}

void observer_add_notes(struct observer *observer, note_vec *notes)
{
    pthread_mutex_lock(&observer->lock);
    vec_each (note, &observer->notes)
        vec_push(notes, *note);
    observer->notes.count = 0;
    pthread_mutex_unlock(&observer->lock);
}

uint64_t observer_frequency(const struct observer *observer)
{
    return observer->frequency;
}

void observer_free(struct observer *observer)
{
    if (!observer)
        return;
    observer_stop(observer);
    if (observer->is_started)
        pthread_join(observer->thread, NULL);
    scheduler_trace_free(observer->trace);
    vec_free(&observer->newcomers);
    vec_free(&observer->notes);
    free(observer);
}
