#include "browser/terminal/signals.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/thread.h"

static const struct {
    int number;
    enum signal_request request;
} caught[] = {
    {SIGTERM, REQUEST_QUIT},      {SIGHUP, REQUEST_QUIT},     {SIGINT, REQUEST_INTERRUPT},
    {SIGQUIT, REQUEST_INTERRUPT}, {SIGTSTP, REQUEST_SUSPEND}, {SIGCONT, REQUEST_RESUME},
    {SIGWINCH, REQUEST_RESIZE},
};

static struct sigaction previous[COUNT_OF(caught)];
static atomic_int requests[REQUEST_KINDS];
static int wakeup = -1;

static void note_signal(int number)
{
    int saved_errno = errno;
    for (size_t i = 0; i < COUNT_OF(caught); i++)
        if (caught[i].number == number)
            requests[caught[i].request] = number;
    wakeup_signal(wakeup);
    errno = saved_errno;
}

int signals_catch(void)
{
    wakeup = wakeup_open();
    struct sigaction action = {.sa_handler = note_signal, .sa_flags = SA_RESTART};
    for (size_t i = 0; i < COUNT_OF(caught); i++)
        sigaction(caught[i].number, &action, &previous[i]);
    return wakeup;
}

void signals_release(void)
{
    for (size_t i = 0; i < COUNT_OF(caught); i++)
        sigaction(caught[i].number, &previous[i], NULL);
    close(wakeup);
}

int signals_take(enum signal_request request)
{
    return atomic_exchange(&requests[request], 0);
}

void signals_stop(bool whole_job)
{
    struct sigaction ours, stop = {.sa_handler = SIG_DFL};
    sigaction(SIGTSTP, &stop, &ours);
    kill(whole_job ? 0 : getpid(), SIGTSTP);
    sigaction(SIGTSTP, &ours, NULL);
}
