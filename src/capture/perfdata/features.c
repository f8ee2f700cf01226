#include "capture/perfdata/features.h"

#include <inttypes.h>
#include <time.h>

#include "base/clock.h"
#include "base/intern.h"
#include "base/text.h"
#include "capture/perfdata/format.h"

enum { TEXT_MAX = 4096, LIST_MAX = 4096 };

const char *take_text(struct cursor *cursor, size_t room)
{
    const char *text = (const char *)cursor_take(cursor, room, 1);
    return text && room && text[0] ? intern_n(text, MIN(room, TEXT_MAX)) : NULL;
}

static const char *take_string(struct cursor *cursor)
{
    return take_text(cursor, cursor_u32(cursor));
}

static uint32_t take_count(struct cursor *cursor)
{
    uint32_t count = cursor_u32(cursor);
    return MIN(count, LIST_MAX);
}

static void describe(struct header *header, const char *label, const char *format, ...)
    PRINTF_LIKE(3, 4);

static void describe(struct header *header, const char *label, const char *format, ...)
{
    AUTO_FREE struct buf value = {0};
    buf_add_arguments(&value, format);
    if (value.length) {
        buf_printf(&header->description, "# %s : ", label);
        text_add_safe(&header->description, value.data);
        buf_putc(&header->description, '\n');
    }
}

static const char *read_string(struct header *header, const char *label, struct cursor *body)
{
    const char *text = take_string(body);
    if (text)
        describe(header, label, "%s", text);
    return text;
}

static void read_cpu_count(struct header *header, struct cursor *body)
{
    uint32_t available = cursor_u32(body), online = cursor_u32(body);
    if (body->failed)
        return;
    describe(header, "nrcpus online", "%" PRIu32, online);
    describe(header, "nrcpus avail", "%" PRIu32, available);
}

static void read_command_line(struct header *header, struct cursor *body)
{
    AUTO_FREE struct buf line = {0};
    for (uint32_t left = take_count(body); left && !body->failed; left--) {
        const char *word = take_string(body);
        if (word)
            buf_printf(&line, "%s%s", line.length ? " " : "", word);
    }
    describe(header, "cmdline", "%s", buf_text(&line));
}

/* A pipe can have these before its attrs, so they are matched up only when all has been read. */
static void read_event_names(struct header *header, struct cursor *body)
{
    uint32_t count = cursor_u32(body), attr_size = cursor_u32(body);
    while (header->described.count < MIN(count, RECORDED_EVENTS_MAX)) {
        cursor_take(body, attr_size, 1);
        uint32_t id_count = cursor_u32(body);
        struct described_event event = {.name = take_string(body)};
        if (id_count) {
            event.id = cursor_u64(body);
            cursor_take(body, id_count - 1, 8);
        }
        if (body->failed)
            return;
        vec_push(&header->described, event);
    }
}

static void read_pmus(struct header *header, struct cursor *body)
{
    AUTO_FREE struct buf line = {0};
    for (uint32_t left = take_count(body); left && !body->failed; left--) {
        struct pmu pmu = {.type = cursor_u32(body)};
        pmu.name = take_string(body);
        if (!pmu.name)
            continue;
        vec_push(&header->pmus, pmu);
        buf_printf(&line, "%s%s = %" PRIu32, line.length ? ", " : "", pmu.name, pmu.type);
    }
    describe(header, "pmu mappings", "%s", buf_text(&line));
}

static void read_groups(struct header *header, struct cursor *body)
{
    for (uint32_t left = take_count(body); left; left--) {
        take_string(body);
        struct event_group group = {.leader = cursor_u32(body)};
        group.count = cursor_u32(body);
        if (body->failed)
            return;
        vec_push(&header->groups, group);
    }
}

static void describe_time(struct header *header, const char *label, uint64_t time)
{
    describe(header, label, "%" PRIu64 ".%06" PRIu64, time / NS_PER_SECOND,
             time % NS_PER_SECOND / NS_PER_US);
}

static void read_sample_times(struct header *header, struct cursor *body)
{
    uint64_t first = cursor_u64(body), last = cursor_u64(body);
    if (!last || last < first || last >= TIME_UNPLACED)
        return;
    header->first_time = first;
    header->last_time = last;
    describe_time(header, "time of first sample", first);
    describe_time(header, "time of last sample", last);
    describe(header, "sample duration", "%.3f ms", (double)(last - first) / (double)NS_PER_MS);
}

static void read_compression(struct header *header, struct cursor *body)
{
    cursor_take(body, 2, 4); /* version and kind */
    uint32_t level = cursor_u32(body), ratio = cursor_u32(body);
    if (!body->failed)
        describe(header, "compressed", "Zstd, level = %" PRIu32 ", ratio = %" PRIu32, level, ratio);
}

static void read_clock(struct header *header, struct cursor *body)
{
    cursor_take(body, 2, 4); /* version and clock */
    time_t wall = (time_t)(cursor_u64(body) / NS_PER_SECOND);
    struct tm parts;
    char date[64];
    if (!body->failed && gmtime_r(&wall, &parts) && strftime(date, sizeof date, "%F %T", &parts))
        describe(header, "reference time", "%s UTC", date);
}

static void read_core_types(struct header *header, struct cursor *body)
{
    for (uint32_t left = take_count(body); left && !body->failed; left--) {
        const char *pmu = take_string(body), *cpus = take_string(body);
        if (pmu && cpus)
            describe(header, "hybrid cpu list", "%s = %s", pmu, cpus);
    }
}

static void read_cpu_capabilities(struct header *header, struct cursor *body)
{
    for (uint32_t left = take_count(body); left && !body->failed; left--) {
        const char *name = take_string(body), *value = take_string(body);
        if (name && value && !strcmp(name, "branches") && text_to_u64(value, &header->branch_depth))
            describe(header, "last branch records", "%s", value);
    }
}

void features_read(struct header *header, uint64_t feature, struct cursor body)
{
    if (feature >= 64 || header->features_read >> feature & 1 || body.failed)
        return;
    header->features_read |= UINT64_C(1) << feature;
    switch (feature) {
    case FEATURE_BUILD_ID:
        build_ids_read(&header->build_ids, body);
        break;
    case FEATURE_HOSTNAME:
        header->hostname = read_string(header, "hostname", &body);
        break;
    case FEATURE_OS_RELEASE:
        header->kernel_release = read_string(header, "os release", &body);
        break;
    case FEATURE_VERSION:
        read_string(header, "perf version", &body);
        break;
    case FEATURE_ARCH:
        header->machine = read_string(header, "arch", &body);
        break;
    case FEATURE_CPU_COUNT:
        read_cpu_count(header, &body);
        break;
    case FEATURE_CPU_DESCRIPTION:
        read_string(header, "cpudesc", &body);
        break;
    case FEATURE_CPU_ID:
        read_string(header, "cpuid", &body);
        break;
    case FEATURE_TOTAL_MEMORY:
        if (cursor_left(&body) >= 8)
            describe(header, "total memory", "%" PRIu64 " kB", cursor_u64(&body));
        break;
    case FEATURE_COMMAND_LINE:
        read_command_line(header, &body);
        break;
    case FEATURE_EVENT_DESCRIPTION:
        read_event_names(header, &body);
        break;
    case FEATURE_PMU_MAPPINGS:
        read_pmus(header, &body);
        break;
    case FEATURE_GROUPS:
        read_groups(header, &body);
        break;
    case FEATURE_SAMPLE_TIME:
        read_sample_times(header, &body);
        break;
    case FEATURE_COMPRESSED:
        read_compression(header, &body);
        break;
    case FEATURE_CPU_CAPABILITIES:
        read_cpu_capabilities(header, &body);
        break;
    case FEATURE_CLOCK_DATA:
        read_clock(header, &body);
        break;
    case FEATURE_HYBRID_TOPOLOGY:
        read_core_types(header, &body);
        break;
    default:
        break;
    }
}
