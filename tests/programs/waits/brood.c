/* Starts a child every 2 ms, 150 in all, and prints their ids. They wait as long as it does. */
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

int main(void)
{
    for (int i = 0; i < 150; i++) {
        pid_t child = fork();
        if (!child) {
            prctl(PR_SET_PDEATHSIG, SIGKILL);
            close(STDOUT_FILENO);
            return pause();
        }
        dprintf(STDOUT_FILENO, "%d\n", child);
        usleep(2000);
    }
    usleep(300000);
    close(STDOUT_FILENO);
    return pause();
}
