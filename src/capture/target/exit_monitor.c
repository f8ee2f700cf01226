#include "capture/target/exit_monitor.h"

#include <poll.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/thread.h"

enum { LOOK_AGAIN_MS = 50 };

struct watched {
    pid_t id;
    bool is_thread;
    int pidfd; /* -1 for a thread, and before Linux 5.3 */
    uint64_t started;
};

struct watcher {
    VEC(struct watched) tasks;
    pthread_t thread;
    int fired_fd, quit_fd;
    atomic_bool has_fired;
};

static bool is_alive(const struct watched *task)
{
    struct task_status status;
    return procfs_status(task->id, task->id, &status) && status.started == task->started &&
           (status.state != 'Z' || (!task->is_thread && status.threads > 1));
}

static void *watch(void *argument)
{
    struct watcher *watcher = argument;
    vec_each (task, &watcher->tasks) {
        struct pollfd fds[] = {{watcher->quit_fd, POLLIN, 0}, {task->pidfd, POLLIN, 0}};
        while (task->pidfd >= 0 ? !fds[1].revents : is_alive(task)) {
            poll(fds, COUNT_OF(fds), task->pidfd >= 0 ? -1 : LOOK_AGAIN_MS);
            if (fds[0].revents)
                return NULL;
        }
    }
    watcher->has_fired = true;
    wakeup_signal(watcher->fired_fd);
    return NULL;
}

static void add_tasks(struct watcher *watcher, const pid_vec *ids, bool are_threads)
{
    for (size_t i = 0; i < ids->count; i++) {
        pid_t id = ids->items[i];
        struct task_status status = {0};
        procfs_status(id, id, &status);
        int pidfd = are_threads ? -1 : (int)syscall(SYS_pidfd_open, id, 0);
        vec_push(&watcher->tasks, (struct watched){id, are_threads, pidfd, status.started});
    }
}

struct watcher *watcher_start(const pid_vec *processes, const pid_vec *threads)
{
    struct watcher *watcher = xcalloc(1, sizeof *watcher);
    watcher->fired_fd = wakeup_open();
    watcher->quit_fd = wakeup_open();
    add_tasks(watcher, processes, false);
    add_tasks(watcher, threads, true);
    watcher->thread = thread_start("hotline-watch", watch, watcher);
    return watcher;
}

void watcher_free(struct watcher *watcher)
{
    wakeup_signal(watcher->quit_fd);
    pthread_join(watcher->thread, NULL);
    vec_each (task, &watcher->tasks)
        if (task->pidfd >= 0)
            close(task->pidfd);
    vec_free(&watcher->tasks);
    close(watcher->fired_fd);
    close(watcher->quit_fd);
    free(watcher);
}

int watcher_fd(const struct watcher *watcher)
{
    return watcher->fired_fd;
}

bool watcher_has_fired(const struct watcher *watcher)
{
    return watcher->has_fired;
}
