#include "probe/sites/places.h"

#include <ctype.h>
#include <errno.h>
#include <fnmatch.h>
#include <inttypes.h>

#include "base/nearest.h"
#include "base/text.h"
#include "probe/sites/kernel_names.h"
#include "probe/sites/stack_check.h"
#include "probe/sites/warnings.h"
#include "symbols/elf/markers.h"

static void offer_unit_files(Dwarf_Die *unit, struct nearest *nearest)
{
    Dwarf_Files *files;
    size_t count;
    const char *name = dwarf_diename(unit);
    if (name)
        nearest_offer(nearest, path_base_name(name));
    /* Listing a unit's headers means reading its whole line table. */
    if (text_ends_with(nearest->wanted, ".c") || dwarf_getsrcfiles(unit, &files, &count))
        return;
    for (size_t i = 0; i < count; i++)
        if ((name = dwarf_filesrc(files, i, NULL, NULL)))
            nearest_offer(nearest, path_base_name(name));
}

static struct error *unknown_file(struct finder *finder, const char *file)
{
    enum { MAX_SEARCHED_UNITS = 5000 };
    struct nearest nearest = {.wanted = path_base_name(file)};
    Dwarf_CU *unit = NULL;
    Dwarf_Die die;
    for (int i = 0; i < MAX_SEARCHED_UNITS && !dwarf_get_units(debug_info_dwarf(finder->code.info),
                                                               unit, &unit, NULL, NULL, &die, NULL);
         i++)
        offer_unit_files(&die, &nearest);
    return nearest_advise(&nearest,
                          error_new("%s has no code from a file '%s'", finder->object->name, file),
                          "name it as it was compiled, or by the end of its path");
}

static void add_function_regions(struct finder *finder, struct matches *matches, region_vec *out)
{
    if (!matches->functions.count) {
        vec_each (symbol, &matches->symbols) {
            struct host_function *host = reader_host_at(&finder->code, symbol->range.start.v);
            if (host && scope_function(host->root))
                vec_push(&matches->functions, host->root->function);
        }
    }
    vec_each (function, &matches->functions)
        regions_add_function(&finder->code, *function, out);
}

struct error *regions_find(struct finder *finder, const struct probe_definition *definition,
                           region_vec *out)
{
    const struct probe_point *point = &definition->point;
    struct error *error;
    if (point->function) {
        struct matches matches;
        error = matches_find(finder, point, &matches);
        if (!error && !(error = reader_need_info(&finder->code, "a line")))
            add_function_regions(finder, &matches, out);
        matches_free(&matches);
        if (!error && !out->count)
            error = error_new("%s has no line table; build its file with -g", point->function);
        /* What is no function may be a file with an unusual ending, or none. */
        if (error && error->code == ENOENT && finder->code.info && !point->file)
            regions_add_files(&finder->code, point->function, out);
    } else {
        error = reader_need_info(&finder->code, "a line");
        if (!error)
            regions_add_files(&finder->code, point->file, out);
        if (!error && !out->count)
            error = unknown_file(finder, point->file);
        if (error)
            error->code = ENOENT;
    }
    if (!out->count)
        return probe_error_at(error, definition->text,
                              point->function ? point->function_span : point->file_span);
    error_free(error);
    return NULL;
}

static uint32_t line_base(const struct region *region)
{
    return region->function ? region->function->line : 0;
}

static struct error *no_code(const struct probe_point *point, const struct region *region)
{
    AUTO_FREE u32_vec lines = {0};
    region_lines(region, &lines);
    uint32_t base = line_base(region), wanted = base + point->line;
    size_t after = vec_bisect(line, &lines, *line < wanted);
    const char *name = point->function ? point->function : point->file;
    struct error *error;
    if (after < lines.count && lines.items[after] == wanted)
        error =
            error_new("no statement of that line is at column %" PRIu32 "; leave the column out",
                      point->column);
    else if (after && after < lines.count)
        error = error_new("%s:%" PRIu32 " has no code; the nearest lines with code are %s:%" PRIu32
                          " and %s:%" PRIu32,
                          name, point->line, name, lines.items[after - 1] - base, name,
                          lines.items[after] - base);
    else if (lines.count)
        error = error_new("%s:%" PRIu32 " has no code; the nearest line with code is %s:%" PRIu32,
                          name, point->line, name, lines.items[after ? after - 1 : 0] - base);
    else
        error = error_new("%s has no lines with code", name);
    if (base && point->line >= base && after == lines.count)
        error_advise(error, "a function's lines count from its declaration, which is 0");
    return error;
}

static void add_without_spaces(struct buf *out, const char *text, bool has_escapes)
{
    for (; *text; text++) {
        if (has_escapes && *text == '\\' && text[1] && !isspace((unsigned char)text[1])) {
            buf_add(out, text++, 2);
        } else if (!isspace((unsigned char)*text) && !(has_escapes && *text == '\\')) {
            buf_putc(out, *text);
        }
    }
}

/* A lazy pattern is a glob for the whole line that takes no notice of spaces. */
static bool line_matches(const char *pattern, const char *line)
{
    AUTO_FREE struct buf glob = {0}, text = {0};
    add_without_spaces(&glob, pattern, true);
    add_without_spaces(&text, line, false);
    return !fnmatch(buf_text(&glob), buf_text(&text), 0);
}

static struct error *add_pattern_places(struct finder *finder, const struct region *region,
                                        const char *pattern, place_vec *out)
{
    const struct source_file *source = finder_source(finder, region->file);
    struct error *error = NULL;
    if (source->state == SOURCE_MISSING)
        error = error_new("a pattern needs the source: %s; %s", source->problem, source->cure);
    else if (source->state == SOURCE_STALE)
        finder_warn(finder, "%s, so the pattern may pick the wrong lines", source->problem);
    AUTO_FREE u32_vec lines = {0};
    region_lines(region, &lines);
    vec_each (line, &lines)
        if (source_file_line(source, *line) &&
            line_matches(pattern, source_file_line(source, *line)))
            region_places(region, *line, 0, out);
    return error;
}

static struct error *line_places(struct finder *finder, const struct probe_definition *definition,
                                 place_vec *out)
{
    const struct probe_point *point = &definition->point;
    region_vec regions = {0};
    struct error *error = regions_find(finder, definition, &regions);
    if (error)
        return error;
    vec_each (region, &regions) {
        if (point->kind == POINT_LINE)
            region_places(region, line_base(region) + point->line, point->column, out);
        else if (!error)
            error = add_pattern_places(finder, region, point->pattern, out);
    }
    if (!error && !out->count && point->kind == POINT_LINE)
        error = no_code(point, &regions.items[0]);
    else if (!error && !out->count)
        error = error_new("the pattern matches no line with code; it must match a whole line, so "
                          "put * around a part of one");
    regions_free(&regions);
    return error ? probe_error_at(error, definition->text, point->detail_span) : NULL;
}

static struct error *function_places(struct finder *finder,
                                     const struct probe_definition *definition,
                                     const struct probe_options *options, place_vec *out)
{
    const struct probe_point *point = &definition->point;
    struct matches matches;
    struct error *error = matches_find(finder, point, &matches);
    if (!error && point->kind != POINT_OFFSET && symbol_is_cold(point->function) &&
        !matches.is_glob)
        error = error_new("%s is a part of a function, not an entry; probe a line in it, or %s+0",
                          point->function, point->function);
    if (!error)
        error = entry_places(finder, &matches, out);
    if (!error && !out->count) {
        error =
            error_new("%s has no code of its own in %s; name the object that defines it with -x",
                      point->function, finder->object->name);
        error->code = ENOENT;
    }
    struct text_span span = error ? point->function_span : point->detail_span;
    if (!error && point->kind == POINT_OFFSET)
        error = offset_places(finder, point, &matches, out);
    else if (!error && point->kind == POINT_RETURN)
        error = return_places(finder, point, options->return_instructions, out);
    matches_free(&matches);
    return error ? probe_error_at(error, definition->text, span) : NULL;
}

static bool is_freed_after_boot(struct finder *finder, uint64_t address)
{
    struct object_section section;
    return object_is_kernel(finder->object) &&
           object_section_at(finder->object, (elf_addr){address}, &section) &&
           (text_starts_with(section.name, ".init") ||
            (finder->object->kind == OBJECT_KERNEL && text_starts_with(section.name, ".exit")));
}

static void skip_prologue(struct code_place *place)
{
    struct host_function *host = place->host;
    if (host && !host->is_optimized && die_language(&host->root->die) != DIE_GO &&
        place->kind == PLACE_PLAIN && place->address == host->root->entry) {
        place->is_called &= place->address == host->body;
        place->address = host->body;
        place->view = LAST_VIEW;
    }
}

/* Where several places share an address, the one that was found first stays. */
static void drop_repeats(struct finder *finder, place_vec *places)
{
    AUTO_FREE struct index_map seen = {0};
    size_t kept = 0;
    vec_each (place, places) {
        bool is_new;
        uint32_t *first = index_map_insert(&seen, place->address, &is_new);
        if (is_new) {
            *first = kept;
            places->items[kept++] = *place;
        } else if (place->host && place->host == places->items[*first].host &&
                   place->function == places->items[*first].function &&
                   place->instance != places->items[*first].instance) {
            finder_warn(
                finder,
                "several inlined calls of %s begin at one instruction, where only one is reported",
                place->name);
        }
    }
    places->count = kept;
}

static int compare_places(const void *a, const void *b)
{
    return COMPARE(((const struct code_place *)a)->address,
                   ((const struct code_place *)b)->address);
}

static bool is_called(const struct code_place *place)
{
    struct symbol symbol;
    return place->kind == PLACE_PLAIN && !place->lost_instance &&
           !(place->instance && place->instance->parent) &&
           object_symbol_at(place->reader->object, (elf_addr){place->address}, &symbol) &&
           symbol.range.start.v == place->address;
}

static struct error *code_places(struct finder *finder, const struct probe_definition *definition,
                                 const struct probe_options *options, bool reads_variables,
                                 place_vec *out)
{
    enum point_kind kind = definition->point.kind;
    struct error *error = kind == POINT_LINE || kind == POINT_PATTERN
                              ? line_places(finder, definition, out)
                              : function_places(finder, definition, options, out);
    if (error)
        return error;
    vec_each (place, out)
        place->is_called = is_called(place);
    if (kind != POINT_OFFSET)
        places_skip_stack_checks(out);
    places_warn(finder, out, kind);
    if (reads_variables && kind != POINT_OFFSET)
        vec_each (place, out)
            skip_prologue(place);
    return NULL;
}

struct error *places_find(struct finder *finder, const struct probe_definition *definition,
                          const struct probe_options *options, bool reads_variables, place_vec *out)
{
    const struct probe_point *point = &definition->point;
    struct error *error = point->marker
                              ? marker_places(finder, point->marker, out)
                              : code_places(finder, definition, options, reads_variables, out);
    if (error)
        return point->marker ? probe_error_at(error, definition->text, point->function_span)
                             : error;
    vec_keep_if(place, out, !is_freed_after_boot(finder, place->address));
    drop_repeats(finder, out);
    vec_sort(out, compare_places);
    if (out->count)
        return NULL;
    return probe_error_at(
        error_new("that code is in an init section, which the kernel frees once it has run"),
        definition->text, (struct text_span){0, strcspn(definition->text, " ")});
}

struct error *site_of_place(const struct code_place *place, struct probe_site *out)
{
    static const enum site_kind kinds[] = {[PLACE_PLAIN] = SITE_PLAIN,
                                           [PLACE_RETURNED] = SITE_RETURN_PROBE,
                                           [PLACE_RETURN] = SITE_RETURN,
                                           [PLACE_TAIL_CALL] = SITE_TAIL_CALL};
    struct object *object = place->reader->object;
    struct symbol symbol;
    *out = (struct probe_site){.kind = kinds[place->kind],
                               .address = {place->address},
                               .function = place->function ? place->function->name : place->name,
                               .is_inlined = place->lost_instance ||
                                             (place->instance && place->instance->parent),
                               .file = place->file,
                               .line = place->line,
                               .column = place->column};
    if (!object_symbol_at(object, out->address, &symbol))
        symbol = (struct symbol){.name = object->name};
    const struct marker *marker = place->marker;
    out->semaphore = marker ? marker->semaphore : (elf_addr){0};
    if (out->semaphore.v && !object_elf_to_offset(object, out->semaphore, &out->semaphore_offset))
        return error_new("the semaphore of %s is not in %s, so the marker cannot be enabled",
                         marker->name, object->name);
    out->symbol = symbol.name;
    out->symbol_offset = place->address - symbol.range.start.v;
    if (object_is_kernel(object) ? (out->place = kernel_place(object, place->address)) != NULL
                                 : object_elf_to_offset(object, out->address, &out->offset))
        return NULL;
    if (object_is_kernel(object) && symbol.linkage_name)
        return error_new("%s has several symbols named %s, which the kernel cannot tell apart; "
                         "probe its caller",
                         object->name, symbol.linkage_name);
    return error_new("%s has no code at 0x%" PRIx64
                     "; if it is a debug file, name the program itself",
                     object->name, place->address);
}
