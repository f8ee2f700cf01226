/* Wakes the reader when code is mapped, so that a short-lived program's file can be opened before
 * it is replaced. A ring of samples wakes it only by filling, so the mappings are reported a second
 * time, into tiny rings that wake it at every record and are never read. The kernel sends them each
 * start and end of a thread too. Zero is a silent alert. */
#pragma once

#include "capture/perf/counter.h"

struct mapping_alert {
    ring_vec rings; /* to poll */
    struct counter counter;
};

/* For the CPUs of `rings`. It stays silent if descriptors or locked memory are short. */
void mapping_alert_open(struct mapping_alert *alert, const struct scope *scope,
                        const ring_vec *rings);
void mapping_alert_close(struct mapping_alert *alert);

/* After a poll. If it has gone off, this takes a millisecond. */
void mapping_alert_clear(struct mapping_alert *alert);
