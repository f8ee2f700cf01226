#include "capture/perfdata/off_cpu.h"

#include <string.h>

bool event_is_perf_off_cpu(const struct source_event *event)
{
    return event->attr.type == PERF_TYPE_SOFTWARE &&
           event->attr.config == PERF_COUNT_SW_BPF_OUTPUT && !strcmp(event->name, "offcpu-time");
}

static bool read_payload(struct record *record)
{
    struct sample_record *sample = &record->sample;
    struct cursor payload = cursor_over(sample->raw.data, sample->raw.size, false);
    record->pid = (pid_t)cursor_u32(&payload);
    record->tid = (pid_t)cursor_u32(&payload);
    record->cpumode = PERF_RECORD_MISC_USER;
    sample->period = cursor_u64(&payload);
    sample->chain.count = cursor_u64(&payload);
    sample->chain.data = cursor_take(&payload, sample->chain.count, 8);
    if (payload.failed)
        return false;
    sample->ip.v = sample->chain.count > 1 ? word_at(sample->chain.data, 1) : 0;
    /* Any registers are those of whatever ran when the sample was written. */
    sample->regs.count = sample->stack.size = 0;
    return true;
}

bool off_cpu_mend(struct record *record, struct sample_details *details)
{
    if (record->sample.raw.size && !read_payload(record))
        return false;
    uint64_t end = MIN(record->time, TIME_UNPLACED);
    uint64_t start = end == TIME_UNPLACED ? end : end - MIN(record->sample.period, end);
    *details = (struct sample_details){.span = {start, end, .samples = 1}};
    record->sample.details = details;
    return true;
}
