#include "symbols/dwarf/scopes.h"

#include "symbols/dwarf/split.h"

struct dw_ref dw_origin_of(const struct dw_die *die)
{
    struct dw_ref origin = {die->unit, die->offset};
    if (dw_has(die, SLOT_ORIGIN) && !dw_reference(die, SLOT_ORIGIN, &origin))
        return (struct dw_ref){0};
    return origin;
}

static void find_entry(const struct dw_die *die, const struct dw_scopes *scopes,
                       struct dw_scope *scope)
{
    if (!dw_address(die, SLOT_ENTRY_PC, &scope->entry)) {
        if (scope->range_count)
            scope->entry = scopes->ranges.items[scope->first_range].start.v;
        else if (!dw_address(die, SLOT_LOW_PC, &scope->entry))
            return;
        scope->entry += dw_number(die, SLOT_ENTRY_PC);
    }
    scope->has_entry = dw_is_code(die->unit->file->data, scope->entry);
}

static uint32_t add_scope(const struct dw_die *die, uint32_t parent, void *context)
{
    struct dw_scopes *scopes = context;
    bool is_inlined = die->tag == DW_TAG_inlined_subroutine;
    /* What is inlined into an abstract or a dropped function has no code either. */
    if (is_inlined && parent == DW_NO_PARENT)
        return DW_NO_PARENT;
    size_t first_range = scopes->ranges.count;
    dw_ranges(die, &scopes->ranges);
    if (!is_inlined && scopes->ranges.count == first_range)
        return DW_NO_PARENT;

    struct dw_scope scope = {
        .offset = die->offset,
        .origin = dw_origin_of(die),
        .parent = is_inlined ? parent : DW_NO_PARENT,
        .call_file = dw_has(die, SLOT_CALL_FILE) ? dw_number(die, SLOT_CALL_FILE) : UINT32_MAX,
        .call_line = dw_number(die, SLOT_CALL_LINE),
        .first_range = first_range,
        .range_count = scopes->ranges.count - first_range,
    };
    find_entry(die, scopes, &scope);
    uint32_t number = scopes->list.count;
    vec_push(&scopes->list, scope);
    for (size_t i = first_range; i < scopes->ranges.count; i++) {
        struct elf_range range = scopes->ranges.items[i];
        range_index_add(&scopes->by_address, range.start.v, range.end.v, number);
    }
    if (!is_inlined && scope.origin.unit == die->unit &&
        !index_map_find(&scopes->out_of_line, scope.origin.offset))
        *index_map_insert(&scopes->out_of_line, scope.origin.offset, NULL) = number;
    return number;
}

static void *read_scopes(void *argument)
{
    struct dw_scopes *scopes = xcalloc(1, sizeof *scopes);
    scopes->unit = argument;
    /* An assembler describes each alias as a function; the symbol table knows the best one. */
    if (scopes->unit->language != DW_LANG_Mips_Assembler)
        dw_walk(scopes->unit, ROLE_CODE, add_scope, scopes);
    range_index_finish(&scopes->by_address);
    return scopes;
}

struct dw_scopes *dw_scopes_of(struct dw_unit *unit)
{
    unit = dw_unit_contents(unit);
    return lazy_get(&unit->scopes, read_scopes, unit);
}

struct dw_scope *dw_scope_at(const struct dw_scopes *scopes, uint64_t address)
{
    /* Compilers let a scope stick out of its parent, so the latest DIE wins, not the tightest. */
    const struct indexed_range *range = range_index_find_greatest(&scopes->by_address, address);
    return range ? &scopes->list.items[range->value] : NULL;
}

struct call_search {
    uint64_t return_address;
    struct dw_ref callee;
};

static uint32_t look_at_call(const struct dw_die *die, uint32_t parent, void *context)
{
    struct call_search *search = context;
    uint64_t address;
    struct dw_ref callee;
    if (dw_address(die, SLOT_LOW_PC, &address) && address == search->return_address &&
        dw_reference(die, SLOT_ORIGIN, &callee))
        search->callee = callee;
    return parent;
}

struct dw_ref dw_callee_at(struct dw_unit *unit, uint64_t return_address)
{
    const struct dw_scopes *scopes = dw_scopes_of(unit);
    const struct dw_scope *scope = dw_scope_at(scopes, return_address - 1);
    while (scope && scope->parent != DW_NO_PARENT)
        scope = &scopes->list.items[scope->parent];
    struct call_search search = {.return_address = return_address};
    if (scope)
        dw_walk_below((struct dw_ref){scopes->unit, scope->offset}, ROLE_CALL, look_at_call,
                      &search);
    return search.callee;
}

void dw_scopes_free(struct dw_unit *unit)
{
    struct dw_scopes *scopes = unit->scopes.value;
    if (!scopes)
        return;
    vec_free(&scopes->list);
    vec_free(&scopes->ranges);
    vec_free(&scopes->by_address);
    index_map_free(&scopes->out_of_line);
    free(scopes);
}
