#include "session/text/folded.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>

#include "base/intern.h"
#include "base/map.h"
#include "base/text.h"

enum {
    SCALE_MAX = 1000000,
    PERIOD_MIN = 10000, /* nanoseconds at the highest rate that the kernel allows */
    PERIOD_EVIDENCE_LINES = 3,
    DIFFERENTIAL_EVIDENCE_LINES = 1000,
};

#define WEIGHT_MAX 9007199254740992.0 /* 2^53, up to which sums are exact */
#define FOLDED_FORM "each line must read 'root;caller;leaf COUNT'"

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
    size_t columns; /* of weights */
    uint64_t good, bad, first_bad_line;
    double scale;     /* the power of ten that makes every weight whole */
    uint64_t divisor; /* the greatest that the weights have in common */
};

/* Takes the weight off the end of `line`. */
static bool take_weight(struct slice *line, double *weight)
{
    struct slice word = slice_last_word(*line);
    char number[64] = "";
    if (slice_length(word) >= sizeof number)
        return false;
    memcpy(number, word.start, slice_length(word));
    if (!isdigit((unsigned char)number[0]) || number[strspn(number, "0123456789.eE+-")] ||
        !text_to_double(number, weight) || *weight > WEIGHT_MAX)
        return false;
    *line = slice_trimmed((struct slice){line->start, word.start});
    return true;
}

/* A frame's name can start with '#' too, so "#id;f 3" is a stack. */
static bool is_ignored(struct slice line)
{
    double weight;
    if (!slice_length(line))
        return true;
    return *line.start == '#' && (is_blank(line.start[1]) || !take_weight(&line, &weight));
}

/* Takes the weights off the end of `line`, the last one first. */
static bool take_weights(struct slice *line, size_t count, double weights[2])
{
    return take_weight(line, &weights[0]) &&
           (count == 1 || (take_weight(line, &weights[1]) && slice_length(*line)));
}

/* A name may end in a number too, so nearly every line must have two. */
bool folded_input_is_differential(struct slice rest)
{
    uint64_t singles = 0, pairs = 0;
    while (slice_length(rest) && singles <= pairs + DIFFERENTIAL_EVIDENCE_LINES) {
        struct slice line = slice_trimmed(slice_take_line(&rest));
        double weight;
        if (!is_ignored(line) && take_weight(&line, &weight))
            ++*(take_weight(&line, &weight) && slice_length(line) ? &pairs : &singles);
    }
    return pairs && pairs >= 9 * singles;
}

static uint64_t common_divisor(uint64_t a, uint64_t b)
{
    return b ? common_divisor(b, a % b) : a;
}

static void survey_weight(struct folded_survey *survey, double weight)
{
    survey->divisor = common_divisor((uint64_t)weight, survey->divisor);
    while (survey->scale < SCALE_MAX &&
           fabs(remainder(weight * survey->scale, 1)) > weight * survey->scale * 1e-15)
        survey->scale *= 10;
}

static struct folded_survey survey_lines(struct slice rest, size_t columns)
{
    struct folded_survey survey = {.columns = columns, .scale = 1};
    for (uint64_t number = 1; slice_length(rest); number++) {
        struct slice line = slice_trimmed(slice_take_line(&rest));
        double weights[2];
        if (is_ignored(line))
            continue;
        if (!take_weights(&line, columns, weights)) {
            if (!survey.bad++)
                survey.first_bad_line = number;
            continue;
        }
        survey.good++;
        for (size_t column = 0; column < columns; column++)
            survey_weight(&survey, weights[column]);
    }
    return survey;
}

static bool is_inlined(struct slice name)
{
    slice_take_suffix(&name, "_[k]");
    return slice_take_suffix(&name, "_[i]");
}

static struct frame frame_of_name(struct profile *profile, struct slice name, bool inlined)
{
    struct object_key key = {.kind = OBJECT_UNKNOWN, .path = "[unknown]"};
    if (slice_take_suffix(&name, "_[k]"))
        key = (struct object_key){.kind = OBJECT_KERNEL, .path = "[kernel.kallsyms]"};
    if (inlined)
        slice_take_suffix(&name, "_[i]");
    const char *text = slice_as_name(name);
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
    for (; from > line.start && (from[-1] != ';' || count < TEXT_DEPTH_MAX); from--)
        count += from[-1] == ';';
    bool is_whole = from == line.start;
    reader->names.count = 0;
    while (reader->names.count < count) {
        const char *end = memchr(from, ';', (size_t)(line.end - from));
        vec_push(&reader->names, slice_trimmed((struct slice){from, end ? end : line.end}));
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
    profile_add_stack(
        reader->profile,
        &(struct named_stack){.context = reader->context,
                              .frames = reader->stack.items,
                              .depth = reader->stack.count,
                              .samples = (uint32_t)MIN(weight / reader->period, UINT32_MAX),
                              .period = weight});
}

/* Counts of samples share no large divisor, while sums of a fixed period do. */
static uint64_t period_of_sample(const struct folded_survey *survey)
{
    bool sums_periods = survey->scale == 1 && survey->good >= PERIOD_EVIDENCE_LINES &&
                        survey->divisor >= PERIOD_MIN;
    return sums_periods ? survey->divisor : 1;
}

static void add_lines(struct profile *profile, struct slice rest,
                      const struct folded_survey *survey, size_t column)
{
    double scale = survey->scale;
    uint64_t period = period_of_sample(survey);
    struct folded_reader reader = {
        .profile = profile,
        .period = period,
        .context = {.event = profile_add_event(profile, FOLDED_EVENT, period == 1)}};
    while (slice_length(rest)) {
        struct slice line = slice_trimmed(slice_take_line(&rest));
        double weights[2];
        if (!is_ignored(line) && take_weights(&line, survey->columns, weights) &&
            weights[column] * scale >= 0.5)
            add_stack(&reader, line, (uint64_t)round(fmin(weights[column] * scale, WEIGHT_MAX)));
    }
    location_of_text_free(&reader.locations);
    vec_free(&reader.names);
    vec_free(&reader.frames);
    vec_free(&reader.stack);
}

struct error *folded_input_read(struct profile *profile, struct profile *baseline, const char *name,
                                struct slice text)
{
    struct folded_survey survey = survey_lines(text, baseline ? 2 : 1);
    if (!survey.good && !survey.bad)
        return error_new("%s is empty but for blank lines and comments; " FOLDED_FORM, name);
    if (survey.good < survey.bad)
        return error_new("%s is not a perf.data recording, the text of perf script, nor folded "
                         "stacks (see its line %" PRIu64
                         "); name a recording, or text whose lines read 'root;caller;leaf COUNT'",
                         name, survey.first_bad_line);
    if (survey.bad)
        notes_add(&profile->notes, "bad-folded-lines", NULL, FOLDED_FORM,
                  "%s:%" PRIu64 ": this line ends in no count; lines left out: %" PRIu64, name,
                  survey.first_bad_line, survey.bad);
    if (survey.scale > 1)
        notes_add(&profile->notes, "scaled-weights", NULL, "use whole numbers to keep their scale",
                  "%s has fractional weights, so all were multiplied by %.0f", name, survey.scale);
    add_lines(profile, text, &survey, 0);
    if (baseline)
        add_lines(baseline, text, &survey, 1);
    return NULL;
}
