/* Wakes the reader when code is mapped, so that a short-lived program's file can be opened before
 * it is replaced. A ring of samples wakes it only by filling, so the mappings are reported a second
 * time, into tiny rings that wake it at every record and are never read. The kernel sends them each
 * start and end of a thread too. Zero is a silent one. */
#pragma once

#include "capture/perf/counter.h"

struct doorbell {
    ring_vec rings; /* to poll */
    struct counter counter;
};

/* For the CPUs of `rings`. It stays silent if descriptors or locked memory are short. */
void doorbell_open(struct doorbell *doorbell, const struct scope *scope, const ring_vec *rings);
void doorbell_close(struct doorbell *doorbell);

/* After a poll. If it has rung, this takes a millisecond. */
void doorbell_answer(struct doorbell *doorbell);
