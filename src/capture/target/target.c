#include "capture/target/target.h"

#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/intern.h"
#include "base/nearest.h"
#include "base/text.h"
#include "capture/clocks.h"
#include "capture/target/activity.h"
#include "capture/target/command.h"
#include "capture/target/exit_monitor.h"

enum { COMM_LENGTH_MAX = 15, DESCRIPTORS_MIN = 32 };

struct target {
    struct scope scope;
    const char *title;
    struct left_out left_out;
    bool has_command;
    struct command_process command;
    struct tracer_link *tracer;
    atomic_bool may_be_traced;
    struct exit_monitor *monitor; /* NULL unless attached tasks say when it ends */
    struct activity_meter meter;
    pthread_mutex_t termination; /* one at a time */
    atomic_bool was_terminated;
};

static void add_once(pid_vec *pids, pid_t pid)
{
    if (!pids_contain(pids, pid))
        vec_push(pids, pid);
}

/* The kernel cuts names short, so a long one is checked against the command line. */
static bool is_named(pid_t pid, const char *comm, const char *name)
{
    if (strlen(name) <= COMM_LENGTH_MAX)
        return !strcmp(comm, name);
    AUTO_FREE struct buf words = {0};
    return !strncmp(comm, name, COMM_LENGTH_MAX) && procfs_read(&words, "/proc/%d/cmdline", pid) &&
           memmem(buf_text(&words), words.length + 1, name, strlen(name) + 1);
}

static struct error *add_named(pid_vec *pids, const char *name)
{
    AUTO_FREE pid_vec all = {0};
    procfs_list_processes(&all);
    struct nearest nearest = {.wanted = name};
    bool found = false;
    vec_each (pid, &all) {
        struct task_status status;
        if (*pid == getpid() || !procfs_status(*pid, *pid, &status) ||
            (status.state == 'Z' && status.threads <= 1))
            continue;
        nearest_offer(&nearest, intern(status.name));
        if (is_named(*pid, status.name, name)) {
            add_once(pids, *pid);
            found = true;
        }
    }
    return found ? NULL
                 : nearest_advise(&nearest, error_new("no process is named '%s'", name),
                                  "'ps -e' lists those that run");
}

static struct error *add_task(struct scope *scope, const char *word, bool is_thread)
{
    uint64_t id;
    if (!text_to_u64(word, &id))
        return is_thread || !*word
                   ? error_usage("'%s' is not a %s; give %s, with commas between them", word,
                                 is_thread ? "thread id" : "process",
                                 is_thread ? "numbers" : "numbers or names")
                   : add_named(&scope->pids, word);
    pid_t pid = id <= INT_MAX ? procfs_process_of((pid_t)id) : -1;
    if (pid <= 0)
        return error_new("no such %s: %s; '%s' lists those that run",
                         is_thread ? "thread" : "process", word, is_thread ? "ps -eL" : "ps -e");
    if (!is_thread && pid != (pid_t)id)
        return error_new("%s is a thread of process %d; use -t %s, or -p %d", word, pid, word, pid);
    if (!is_thread || !pids_contain(&scope->pids, pid))
        add_once(is_thread ? &scope->tids : &scope->pids, (pid_t)id);
    return NULL;
}

static struct error *add_tasks(struct scope *scope, const char *list, bool are_threads)
{
    struct error *error = NULL;
    char *copy = list ? xstrdup(list) : NULL, *rest = copy;
    for (char *word; !error && (word = strsep(&rest, ","));)
        error = add_task(scope, word, are_threads);
    free(copy);
    return error;
}

static struct error *add_cpus(struct scope *scope, const char *list)
{
    if (!cpus_parse(list, &scope->cpus))
        return error_usage("'%s' is not a list of CPUs; write it like 0,2-3", list);
    struct scope online = {0};
    cpus_list_online(&online.cpus);
    struct error *error = NULL;
    vec_each (cpu, &scope->cpus)
        if (!error && !scope_has_cpu(&online, *cpu))
            error =
                error_new("CPU %u is offline or does not exist; 'lscpu' lists those online", *cpu);
    scope_free(&online);
    return error;
}

/* The processes that descend from the scope's and are not in it, but for hotline and its own. */
static void list_descendants(const struct scope *scope, pid_vec *out)
{
    AUTO_FREE pid_vec ours = {0};
    vec_push(&ours, getpid());
    procfs_add_descendants(&ours, 0);
    vec_each (pid, &scope->pids)
        vec_push(out, *pid);
    procfs_add_descendants(out, 0);
    struct task_status status;
    vec_keep_if(pid, out,
                !pids_contain(&scope->pids, *pid) && !pids_contain(&ours, *pid) &&
                    procfs_status(*pid, 0, &status) && status.state != 'Z');
}

static void add_descendants(struct target *target, bool takes_them)
{
    AUTO_FREE pid_vec descendants = {0};
    /* /proc rounds the start of a process down to a tick. */
    if (takes_them)
        target->scope.tree_listed = clock_read(CLOCK_BOOTTIME) - procfs_tick();
    list_descendants(&target->scope, &descendants);
    vec_each (pid, &descendants) {
        if (procfs_is_foreign(*pid))
            target->left_out.foreign++;
        else if (takes_them)
            vec_push(&target->scope.pids, *pid);
        else
            target->left_out.own++;
    }
}

static struct error *resolve(struct scope *scope, const struct target_spec *spec)
{
    if (access("/proc/self/stat", R_OK))
        return error_new("live targets need /proc; mount it with 'mount -t proc proc /proc'");
    if (spec->all_cpus && (spec->pids || spec->tids))
        return error_usage("-a means every process, so it cannot go with -p or -t; choose one");
    struct error *error = add_tasks(scope, spec->pids, false);
    if (!error)
        error = add_tasks(scope, spec->tids, true);
    return error || !spec->cpus ? error : add_cpus(scope, spec->cpus);
}

static pid_t first_task(const struct scope *scope)
{
    return scope->pids.count ? scope->pids.items[0] : scope->tids.items[0];
}

static const char *make_title(const struct target *target, const char *cpus)
{
    const struct scope *scope = &target->scope;
    AUTO_FREE struct buf text = {0};
    if (scope->is_command) {
        buf_printf(&text, "%s (%d)", path_base_name(target->command.path), target->command.pid);
    } else if (!scope_is_system_wide(scope)) {
        pid_t first = first_task(scope);
        size_t others = scope->pids.count + scope->tids.count - 1;
        struct task_status status = {0};
        procfs_status(first, first, &status);
        buf_printf(&text, "%s (%s%d)", status.name, scope->pids.count ? "" : "thread ", first);
        if (others)
            buf_printf(&text, " and %zu more", others);
    }
    if (cpus)
        buf_printf(&text, "%sCPU%s %s", text.length ? " on " : "", scope->cpus.count > 1 ? "s" : "",
                   cpus);
    return intern(text.length ? text.data : "all CPUs");
}

static rlim_t raise_limit(int resource)
{
    struct rlimit limit = {0};
    getrlimit(resource, &limit);
    limit.rlim_cur = limit.rlim_max;
    setrlimit(resource, &limit);
    return limit.rlim_max;
}

/* Only after the fork, so that a command keeps the limits that it was given. */
static struct error *raise_limits(void)
{
    raise_limit(RLIMIT_MEMLOCK);
    if (raise_limit(RLIMIT_NOFILE) < DESCRIPTORS_MIN)
        return error_new(
            "too few file descriptors: at least %d are needed; raise the limit (ulimit -n)",
            DESCRIPTORS_MIN);
    return NULL;
}

struct error *target_open(const struct target_spec *spec, struct target **out)
{
    struct target *target = NEW(struct target, .termination = PTHREAD_MUTEX_INITIALIZER);
    struct scope *scope = &target->scope;
    struct error *error = resolve(scope, spec);
    if (!error && scope->pids.count)
        add_descendants(target, spec->tree);
    target->has_command = !error && spec->command && spec->command[0];
    /* Beside another target, a command only says how long to sample. */
    scope->is_command =
        target->has_command && scope_is_system_wide(scope) && !spec->all_cpus && !spec->cpus;
    if (target->has_command) {
        error = command_start(&target->command, scope, spec->command, spec->output);
        target->tracer = target->command.tracer;
    } else if (!error && !scope_is_system_wide(scope)) {
        error = tracer_link_open(scope, 0, NULL, NULL, &target->tracer);
    }
    if (!error)
        error = raise_limits();
    if (error) {
        target_close(target);
        return error;
    }

    target->may_be_traced = scope->is_command;
    if (scope->is_command)
        vec_push(&scope->pids, target->command.pid);
    else if (!target->has_command && !scope_is_system_wide(scope))
        target->monitor = exit_monitor_start(&scope->pids, &scope->tids);
    target->title = make_title(target, spec->cpus);
    activity_start(&target->meter, scope);
    *out = target;
    return NULL;
}

struct error *target_release(struct target *target)
{
    bool is_held = target->has_command && target->command.gate >= 0;
    return is_held ? command_release(&target->command) : NULL;
}

const struct scope *target_scope(const struct target *target)
{
    return &target->scope;
}

struct left_out target_left_out(const struct target *target)
{
    return target->left_out;
}

const char *target_title(const struct target *target)
{
    return target->title;
}

const char *target_executable(const struct target *target)
{
    if (target->scope.is_command)
        return target->command.path;
    return scope_is_system_wide(&target->scope) ? NULL
                                                : procfs_executable(first_task(&target->scope));
}

bool target_is_waiting(const struct target *target)
{
    return target->scope.is_command && target->command.gate >= 0;
}

struct tracer_link *target_tracer(const struct target *target)
{
    return target->tracer;
}

bool target_may_be_traced(const struct target *target)
{
    return target->may_be_traced;
}

void target_allow_tracing(struct target *target)
{
    target->may_be_traced = true;
}

int target_exit_fd(const struct target *target)
{
    if (target->has_command)
        return command_exit_fd(&target->command);
    return target->monitor ? exit_monitor_fd(target->monitor) : -1;
}

bool target_runs_command(struct target *target)
{
    return target->has_command && !target_has_ended(target, NULL);
}

bool target_has_ended(struct target *target, int *status)
{
    int found = 0;
    bool has_ended = target->monitor
                         ? exit_monitor_has_fired(target->monitor)
                         : target->has_command && command_has_ended(&target->command, &found);
    if (has_ended && status)
        *status = found;
    return has_ended;
}

int target_output_fd(const struct target *target)
{
    return target->has_command ? target->command.output : -1;
}

struct target_activity target_measure(struct target *target)
{
    return target_has_ended(target, NULL) ? (struct target_activity){0}
                                          : activity_measure(&target->meter);
}

void target_terminate(struct target *target)
{
    if (!target->has_command)
        return;
    pthread_mutex_lock(&target->termination);
    if (!target_has_ended(target, NULL))
        target->was_terminated = true;
    command_terminate(&target->command);
    pthread_mutex_unlock(&target->termination);
}

bool target_was_terminated(const struct target *target)
{
    return target->was_terminated;
}

void target_close(struct target *target)
{
    if (!target)
        return;
    target_terminate(target);
    if (target->monitor)
        exit_monitor_free(target->monitor);
    if (target->tracer)
        tracer_link_close(target->tracer);
    if (target->has_command)
        command_close(&target->command);
    activity_free(&target->meter);
    scope_free(&target->scope);
    free(target);
}
