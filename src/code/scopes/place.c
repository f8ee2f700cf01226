#include "code/scopes/place.h"

/* The innermost block of `instance` around `scope`; NULL if that is outside of it. */
static struct code_scope *block_within(struct code_scope *instance, struct code_scope *scope)
{
    struct code_scope *block = scope;
    for (; scope && scope != instance; scope = scope->parent)
        if (scope->is_function)
            block = scope->parent;
    return scope ? block : NULL;
}

/* A marker may lie outside of its block, but the line's own instructions and calls do not. */
static struct code_scope *find_block(struct host_function *host, struct code_scope *instance,
                                     const struct line_row *row)
{
    const struct line_row *end = host->unit->rows.items + host->unit->rows.count;
    for (const struct line_row *own = row; own < end && scope_holds(host->root, own->address);
         own++) {
        if (!own->has_code || own->line != row->line || own->file != row->file)
            continue;
        struct code_scope *scope = host_scope_at(host, own->address);
        if (scope_instance(scope) == instance && (!own->is_statement || !row_is_marker(host, row)))
            return scope;
    }
    vec_each (call, &host->scopes)
        if ((*call)->is_function && (*call)->parent &&
            scope_instance((*call)->parent) == instance &&
            die_number(&(*call)->die, DW_AT_call_line, 0) == row->line)
            return (*call)->parent;
    return block_within(instance, host_scope_at(host, row->address)) ?: instance;
}

static void name_place(struct code_place *place)
{
    struct symbol symbol;
    if (!place->function && place->instance)
        place->function = scope_function(place->instance);
    if (place->function)
        place->name = place->function->name;
    else if (object_symbol_at(place->reader->object, (elf_addr){place->address}, &symbol))
        place->name = symbol.name;
    else
        place->name = place->reader->object->name;
}

static void set_position(struct code_place *place, const struct line_row *row)
{
    if (row && row->line) {
        place->file = row->file;
        place->line = row->line;
        place->column = row->column;
    }
}

struct code_place place_at_row(struct host_function *host, struct code_scope *instance,
                               const struct line_row *row)
{
    struct code_place place = {.reader = host->unit->tables->reader,
                               .address = row->address,
                               .view = row->view,
                               .host = host,
                               .instance = instance};
    place.block = find_block(host, instance, row);
    place.is_entry = row->address == instance->entry && row->view <= instance->entry_view;
    if (row_is_marker(host, row)) {
        Dwarf_Die *lost = row_lost_instance(host, row);
        if (lost) {
            place.lost_instance = arena_copy(&place.reader->arena, lost, sizeof *lost);
            place.function = debug_info_function(place.reader->info, lost);
        }
    } else {
        place.view = LAST_VIEW;
    }
    set_position(&place, row);
    name_place(&place);
    return place;
}

struct code_place place_at_address(struct code_reader *reader, uint64_t address)
{
    struct code_place place = {.reader = reader, .address = address, .view = LAST_VIEW};
    place.host = reader_host_at(reader, address);
    if (place.host) {
        place.block = host_scope_at(place.host, address);
        place.instance = scope_instance(place.block);
        set_position(&place, unit_row_at(place.host->unit, address));
    }
    name_place(&place);
    return place;
}

struct code_place place_at_entry(struct host_function *host, struct code_scope *instance)
{
    struct code_place place = {.reader = host->unit->tables->reader,
                               .address = instance->entry,
                               .view = instance->entry_view,
                               .host = host,
                               .instance = instance,
                               .block = instance,
                               .is_entry = true,
                               .starts_line = true};
    name_place(&place);
    if (place.function) {
        place.file = instance->file;
        place.line = place.function->line;
    }
    return place;
}

const struct flow_node *place_marked_node(const struct code_place *place)
{
    bool is_marker = place->host && place->host->marks_statements && place->view != LAST_VIEW;
    return is_marker ? flow_graph_at(host_graph(place->host), place->address) : NULL;
}

bool place_is_jumped_back_to(const struct code_place *place)
{
    const struct flow_node *node = place_marked_node(place);
    return node && node->is_jumped_to &&
           place->host->graph.nodes.items + vec_last(&node->sources) >= node;
}
