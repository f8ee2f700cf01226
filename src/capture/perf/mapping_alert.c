#include "capture/perf/mapping_alert.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include "base/clock.h"

void mapping_alert_open(struct mapping_alert *alert, const struct scope *scope,
                        const ring_vec *rings)
{
    alert->counter.attr = perf_dummy_attr();
    alert->counter.attr.mmap = 1;
    struct ring opened;
    vec_each (ring, rings)
        if (!ring_open(&opened, ring->cpu, (size_t)getpagesize(), 1))
            vec_push(&alert->rings, opened);
    if (counter_open(&alert->counter, scope, &alert->rings))
        mapping_alert_close(alert);
}

void mapping_alert_close(struct mapping_alert *alert)
{
    if (alert->counter.decoder)
        counter_close(&alert->counter);
    vec_each (ring, &alert->rings)
        ring_close(ring);
    vec_free(&alert->rings);
    *alert = (struct mapping_alert){0};
}

static bool has_rung(const struct ring *ring)
{
    return ring->head != ring->tail;
}

static void pause_for(long nanoseconds)
{
    nanosleep(&(struct timespec){.tv_nsec = nanoseconds}, NULL);
}

/* The first pause makes one round of a program and its libraries, and bounds what a storm of
 * mappings can cost us. Each record also costs the target an interrupt, so meanwhile the rings that
 * have rung take none. The second lets the kernel write the record that counts, which may come
 * just after one that was dropped. */
void mapping_alert_clear(struct mapping_alert *alert)
{
    bool is_silent = true;
    vec_each (ring, &alert->rings) {
        ring_refresh(ring);
        if (has_rung(ring)) {
            ioctl(ring->fd, PERF_EVENT_IOC_PAUSE_OUTPUT, 1UL);
            is_silent = false;
        }
    }
    if (is_silent)
        return;
    pause_for(NS_PER_MS);
    vec_each (ring, &alert->rings) {
        if (has_rung(ring)) {
            ring_consume(ring, ring->head - ring->tail);
            ioctl(ring->fd, PERF_EVENT_IOC_PAUSE_OUTPUT, 0UL);
        }
    }
    pause_for(20 * NS_PER_US);
}
