#include "callchain/bursts.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/param.h>

enum { REMEMBERED = 256 }; /* some seconds' worth, with every probe in bursts */

static struct {
    pthread_mutex_t lock;
    struct {
        uint64_t start, end;
    } spans[REMEMBERED];
    uint64_t count;
    _Atomic uint64_t latest_end; /* so that most samples need no lock */
} bursts = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void set_end(uint64_t number, uint64_t end)
{
    uint64_t latest = 0;
    bursts.spans[number % REMEMBERED].end = end;
    for (int i = 0; i < REMEMBERED; i++)
        latest = MAX(latest, bursts.spans[i].end);
    bursts.latest_end = latest;
}

uint64_t burst_note(uint64_t start, uint64_t end)
{
    pthread_mutex_lock(&bursts.lock);
    uint64_t number = ++bursts.count;
    bursts.spans[number % REMEMBERED].start = start;
    set_end(number, end);
    pthread_mutex_unlock(&bursts.lock);
    return number;
}

void burst_close(uint64_t number, uint64_t end)
{
    pthread_mutex_lock(&bursts.lock);
    if (bursts.count - number < REMEMBERED)
        set_end(number, end);
    pthread_mutex_unlock(&bursts.lock);
}

bool bursts_cover(uint64_t time)
{
    if (time >= bursts.latest_end)
        return false;
    bool found = false;
    pthread_mutex_lock(&bursts.lock);
    for (int i = 0; i < REMEMBERED; i++)
        found |= time >= bursts.spans[i].start && time < bursts.spans[i].end;
    pthread_mutex_unlock(&bursts.lock);
    return found;
}
