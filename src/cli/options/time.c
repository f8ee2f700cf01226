#include "cli/options/time.h"

#include <ctype.h>
#include <math.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "capture/perfdata/reader.h"
#include "session/text/input.h"
#include "session/text/script.h"

/* Read digit by digit, because a double cannot hold a clock's seconds to the nanosecond. */
static bool parse_seconds(const char *text, uint64_t *out)
{
    uint64_t seconds = 0, fraction = 0;
    for (; isdigit((unsigned char)*text) && seconds < UINT64_MAX / NS_PER_SECOND; text++)
        seconds = 10 * seconds + (uint64_t)(*text - '0');
    text += *text == '.';
    for (uint64_t unit = NS_PER_SECOND / 10; unit && isdigit((unsigned char)*text); unit /= 10)
        fraction += unit * (uint64_t)(*text++ - '0');
    *out = seconds * NS_PER_SECOND + fraction;
    return !*text && seconds < UINT64_MAX / NS_PER_SECOND;
}

/* "START,STOP", where either may be left out. STOP itself counts. */
static bool parse_absolute(char *text, struct time_range *out)
{
    const char *start = strsep(&text, ",");
    if (!parse_seconds(start, &out->start) || !parse_seconds(text ? text : "", &out->end))
        return false;
    out->end = out->end ? out->end + 1 : UINT64_MAX;
    return out->start < out->end;
}

/* "A%-B%", "A%/N", or "A%" for the first slice. */
static bool parse_percentages(char *text, struct time_range whole, struct time_range *out)
{
    double from, to;
    uint64_t slice = 1;
    if (!text_to_double(strsep(&text, "%"), &from) || !text)
        return false;
    if (*text == '-') {
        text++;
        if (!text_to_double(strsep(&text, "%"), &to) || !text || *text)
            return false;
    } else {
        if (*text && (*text != '/' || !text_to_u64(text + 1, &slice) || !slice))
            return false;
        to = from * (double)slice;
        from *= (double)(slice - 1);
    }
    if (from >= to || to > 100 + 1e-9)
        return false;
    long double percent = (long double)(whole.end - 1 - whole.start) / 100;
    out->start = whole.start + (uint64_t)roundl(from * percent);
    out->end = to >= 100 - 1e-9 ? whole.end : whole.start + (uint64_t)roundl(to * percent);
    return true;
}

static void widen(struct time_range *whole, uint64_t time)
{
    whole->start = MIN(whole->start, MIN(time, UINT64_MAX - 1));
    whole->end = MAX(whole->end, MIN(time, UINT64_MAX - 1) + 1);
}

static struct error *measure_text(const char *path, struct time_range *whole)
{
    AUTO_FREE struct buf text = {0};
    struct error *error = text_input_read(path, &text);
    struct time_range span = {0, 0};
    if (!error && script_input_detect(slice_of_buf(&text)))
        span = script_input_span(slice_of_buf(&text));
    if (span.end) {
        widen(whole, span.start);
        widen(whole, span.end - 1);
    }
    return error;
}

static struct error *measure(const char *path, bool force, struct time_range *whole)
{
    bool is_stdin = !strcmp(path, "-");
    if (is_stdin || file_is_stream(path))
        return error_usage("--time cannot take percentages of %s, whose end is not known; give "
                           "seconds, or save it to a file",
                           is_stdin ? "standard input" : path);
    if (text_input_detect(path))
        return measure_text(path, whole);
    struct source *source;
    struct error *error = perfdata_open(path, force, &source);
    if (error)
        return error;
    if (source->info.last_time) {
        widen(whole, source->info.first_time);
        widen(whole, source->info.last_time);
    } else {
        struct record record;
        for (enum source_status status;
             (status = source->ops->next(source, &record)) != SOURCE_END;)
            if (status == SOURCE_RECORD && record.kind == RECORD_SAMPLE &&
                record.time < TIME_UNPLACED)
                widen(whole, record.time);
    }
    source->ops->close(source);
    return NULL;
}

struct error *time_option_parse(const char *text, string_vec paths, bool force, time_range_vec *out)
{
    bool is_relative = strchr(text, '%');
    struct time_range whole = {UINT64_MAX, 0};
    for (size_t i = 0; is_relative && i < paths.count; i++) {
        struct error *error = measure(paths.items[i], force, &whole);
        if (error)
            return error;
    }
    if (!whole.end)
        whole = (struct time_range){0, 1};

    char *copy = xstrdup(text);
    bool is_good = true;
    for (char *rest = copy; rest && is_good;) {
        char *part = strsep(&rest, is_relative ? ", " : " ");
        struct time_range range = {0};
        if (!*part)
            continue;
        is_good =
            is_relative ? parse_percentages(part, whole, &range) : parse_absolute(part, &range);
        vec_push(out, range);
    }
    free(copy);
    if (is_good && out->count)
        return NULL;
    return error_usage("--time cannot read '%s'; give START,STOP in seconds, a part such as "
                       "10%%-30%%, or a slice such as 10%%/2",
                       text);
}
