#include "capture/waits/queueing.h"

#include "base/clock.h"

#define TIME_PER_SAMPLE NS_PER_MS

static void keep(struct leaving *leaving, const struct record *record)
{
    struct sample_record *sample = &leaving->record.sample;
    leaving->record = *record;
    buf_truncate(&leaving->bytes, 0);
    buf_add(&leaving->bytes, sample->regs.data, 8 * sample->regs.count);
    buf_add(&leaving->bytes, sample->chain.data, 8 * sample->chain.count);
    if (sample->stack.size)
        buf_add(&leaving->bytes, sample->stack.data, sample->stack.size);
    sample->regs.data = (const uint8_t *)leaving->bytes.data;
    sample->chain.data = sample->regs.data + 8 * sample->regs.count;
    sample->stack.data = sample->chain.data + 8 * sample->chain.count;
    /* The scheduler's own frames say nothing. */
    sample->ip.v = word_at(sample->chain.data, 1);
    leaving->record.cpumode = PERF_RECORD_MISC_USER;
    sample->was_queued = true;
}

static bool is_drawn(uint64_t part, uint64_t whole, unsigned short random[3])
{
    return erand48(random) * (double)whole < (double)part;
}

static void come_back(struct queueing *queueing, uint64_t time, unsigned short random[3])
{
    enum queue_cause cause = queueing->is_preempted ? QUEUED_BY_PREEMPTION : QUEUED_BY_WAKING;
    uint64_t weight = queueing->is_preempted ? time - queueing->last.record.time : 1;
    queueing->weights[cause] += weight;
    if (is_drawn(weight, queueing->weights[cause], random)) {
        struct leaving spare = queueing->drawn[cause];
        queueing->drawn[cause] = queueing->last;
        queueing->last = spare;
    }
}

void queueing_follow(struct queueing *queueing, const struct record *record, uint64_t whole_since,
                     unsigned short random[3])
{
    if (record->kind == RECORD_SAMPLE) {
        if (record->sample.regs.count && record->sample.chain.count > 1)
            keep(&queueing->last, record);
    } else if (record->switched.is_out) {
        queueing->is_preempted = record->switched.is_preempted;
    } else {
        if (queueing->last.record.time > whole_since)
            come_back(queueing, record->time, random);
        else
            queueing->has_gap = true;
        queueing->last.record.time = 0;
    }
}

size_t queueing_draw(struct queueing *queueing, uint64_t ready, bool is_whole,
                     unsigned short random[3], struct record out[QUEUE_CAUSES])
{
    is_whole &= !queueing->has_gap;
    uint64_t preempted = queueing->weights[QUEUED_BY_PREEMPTION];
    uint64_t explained = queueing->ahead + preempted;
    const uint64_t times[QUEUE_CAUSES] = {preempted, ready - MIN(ready, explained)};
    size_t count = 0;
    for (enum queue_cause cause = 0; cause < QUEUE_CAUSES; cause++) {
        if (is_whole && queueing->weights[cause] &&
            is_drawn(times[cause], TIME_PER_SAMPLE, random)) {
            out[count] = queueing->drawn[cause].record;
            out[count++].sample.period = MAX(times[cause], TIME_PER_SAMPLE);
        }
        queueing->weights[cause] = 0;
    }
    queueing->ahead = is_whole ? MIN(explained - MIN(ready, explained), preempted) : 0;
    queueing->has_gap = false;
    return count;
}

void queueing_free(struct queueing *queueing)
{
    buf_free(&queueing->last.bytes);
    for (enum queue_cause cause = 0; cause < QUEUE_CAUSES; cause++)
        buf_free(&queueing->drawn[cause].bytes);
}
