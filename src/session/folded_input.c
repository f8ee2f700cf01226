#include "session/folded_input.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>

#include "base/intern.h"
#include "base/map.h"
#include "base/text.h"
#include "session/text_input.h"

enum {
    DEPTH_MAX = 8192,
    NAME_LENGTH_MAX = 16 << 10,
    SCALE_MAX = 1000000,
    PERIOD_MIN = 10000, /* nanoseconds at the highest rate that the kernel allows */
    PERIOD_EVIDENCE_LINES = 3,
};

#define WEIGHT_MAX 9007199254740992.0 /* 2^53, up to which sums are exact */
#define FOLDED_FORM "each line must read 'root;caller;leaf COUNT'"

struct slice {
    const char *start, *end;
};

MAP_DEFINE(location_of_text, const char *, location_id);

struct folded_reader {
    struct profile *profile;
    struct context context;
    struct location_of_text locations;
    VEC(struct slice) names;
    VEC(struct frame) frames;
    u32_vec stack;
    uint64_t period; /* of one sample */
};

/* What a first pass over the lines finds. */
struct folded_survey {
    uint64_t good, bad, first_bad_line;
    double scale;     /* the power of ten that makes every weight whole */
    uint64_t divisor; /* the greatest that the weights have in common */
};

static bool is_blank(char byte)
{
    return byte == ' ' || byte == '\t' || byte == '\032'; /* the last ends a DOS file */
}

static struct slice trimmed(struct slice text)
{
    while (text.start < text.end && is_blank(*text.start))
        text.start++;
    while (text.start < text.end && is_blank(text.end[-1]))
        text.end--;
    return text;
}

static size_t length_of(struct slice text)
{
    return (size_t)(text.end - text.start);
}

/* Takes the next line off `rest`, which ends in a NUL. Any line may start with a byte order mark,
 * since files get joined. */
static struct slice take_line(struct slice *rest)
{
    if (text_starts_with(rest->start, "\xef\xbb\xbf"))
        rest->start += 3;
    struct slice line = {rest->start, rest->start + strcspn(rest->start, "\r\n")};
    rest->start = MIN(line.end + (text_starts_with(line.end, "\r\n") ? 2 : 1), rest->end);
    return trimmed(line);
}

/* Takes the weight off the end of `line`. */
static bool take_weight(struct slice *line, double *weight)
{
    struct slice word = {line->end, line->end};
    while (word.start > line->start && !is_blank(word.start[-1]))
        word.start--;
    char number[64] = "";
    if (length_of(word) >= sizeof number)
        return false;
    memcpy(number, word.start, length_of(word));
    if (!isdigit((unsigned char)number[0]) || number[strspn(number, "0123456789.eE+-")] ||
        !text_to_double(number, weight) || *weight > WEIGHT_MAX)
        return false;
    *line = trimmed((struct slice){line->start, word.start});
    return true;
}

/* A frame's name can start with '#' too, so "#id;f 3" is a stack. */
static bool is_ignored(struct slice line)
{
    double weight;
    if (!length_of(line))
        return true;
    return *line.start == '#' && (is_blank(line.start[1]) || !take_weight(&line, &weight));
}

static uint64_t common_divisor(uint64_t a, uint64_t b)
{
    return b ? common_divisor(b, a % b) : a;
}

static struct folded_survey survey_lines(struct slice rest)
{
    struct folded_survey survey = {.scale = 1};
    for (uint64_t number = 1; length_of(rest); number++) {
        struct slice line = take_line(&rest);
        double weight;
        if (is_ignored(line))
            continue;
        if (!take_weight(&line, &weight)) {
            if (!survey.bad++)
                survey.first_bad_line = number;
            continue;
        }
        survey.good++;
        survey.divisor = common_divisor((uint64_t)weight, survey.divisor);
        while (survey.scale < SCALE_MAX &&
               fabs(remainder(weight * survey.scale, 1)) > weight * survey.scale * 1e-15)
            survey.scale *= 10;
    }
    return survey;
}

static bool take_suffix(struct slice *name, const char *suffix)
{
    size_t length = strlen(suffix);
    if (length_of(*name) <= length || memcmp(name->end - length, suffix, length))
        return false;
    name->end -= length;
    return true;
}

static bool is_inlined(struct slice name)
{
    take_suffix(&name, "_[k]");
    return take_suffix(&name, "_[i]");
}

static const char *text_of_name(struct slice name)
{
    if (length_of(name) <= NAME_LENGTH_MAX)
        return length_of(name) ? intern_n(name.start, length_of(name)) : "[unknown]";
    AUTO_FREE char *cut = xasprintf("%.*s...", NAME_LENGTH_MAX - 3, name.start);
    return intern(cut);
}

static struct frame frame_of_name(struct profile *profile, struct slice name, bool inlined)
{
    struct object_key key = {.kind = OBJECT_UNKNOWN, .path = "[unknown]"};
    if (take_suffix(&name, "_[k]"))
        key = (struct object_key){.kind = OBJECT_KERNEL, .path = "[kernel.kallsyms]"};
    if (inlined)
        take_suffix(&name, "_[i]");
    const char *text = text_of_name(name);
    return (struct frame){.function =
                              object_named_function(object_store_get(profile->objects, &key), text),
                          .inlined = inlined};
}

/* A function and those inlined into it, outermost first, are one location. */
static location_id location_of_names(struct folded_reader *reader, const struct slice *names,
                                     size_t count)
{
    const char *text = intern_n(names[0].start, (size_t)(names[count - 1].end - names[0].start));
    bool is_new;
    location_id *location = location_of_text_insert(&reader->locations, text, &is_new);
    if (is_new) {
        reader->frames.count = 0;
        for (size_t i = count; i-- > 0;)
            vec_push(&reader->frames, frame_of_name(reader->profile, names[i], i > 0));
        *location = locations_add_named(reader->profile->locations, reader->frames.items,
                                        (uint32_t)reader->frames.count);
    }
    return *location;
}

/* Keeps the innermost names, and returns whether that is all of them. */
static bool split_names(struct folded_reader *reader, struct slice line)
{
    const char *from = line.end;
    size_t count = 1;
    for (; from > line.start && (from[-1] != ';' || count < DEPTH_MAX); from--)
        count += from[-1] == ';';
    bool is_whole = from == line.start;
    reader->names.count = 0;
    while (reader->names.count < count) {
        const char *end = memchr(from, ';', (size_t)(line.end - from));
        vec_push(&reader->names, trimmed((struct slice){from, end ? end : line.end}));
        from = end ? end + 1 : line.end;
    }
    return is_whole;
}

static void add_stack(struct folded_reader *reader, struct slice line, uint64_t weight)
{
    bool is_whole = split_names(reader, line);
    const struct slice *names = reader->names.items;
    reader->stack.count = 0;
    for (size_t end = reader->names.count, host; end > 0; end = host) {
        for (host = end - 1; host > 0 && is_inlined(names[host]);)
            host--;
        vec_push(&reader->stack, location_of_names(reader, names + host, end - host));
    }
    if (!is_whole)
        vec_push(&reader->stack, LOCATION_TRUNCATED);
    profile_add_stack(reader->profile, &reader->context, reader->stack.items, reader->stack.count,
                      (uint32_t)MIN(weight / reader->period, UINT32_MAX), weight);
}

/* Counts of samples share no large divisor, while sums of a fixed period do. */
static uint64_t period_of_sample(const struct folded_survey *survey)
{
    bool sums_periods = survey->scale == 1 && survey->good >= PERIOD_EVIDENCE_LINES &&
                        survey->divisor >= PERIOD_MIN;
    return sums_periods ? survey->divisor : 1;
}

static void add_lines(struct profile *profile, struct slice rest,
                      const struct folded_survey *survey)
{
    double scale = survey->scale;
    uint64_t period = period_of_sample(survey);
    struct folded_reader reader = {
        .profile = profile,
        .period = period,
        .context = {.event = profile_add_event(profile, FOLDED_EVENT, period == 1)}};
    while (length_of(rest)) {
        struct slice line = take_line(&rest);
        double weight;
        if (!is_ignored(line) && take_weight(&line, &weight) && weight * scale >= 0.5)
            add_stack(&reader, line, (uint64_t)round(fmin(weight * scale, WEIGHT_MAX)));
    }
    location_of_text_free(&reader.locations);
    vec_free(&reader.names);
    vec_free(&reader.frames);
    vec_free(&reader.stack);
}

static struct error *read_text(struct profile *profile, const char *name, const struct buf *text)
{
    struct slice whole = {buf_text(text), buf_text(text) + text->length};
    struct folded_survey survey = survey_lines(whole);
    if (!survey.good && !survey.bad)
        return error_new("%s is empty but for blank lines and comments; " FOLDED_FORM, name);
    if (survey.good < survey.bad)
        return error_new("%s is not a perf.data recording, nor folded stacks (see its line %" PRIu64
                         "); name a recording, or text whose lines read 'root;caller;leaf COUNT'",
                         name, survey.first_bad_line);
    if (survey.bad)
        notes_add(&profile->notes, "bad-folded-lines", NULL, FOLDED_FORM,
                  "%s:%" PRIu64 ": this line ends in no count; lines left out: %" PRIu64, name,
                  survey.first_bad_line, survey.bad);
    if (survey.scale > 1)
        notes_add(&profile->notes, "scaled-weights", NULL, "use whole numbers to keep their scale",
                  "%s has fractional weights, so all were multiplied by %.0f", name, survey.scale);
    add_lines(profile, whole, &survey);
    return NULL;
}

struct error *folded_input_read(struct profile *profile, const char *path)
{
    AUTO_FREE struct buf text = {0};
    struct error *error = text_input_read(path, &text);
    if (!error)
        error = read_text(profile, strcmp(path, "-") ? path : "stdin", &text);
    return error;
}
