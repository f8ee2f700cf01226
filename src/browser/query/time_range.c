/* Selecting a part of the run. */
#include "base/clock.h"
#include "browser/query/query.h"

enum { FIRST_PARTS = 8 }; /* a new range is this much shorter than the run */

static struct time_range bucket_at(const struct profile *profile, uint64_t time)
{
    return profile_align_range(profile, (struct time_range){time, time + 1});
}

struct time_range time_range_snap(const struct profile *profile, struct time_range range)
{
    struct time_range first = bucket_at(profile, range.start);
    uint64_t end = range.end >= profile->span.end ? bucket_at(profile, range.end - 1).end
                                                  : bucket_at(profile, range.end).start;
    return (struct time_range){first.start, MAX(end, first.end)};
}

static uint64_t next_bucket_start(const struct profile *profile, uint64_t time)
{
    return time && time != UINT64_MAX ? bucket_at(profile, time - 1).end : time;
}

struct time_range time_range_of_buckets(const struct profile *profile, struct time_range range)
{
    return (struct time_range){next_bucket_start(profile, range.start),
                               next_bucket_start(profile, range.end)};
}

struct time_range time_range_of_strip(const struct browser *browser, int columns)
{
    const struct query *query = browser->query;
    struct time_range span = browser->session->profile->span;
    if (!span.end || !(query_is_live(browser) || browser->is_frozen))
        return span;
    /* Steps that only double keep the strip still, where a smooth scale would redraw all of it. */
    uint64_t now = browser->is_frozen ? query->frozen_at : MAX(clock_now(), span.end);
    uint64_t step = TICK_NS;
    while (span.start + step * MAX(columns, 1) < now)
        step *= 2;
    return (struct time_range){span.start, span.start + step * columns};
}

void time_range_describe(struct buf *out, const struct profile *profile, struct time_range range)
{
    struct time_range span = profile->span;
    double start = (double)(MAX(range.start, span.start) - span.start) / NS_PER_SECOND;
    double end = (double)(MAX(MIN(range.end, span.end), span.start) - span.start) / NS_PER_SECOND;
    int digits = end - start >= 10 ? 1 : end - start >= 0.1 ? 2 : end - start >= 0.01 ? 3 : 4;
    buf_printf(out, "%.*f-%.*f s", digits, start, digits, end);
}

static struct time_range placed(struct time_range span, uint64_t start, uint64_t length)
{
    start = MIN(MAX(start, span.start), span.end - length);
    return (struct time_range){start, start + length};
}

static uint64_t bucket_length(const struct profile *profile, uint64_t time)
{
    struct time_range bucket = bucket_at(profile, time);
    return bucket.end - bucket.start;
}

void time_range_act(struct browser *browser, enum action action)
{
    const struct profile *profile = browser->session->profile;
    const struct zoom *zoom = zoom_find(browser, ZOOM_TIME);
    struct time_range span = profile->span;
    uint64_t whole = span.end - span.start;
    if (whole <= bucket_length(profile, span.start)) {
        browser_say(browser, whole > 1 ? "The run is too short to select a part of it"
                                       : "There are no samples with times to select from");
        return;
    }
    struct time_range range = zoom ? zoom->range : span;
    uint64_t length = MIN(range.end - range.start, whole), start = range.start;
    if (action == ACT_NARROWER) {
        length -= length / 2;
    } else if (action == ACT_WIDER) {
        length = length > whole / 2 ? whole : 2 * length;
    } else if (!zoom) {
        length = (whole + FIRST_PARTS - 1) / FIRST_PARTS;
        start = action == ACT_EARLIER ? span.end : span.start;
    } else {
        start = action == ACT_EARLIER ? start - MIN(length, start) : range.end;
    }
    length = MAX(length, bucket_length(profile, MIN(start, span.end - 1)));
    if (length >= whole - 1)
        zoom_remove(browser, ZOOM_TIME);
    else
        zoom_to_time(browser, placed(span, start, length));
}
