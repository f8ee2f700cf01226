#include "code/scopes/host.h"

static uint64_t entry_of(struct scope *scope)
{
    Dwarf_Attribute attribute;
    Dwarf_Addr entry;
    Dwarf_Word offset;
    uint64_t start = scope->ranges.count ? scope->ranges.items[0].start.v : 0;
    if (!dwarf_attr(&scope->die, DW_AT_entry_pc, &attribute))
        return start;
    if (!dwarf_formaddr(&attribute, &entry))
        return entry;
    return dwarf_formudata(&attribute, &offset) ? start : start + offset;
}

static bool has_location_list(Dwarf_Die *die)
{
    Dwarf_Attribute attribute;
    Dwarf_Block block;
    return dwarf_attr(die, DW_AT_location, &attribute) && dwarf_formblock(&attribute, &block);
}

static struct scope *add_scope(struct finder *finder, struct host *host, Dwarf_Die *die,
                               struct scope *parent, unsigned depth)
{
    struct scope *scope = arena_alloc(&finder->tables->arena, sizeof *scope);
    *scope = (struct scope){
        .die = *die, .parent = parent, .unit = host->unit, .number = host->scopes.count};
    scope->is_function = dwarf_tag(die) != DW_TAG_lexical_block;
    die_ranges(die, &scope->ranges);
    scope->entry = entry_of(scope);
    if (dwarf_hasattr(die, DW_AT_GNU_entry_view))
        scope->entry_view = die_number(die, DW_AT_GNU_entry_view, 0);
    vec_push(&host->scopes, scope);
    die_each_child(child, die)
    {
        int tag = dwarf_tag(&child);
        bool is_scope = tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine;
        if (is_scope && depth < MAX_DIE_DEPTH)
            add_scope(finder, host, &child, scope, depth + 1);
        else if (is_scope)
            host->is_cut = true;
        else if (!host->is_optimized && (tag == DW_TAG_variable || tag == DW_TAG_formal_parameter))
            host->is_optimized = has_location_list(&child);
    }
    return scope;
}

/* gcc restarts the count of views at each function, but libdw does not show where. Rows that come
 * before its first statement are the tail of the function before. */
static void restart_views(struct unit *unit, uint64_t entry)
{
    size_t first = unit_first_row(unit, entry), end = unit_first_row(unit, entry + 1);
    while (first < end && !unit->rows.items[first].is_statement)
        first++;
    for (size_t i = first; i < end; i++)
        unit->rows.items[i].view = i - first;
}

static uint64_t find_body(const struct host *host)
{
    uint64_t entry = host->root->entry, second = 0;
    vec_each (row, &host->rows) {
        if ((*row)->ends_prologue)
            return (*row)->address;
        if (!second && (*row)->is_statement && (*row)->address > entry)
            second = (*row)->address;
    }
    return second && !host->unit->marks_statements ? second : entry;
}

/* gcc leaves some functions, such as template instances, with no statement but the entry. Then
 * each change of line stands for one, as it does for other compilers. */
static bool supply_statements(struct host *host)
{
    size_t statements = 0;
    vec_each (row, &host->rows)
        statements += (*row)->is_statement;
    if (statements > host->root->ranges.count)
        return false;
    const struct row *previous = NULL;
    vec_each (row, &host->rows) {
        if ((*row)->line && (*row)->file && (!previous || previous->line != (*row)->line))
            ((struct row *)*row)->is_statement = true;
        previous = *row;
    }
    return true;
}

struct host *host_new(struct finder *finder, struct unit *unit, Dwarf_Die *die)
{
    struct host *host = arena_alloc(&finder->tables->arena, sizeof *host);
    host->unit = unit;

    host->root = add_scope(finder, host, die, NULL, 0);
    restart_views(unit, host->root->entry);
    vec_each (range, &host->root->ranges) {
        size_t end = unit_first_row(unit, range->end.v);
        for (size_t i = unit_first_row(unit, range->start.v); i < end; i++)
            vec_push(&host->rows, &unit->rows.items[i]);
    }
    host->is_optimized |= unit->marks_statements;
    /* Only gcc describes the calls of unoptimized code. */
    host->is_optimized |= !unit->is_gcc && (dwarf_hasattr(die, DW_AT_call_all_calls) ||
                                            dwarf_hasattr(die, DW_AT_GNU_all_call_sites));
    host->marks_statements = unit->marks_statements && !supply_statements(host);
    host->body = find_body(host);
    return host;
}

void host_free(struct host *host)
{
    if (!host)
        return;
    vec_each (scope, &host->scopes)
        vec_free(&(*scope)->ranges);
    vec_free(&host->scopes);
    vec_free(&host->rows);
    vec_free(&host->rows_by_line);
    vec_free(&host->instances);
    flow_graph_free(&host->graph);
}

const struct flow_graph *host_graph(struct finder *finder, struct host *host)
{
    if (!host->has_graph) {
        host->graph = flow_graph_read(finder->object, &host->root->ranges, host->root->entry);
        host->has_graph = true;
        finder->tables->weight += 2 * host->graph.nodes.count;
    }
    return &host->graph;
}

static int compare_by_line(const void *a, const void *b)
{
    const struct row *left = *(const struct row *const *)a, *right = *(const struct row *const *)b;
    return COMPARE(left->line, right->line) ?: COMPARE(left, right);
}

row_vec host_rows_of_line(struct host *host, uint32_t line)
{
    enum { FEW_ROWS = 1000 };
    if (host->rows.count < FEW_ROWS)
        return host->rows;
    row_vec *rows = &host->rows_by_line;
    if (!rows->count) {
        vec_each (row, &host->rows)
            vec_push(rows, *row);
        vec_sort(rows, compare_by_line);
    }
    size_t first = 0, end = rows->count;
    while (first < end) {
        size_t middle = first + (end - first) / 2;
        if (rows->items[middle]->line < line)
            first = middle + 1;
        else
            end = middle;
    }
    while (end < rows->count && rows->items[end]->line == line)
        end++;
    return (row_vec){.items = rows->items + first, .count = end - first};
}

const struct row *host_marker_at(const struct host *host, uint64_t address)
{
    const struct row *rows = host->unit->rows.items;
    for (size_t end = unit_first_row(host->unit, address + 1);
         end && rows[end - 1].address == address; end--)
        if (rows[end - 1].is_statement)
            return &rows[end - 1];
    return NULL;
}

/* 0 inside, 1 at the end of a range, and more the farther away. */
static uint64_t distance_to(const struct scope *scope, uint64_t address)
{
    uint64_t best = UINT64_MAX;
    vec_each (range, &scope->ranges) {
        if (address < range->start.v)
            best = MIN(best, range->start.v - address + 1);
        else
            best = MIN(best, address < range->end.v ? 0 : address - range->end.v + 1);
    }
    return best;
}

bool scope_touches(const struct scope *scope, uint64_t address)
{
    return distance_to(scope, address) <= 1 || scope->entry == address;
}

struct scope *host_scope_at(const struct host *host, uint64_t address)
{
    for (size_t i = host->scopes.count; i-- > 1;)
        if (!distance_to(host->scopes.items[i], address))
            return host->scopes.items[i];
    return host->root;
}

struct scope *scope_instance(struct scope *scope)
{
    while (!scope->is_function)
        scope = scope->parent;
    return scope;
}

static const char *unit_spelling(const struct unit *unit, const char *path)
{
    vec_each (file, &unit->files)
        if (*file == path)
            return path;
    vec_each (file, &unit->files)
        if (same_file(*file, path))
            return *file;
    return path;
}

const struct function *scope_function(struct finder *finder, struct scope *instance)
{
    if (!instance->function &&
        (instance->function = debug_info_function(finder->info, &instance->die)))
        instance->file = unit_spelling(instance->unit, instance->function->file);
    return instance->function;
}

bool function_is_closure(const struct function *function)
{
    return strstr(function->name, "operator()") || strstr(function->name, "{closure");
}

static int compare_place(const struct scope *scope, const char *file, uint64_t line)
{
    return COMPARE((uintptr_t)scope->file, (uintptr_t)file) ?: COMPARE(scope->function->line, line);
}

static int compare_instances(const void *a, const void *b)
{
    const struct scope *left = *(struct scope *const *)a, *right = *(struct scope *const *)b;
    return compare_place(left, right->file, right->function->line)
               ?: COMPARE(left->number, right->number);
}

/* The index of the first of the host's instances whose function is declared at or after a line. */
static size_t first_instance(struct finder *finder, struct host *host, const char *file,
                             uint64_t line)
{
    if (!host->instances.count) {
        vec_each (scope, &host->scopes)
            if ((*scope)->is_function && scope_function(finder, *scope))
                vec_push(&host->instances, *scope);
        vec_sort(&host->instances, compare_instances);
    }
    size_t low = 0, high = host->instances.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (compare_place(host->instances.items[middle], file, line) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Debug data does not say where a function's text ends, so a line belongs to the last function
 * that is declared before it. A lambda ends before the function around it does, so it must also
 * have code at the row. */
static const struct function *last_declared(struct finder *finder, struct host *host,
                                            const struct row *row)
{
    for (size_t end = first_instance(finder, host, row->file, (uint64_t)row->line + 1), first;
         end && host->instances.items[end - 1]->file == row->file; end = first) {
        first =
            first_instance(finder, host, row->file, host->instances.items[end - 1]->function->line);
        for (size_t i = first; i < end; i++) {
            const struct scope *scope = host->instances.items[i];
            if (!function_is_closure(scope->function) || scope_touches(scope, row->address))
                return scope->function;
        }
    }
    return NULL;
}

/* The function that owns the line, if it is a later one than `found` with no instance here. */
static Dwarf_Die *find_lost_owner(struct finder *finder, struct host *host, const struct row *row,
                                  const struct function *found)
{
    Dwarf_Die *best = NULL;
    uint32_t after = found ? found->line : 0;
    vec_each (candidate, &host->unit->functions) {
        if (candidate->line <= after || candidate->line > row->line ||
            !dwarf_hasattr(&candidate->die, DW_AT_inline))
            continue;
        const struct function *function = debug_info_function(finder->info, &candidate->die);
        if (function && same_file(function->file, row->file) && !function_is_closure(function)) {
            best = &candidate->die;
            after = candidate->line;
        }
    }
    return best;
}

static bool is_marker(const struct host *host, const struct row *row)
{
    return host->marks_statements && row->is_statement;
}

const struct function *row_function(struct finder *finder, struct host *host, const struct row *row)
{
    if (!is_marker(host, row))
        return scope_function(finder, scope_instance(host_scope_at(host, row->address)));
    const struct function *found = last_declared(finder, host, row);
    Dwarf_Die *lost = find_lost_owner(finder, host, row, found);
    return lost ? debug_info_function(finder->info, lost) : found;
}

static bool is_entered_by(const struct scope *scope, uint64_t address, uint32_t view)
{
    return scope->entry < address || (scope->entry == address && scope->entry_view <= view);
}

/* Instructions are moved across each other but markers are not, so the marker of an entry just
 * before the row says more than the ranges do. */
static struct scope *choose_instance(struct finder *finder, struct host *host,
                                     const struct row *row, const struct function *owner)
{
    struct scope *nearest = NULL, *latest = NULL;
    size_t count = 0;
    for (size_t i = first_instance(finder, host, row->file, owner->line);
         i < host->instances.count &&
         !compare_place(host->instances.items[i], row->file, owner->line);
         i++) {
        struct scope *scope = host->instances.items[i];
        if (scope->function->file != owner->file)
            continue;
        count++;
        if (!nearest || distance_to(scope, row->address) <= distance_to(nearest, row->address))
            nearest = scope;
        if (is_entered_by(scope, row->address, row->view) &&
            (!latest || is_entered_by(latest, scope->entry, scope->entry_view)))
            latest = scope;
    }
    if (count < 2 || !latest || latest == nearest)
        return nearest;
    /* In a function that is inlined into itself, the outer instance goes on after the inner. */
    for (const struct scope *outer = latest->parent; outer; outer = outer->parent)
        if (outer == nearest && !scope_touches(latest, row->address))
            return nearest;
    /* The marker of an entry follows no other entry, so the host need not be decoded for it. */
    if (row->line == owner->line && row->column == die_number(&latest->die, DW_AT_decl_column, 0))
        return latest->entry == row->address ? latest : nearest;
    return flow_graph_runs_straight(host_graph(finder, host), latest->entry, row->address)
               ? latest
               : nearest;
}

static bool host_has(const struct host *host, const struct scope *scope)
{
    return scope->number < host->scopes.count && host->scopes.items[scope->number] == scope;
}

struct scope *row_instance(struct finder *finder, struct host *host, const struct row *row)
{
    if (row->instance && host_has(host, row->instance))
        return row->instance;
    const struct function *owner = is_marker(host, row) ? row_function(finder, host, row) : NULL;
    struct scope *instance = owner ? choose_instance(finder, host, row, owner) : NULL;
    instance = instance ?: scope_instance(host_scope_at(host, row->address));
    ((struct row *)row)->instance = instance;
    return instance;
}

/* The innermost block of `instance` around `scope`; NULL if that is outside of it. */
static struct scope *block_within(struct scope *instance, struct scope *scope)
{
    struct scope *block = scope;
    for (; scope && scope != instance; scope = scope->parent)
        if (scope->is_function)
            block = scope->parent;
    return scope ? block : NULL;
}

/* A marker may lie outside of its block, but the line's own instructions and calls do not. */
static struct scope *find_block(struct host *host, struct scope *instance, const struct row *row)
{
    const struct row *end = host->unit->rows.items + host->unit->rows.count;
    for (const struct row *own = row; own < end && !distance_to(host->root, own->address); own++) {
        if (!own->has_code || own->line != row->line || own->file != row->file)
            continue;
        struct scope *scope = host_scope_at(host, own->address);
        if (scope_instance(scope) == instance && (!own->is_statement || !is_marker(host, row)))
            return scope;
    }
    vec_each (call, &host->scopes)
        if ((*call)->is_function && (*call)->parent &&
            scope_instance((*call)->parent) == instance &&
            die_number(&(*call)->die, DW_AT_call_line, 0) == row->line)
            return (*call)->parent;
    return block_within(instance, host_scope_at(host, row->address)) ?: instance;
}

static void name_spot(struct finder *finder, struct spot *spot)
{
    struct symbol symbol;
    if (!spot->function && spot->instance)
        spot->function = scope_function(finder, spot->instance);
    if (spot->function)
        spot->name = spot->function->name;
    else if (object_symbol_at(finder->object, (elf_addr){spot->address}, &symbol))
        spot->name = symbol.name;
    else
        spot->name = finder->object->name;
}

static void set_position(struct spot *spot, const struct row *row)
{
    if (row && row->line) {
        spot->file = row->file;
        spot->line = row->line;
        spot->column = row->column;
    }
}

struct spot spot_at_row(struct finder *finder, struct host *host, struct scope *instance,
                        const struct row *row)
{
    struct spot spot = {
        .address = row->address, .view = row->view, .host = host, .instance = instance};
    spot.block = find_block(host, instance, row);
    spot.is_entry = row->address == instance->entry && row->view <= instance->entry_view;
    if (is_marker(host, row)) {
        Dwarf_Die *lost = find_lost_owner(finder, host, row, last_declared(finder, host, row));
        if (lost) {
            spot.lost_instance = arena_copy(&finder->arena, lost, sizeof *lost);
            spot.function = debug_info_function(finder->info, lost);
        }
    } else {
        spot.view = LAST_VIEW;
    }
    set_position(&spot, row);
    name_spot(finder, &spot);
    return spot;
}

struct spot spot_at_address(struct finder *finder, uint64_t address)
{
    struct spot spot = {.address = address, .view = LAST_VIEW};
    spot.host = finder_host_at(finder, address);
    if (spot.host) {
        spot.block = host_scope_at(spot.host, address);
        spot.instance = scope_instance(spot.block);
        set_position(&spot, unit_row_at(spot.host->unit, address));
    }
    name_spot(finder, &spot);
    return spot;
}

struct spot spot_at_entry(struct finder *finder, struct host *host, struct scope *instance)
{
    struct spot spot = {.address = instance->entry,
                        .view = instance->entry_view,
                        .host = host,
                        .instance = instance,
                        .block = instance,
                        .is_entry = true,
                        .starts_line = true};
    name_spot(finder, &spot);
    if (spot.function) {
        spot.file = instance->file;
        spot.line = spot.function->line;
    }
    return spot;
}
