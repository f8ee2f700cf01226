#include "probe/suggest.h"

#include <inttypes.h>

#include "base/intern.h"
#include "base/text.h"
#include "probe/sites/places.h"

enum { MAX_HANDY_NAME = 48 }; /* past this, FILE:LINE reads better than FUNC:N */

static const char *point_text(struct probe_point point)
{
    AUTO_FREE struct buf text = {0};
    probe_point_print(&point, &text);
    return intern(buf_text(&text));
}

static bool names_only(struct finder *finder, const struct probe_point *point,
                       const struct function *function)
{
    struct matches matches;
    struct error *error = matches_find(finder, point, &matches);
    bool is_exact =
        !error && !matches.is_glob && (matches.functions.count || matches.symbols.count == 1);
    vec_each (found, &matches.functions)
        is_exact &= !function->file ||
                    ((*found)->file == function->file && (*found)->line == function->line);
    matches_free(&matches);
    error_free(error);
    return is_exact;
}

/* The shortest spelling that stands for this function and no namesake. */
static bool spell_function(struct finder *finder, const struct function *function,
                           struct probe_point *out)
{
    AUTO_FREE struct buf stem = {0};
    name_add_stem(&stem, function->name);
    const char *file = function->file ? path_base_name(function->file) : NULL;
    const struct probe_point spellings[] = {
        {.function = intern(buf_text(&stem))},
        {.function = function->full_name},
        {.function = function->name, .file = file},
        {.function = function->full_name, .file = file},
        {.function = function->name, .file = function->file},
        {.function = function->linkage_name},
    };
    for (size_t i = 0; i < COUNT_OF(spellings); i++) {
        *out = spellings[i];
        if (names_only(finder, out, function))
            return true;
    }
    return false;
}

static bool spell_within_function(struct finder *finder, const struct code_position *position,
                                  struct probe_point *out, place_vec *places)
{
    const struct function *function = position->function;
    if (!function || !same_file(function->file, position->file) || function->line > position->line)
        return false;
    region_vec regions = {0};
    regions_add_function(&finder->code, function, &regions);
    vec_each (region, &regions)
        region_places(region, position->line, 0, places);
    regions_free(&regions);
    if (!places->count || !spell_function(finder, function, out) ||
        strlen(out->function) > MAX_HANDY_NAME ||
        (out->function == function->linkage_name && out->function != function->name))
        return false;
    out->line = position->line - function->line;
    return true;
}

/* The rest of a statement that spans lines is probed where the statement begins. */
static uint32_t nearest_line(const struct region *region, uint32_t wanted)
{
    AUTO_FREE u32_vec lines = {0};
    region_lines(region, &lines);
    uint32_t best = lines.count ? lines.items[0] : wanted;
    vec_each (line, &lines)
        if (*line <= wanted)
            best = *line;
    return best;
}

static void spell_within_file(struct finder *finder, const struct code_position *position,
                              struct probe_point *out, place_vec *places)
{
    region_vec regions = {0};
    *out = (struct probe_point){.file = path_base_name(position->file), .line = position->line};
    regions_add_files(&finder->code, out->file, &regions);
    if (regions.count > 1)
        out->file = position->file;
    vec_each (region, &regions) {
        if (!same_file(region->file, position->file) || places->count)
            continue;
        region_places(region, out->line, 0, places);
        if (!places->count)
            region_places(region, out->line = nearest_line(region, out->line), 0, places);
    }
    regions_free(&regions);
}

static struct suggestion *statement_at(struct suggestions *out, uint32_t column)
{
    vec_each (statement, &out->statements)
        if (statement->column == column)
            return statement;
    return vec_push(&out->statements, (struct suggestion){.column = column});
}

/* The statement that an instruction is part of: with markers, the last to begin on its left;
 * otherwise, the last to begin before it in the code. */
static const struct line_row *owning_statement(const struct host_function *host,
                                               const row_vec *statements,
                                               const struct line_row *code)
{
    const struct line_row *best = NULL;
    vec_each (row, statements) {
        if (host->marks_statements
                ? (*row)->column <= code->column && (!best || (*row)->column > best->column)
                : (*row)->address <= code->address)
            best = *row;
    }
    return best;
}

static void weigh_statements(const struct code_position *position, const struct code_place *place,
                             struct suggestions *out)
{
    AUTO_FREE row_vec rows = {0};
    place_statement_rows(place, &rows);
    vec_each (row, &rows)
        statement_at(out, (*row)->column);
    for (size_t i = 0; i < position->weight_count; i++) {
        uint64_t address = position->weights[i].address.v;
        const struct line_row *code = unit_row_at(place->host->unit, address);
        if (!code || code->line != place->line || code->file != place->file ||
            !scope_touches(place->instance, address))
            continue;
        const struct line_row *owner = owning_statement(place->host, &rows, code);
        if (owner)
            statement_at(out, owner->column)->weight += position->weights[i].weight;
    }
}

static int compare_columns(const void *a, const void *b)
{
    return COMPARE(((const struct suggestion *)a)->column, ((const struct suggestion *)b)->column);
}

static struct error *suggest_line(struct finder *finder, const struct code_position *position,
                                  struct suggestions *out)
{
    struct probe_point point;
    AUTO_FREE place_vec places = {0};
    if (!spell_within_function(finder, position, &point, &places))
        spell_within_file(finder, position, &point, &places);
    if (!places.count)
        return error_new("%s has no code that can be probed", position->file);
    point.kind = POINT_LINE;
    out->line = places.items[0].line;
    AUTO_FREE struct index_map weighed = {0};
    vec_each (place, &places)
        if (set_add(&weighed, (uintptr_t)place->instance))
            weigh_statements(position, place, out);
    statement_at(out, places.items[0].column);
    vec_sort(&out->statements, compare_columns);
    for (size_t i = 0; i < out->statements.count; i++) {
        struct suggestion *statement = &out->statements.items[i];
        bool is_first = statement->column == places.items[0].column;
        point.column = is_first ? 0 : statement->column;
        statement->point = point_text(point);
        double best = out->statements.items[out->hottest].weight;
        if (statement->weight > best || (is_first && statement->weight >= best))
            out->hottest = i;
    }
    return NULL;
}

static bool means_address(struct finder *finder, struct probe_point point, elf_addr address)
{
    AUTO_FREE place_vec places = {0};
    struct probe_definition definition = {.text = "", .point = point};
    struct error *error =
        places_find(finder, &definition, &(struct probe_options){0}, false, &places);
    error_free(error);
    return !error && places.count == 1 && places.items->address == address.v;
}

/* By a demangled name, if there is one that stands for this symbol alone. */
static struct error *spell_address(struct finder *finder, elf_addr address, struct probe_point *out)
{
    struct symbol symbol;
    if (!object_symbol_at(finder->object, address, &symbol))
        return error_new("no symbol of %s covers 0x%" PRIx64 "; install its debug data",
                         finder->object->name, address.v);
    *out = (struct probe_point){.kind = POINT_OFFSET,
                                .function = symbol.linkage_name,
                                .offset = address.v - symbol.range.start.v};
    const struct function *host = object_host_at(finder->object, address, DEPTH_DEBUG);
    const char *names[] = {symbol.name, host->name, host->full_name};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        out->function = names[i];
        if (means_address(finder, *out, address))
            return NULL;
    }
    out->function = symbol.linkage_name;
    if (!object_only_symbol(finder->object, symbol.linkage_name, &symbol))
        out->file = host->file;
    return NULL;
}

struct error *probe_suggest(const struct code_position *position, struct suggestions *out)
{
    struct finder finder;
    struct probe_point point;
    *out = (struct suggestions){.line = position->line};
    struct error *error = finder_open(&finder, position->object, NULL);
    if (error)
        return error;
    finder.code.copies_max = position->copies_max;
    if (position->has_address)
        error = spell_address(&finder, position->address, &point);
    else if (position->file && position->line && finder.code.info)
        error = suggest_line(&finder, position, out);
    else if (!position->function)
        error = reader_need_info(&finder.code, "a line");
    else if (!spell_function(&finder, position->function, &point))
        point = (struct probe_point){.function = position->function->name};
    if (!error && !out->statements.count)
        vec_push(&out->statements, (struct suggestion){.point = point_text(point)});
    out->is_partial = finder.code.has_left_out_copies;
    finder_close(&finder);
    return error;
}

struct error *probe_spell_function(struct object *object, const struct function *function,
                                   const char **out)
{
    struct suggestions spellings;
    struct error *error =
        probe_suggest(&(struct code_position){object, .function = function}, &spellings);
    if (!error)
        *out = spellings.statements.items[0].point;
    vec_free(&spellings.statements);
    return error;
}
