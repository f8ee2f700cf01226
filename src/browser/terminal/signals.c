#include "browser/terminal/signals.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/thread.h"

static const int caught[REQUEST_KINDS] = {
    [REQUEST_SUSPEND] = SIGTSTP, [REQUEST_RESUME] = SIGCONT, [REQUEST_RESIZE] = SIGWINCH};

static struct sigaction previous[COUNT_OF(caught)];
static atomic_bool requests[REQUEST_KINDS];
static int wakeup = -1;

static void note_signal(int number)
{
    int saved_errno = errno;
    for (size_t i = 0; i < COUNT_OF(caught); i++)
        if (caught[i] == number)
            requests[i] = true;
    wakeup_signal(wakeup);
    errno = saved_errno;
}

int signals_catch(void)
{
    wakeup = wakeup_open();
    struct sigaction action = {.sa_handler = note_signal, .sa_flags = SA_RESTART};
    for (size_t i = 0; i < COUNT_OF(caught); i++)
        sigaction(caught[i], &action, &previous[i]);
    return wakeup;
}

void signals_release(void)
{
    for (size_t i = 0; i < COUNT_OF(caught); i++)
        sigaction(caught[i], &previous[i], NULL);
    close(wakeup);
}

bool signals_take(enum signal_request request)
{
    return atomic_exchange(&requests[request], false);
}

void signals_stop(bool whole_job)
{
    struct sigaction ours, stop = {.sa_handler = SIG_DFL};
    sigaction(SIGTSTP, &stop, &ours);
    kill(whole_job ? 0 : getpid(), SIGTSTP);
    sigaction(SIGTSTP, &ours, NULL);
}
