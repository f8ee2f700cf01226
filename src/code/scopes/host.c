#include "code/scopes/host.h"

#include "base/sort.h"

static uint64_t entry_of(struct code_scope *scope)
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

static bool is_in_memory(const Dwarf_Op *ops, size_t count)
{
    unsigned first = count ? ops[0].atom : 0, last = count ? ops[count - 1].atom : 0;
    bool is_based = (first >= DW_OP_breg0 && first <= DW_OP_breg31) || first == DW_OP_fbreg ||
                    first == DW_OP_entry_value || first == DW_OP_GNU_entry_value;
    return is_based && last != DW_OP_stack_value && last != DW_OP_piece;
}

/* Whether it has a list of locations, as in optimized code. LLVM also makes one without optimizing,
 * for an object that is passed by its address. */
static bool moves_about(const struct code_unit *unit, Dwarf_Die *die)
{
    Dwarf_Attribute attribute;
    Dwarf_Block block;
    if (!dwarf_attr(die, DW_AT_location, &attribute) || !dwarf_formblock(&attribute, &block))
        return false;
    if (unit->is_gcc)
        return true;
    Dwarf_Addr base, start, end;
    Dwarf_Op *ops;
    size_t count;
    ptrdiff_t next = 0;
    while ((next = dwarf_getlocations(&attribute, next, &base, &start, &end, &ops, &count)) > 0)
        if (!is_in_memory(ops, count))
            return true;
    return next < 0;
}

static struct code_scope *add_scope(struct host_function *host, Dwarf_Die *die,
                                    struct code_scope *parent, unsigned depth)
{
    struct code_scope *scope = arena_alloc(&host->unit->tables->arena, sizeof *scope);
    *scope = (struct code_scope){
        .die = *die, .parent = parent, .unit = host->unit, .number = host->scopes.count};
    scope->is_function = dwarf_tag(die) != DW_TAG_lexical_block;
    die_ranges(die, &scope->ranges);
    scope->entry = entry_of(scope);
    if (dwarf_hasattr(die, DW_AT_GNU_entry_view))
        scope->entry_view = die_number(die, DW_AT_GNU_entry_view, 0);
    vec_push(&host->scopes, scope);
    die_each_child (child, die) {
        int tag = dwarf_tag(&child);
        bool is_scope = tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine;
        if (is_scope && depth < MAX_DIE_DEPTH)
            add_scope(host, &child, scope, depth + 1);
        else if (is_scope)
            host->is_cut = true;
        else if (!host->is_optimized && (tag == DW_TAG_variable || tag == DW_TAG_formal_parameter))
            host->is_optimized = moves_about(host->unit, &child);
    }
    return scope;
}

/* gcc restarts the count of views at each function, but libdw does not show where. Rows that come
 * before its first statement are the tail of the function before. */
static void restart_views(struct code_unit *unit, uint64_t entry)
{
    size_t first = unit_first_row(unit, entry), end = unit_first_row(unit, entry + 1);
    while (first < end && !unit->rows.items[first].is_statement)
        first++;
    for (size_t i = first; i < end; i++)
        unit->rows.items[i].view = i - first;
}

static uint64_t find_body(const struct host_function *host)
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
static bool supply_statements(struct host_function *host)
{
    size_t statements = 0;
    vec_each (row, &host->rows)
        statements += (*row)->is_statement;
    if (statements > host->root->ranges.count)
        return false;
    const struct line_row *previous = NULL;
    vec_each (row, &host->rows) {
        if ((*row)->line && (*row)->file && (!previous || previous->line != (*row)->line))
            ((struct line_row *)*row)->is_statement = true;
        previous = *row;
    }
    return true;
}

struct host_function *host_new(struct code_unit *unit, Dwarf_Die *die)
{
    struct host_function *host = arena_alloc(&unit->tables->arena, sizeof *host);
    host->unit = unit;

    host->root = add_scope(host, die, NULL, 0);
    restart_views(unit, host->root->entry);
    vec_each (range, &host->root->ranges) {
        size_t end = unit_first_row(unit, range->end.v);
        size_t first = unit_first_row(unit, range->start.v);
        vec_reserve(&host->rows, host->rows.count + end - first);
        for (size_t i = first; i < end; i++)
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

void host_free(struct host_function *host)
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

const struct flow_graph *host_graph(struct host_function *host)
{
    if (!host->has_graph) {
        host->graph = flow_graph_read(host->unit->tables->reader->object, &host->root->ranges,
                                      host->root->entry);
        host->has_graph = true;
        host->unit->tables->weight += 2 * host->graph.nodes.count;
    }
    return &host->graph;
}

static int compare_by_line(const void *a, const void *b)
{
    const struct line_row *left = *(const struct line_row *const *)a,
                          *right = *(const struct line_row *const *)b;
    return COMPARE(left->line, right->line) ?: COMPARE(left, right);
}

row_vec host_rows_of_line(struct host_function *host, uint32_t line)
{
    enum { FEW_ROWS = 1000 };
    if (host->rows.count < FEW_ROWS)
        return host->rows;
    row_vec *rows = &host->rows_by_line;
    if (!rows->count) {
        vec_each (row, &host->rows)
            vec_push(rows, *row);
        vec_sort_by(row, rows, (*row)->line, compare_by_line);
    }
    size_t first = vec_bisect(row, rows, (*row)->line < line);
    size_t end = vec_bisect(row, rows, (*row)->line <= line);
    return (row_vec){.items = rows->items + first, .count = end - first};
}

const struct line_row *host_marker_at(const struct host_function *host, uint64_t address)
{
    const struct line_row *rows = host->unit->rows.items;
    for (size_t end = unit_first_row(host->unit, address + 1);
         end && rows[end - 1].address == address; end--)
        if (rows[end - 1].is_statement)
            return &rows[end - 1];
    return NULL;
}

struct row_search {
    const struct host_function *host;
    enum verdict (*judge)(const struct line_row *row, void *context);
    void *context;
    enum verdict at_entry;
};

/* Judges the rows at `address` that come before the one at index `end`. */
static enum verdict judge_rows(const struct row_search *search, uint64_t address, size_t end)
{
    const struct line_row *rows = search->host->unit->rows.items;
    enum verdict verdict = WALK_ON;
    while (verdict == WALK_ON && end && rows[end - 1].address == address)
        verdict = search->judge(&rows[--end], search->context);
    return verdict == WALK_ON && address == search->host->root->entry ? search->at_entry : verdict;
}

static enum verdict judge_instruction(uint64_t address, void *context)
{
    const struct row_search *search = context;
    return judge_rows(search, address, unit_first_row(search->host->unit, address + 1));
}

bool host_search_rows_back(struct host_function *host, const struct line_row *row,
                           enum verdict (*judge)(const struct line_row *row, void *context),
                           void *context, enum verdict at_entry)
{
    struct row_search search = {host, judge, context, at_entry};
    enum verdict verdict = judge_rows(&search, row->address, row - host->unit->rows.items);
    return verdict == WALK_ON
               ? flow_graph_search_back(host_graph(host), row->address, judge_instruction, &search)
               : verdict == WALK_FOUND;
}

/* 0 inside, 1 at the end of a range, and more the farther away. */
static uint64_t distance_to(const struct code_scope *scope, uint64_t address)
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

bool scope_holds(const struct code_scope *scope, uint64_t address)
{
    return !distance_to(scope, address);
}

bool scope_is_within(const struct code_scope *scope, const struct code_scope *outer)
{
    while (scope && scope != outer)
        scope = scope->parent;
    return scope;
}

bool scope_touches(const struct code_scope *scope, uint64_t address)
{
    return distance_to(scope, address) <= 1 || scope->entry == address;
}

struct code_scope *host_scope_at(const struct host_function *host, uint64_t address)
{
    for (size_t i = host->scopes.count; i-- > 1;)
        if (scope_holds(host->scopes.items[i], address))
            return host->scopes.items[i];
    return host->root;
}

struct code_scope *scope_instance(struct code_scope *scope)
{
    while (!scope->is_function)
        scope = scope->parent;
    return scope;
}

static const char *unit_spelling(const struct code_unit *unit, const char *path)
{
    if (vec_has(&unit->files, path))
        return path;
    vec_each (file, &unit->files)
        if (same_file(*file, path))
            return *file;
    return path;
}

const struct function *scope_function(struct code_scope *instance)
{
    if (!instance->function && (instance->function = debug_info_function(
                                    instance->unit->tables->reader->info, &instance->die)))
        instance->file = unit_spelling(instance->unit, instance->function->file);
    return instance->function;
}

bool function_is_closure(const struct function *function)
{
    return strstr(function->name, "operator()") || strstr(function->name, "{closure");
}

static int compare_declared(const struct code_scope *scope, const char *file, uint64_t line)
{
    return COMPARE((uintptr_t)scope->file, (uintptr_t)file) ?: COMPARE(scope->function->line, line);
}

static int compare_instances(const void *a, const void *b)
{
    const struct code_scope *left = *(struct code_scope *const *)a,
                            *right = *(struct code_scope *const *)b;
    return compare_declared(left, right->file, right->function->line)
               ?: COMPARE(left->number, right->number);
}

/* The index of the first of the host's instances whose function is declared at or after a line. */
static size_t first_instance(struct host_function *host, const char *file, uint64_t line)
{
    if (!host->instances.count) {
        vec_each (scope, &host->scopes)
            if ((*scope)->is_function && scope_function(*scope))
                vec_push(&host->instances, *scope);
        vec_sort(&host->instances, compare_instances);
    }
    return vec_bisect(scope, &host->instances, compare_declared(*scope, file, line) < 0);
}

/* Debug data does not say where a function's text ends, so a line belongs to the last function
 * that is declared before it. A lambda ends before the function around it does, so it must also
 * have code at the row. */
static const struct function *last_declared(struct host_function *host, const struct line_row *row)
{
    for (size_t end = first_instance(host, row->file, (uint64_t)row->line + 1), first;
         end && host->instances.items[end - 1]->file == row->file; end = first) {
        first = first_instance(host, row->file, host->instances.items[end - 1]->function->line);
        for (size_t i = first; i < end; i++) {
            const struct code_scope *scope = host->instances.items[i];
            if (!function_is_closure(scope->function) || scope_touches(scope, row->address))
                return scope->function;
        }
    }
    return NULL;
}

/* The function that owns the line, if it is a later one than `found` with no instance here. */
static Dwarf_Die *find_lost_owner(struct host_function *host, const struct line_row *row,
                                  const struct function *found)
{
    Dwarf_Die *best = NULL;
    uint32_t after = found ? found->line : 0;
    vec_each (candidate, &host->unit->functions) {
        if (candidate->line <= after || candidate->line > row->line ||
            !dwarf_hasattr(&candidate->die, DW_AT_inline))
            continue;
        const struct function *function =
            debug_info_function(host->unit->tables->reader->info, &candidate->die);
        if (function && same_file(function->file, row->file) && !function_is_closure(function)) {
            best = &candidate->die;
            after = candidate->line;
        }
    }
    return best;
}

Dwarf_Die *row_lost_instance(struct host_function *host, const struct line_row *row)
{
    return find_lost_owner(host, row, last_declared(host, row));
}

const struct function *row_function(struct host_function *host, const struct line_row *row)
{
    if (!row_is_marker(host, row))
        return scope_function(scope_instance(host_scope_at(host, row->address)));
    const struct function *found = last_declared(host, row);
    Dwarf_Die *lost = find_lost_owner(host, row, found);
    return lost ? debug_info_function(host->unit->tables->reader->info, lost) : found;
}

static bool is_entered_by(const struct code_scope *scope, uint64_t address, uint32_t view)
{
    return scope->entry < address || (scope->entry == address && scope->entry_view <= view);
}

/* Instructions are moved across each other but markers are not, so the marker of an entry just
 * before the row says more than the ranges do. */
static struct code_scope *choose_instance(struct host_function *host, const struct line_row *row,
                                          const struct function *owner)
{
    struct code_scope *nearest = NULL, *latest = NULL;
    size_t count = 0;
    for (size_t i = first_instance(host, row->file, owner->line);
         i < host->instances.count &&
         !compare_declared(host->instances.items[i], row->file, owner->line);
         i++) {
        struct code_scope *scope = host->instances.items[i];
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
    if (scope_is_within(latest, nearest) && !scope_touches(latest, row->address))
        return nearest;
    /* The marker of an entry follows no other entry, so the host need not be decoded for it. */
    if (row->line == owner->line && row->column == die_number(&latest->die, DW_AT_decl_column, 0))
        return latest->entry == row->address ? latest : nearest;
    return flow_graph_runs_straight(host_graph(host), latest->entry, row->address) ? latest
                                                                                   : nearest;
}

static bool host_has(const struct host_function *host, const struct code_scope *scope)
{
    return scope->number < host->scopes.count && host->scopes.items[scope->number] == scope;
}

struct code_scope *row_instance(struct host_function *host, const struct line_row *row)
{
    if (row->instance && host_has(host, row->instance))
        return row->instance;
    const struct function *owner = row_is_marker(host, row) ? row_function(host, row) : NULL;
    struct code_scope *instance = owner ? choose_instance(host, row, owner) : NULL;
    instance = instance ?: scope_instance(host_scope_at(host, row->address));
    ((struct line_row *)row)->instance = instance;
    return instance;
}
