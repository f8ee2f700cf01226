#include "capture/waits/queueing.h"

#include "base/clock.h"

#define TIME_PER_SAMPLE NS_PER_MS

static struct kept_sample *keep_leaving(const struct record *record)
{
    struct kept_sample *kept = sample_keep(record);
    /* The scheduler's own frames say nothing. */
    kept->record.sample.ip.v = word_at(record->sample.chain.data, 1);
    kept->record.cpumode = PERF_RECORD_MISC_USER;
    kept->record.sample.was_queued = true;
    return kept;
}

static void replace(struct kept_sample **place, struct kept_sample *sample)
{
    free(*place);
    *place = sample;
}

static bool is_drawn(uint64_t part, uint64_t whole, unsigned short random[3])
{
    return erand48(random) * (double)whole < (double)part;
}

static void come_back(struct queueing *queueing, uint64_t time, unsigned short random[3])
{
    enum queue_cause cause = queueing->is_preempted ? QUEUED_BY_PREEMPTION : QUEUED_BY_WAKING;
    uint64_t weight = queueing->is_preempted ? time - queueing->leaving->record.time : 1;
    queueing->weights[cause] += weight;
    if (is_drawn(weight, queueing->weights[cause], random)) {
        replace(&queueing->drawn[cause], queueing->leaving);
        queueing->leaving = NULL;
    }
}

void queueing_follow(struct queueing *queueing, const struct record *record, uint64_t whole_since,
                     unsigned short random[3])
{
    if (record->kind == RECORD_SAMPLE) {
        if (record->sample.regs.count && record->sample.chain.count > 1)
            replace(&queueing->leaving, keep_leaving(record));
    } else if (record->switched.is_out) {
        queueing->is_preempted = record->switched.is_preempted;
    } else {
        if (queueing->leaving && queueing->leaving->record.time > whole_since)
            come_back(queueing, record->time, random);
        else
            queueing->has_gap = true;
        replace(&queueing->leaving, NULL);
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
            out[count] = queueing->drawn[cause]->record;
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
    free(queueing->leaving);
    for (enum queue_cause cause = 0; cause < QUEUE_CAUSES; cause++)
        free(queueing->drawn[cause]);
}
