#include "capture/target/exit_monitor.h"

#include <poll.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/thread.h"

#ifndef SYS_pidfd_open
#define SYS_pidfd_open 434 /* for headers before Linux 5.3 */
#endif

enum { LOOK_AGAIN_MS = 50 };

struct monitored_task {
    pid_t id;
    bool is_thread;
    int pidfd; /* -1 for a thread, and before Linux 5.3 */
    uint64_t started;
};

struct exit_monitor {
    VEC(struct monitored_task) tasks;
    pthread_t thread;
    int fired_fd, quit_fd;
    atomic_bool has_fired;
};

static bool is_alive(const struct monitored_task *task)
{
    struct task_status status;
    return procfs_status(task->id, task->id, &status) && status.started == task->started &&
           (status.state != 'Z' || (!task->is_thread && status.threads > 1));
}

static void *await_exits(void *argument)
{
    struct exit_monitor *monitor = argument;
    vec_each (task, &monitor->tasks) {
        struct pollfd fds[] = {{monitor->quit_fd, POLLIN, 0}, {task->pidfd, POLLIN, 0}};
        while (task->pidfd >= 0 ? !fds[1].revents : is_alive(task)) {
            poll(fds, COUNT_OF(fds), task->pidfd >= 0 ? -1 : LOOK_AGAIN_MS);
            if (fds[0].revents)
                return NULL;
        }
    }
    monitor->has_fired = true;
    wakeup_signal(monitor->fired_fd);
    return NULL;
}

static void add_tasks(struct exit_monitor *monitor, const pid_vec *ids, bool are_threads)
{
    for (size_t i = 0; i < ids->count; i++) {
        pid_t id = ids->items[i];
        struct task_status status = {0};
        procfs_status(id, id, &status);
        int pidfd = are_threads ? -1 : (int)syscall(SYS_pidfd_open, id, 0);
        vec_push(&monitor->tasks, (struct monitored_task){id, are_threads, pidfd, status.started});
    }
}

struct exit_monitor *exit_monitor_start(const pid_vec *processes, const pid_vec *threads)
{
    struct exit_monitor *monitor = xcalloc(1, sizeof *monitor);
    monitor->fired_fd = wakeup_open();
    monitor->quit_fd = wakeup_open();
    add_tasks(monitor, processes, false);
    add_tasks(monitor, threads, true);
    monitor->thread = thread_start("hotline-exits", await_exits, monitor);
    return monitor;
}

void exit_monitor_free(struct exit_monitor *monitor)
{
    wakeup_signal(monitor->quit_fd);
    pthread_join(monitor->thread, NULL);
    vec_each (task, &monitor->tasks)
        if (task->pidfd >= 0)
            close(task->pidfd);
    vec_free(&monitor->tasks);
    close(monitor->fired_fd);
    close(monitor->quit_fd);
    free(monitor);
}

int exit_monitor_fd(const struct exit_monitor *monitor)
{
    return monitor->fired_fd;
}

bool exit_monitor_has_fired(const struct exit_monitor *monitor)
{
    return monitor->has_fired;
}
