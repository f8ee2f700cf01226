#include "session/text/script.h"

#include <inttypes.h>

#include "base/map.h"
#include "base/text.h"
#include "capture/events/events.h"
#include "capture/events/generic_events.h"
#include "capture/perfdata/event_names.h"
#include "session/text/folded.h"
#include "session/text/script_line.h"

enum {
    LINES_SURVEYED = 400,
    PERFS_DEPTH_LIMIT = 127, /* where perf cuts a chain without a mark */
};

#define SCRIPT_FORM "make it again with 'perf script >FILE', and keep other output out of it"

/* Goes through the text, a sample at a time. */
struct scanner {
    struct slice rest;
    bool needs_time; /* its headings have times, so a line without one is none */
    uint64_t line_number, bad_lines, first_bad_line;
    struct script_line heading;
    VEC(struct script_frame) frames; /* leaf first */
};

struct script_reader {
    struct profile *profile;
    struct source_info info;
    struct index_map events;    /* by interned spelling */
    struct index_map locations; /* by interned description */
    struct buf description;
    VEC(struct frame) frames;
    u32_vec stack;
};

/* What the first lines are. */
struct script_survey {
    size_t lines, typical, timed;
};

static struct script_survey survey_start(struct slice rest)
{
    struct script_survey survey = {0};
    while (slice_length(rest) && survey.lines < LINES_SURVEYED) {
        struct slice text = slice_take_line(&rest);
        struct script_line line = script_line_parse(text, is_blank(*text.start));
        if (line.kind == SCRIPT_BLANK || line.kind == SCRIPT_IGNORED)
            continue;
        text = slice_trimmed(text);
        struct slice last = slice_last_word(text);
        bool ends_in_count =
            last.start > text.start && last.start + strspn(last.start, "0123456789.") >= last.end;
        bool may_be_folded =
            ends_in_count && (!line.has_time || memchr(text.start, ';', slice_length(text)));
        survey.lines++;
        survey.timed += line.has_time;
        survey.typical +=
            !may_be_folded && (line.has_time || line.has_frame || line.kind == SCRIPT_FRAME);
    }
    return survey;
}

bool script_input_detect(struct slice text)
{
    struct script_survey survey = survey_start(text);
    return survey.typical && 3 * survey.typical >= survey.lines;
}

static struct scanner scanner_over(struct slice text)
{
    return (struct scanner){.rest = text, .needs_time = survey_start(text).timed};
}

static void note_bad_line(struct scanner *scanner)
{
    if (!scanner->bad_lines++)
        scanner->first_bad_line = scanner->line_number;
}

static void add_source(struct script_frame *frame, const struct script_frame *source)
{
    frame->file = source->file;
    frame->line = source->line;
    frame->is_inlined |= source->is_inlined;
}

static bool is_sample(const struct scanner *scanner)
{
    const struct script_line *heading = &scanner->heading;
    return heading->has_time || scanner->frames.count ||
           (heading->has_period && slice_length(heading->event));
}

/* Fills in `heading` and `frames`; false at the end. */
static bool scan_sample(struct scanner *scanner)
{
    scanner->heading = (struct script_line){.pid = -1, .tid = -1, .cpu = -1};
    scanner->frames.count = 0;
    while (slice_length(scanner->rest)) {
        struct slice before = scanner->rest;
        bool is_open = scanner->heading.kind == SCRIPT_HEADING || scanner->frames.count;
        struct script_line line = script_line_parse(slice_take_line(&scanner->rest),
                                                    is_open && !scanner->heading.has_frame);
        bool is_heading = line.kind == SCRIPT_HEADING && (line.has_time || !scanner->needs_time);
        if ((is_heading || line.kind == SCRIPT_BLANK) && is_sample(scanner)) {
            scanner->rest = before;
            break;
        }
        if (is_heading && is_open)
            note_bad_line(scanner);
        scanner->line_number++;
        if (is_heading)
            scanner->heading = line;
        if (is_heading ? line.has_frame
                       : line.kind == SCRIPT_FRAME && (is_open || !scanner->needs_time))
            vec_push(&scanner->frames, line.frame);
        else if (line.kind == SCRIPT_SOURCE && scanner->frames.count)
            add_source(&vec_last(&scanner->frames), &line.frame);
        else if (!is_heading && line.kind != SCRIPT_BLANK && line.kind != SCRIPT_IGNORED)
            note_bad_line(scanner);
    }
    return is_sample(scanner);
}

static const char *spelling_of_event(const struct script_line *heading)
{
    return slice_length(heading->event) ? slice_as_name(heading->event) : intern(FOLDED_EVENT);
}

/* Finds the events and the times. Events past the limit get no number. */
static void describe_input(struct script_reader *reader, struct slice text)
{
    struct scanner scanner = scanner_over(text);
    struct source_info *info = &reader->info;
    AUTO_FREE string_vec spellings = {0};
    info->first_time = UINT64_MAX;
    while (scan_sample(&scanner)) {
        info->first_time = MIN(info->first_time, scanner.heading.time);
        info->last_time = MAX(info->last_time, scanner.heading.time);
        const char *spelling = spelling_of_event(&scanner.heading);
        if (spellings.count > RECORDED_EVENTS_MAX ||
            index_map_find(&reader->events, (uintptr_t)spelling))
            continue;
        *index_map_insert(&reader->events, (uintptr_t)spelling, NULL) = (uint32_t)spellings.count;
        vec_push(&spellings, spelling);
        struct source_event event = {.name = event_name_without_modifiers(spelling, false)};
        if (scanner.heading.has_period)
            generic_event_encode(event.name, &event.attr);
        vec_push(&info->events, event);
    }
    events_tell_apart(info->events.items, &spellings);
    vec_free(&scanner.frames);
}

static void reader_free(struct script_reader *reader)
{
    vec_free(&reader->info.events);
    index_map_free(&reader->events);
    index_map_free(&reader->locations);
    buf_free(&reader->description);
    vec_free(&reader->frames);
    vec_free(&reader->stack);
}

struct time_range script_input_span(struct slice text)
{
    struct script_reader reader = {0};
    describe_input(&reader, text);
    reader_free(&reader);
    const struct source_info *info = &reader.info;
    return info->last_time ? (struct time_range){info->first_time, info->last_time + 1}
                           : (struct time_range){0, 0};
}

static bool is_in_kernel(const struct script_frame *frame)
{
    return frame->address >> 56 == 0xff;
}

static struct object *object_of(struct profile *profile, const struct script_frame *frame)
{
    struct object_key key = {.kind = OBJECT_UNKNOWN, .path = slice_as_name(frame->object)};
    if (is_in_kernel(frame) && (!slice_length(frame->object) || strstr(key.path, "vmlinux") ||
                                text_starts_with(key.path, KERNEL_MAPPING)))
        key = (struct object_key){.kind = OBJECT_KERNEL, .path = KERNEL_MAPPING};
    else if (is_in_kernel(frame) && strcmp(key.path, "[unknown]") && strcmp(key.path, "[vsyscall]"))
        key.kind = OBJECT_MODULE;
    return object_store_get(profile->objects, &key);
}

/* A function and those inlined into it, innermost first, are one location. */
static location_id location_of(struct script_reader *reader, const struct script_frame *frames,
                               size_t count)
{
    struct buf *description = &reader->description;
    buf_truncate(description, 0);
    for (const struct script_frame *frame = frames; frame < frames + count; frame++) {
        const struct slice parts[] = {frame->symbol, frame->object, frame->file};
        for (const struct slice *part = parts; part < parts + COUNT_OF(parts); part++) {
            buf_add(description, part->start ?: "", slice_length(*part));
            buf_putc(description, '\n');
        }
        if (frame->line)
            buf_printf(description, "%" PRIu32, frame->line);
        buf_putc(description, is_in_kernel(frame) ? 'k' : 'u');
    }
    bool is_new;
    location_id *location =
        index_map_insert(&reader->locations, (uintptr_t)intern(description->data), &is_new);
    if (!is_new)
        return *location;
    struct object *object = object_of(reader->profile, &frames[count - 1]);
    reader->frames.count = 0;
    for (size_t i = 0; i < count; i++)
        vec_push(&reader->frames,
                 {object_named_function(object, slice_as_name(frames[i].symbol)),
                  slice_length(frames[i].file) ? slice_as_name(frames[i].file) : NULL,
                  frames[i].line, i + 1 < count});
    return *location = locations_add_named(reader->profile->locations, reader->frames.items,
                                           (uint32_t)count);
}

static bool is_cut_mark(const struct script_frame *frame)
{
    return slice_length(frame->symbol) && text_starts_with(frame->symbol.start, "[truncated]");
}

static void build_stack(struct script_reader *reader, const struct script_frame *frames,
                        size_t count)
{
    u32_vec *stack = &reader->stack;
    stack->count = 0;
    bool is_cut = count > 1 && is_cut_mark(&frames[count - 1]);
    is_cut |= count > TEXT_DEPTH_MAX;
    count = MIN(count - is_cut, TEXT_DEPTH_MAX);
    for (size_t first = 0, host; first < count; first = host + 1) {
        for (host = first; host + 1 < count && frames[host].is_inlined &&
                           frames[host + 1].address == frames[host].address;)
            host++;
        vec_push(stack, location_of(reader, frames + first, host + 1 - first));
    }
    if (!count)
        vec_push(stack, location_of(reader, &(struct script_frame){0}, 1));
    if (is_cut || stack->count == PERFS_DEPTH_LIMIT)
        vec_push(stack, LOCATION_TRUNCATED);
}

static void add_sample(struct script_reader *reader, const struct scanner *scanner)
{
    const struct script_line *heading = &scanner->heading;
    uint32_t event = *index_map_find(&reader->events, (uintptr_t)spelling_of_event(heading));
    const char *comm = slice_length(heading->comm) ? slice_as_name(heading->comm) : NULL;
    struct context context = {profile_input_event(reader->profile, event),
                              {{[LABEL_COMM] = comm ? interned_number(comm) : 0,
                                [LABEL_PID] = label_of_number(heading->pid),
                                [LABEL_TID] = label_of_number(heading->tid),
                                [LABEL_CPU] = label_of_number(heading->cpu)}},
                              .waking = 0};
    build_stack(reader, scanner->frames.items, scanner->frames.count);
    profile_add_stack(reader->profile,
                      &(struct named_stack){.context = context,
                                            .frames = reader->stack.items,
                                            .depth = reader->stack.count,
                                            .samples = 1,
                                            .period = heading->has_period ? heading->period : 1,
                                            .time = heading->time});
}

static struct error *check_input(const struct source_info *info, const char *name,
                                 const time_range_vec *times)
{
    if (!info->events.count)
        return error_new(
            "%s looks like the text of perf script, but has no whole sample; " SCRIPT_FORM, name);
    if (info->events.count > RECORDED_EVENTS_MAX)
        return error_new("%s has more than %d events; record fewer", name, RECORDED_EVENTS_MAX);
    if (times->count && !info->last_time)
        return error_new("the samples of %s have no times; leave out --time", name);
    return NULL;
}

struct error *script_input_read(struct profile *profile, const char *name, struct slice text,
                                const time_range_vec *times)
{
    struct script_reader reader = {.profile = profile};
    struct scanner scanner = scanner_over(text);
    describe_input(&reader, text);
    struct error *error = check_input(&reader.info, name, times);
    if (!error)
        profile_begin_input(profile, &reader.info);
    while (!error && scan_sample(&scanner))
        if (time_ranges_allow(times, scanner.heading.time))
            add_sample(&reader, &scanner);
    if (scanner.bad_lines)
        notes_add(&profile->notes, "bad-script-lines", NULL, SCRIPT_FORM,
                  "%s:%" PRIu64 ": this line is no part of a sample; lines left out: %" PRIu64,
                  name, scanner.first_bad_line, scanner.bad_lines);
    vec_free(&scanner.frames);
    reader_free(&reader);
    return error;
}
