#include "session/text/script_line.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"

/* Fields that could be taken for each other differ in how wide perf pads them. */
enum { ADDRESS_WIDTH = 17, PERIOD_WIDTH = 11, ID_WIDTH = 6, WORDS_BEFORE_TIME_MAX = 12 };

#define DIGITS "0123456789"
#define HEX_DIGITS DIGITS "abcdef"

static bool consists_of(struct slice word, const char *letters)
{
    const char *at = word.start;
    while (at < word.end && strchr(letters, *at))
        at++;
    return at == word.end && slice_length(word);
}

/* Takes the next word off `rest`. */
static struct slice take_word(struct slice *rest)
{
    while (rest->start < rest->end && is_blank(*rest->start))
        rest->start++;
    struct slice word = {rest->start, rest->start};
    while (word.end < rest->end && !is_blank(*word.end))
        word.end++;
    rest->start = word.end;
    return word;
}

static struct slice peek_word(struct slice rest)
{
    return take_word(&rest);
}

static bool ends_in(struct slice text, char letter)
{
    return slice_length(text) && text.end[-1] == letter;
}

static bool is_address(struct slice word)
{
    return consists_of(word, HEX_DIGITS) && slice_length(word) <= 16;
}

static bool starts_with_padded_address(struct slice text)
{
    struct slice word = peek_word(text);
    return is_address(word) && word.end - text.start >= ADDRESS_WIDTH;
}

/* From the first padded address on, or else the empty end. */
static struct slice find_address(struct slice text)
{
    while (slice_length(text) && !starts_with_padded_address(text))
        take_word(&text);
    return text;
}

static void drop_offset(struct slice *name)
{
    const char *plus = memrchr(name->start, '+', slice_length(*name));
    if (plus && plus > name->start && name->end - plus > 3 && text_starts_with(plus, "+0x") &&
        consists_of((struct slice){plus + 3, name->end}, HEX_DIGITS))
        name->end = plus;
}

/* Takes " (OBJECT)" off, with any fields that follow it. A symbol may have brackets of its own. */
static struct slice take_object(struct slice *text)
{
    struct slice object = {text->end, text->end};
    const char *close = NULL;
    size_t depth = 0;
    for (const char *at = text->end; --at > text->start;) {
        if (*at == ')' && !depth++)
            close = at;
        if (*at != '(' || !depth || --depth || !is_blank(at[-1]))
            continue;
        if (at[1] == '/' || at[1] == '[' || close + 1 == text->end) {
            object = (struct slice){at + 1, close};
            text->end = at;
            break;
        }
    }
    return object;
}

/* `text` starts with the address. */
static struct script_frame parse_frame(struct slice text)
{
    struct script_frame frame = {0};
    text = slice_trimmed(text);
    do /* with -F +addr, that of the data comes first */
        frame.address = strtoull(take_word(&text).start, NULL, 16);
    while (starts_with_padded_address(text));
    frame.is_inlined = slice_take_suffix(&text, " (inlined)");
    frame.object = take_object(&text);
    drop_offset(&frame.object);
    struct slice symbol = frame.symbol = slice_trimmed(text);
    drop_offset(&symbol);
    /* hotline itself calls nameless code OBJECT+0xADDRESS. */
    size_t length = slice_length(symbol);
    bool is_nameless = slice_length(frame.object) > length &&
                       *(frame.object.end - length - 1) == '/' &&
                       !memcmp(frame.object.end - length, symbol.start, length);
    if (!is_nameless)
        frame.symbol = symbol;
    return frame;
}

/* "FILE:LINE", or "OBJECT[OFFSET]" where there is no line. */
static bool parse_source(struct slice text, struct script_frame *out)
{
    text = slice_trimmed(text);
    out->is_inlined = slice_take_suffix(&text, " (inlined)");
    const char *colon = memrchr(text.start, ':', slice_length(text));
    if (!colon || !consists_of((struct slice){colon + 1, text.end}, DIGITS))
        return ends_in(text, ']') && peek_word(text).end == text.end;
    out->line = (uint32_t)strtoul(colon + 1, NULL, 10);
    out->file = (struct slice){text.start, out->line ? colon : text.start};
    return true;
}

/* "SECONDS.FRACTION:" */
static bool parse_time(struct slice word, uint64_t *out)
{
    const char *point = ends_in(word, ':') ? memchr(word.start, '.', slice_length(word)) : NULL;
    if (!point || point - word.start > 10 ||
        !consists_of((struct slice){word.start, point}, DIGITS) ||
        !consists_of((struct slice){point + 1, word.end - 1}, DIGITS))
        return false;
    *out = strtoull(word.start, NULL, 10) * NS_PER_SECOND;
    for (uint64_t unit = NS_PER_SECOND / 10; isdigit((unsigned char)*++point); unit /= 10)
        *out += unit * (uint64_t)(*point - '0');
    return true;
}

static bool split_at_time(struct slice line, struct script_line *out, struct slice *before,
                          struct slice *after)
{
    *after = line;
    for (size_t words = 0; words < WORDS_BEFORE_TIME_MAX && slice_length(*after); words++) {
        struct slice word = take_word(after);
        *before = (struct slice){line.start, word.start};
        if (parse_time(word, &out->time))
            return true;
    }
    return false;
}

static bool is_ids(struct slice word)
{
    return consists_of(word, DIGITS "-/") && isdigit((unsigned char)word.end[-1]);
}

static bool is_cpu(struct slice word)
{
    return ends_in(word, ']') && *word.start == '[' && slice_length(word) > 2 &&
           consists_of((struct slice){word.start + 1, word.end - 1}, DIGITS "-");
}

static struct slice without_last_word(struct slice text)
{
    return slice_trimmed((struct slice){text.start, slice_last_word(text).start});
}

/* "COMM PID/TID [CPU] MODE", from its end, since a command's name may hold anything. */
static void parse_task(struct slice text, struct script_line *out)
{
    text = slice_trimmed(text);
    struct slice previous = slice_last_word(without_last_word(text));
    if (consists_of(slice_last_word(text), "KUHGg") && (is_cpu(previous) || is_ids(previous)))
        text = without_last_word(text);
    if (is_cpu(slice_last_word(text))) {
        out->cpu = (int32_t)strtol(slice_last_word(text).start + 1, NULL, 10);
        text = without_last_word(text);
    }
    /* Without a time there may well be no id either, as in "worker 1". */
    bool is_padded = !slice_length(without_last_word(text)) ||
                     text.end - without_last_word(text).end >= ID_WIDTH;
    if (is_ids(slice_last_word(text)) && (is_padded || out->has_time)) {
        char *end;
        out->tid = (int32_t)strtol(slice_last_word(text).start, &end, 10);
        if (*end == '/') {
            out->pid = out->tid;
            out->tid = (int32_t)strtol(end + 1, NULL, 10);
        }
        text = without_last_word(text);
    }
    out->comm = text;
}

/* Without a time, what tells of the task ends before a period, an event or an address. */
static struct slice skip_task(struct slice line)
{
    struct slice rest = line, previous = {line.start, line.start};
    for (struct slice word; slice_length(word = peek_word(rest)); previous = take_word(&rest)) {
        struct slice next = {word.end, line.end};
        bool is_last = !slice_length(peek_word(next)) || starts_with_padded_address(next);
        size_t width = (size_t)(word.end - rest.start) + (rest.start == line.start);
        bool is_period = consists_of(word, DIGITS) && width >= PERIOD_WIDTH &&
                         (is_last || ends_in(peek_word(next), ':'));
        if (is_period || starts_with_padded_address(rest) ||
            (ends_in(word, ':') && (is_last || is_ids(previous) || is_cpu(previous))))
            break;
    }
    return rest;
}

/* "PERIOD EVENT: PAYLOAD ADDRESS SYMBOL (OBJECT)" */
static void parse_sample(struct slice rest, struct script_line *out)
{
    out->has_period = consists_of(peek_word(rest), DIGITS) && !starts_with_padded_address(rest);
    if (out->has_period)
        out->period = strtoull(take_word(&rest).start, NULL, 10);
    if (ends_in(peek_word(rest), ':')) {
        out->event = take_word(&rest);
        out->event.end--;
    }
    struct slice frame = find_address(rest);
    if (!slice_length(frame) && is_address(peek_word(rest)) && ends_in(slice_trimmed(rest), ')'))
        frame = rest; /* its blanks have been squeezed */
    out->has_frame = slice_length(frame);
    if (out->has_frame)
        out->frame = parse_frame(frame);
}

static enum script_line_kind parse(struct slice line, bool is_in_chain, struct script_line *out)
{
    struct slice task, rest;
    if (!slice_length(peek_word(line)))
        return SCRIPT_BLANK;
    out->has_time = *line.start != '\t' && split_at_time(line, out, &task, &rest);
    if (!out->has_time) {
        if (*line.start == '#')
            return SCRIPT_IGNORED;
        if (is_address(peek_word(line)) &&
            (*line.start == '\t' || (is_in_chain && is_blank(*line.start)))) {
            out->frame = parse_frame(line);
            return SCRIPT_FRAME;
        }
        if (text_starts_with(line.start, "  ") && !is_blank(line.start[2]) &&
            !slice_length(find_address(line)) && parse_source(line, &out->frame))
            return SCRIPT_SOURCE;
        rest = skip_task(line);
        task = (struct slice){line.start, rest.start};
    }
    const char *record = "PERF_RECORD_";
    if (memmem(line.start, slice_length(line), record, strlen(record)))
        return SCRIPT_IGNORED;
    parse_task(task, out);
    parse_sample(rest, out);
    return *line.start == '\t' ? SCRIPT_OTHER : SCRIPT_HEADING;
}

struct script_line script_line_parse(struct slice line, bool is_in_chain)
{
    struct script_line parsed = {.pid = -1, .tid = -1, .cpu = -1};
    parsed.kind = parse(line, is_in_chain, &parsed);
    return parsed;
}
