/* Ties a listing's instructions to source lines, through their chains of inlined calls. */
#include "annotate/listing_steps.h"

#include "base/map.h"
#include "symbols/dwarf/source_file.h"

struct origin_key {
    const struct function *function;
    uint32_t parent, line;
};

MAP_DEFINE(origin_map, struct origin_key, uint32_t);

struct linker {
    struct listing *listing;
    const struct source_options *options;
    struct index_map files, lines, hosts;
    struct origin_map origins, calls;
};

static bool *find_comments(struct arena *arena, const struct source_file *source,
                           enum language language)
{
    bool *starts_in_comment = arena_alloc(arena, source->lines.count + 1);
    struct highlighter highlighter = {.language = language};
    for (size_t i = 0; i < source->lines.count; i++) {
        starts_in_comment[i] = highlighter.in_comment;
        highlighter.rest = source->lines.items[i];
        highlighter_skip_line(&highlighter);
    }
    return starts_in_comment;
}

static uint32_t add_file(struct linker *linker, const char *name)
{
    struct listing *listing = linker->listing;
    bool is_new;
    uint32_t *index = index_map_insert(&linker->files, (uintptr_t)name, &is_new);
    if (is_new) {
        struct listing_file file = {
            .source = source_file_load(listing->function->object, name, linker->options),
            .language = language_of_path(name)};
        file.starts_in_comment = find_comments(&listing->arena, file.source, file.language);
        *index = (uint32_t)listing->files.count;
        vec_push(&listing->files, file);
    }
    return *index;
}

static uint32_t add_line(struct linker *linker, const struct frame *frame)
{
    struct listing_line line = {NO_INDEX, 0};
    if (frame->file && frame->line)
        line = (struct listing_line){add_file(linker, frame->file), frame->line};
    bool is_new;
    uint32_t *index =
        index_map_insert(&linker->lines, (uint64_t)line.file << 32 | line.number, &is_new);
    if (is_new) {
        *index = (uint32_t)linker->listing->lines.count;
        vec_push(&linker->listing->lines, line);
    }
    return *index;
}

static uint32_t add_origin(struct linker *linker, uint32_t parent, const struct frame *frame)
{
    struct listing *listing = linker->listing;
    struct origin_key key = {parent == NO_INDEX ? listing->function : frame->function, parent,
                             add_line(linker, frame)};
    bool is_new;
    uint32_t *index = origin_map_insert(&linker->origins, key, &is_new);
    if (is_new) {
        *index = (uint32_t)listing->origins.count;
        struct listing_origin origin = {parent, key.line, *index, key.function, false};
        key.line = NO_INDEX; /* stands for the call as a whole */
        uint32_t *first = origin_map_insert(&linker->calls, key, &is_new);
        origin.scope = *first = is_new ? *index : *first;
        vec_push(&listing->origins, origin);
        if (parent != NO_INDEX)
            listing->origins.items[parent].has_callees = true;
    }
    return *index;
}

/* Returns the innermost origin. A function that is inlined into itself starts at its outer copy. */
static uint32_t add_chain(struct linker *linker, const struct frames *frames)
{
    struct listing *listing = linker->listing;
    uint32_t depth = frames->count;
    while (depth && frames->items[depth - 1].function != listing->function)
        depth--;
    if (!depth)
        depth = frames->count;
    if (depth < frames->count && set_add(&linker->hosts, (uintptr_t)frames_host(frames)))
        vec_push(&listing->hosts, frames_host(frames));
    uint32_t origin = NO_INDEX;
    while (depth--)
        origin = add_origin(linker, origin, &frames->items[depth]);
    return origin;
}

static uint32_t add_run(struct listing *listing, uint32_t origin, uint32_t outer, uint32_t first)
{
    vec_push(&listing->runs, (struct listing_run){origin, outer, first});
    return (uint32_t)listing->runs.count - 1;
}

static void find_runs(struct listing *listing)
{
    uint32_t outer = NO_INDEX, inner = NO_INDEX;
    for (uint32_t i = 0; i < listing->instructions.count; i++) {
        struct listing_instruction *instruction = &listing->instructions.items[i];
        uint32_t own = listing_origin_under(listing, instruction->origin, NO_INDEX);
        /* The line is repeated when its own code resumes after inlined code. */
        bool resumes = own == instruction->origin && inner != NO_INDEX;
        if (outer == NO_INDEX || i == listing->parts.items[instruction->part].first || resumes ||
            listing->runs.items[outer].origin != own) {
            outer = add_run(listing, own, NO_INDEX, i);
            inner = NO_INDEX;
        }
        if (own != instruction->origin &&
            (inner == NO_INDEX || listing->runs.items[inner].origin != instruction->origin))
            inner = add_run(listing, instruction->origin, outer, i);
        instruction->run = inner == NO_INDEX ? outer : inner;
    }
}

/* One note for them all, since a package's sources are missing by the dozen. */
static void note_files(struct listing *listing, enum source_state state, const char *problem)
{
    const struct source_file *first = NULL;
    size_t count = 0;
    vec_each (file, &listing->files)
        if (file->source->state == state && !count++)
            first = file->source;
    const char *object = listing->function->object->name;
    if (count == 1)
        notes_add(&listing->notes, problem, object, first->cure, "%s", first->problem);
    else if (count)
        notes_add(&listing->notes, problem, object, first->cure, "%s (one of %zu such files)",
                  first->problem, count);
}

static void note_problems(struct listing *listing)
{
    const char *object = listing->function->object->name;
    if (!listing->files.count)
        notes_add(&listing->notes, "no-debug-info", object,
                  "build it with -g, or install its debug package", "%s has no source lines for %s",
                  object, listing->function->name);
    vec_each (line, &listing->lines) {
        struct source_file *source =
            line->file == NO_INDEX ? NULL : listing->files.items[line->file].source;
        if (source && line->number > source->lines.count)
            source_file_mark_short(source);
    }
    note_files(listing, SOURCE_STALE, "source-stale");
    note_files(listing, SOURCE_MISSING, "source-missing");
}

/* After link-time optimisation the declaration may have a relative path, and lines a full one. */
static const char *own_file(const struct listing *listing)
{
    const char *declared = listing->function->file;
    for (size_t i = 0; declared[0] != '/' && i < listing->instructions.count; i++) {
        const char *file = listing->instructions.items[i].frames->items[0].file;
        if (file && path_has_tail(file, declared))
            return file;
    }
    return declared;
}

void listing_link_source(struct listing *listing, const struct source_options *options)
{
    struct linker linker = {.listing = listing, .options = options};
    if (listing->function->file)
        add_file(&linker, own_file(listing));
    vec_each (instruction, &listing->instructions)
        instruction->origin = add_chain(&linker, instruction->frames);
    find_runs(listing);
    note_problems(listing);
    index_map_free(&linker.files);
    index_map_free(&linker.lines);
    index_map_free(&linker.hosts);
    origin_map_free(&linker.origins);
    origin_map_free(&linker.calls);
}
