#include "code/values/storage.h"

#include "code/values/frame.h"
#include "code/values/types.h"
#include "symbols/dwarf/encoding.h"

/* From (start, start_view) up to, but not including, (end, end_view). */
struct list_entry {
    uint64_t start, end;
    uint64_t start_view, end_view;
    Dwarf_Op *ops;
    size_t count;
};

struct location_list {
    const struct list_entry *entries;
    size_t count;
    bool is_cut; /* at an operation that libdw does not know */
};

struct storage storage_of_piece(const struct code_place *place, struct piece piece)
{
    if (piece.term && term_lack(piece.term))
        piece = (struct piece){.missing = term_lack(piece.term)};
    piece.size = UINT64_MAX;
    return (struct storage){.pieces = arena_copy(&place->reader->arena, &piece, sizeof piece),
                            .count = 1};
}

struct storage storage_missing(const struct code_place *place, const char *reason)
{
    return storage_of_piece(place, (struct piece){.missing = reason});
}

struct storage storage_in_memory(const struct code_place *place, const struct term *address)
{
    return storage_of_piece(place, (struct piece){.kind = PIECE_MEMORY, .term = address});
}

struct storage storage_of_value(const struct code_place *place, const struct term *value)
{
    return storage_of_piece(place, (struct piece){.kind = PIECE_VALUE, .term = value});
}

/* gcc lists a pair of views for each entry of a location list; libdw has no call for them. With no
 * views, or those of a .dwo file, the cursor is empty and so reads as zeros. */
static struct cursor views_of(struct code_reader *reader, Dwarf_Die *variable)
{
    Dwarf_Attribute attribute;
    Dwarf_Word offset;
    Dwarf_Half version;
    if (dwarf_formudata(dwarf_attr(variable, DW_AT_GNU_locviews, &attribute), &offset) ||
        dwarf_cu_getdwarf(variable->cu) != debug_info_dwarf(reader->info) ||
        dwarf_cu_info(variable->cu, &version, NULL, NULL, NULL, NULL, NULL, NULL))
        return (struct cursor){0};
    struct bytes section =
        object_debug_section(reader->object, version < 5 ? ".debug_loc" : ".debug_loclists");
    return cursor_into(section, offset, false);
}

static const struct location_list *list_of(struct code_reader *reader, Dwarf_Die *variable,
                                           Dwarf_Attribute *attribute)
{
    void **known = pointer_map_insert(&reader->location_lists, variable->addr, NULL);
    if (*known)
        return *known;
    struct cursor views = views_of(reader, variable);
    AUTO_FREE VEC(struct list_entry) entries = {0};
    struct list_entry entry;
    Dwarf_Addr base;
    ptrdiff_t at = 0;
    while ((at = dwarf_getlocations(attribute, at, &base, &entry.start, &entry.end, &entry.ops,
                                    &entry.count)) > 0) {
        entry.start_view = read_uleb(&views);
        entry.end_view = read_uleb(&views);
        vec_push(&entries, entry);
    }
    struct location_list list = {.count = entries.count, .is_cut = at < 0};
    if (entries.count)
        list.entries = arena_copy(&reader->arena, entries.items, entries.count * sizeof entry);
    return *known = arena_copy(&reader->arena, &list, sizeof list);
}

static const struct list_entry *entry_at(const struct location_list *list, uint64_t address,
                                         uint64_t view)
{
    for (size_t i = 0; i < list->count; i++) {
        const struct list_entry *entry = &list->entries[i];
        if ((entry->start < address || (entry->start == address && entry->start_view <= view)) &&
            (address < entry->end || (address == entry->end && view < entry->end_view)))
            return entry;
    }
    return NULL;
}

/* Past the cut the views are lost, so only an entry that spans all of them is safe. */
static bool find_past_cut(Dwarf_Attribute *attribute, const struct code_place *place,
                          struct list_entry *out)
{
    Dwarf_Op *before;
    size_t count;
    *out = (struct list_entry){0};
    return dwarf_getlocation_addr(attribute, place->address, &out->ops, &out->count, 1) == 1 &&
           (place->view == LAST_VIEW ||
            (dwarf_getlocation_addr(attribute, place->address - 1, &before, &count, 1) == 1 &&
             before == out->ops));
}

static struct storage from_ops(const struct code_place *place, Dwarf_Attribute *attribute,
                               const Dwarf_Op *ops, size_t count)
{
    AUTO_FREE VEC(struct piece) pieces = {0};
    size_t start = 0;
    for (size_t i = 0; i < count; i++) {
        bool is_bits = ops[i].atom == DW_OP_bit_piece;
        if (ops[i].atom != DW_OP_piece && !is_bits)
            continue;
        if (is_bits && (ops[i].number % 8 || ops[i].number2))
            break; /* what follows is not at whole bytes, and so stays missing */
        struct piece piece = piece_evaluate(place, attribute, ops + start, i - start, NULL);
        piece.size = is_bits ? ops[i].number / 8 : ops[i].number;
        vec_push(&pieces, piece);
        start = i + 1;
    }
    if (!pieces.count)
        return storage_of_piece(place, piece_evaluate(place, attribute, ops, count, NULL));
    struct storage storage = {.count = pieces.count};
    storage.pieces =
        arena_copy(&place->reader->arena, pieces.items, pieces.count * sizeof *pieces.items);
    return storage;
}

static bool is_constant(const struct storage *storage)
{
    const struct piece *piece = storage->pieces;
    return piece->kind == PIECE_VALUE && piece->term->op == TERM_CONSTANT;
}

static bool same_expression(const struct list_entry *a, const struct list_entry *b)
{
    if (!a || !b || a->count != b->count)
        return false;
    for (size_t i = 0; i < a->count; i++)
        if (a->ops[i].atom != b->ops[i].atom || a->ops[i].number != b->ops[i].number)
            return false;
    return true;
}

/* A statement with no instruction can end a path, and so lie on the place where others join it.
 * An entry that comes along that path and ends there is not true of those that jump in. */
static bool is_one_sided(const struct code_place *place, const struct location_list *list,
                         const struct list_entry *entry)
{
    bool ends_here = entry->start != place->address && entry->end == place->address;
    const struct flow_node *node = ends_here ? place_marked_node(place) : NULL;
    if (!node || !flow_node_is_join(&place->host->graph, node))
        return false;
    vec_each (source, &node->sources) {
        const struct flow_node *from = &place->host->graph.nodes.items[*source];
        if (from + 1 != node && !same_expression(entry, entry_at(list, from->address, LAST_VIEW)))
            return true;
    }
    return false;
}

bool storage_is_one_sided(const struct code_place *place, Dwarf_Die *variable)
{
    Dwarf_Attribute attribute;
    Dwarf_Block block;
    if (!die_location(variable, DW_AT_location, &attribute) || !dwarf_formblock(&attribute, &block))
        return false;
    const struct location_list *list = list_of(place->reader, variable, &attribute);
    const struct list_entry *entry = entry_at(list, place->address, place->view);
    return entry && is_one_sided(place, list, entry);
}

/* clang moves the instructions of unrolled passes, but leaves their constants where they were. */
static bool is_left_from_previous_copy(const struct code_place *place,
                                       const struct location_list *list,
                                       const struct list_entry *entry)
{
    if (!place->previous_copy || entry->start > place->previous_copy)
        return false;
    return entry + 1 < list->entries + list->count && entry[1].start == entry->end &&
           entry[1].count == entry->count && entry->count && entry[1].ops->atom == entry->ops->atom;
}

struct trail {
    const struct code_place *place;
    const struct location_list *list;
    const struct list_entry *entry;
};

/* A jump puts nothing into a register, so what is nowhere before it is nowhere after it. */
static enum verdict judge_trail(uint64_t address, void *context)
{
    const struct trail *trail = context;
    const struct list_entry *there = entry_at(trail->list, address, LAST_VIEW);
    if (same_expression(trail->entry, there))
        return WALK_ON;
    const struct flow_node *node = flow_graph_at(&trail->place->host->graph, address);
    return !there && flow_jumps(node->flow) ? WALK_FOUND : WALK_BLOCKED;
}

static bool is_of_host(const struct code_place *place, const Dwarf_Die *variable)
{
    die_each_child (child, &place->host->root->die)
        if (child.addr == variable->addr)
            return true;
    return false;
}

/* Where paths join, gcc goes on placing a structure in the registers that it was passed in as long
 * as any one of the paths has kept them. */
static bool is_lost_on_some_path(const struct code_place *place, Dwarf_Die *variable,
                                 const struct location_list *list, const struct list_entry *entry)
{
    uint64_t number;
    return place->host && place->host->marks_statements &&
           dwarf_tag(variable) == DW_TAG_formal_parameter && entry->count &&
           is_of_host(place, variable) && op_names_register(entry->ops, &number) &&
           type_is_record(type_of(variable)) && place->address != place->host->root->entry &&
           flow_graph_search_back(host_graph(place->host), place->address, judge_trail,
                                  &(struct trail){place, list, entry});
}

/* clang may describe an argument on the stack only from the end of the prologue on. */
static const struct list_entry *stack_argument(const struct code_place *place,
                                               const struct location_list *list)
{
    uint64_t base;
    if (!place->host || place->address != place->host->root->entry ||
        !frame_base_is_register(place, &base))
        return NULL;
    const struct list_entry *entry = entry_at(list, place->host->body, LAST_VIEW);
    return entry && entry->count == 1 && entry->ops->atom == DW_OP_fbreg &&
                   frame_slot_is_argument(place, base, (int64_t)entry->ops->number)
               ? entry
               : NULL;
}

static struct storage from_list(const struct code_place *place, Dwarf_Die *variable,
                                Dwarf_Attribute *attribute)
{
    const struct location_list *list = list_of(place->reader, variable, attribute);
    const struct list_entry *entry = entry_at(list, place->address, place->view);
    struct list_entry late;
    /* A parameter may be bound just after the entry, but still before the first statement. */
    if (!entry && place->is_entry && dwarf_tag(variable) == DW_TAG_formal_parameter)
        entry = entry_at(list, place->address, (uint64_t)place->view + 1)
                    ?: stack_argument(place, list);
    if (!entry && list->is_cut && find_past_cut(attribute, place, &late))
        entry = &late;
    if (!entry || (entry != &late && (is_one_sided(place, list, entry) ||
                                      is_lost_on_some_path(place, variable, list, entry))))
        return storage_missing(place, optimized_out);
    struct storage storage = from_ops(place, attribute, entry->ops, entry->count);
    /* A constant that ends where a jump comes back is true of the way in, not of each pass. */
    if (entry->end == place->address && is_constant(&storage) && place_is_jumped_back_to(place))
        return storage_missing(place, optimized_out);
    if (entry != &late && is_constant(&storage) && is_left_from_previous_copy(place, list, entry))
        return storage_missing(place, optimized_out);
    return storage;
}

struct storage storage_of_first_value(const struct code_place *place, Dwarf_Die *variable,
                                      const char *reason)
{
    Dwarf_Attribute attribute;
    Dwarf_Block block;
    if (!die_location(variable, DW_AT_location, &attribute) || !dwarf_formblock(&attribute, &block))
        return storage_missing(place, reason);
    const struct location_list *list = list_of(place->reader, variable, &attribute);
    for (const struct list_entry *entry = list->entries; entry < list->entries + list->count;
         entry++) {
        if (entry->start != place->address)
            continue;
        struct code_place after = *place;
        after.view = MAX(place->view, entry->start_view);
        struct storage storage = from_list(&after, variable, &attribute);
        if (storage.count == 1 && storage.pieces->kind == PIECE_VALUE)
            return storage;
        break;
    }
    return storage_missing(place, reason);
}

static bool is_in_own_frame(const struct code_place *place, const Dwarf_Op *op)
{
    unsigned stack_pointer = place->reader->registers->stack_pointer;
    return (op->atom == DW_OP_fbreg && (int64_t)op->number < 0) ||
           op->atom == DW_OP_breg0 + stack_pointer ||
           (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31 && (int64_t)op->number < 0);
}

/* One expression is given for a variable's whole scope, although it is not true all through it. */
static struct storage from_expression(const struct code_place *place, Dwarf_Attribute *attribute)
{
    Dwarf_Op *ops;
    size_t count;
    if (dwarf_getlocation(attribute, &ops, &count) || !count)
        return storage_missing(place, optimized_out);
    if (place->host && is_in_own_frame(place, ops) && place->address >= place->host->root->entry &&
        place->address <
            MAX(place->host->body, place->host->root->entry + place->host->is_optimized))
        return storage_missing(place, "not yet stored by the prologue");
    bool uses_register = ops->atom >= DW_OP_reg0 && ops->atom <= DW_OP_regx;
    if (uses_register && place->instance && !scope_touches(place->instance, place->address))
        return storage_missing(place, optimized_out);
    return from_ops(place, attribute, ops, count);
}

static struct storage from_constant(const struct code_place *place, Dwarf_Attribute *attribute)
{
    Dwarf_Block block;
    Dwarf_Word number;
    if (!dwarf_formblock(attribute, &block))
        return storage_of_piece(
            place, (struct piece){.kind = PIECE_BYTES, .bytes = {block.data, block.length}});
    if (dwarf_formudata(attribute, &number))
        return storage_missing(place, optimized_out);
    return storage_of_value(place, term_leaf(&place->reader->arena, TERM_CONSTANT, number));
}

struct storage storage_of_variable(const struct code_place *place, Dwarf_Die *variable)
{
    Dwarf_Attribute attribute;
    Dwarf_Block block;
    if (dwarf_tag(variable) == DW_TAG_formal_parameter && place_is_in_looped_recursion(place) &&
        place->address != place->host->root->entry)
        return storage_missing(place, "unreliable in recursion made a loop");
    if (die_location(variable, DW_AT_location, &attribute))
        return dwarf_formblock(&attribute, &block) ? from_list(place, variable, &attribute)
                                                   : from_expression(place, &attribute);
    if (dwarf_attr_integrate(variable, DW_AT_const_value, &attribute))
        return from_constant(place, &attribute);
    Dwarf_Die origin; /* where a static variable of an inlined function is described */
    if (die_reference(variable, DW_AT_abstract_origin, &origin) && variable_is_static(&origin))
        return from_expression(place, die_location(&origin, DW_AT_location, &attribute));
    return storage_missing(place, optimized_out);
}

bool variable_is_static(Dwarf_Die *variable)
{
    Dwarf_Attribute attribute;
    Dwarf_Block block;
    if (dwarf_formblock(die_location(variable, DW_AT_location, &attribute), &block) ||
        !block.length)
        return false;
    uint8_t last = block.data[block.length - 1];
    if ((last == DW_OP_form_tls_address || last == DW_OP_GNU_push_tls_address) &&
        (block.data[0] == DW_OP_const8u || block.data[0] == DW_OP_const4u))
        return true;
    return block.data[0] == DW_OP_addr || block.data[0] == DW_OP_addrx ||
           block.data[0] == DW_OP_GNU_addr_index;
}

struct piece storage_start(const struct storage *storage, uint64_t *offset)
{
    *offset = storage->offset;
    if (storage->count == 1 && storage->pieces->size == UINT64_MAX)
        return *storage->pieces;
    for (size_t i = 0; i < storage->count; i++) {
        if (*offset < storage->pieces[i].size)
            return storage->pieces[i];
        *offset -= storage->pieces[i].size;
    }
    return (struct piece){.missing = optimized_out};
}

static const struct term *read_piece(struct arena *arena, const struct piece *piece,
                                     uint64_t offset, unsigned size)
{
    uint64_t number = 0;
    switch (piece->kind) {
    case PIECE_MEMORY:
        if (size & (size - 1))
            return term_binary(arena, TERM_OR, read_piece(arena, piece, offset, 1),
                               term_with(arena, TERM_SHIFT_LEFT,
                                         read_piece(arena, piece, offset + 1, size - 1), 8));
        return term_load(arena, term_with(arena, TERM_ADD, piece->term, offset), size, false);
    case PIECE_VALUE:
        if (piece->term->op == TERM_VECTOR && offset >= 8 && offset <= 16 - size)
            return term_with(arena, TERM_SHIFT_RIGHT,
                             term_leaf(arena, TERM_VECTOR_HIGH, piece->term->number),
                             8 * (offset - 8));
        return offset <= 8 - size ? term_with(arena, TERM_SHIFT_RIGHT, piece->term, 8 * offset)
                                  : NULL;
    case PIECE_BYTES:
        if (offset > piece->bytes.size || size > piece->bytes.size - offset)
            return NULL;
        memcpy(&number, piece->bytes.data + offset, size);
        return term_leaf(arena, TERM_CONSTANT, number);
    default:
        return NULL;
    }
}

const struct term *storage_read(const struct code_place *place, const struct storage *storage,
                                unsigned size)
{
    struct arena *arena = &place->reader->arena;
    uint64_t offset;
    struct piece piece = storage_start(storage, &offset);
    unsigned own =
        piece.size == UINT64_MAX || piece.missing ? size : MIN(size, piece.size - offset);
    const struct term *low = read_piece(arena, &piece, offset, own);
    if (!low || own == size)
        return low ?: term_missing(arena, piece.missing ?: optimized_out);
    struct storage rest = {storage->pieces, storage->count, storage->offset + own};
    return term_binary(
        arena, TERM_OR, term_with(arena, TERM_ZERO_EXTEND, low, 8 * own),
        term_with(arena, TERM_SHIFT_LEFT, storage_read(place, &rest, size - own), 8 * own));
}

const struct term *storage_address(const struct code_place *place, const struct storage *storage)
{
    uint64_t offset;
    struct piece piece = storage_start(storage, &offset);
    if (piece.kind == PIECE_MEMORY && storage->count == 1)
        return term_with(&place->reader->arena, TERM_ADD, piece.term, offset);
    return term_missing(&place->reader->arena, storage_lack(storage) ?: "not in memory");
}

const char *storage_lack(const struct storage *storage)
{
    for (size_t i = 0; i < storage->count; i++)
        if (!storage->pieces[i].missing)
            return NULL;
    return storage->pieces->missing;
}
