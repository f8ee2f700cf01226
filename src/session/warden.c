#include "session/warden.h"

#include <poll.h>
#include <stdatomic.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/ending.h"
#include "base/thread.h"
#include "probe/watch/prober.h"
#include "session/watches.h"

/* The reader gets this long to open the files of a command that is still alive. */
#define READER_GRACE (500 * NS_PER_MS)

struct warden {
    struct session *session;
    pthread_t thread;
    int quit_fd;
    int suspension_fd; /* -1 in the browser, which has the terminal to give back first */
    sigset_t suspension;
    _Atomic enum run_verdict verdict;
};

/* Lets a pending Ctrl-Z take effect, with the watches at rest. */
static void suspend(struct warden *warden)
{
    session_pause_watches(warden->session);
    pthread_sigmask(SIG_UNBLOCK, &warden->suspension, NULL);
    pthread_sigmask(SIG_BLOCK, &warden->suspension, NULL);
    session_resume_watches(warden->session);
}

enum awaited { ASKED, EXITED, OVERDUE, FREED };

/* The first two count only while `is_running`. */
static enum awaited await(struct warden *warden, bool is_running, uint64_t deadline)
{
    struct pollfd fds[] = {{warden->quit_fd, POLLIN, 0},
                           {warden->suspension_fd, POLLIN, 0},
                           {is_running ? target_exit_fd(warden->session->target) : -1, POLLIN, 0},
                           {is_running ? ending_fd() : -1, POLLIN, 0}};
    while (clock_now() < deadline) {
        poll(fds, COUNT_OF(fds), clock_ms_until(deadline));
        if (fds[0].revents)
            return FREED;
        if (fds[1].revents)
            suspend(warden);
        if (fds[2].revents || fds[3].revents)
            return fds[2].revents ? EXITED : ASKED;
    }
    return OVERDUE;
}

static bool pass(struct warden *warden, enum run_verdict verdict)
{
    return atomic_compare_exchange_strong(&warden->verdict, &(enum run_verdict){VERDICT_NONE},
                                          verdict);
}

static void end_on_time(struct warden *warden)
{
    static const enum run_verdict verdicts[] = {
        [ASKED] = VERDICT_STOPPED, [EXITED] = VERDICT_EXITED, [OVERDUE] = VERDICT_TIMED_OUT};
    struct session *session = warden->session;
    uint64_t duration = session->options.duration;
    enum awaited awaited = await(warden, true, duration ? session->started + duration : UINT64_MAX);
    if (awaited == FREED || !pass(warden, verdicts[awaited]))
        return;
    if (session->prober) /* first, so that the reader gets the last hits */
        prober_stop_all(session->prober);
    observer_stop(session->observer);
    session->source->ops->stop(session->source);
    if (awaited != EXITED && await(warden, false, clock_now() + READER_GRACE) == OVERDUE)
        target_terminate(session->target);
}

static void *run(void *warden)
{
    end_on_time(warden);
    ending_allow();
    await(warden, false, UINT64_MAX);
    return NULL;
}

struct warden *warden_start(struct session *session)
{
    struct warden *warden =
        NEW(struct warden, .session = session, .quit_fd = wakeup_open(), .suspension_fd = -1);
    sigemptyset(&warden->suspension);
    if (!session->options.interactive) {
        sigaddset(&warden->suspension, SIGTSTP);
        warden->suspension_fd = signal_fd_open(&warden->suspension);
    }
    ending_postpone();
    warden->thread = thread_start("warden", run, warden);
    return warden;
}

void warden_free(struct warden *warden)
{
    if (!warden)
        return;
    wakeup_signal(warden->quit_fd);
    pthread_join(warden->thread, NULL);
    close(warden->quit_fd);
    if (warden->suspension_fd >= 0)
        close(warden->suspension_fd);
    pthread_sigmask(SIG_UNBLOCK, &warden->suspension, NULL);
    free(warden);
}

enum run_verdict warden_verdict(const struct warden *warden)
{
    return warden ? warden->verdict : VERDICT_NONE;
}

void warden_dismiss(struct warden *warden)
{
    if (warden)
        pass(warden, VERDICT_STOPPED);
}
