#include "code/accesses/holdings.h"

#include "base/intern.h"
#include "base/sort.h"
#include "base/text.h"
#include "code/accesses/locations.h"

enum { HOLDINGS_MAX = 1 << 20, PIECES_MAX = 32, JOINS_MAX = 200, TIMES_PER_STRETCH = 256 };

struct holding_finder {
    struct holdings *holdings;
    struct location_reader locations;
    /* Of the variable at hand. */
    struct code_scope *scope;
    Dwarf_Die *die;
    Dwarf_Attribute attribute;
    size_t first_holder;
};

/* Nodes. Where there are none, the debug data speaks of the moment before the first. */
struct node_range {
    uint32_t first, end;
};

static struct node_range nodes_of(const struct flow_graph *graph, uint64_t start, uint64_t end)
{
    enum { NEAR = 16 }; /* most ranges are short */
    size_t first = vec_bisect(node, &graph->nodes, node->address < start), last = first;
    while (last < MIN(first + NEAR, graph->nodes.count) && graph->nodes.items[last].address < end)
        last++;
    if (last == first + NEAR || end < start)
        last = vec_bisect(node, &graph->nodes, node->address < end);
    return (struct node_range){first, last};
}

static uint32_t holder_for(struct holding_finder *finder, uint32_t offset, uint32_t size,
                           bool is_address)
{
    struct holdings *holdings = finder->holdings;
    for (size_t i = finder->first_holder; i < holdings->holders.count; i++) {
        const struct holder *known = &holdings->holders.items[i];
        if (known->piece_offset == offset && known->is_address == is_address &&
            (!is_address || known->piece_size == size))
            return i;
    }
    if (holdings->holders.count - finder->first_holder == PIECES_MAX)
        return NO_INDEX;
    vec_push(&holdings->holders,
             (struct holder){*finder->die, finder->scope, offset, size, is_address, .first = 0});
    return holdings->holders.count - 1;
}

static void add_holding(struct holdings *holdings, struct holding holding)
{
    holding_vec *all = &holdings->by_holder;
    struct holding *last = all->count ? &vec_last(all) : NULL;
    holding.end = MAX(holding.end, holding.start + 1);
    if (last && last->holder == holding.holder && last->end == holding.start &&
        last->cell == holding.cell && symbolic_equal(last->value, holding.value))
        last->end = holding.end;
    else if (holding.holder != NO_INDEX && all->count < HOLDINGS_MAX)
        vec_push(all, holding);
}

static void add_location(struct holdings *holdings, uint32_t holder,
                         struct simple_location location, struct node_range range)
{
    const struct symbolic_run *run = holdings->run;
    /* At a join, the moment before an instruction may belong to just one of the paths. */
    const struct basic_block *block = block_of(&run->blocks, range.first);
    if (range.first == range.end && block->first == range.first && block->sources.count > 1)
        return;
    if (location.cell == NO_INDEX) {
        add_holding(holdings, (struct holding){location.value, 2 * range.first, 2 * range.end,
                                               holder, OPERAND_NONE});
        return;
    }
    const struct cell_change *change = symbolic_change_at(run, location.cell, range.first);
    const struct cell_change *last = &vec_last(&run->changes[location.cell]);
    do {
        uint32_t end = change == last ? range.end : MIN(range.end, change[1].node);
        add_holding(holdings, (struct holding){symbolic_plus(change->value, location.value.offset),
                                               2 * range.first, 2 * end, holder, location.cell});
        range.first = end;
        change++;
    } while (range.first < range.end && holdings->by_holder.count < HOLDINGS_MAX);
}

static void add_piece(struct holding_finder *finder, const Dwarf_Op *ops, size_t count,
                      uint32_t offset, uint32_t size, struct node_range range)
{
    struct simple_location location =
        location_simplify(&finder->locations, &finder->attribute, ops, count, range.first);
    add_location(finder->holdings, holder_for(finder, offset, size, location.is_address), location,
                 range);
    if (!location.is_address)
        return;
    uint32_t slot =
        location.cell == NO_INDEX ? symbolic_slot(finder->holdings->run, location.value) : NO_INDEX;
    add_location(finder->holdings, holder_for(finder, offset, size, false),
                 (struct simple_location){slot, {ATOM_OTHER, 0}, false}, range);
}

static void add_expression(struct holding_finder *finder, const Dwarf_Op *ops, size_t count,
                           uint64_t start, uint64_t end)
{
    const struct flow_graph *graph = finder->holdings->run->graph;
    struct node_range range = nodes_of(graph, start, end);
    if (range.first == graph->nodes.count || start > end ||
        (range.first == range.end && graph->nodes.items[range.first].address != start))
        return;
    size_t first = 0;
    uint32_t offset = 0;
    for (size_t i = 0; i < count; i++) {
        if (ops[i].atom != DW_OP_piece)
            continue;
        if (i > first)
            add_piece(finder, ops + first, i - first, offset, ops[i].number, range);
        offset += ops[i].number;
        first = i + 1;
    }
    if (!first && count)
        add_piece(finder, ops, count, 0, 0, range);
}

static int compare_by_holder(const void *left, const void *right)
{
    const struct holding *a = left, *b = right;
    return COMPARE(a->holder, b->holder) ?: COMPARE(a->start, b->start) ?: COMPARE(a->end, b->end);
}

static void add_variable(struct holding_finder *finder, Dwarf_Die *die)
{
    Dwarf_Block block;
    Dwarf_Addr base, start, end;
    Dwarf_Op *ops;
    size_t count;
    size_t first = finder->holdings->by_holder.count;
    finder->die = die;
    finder->first_holder = finder->holdings->holders.count;
    if (!dwarf_attr(die, DW_AT_location, &finder->attribute))
        return;
    if (dwarf_formblock(&finder->attribute, &block)) {
        for (ptrdiff_t at = 0; (at = dwarf_getlocations(&finder->attribute, at, &base, &start, &end,
                                                        &ops, &count)) > 0;)
            add_expression(finder, ops, count, start, end);
    } else if (!dwarf_getlocation(&finder->attribute, &ops, &count)) {
        vec_each (range, &finder->scope->ranges)
            add_expression(finder, ops, count, range->start.v, range->end.v);
    }
    holding_vec *all = &finder->holdings->by_holder;
    if (all->count - first > 1)
        qsort(all->items + first, all->count - first, sizeof *all->items, compare_by_holder);
}

static void add_scope(struct holding_finder *finder, struct code_scope *scope)
{
    struct holdings *holdings = finder->holdings;
    vec_each (range, &scope->ranges) {
        struct node_range nodes = nodes_of(holdings->run->graph, range->start.v, range->end.v);
        for (uint32_t node = nodes.first; node < nodes.end; node++)
            holdings->scopes[node] = scope;
    }
    finder->scope = scope;
    die_each_child (child, &scope->die)
        if (dwarf_tag(&child) == DW_TAG_variable || dwarf_tag(&child) == DW_TAG_formal_parameter)
            add_variable(finder, &child);
}

static int compare_by_atom(const void *left, const void *right)
{
    const struct holding *a = left, *b = right;
    return COMPARE(a->value.atom, b->value.atom) ?: compare_by_holder(a, b);
}

struct holdings holdings_find(struct symbolic_run *run, struct shapes *shapes,
                              struct host_function *host)
{
    struct holdings holdings = {
        run, shapes, .scopes = xcalloc(run->graph->nodes.count, sizeof *holdings.scopes)};
    vec_resize(&holdings.addresses, 2 * run->graph->nodes.count / TIMES_PER_STRETCH + 1);
    if (!host)
        return holdings;
    struct holding_finder finder = {&holdings, location_reader_of(run, host), .scope = NULL};
    vec_each (scope, &host->scopes)
        add_scope(&finder, *scope);
    size_t listed = 0;
    vec_each (holding, &holdings.by_holder) {
        struct holder *holder = &holdings.holders.items[holding->holder];
        uint32_t index = holding - holdings.by_holder.items;
        holder->first = holder->end ? holder->first : index;
        holder->end = index + 1;
        if (holding->value.atom != ATOM_OTHER)
            vec_push(&holdings.by_atom, *holding);
        for (uint32_t i = (MAX(holding->start, 2U) - 2) / TIMES_PER_STRETCH;
             holder->is_address && i <= (holding->end - 1) / TIMES_PER_STRETCH &&
             listed++ < HOLDINGS_MAX;
             i++)
            vec_push(&holdings.addresses.items[i], index);
    }
    vec_sort_by(holding, &holdings.by_atom, holding->value.atom, compare_by_atom);
    return holdings;
}

void holdings_free(struct holdings *holdings)
{
    vec_free(&holdings->holders);
    vec_free(&holdings->by_holder);
    vec_free(&holdings->by_atom);
    vec_each (stretch, &holdings->addresses)
        vec_free(stretch);
    vec_free(&holdings->addresses);
    join_verdicts_free(&holdings->verdicts);
    free((void *)holdings->scopes);
}

holding_vec holdings_of_atoms(const struct holdings *holdings, atom first, atom end)
{
    size_t low = vec_bisect(each, &holdings->by_atom, each->value.atom < first);
    size_t high = vec_bisect(each, &holdings->by_atom, each->value.atom < end);
    return (holding_vec){.items = low < high ? holdings->by_atom.items + low : NULL,
                         .count = high - low};
}

const u32_vec *holdings_of_addresses(const struct holdings *holdings, uint32_t node)
{
    return &holdings->addresses.items[2 * node / TIMES_PER_STRETCH];
}

static holding_vec holdings_of_holder(const struct holdings *holdings, const struct holder *holder)
{
    return (holding_vec){.items = holdings->by_holder.items + holder->first,
                         .count = holder->end - holder->first};
}

bool holding_precedes(const struct holdings *holdings, const struct holding *holding, uint32_t node)
{
    const struct blocks *blocks = &holdings->run->blocks;
    const struct basic_block *block = block_of(blocks, node);
    return block_dominates(block_of(blocks, holding->start / 2), block) ||
           block_dominates(block_of(blocks, (holding->end - 1) / 2), block);
}

struct last_search {
    holding_vec own;
    struct symbolic value;
    const struct basic_block *join; /* where the value comes about, if it does so by a join */
    bool has_reached_join;
};

static enum verdict judge_last(uint32_t first, uint32_t end, void *context)
{
    struct last_search *search = context;
    size_t count = vec_bisect(each, &search->own, each->start < 2 * end);
    const struct holding *last = count && first < end ? &search->own.items[count - 1] : NULL;
    if (last && last->end > 2 * first)
        return symbolic_equal(last->value, search->value) ? WALK_BLOCKED : WALK_FOUND;
    bool is_join = search->join && first == search->join->first &&
                   (first < end) == (first < search->join->end);
    search->has_reached_join |= is_join;
    return is_join ? WALK_BLOCKED : WALK_ON;
}

typedef VEC(struct symbolic) symbolic_vec;

/* True but for the paths that lead back to the value's own join; if there are any, it is appended.
 */
static bool lasts_from_join(struct holdings *holdings, uint32_t holder, struct symbolic value,
                            const struct basic_block *block, uint32_t end, symbolic_vec *joins)
{
    struct atom_source source = atom_source(holdings->run, value.atom);
    struct last_search search = {holdings_of_holder(holdings, &holdings->holders.items[holder]),
                                 value, source.kind == FROM_JOIN ? source.block : NULL, false};
    if (value.atom == ATOM_OTHER ||
        !blocks_close_paths(&holdings->run->blocks, block, end, judge_last, &search))
        return false;
    if (search.has_reached_join && !vec_any(known, joins, symbolic_equal(*known, value)))
        vec_push(joins, value);
    return true;
}

/* Compilers lose track of variables in large functions. One that had the cell's value on each way
 * into a join has the join's value too. `joins` has one, and gets those that it depends on. */
static bool holds_joins(struct holdings *holdings, uint32_t holder, symbolic_vec *joins)
{
    const struct symbolic_run *run = holdings->run;
    for (size_t i = 0; i < joins->count; i++) {
        struct symbolic value = joins->items[i];
        const bool *known =
            join_verdicts_find(&holdings->verdicts, (struct held_join){value, holder});
        if (i == JOINS_MAX || (known && !*known))
            return false;
        struct atom_source source = atom_source(run, value.atom);
        vec_each (index, &source.block->sources) {
            const struct basic_block *from = &run->blocks.list.items[*index];
            if (!known && !lasts_from_join(
                              holdings, holder,
                              symbolic_plus(symbolic_exit(run, *index, source.cell), value.offset),
                              from, from->end, joins))
                return false;
        }
    }
    return true;
}

bool holding_lasts(struct holdings *holdings, const struct holding *holding, uint32_t node)
{
    const struct blocks *blocks = &holdings->run->blocks;
    const struct basic_block *block = block_of(blocks, node);
    const struct holder *holder = &holdings->holders.items[holding->holder];
    /* An instruction may have been moved above the statement that gives a variable its first value.
     */
    bool is_early = holding->start / 2 > node && block_of(blocks, holding->start / 2) == block &&
                    holding->start == holdings->by_holder.items[holder->first].start;
    if (holding_covers(holding, node) || is_early)
        return true;
    AUTO_FREE symbolic_vec joins = {0};
    if (!lasts_from_join(holdings, holding->holder, holding->value, block, node + 1, &joins))
        return false;
    bool holds = holds_joins(holdings, holding->holder, &joins);
    for (size_t i = 0; i < (holds ? joins.count : 1); i++)
        *join_verdicts_insert(&holdings->verdicts,
                              (struct held_join){joins.items[i], holding->holder}, NULL) = holds;
    return holds;
}

static bool is_library_function(struct code_scope *scope)
{
    static const char *const prefixes[] = {"std::", "__", "core::", "alloc::", "<"};
    struct code_scope *instance = scope_instance(scope);
    const struct function *function = instance->parent ? scope_function(instance) : NULL;
    for (size_t i = 0; function && i < COUNT_OF(prefixes); i++)
        if (text_starts_with(function->name, prefixes[i]))
            return true;
    return false;
}

struct holder *holder_describe(const struct holdings *holdings, uint32_t index)
{
    struct holder *holder = &holdings->holders.items[index];
    if (holder->shape)
        return holder;
    const char *name = dwarf_diename(&holder->die);
    holder->name = name && !strpbrk(name, "~.#&<") ? intern(name) : NULL;
    holder->shape = shape_of(holdings->shapes, type_of(&holder->die));
    holder->is_obscure =
        !holder->name || text_starts_with(name, "__") || is_library_function(holder->scope);
    return holder;
}

/* A parameter that has no place here often only stands for its caller's variable of the same name.
 */
static bool is_other_value(const struct holdings *holdings, const struct holder *inner,
                           const struct holding *holding, uint32_t node)
{
    holding_vec own = holdings_of_holder(holdings, inner);
    return vec_any(each, &own, holding_covers(each, node)) ||
           !vec_any(each, &own, symbolic_equal(each->value, holding->value));
}

bool holding_is_visible(const struct holdings *holdings, const struct holding *holding,
                        uint32_t node)
{
    const struct holder *holder = holder_describe(holdings, holding->holder);
    if (!holder->name || !scope_is_within(holdings->scopes[node], holder->scope))
        return false;
    for (const struct code_scope *scope = holdings->scopes[node]; scope != holder->scope;
         scope = scope->parent)
        for (size_t i = vec_bisect(each, &holdings->holders, each->scope->number < scope->number);
             i < holdings->holders.count && holdings->holders.items[i].scope == scope; i++) {
            const struct holder *inner = holder_describe(holdings, i);
            if (inner->name == holder->name && inner->is_obscure <= holder->is_obscure &&
                is_other_value(holdings, inner, holding, node))
                return false;
        }
    return true;
}

bool holder_is_stepped(const struct holdings *holdings, const struct holder *holder, int64_t size)
{
    holding_vec own = holdings_of_holder(holdings, holder);
    for (size_t i = 1; i < own.count; i++) {
        struct symbolic before = own.items[i - 1].value, after = own.items[i].value;
        int64_t step = (int64_t)after.offset - before.offset;
        if (after.atom == before.atom && after.atom > ATOM_THREAD && step && step % size == 0)
            return true;
    }
    return false;
}
