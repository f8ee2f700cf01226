#include "code/values/results.h"

#include "code/values/frame.h"

enum { LEAVES_MAX = 32, NESTING_MAX = 16, X87_TOP = 33 };

/* A number or a pointer within an object. */
struct leaf {
    uint64_t offset, size;
    bool is_float;
};

struct leaves {
    struct leaf items[LEAVES_MAX];
    size_t count;
    uint64_t longest_array;
};

typedef VEC(struct piece) piece_vec;

static bool add_leaf(struct leaves *leaves, struct leaf leaf)
{
    if (leaves->count == LEAVES_MAX || leaf.size > 8)
        return false;
    leaves->items[leaves->count++] = leaf;
    return true;
}

/* False if there are too many, or one that is not understood. */
static bool find_leaves(struct code_reader *reader, struct type type, uint64_t offset,
                        unsigned depth, struct leaves *out)
{
    uint64_t size;
    if (!type_complete(reader, &type) || depth > NESTING_MAX)
        return false;
    if (type_is_record(type)) {
        AUTO_FREE member_vec members = {0};
        type_members(reader, type, &members);
        return !vec_any(member, &members,
                        member->missing || !find_leaves(reader, member->type,
                                                        offset + member->offset, depth + 1, out));
    }
    if (type_tag(type) == DW_TAG_array_type) {
        out->longest_array = MAX(out->longest_array, type_length(type));
        type_size(type_element(type), &size);
        for (uint64_t i = 0; i < type_length(type); i++)
            if (i == LEAVES_MAX ||
                !find_leaves(reader, type_element(type), offset + i * size, depth + 1, out))
                return false;
        return !dwarf_hasattr(&type.die, DW_AT_GNU_vector);
    }
    uint64_t encoding = die_number(&type.die, DW_AT_encoding, 0);
    if (!type_size(type, &size))
        return false;
    if (encoding == DW_ATE_complex_float)
        return add_leaf(out, (struct leaf){offset, size / 2, true}) &&
               add_leaf(out, (struct leaf){offset + size / 2, size / 2, true});
    if (size == 16 && encoding != DW_ATE_float)
        return add_leaf(out, (struct leaf){offset, 8, false}) &&
               add_leaf(out, (struct leaf){offset + 8, 8, false});
    return add_leaf(out, (struct leaf){offset, size, encoding == DW_ATE_float});
}

static struct piece in_register(const struct code_place *place, bool is_float, unsigned number,
                                uint64_t size)
{
    number += is_float ? place->reader->registers->first_vector : 0;
    return (struct piece){
        PIECE_VALUE, size,
        .term = term_leaf(&place->reader->arena, is_float ? TERM_VECTOR : TERM_REGISTER, number)};
}

static struct storage storage_of_pieces(const struct code_place *place, const piece_vec *pieces)
{
    if (!pieces->count)
        return storage_missing(place, optimized_out);
    return (struct storage){
        arena_copy(&place->reader->arena, pieces->items, pieces->count * sizeof *pieces->items),
        pieces->count, 0};
}

const struct term *result_register(const struct code_place *place)
{
    if (place->kind == PLACE_RETURNED)
        return term_special(&place->reader->arena, "$retval");
    return term_leaf(&place->reader->arena, TERM_REGISTER, place->reader->registers->result);
}

/* A class that has its own way to be copied or destroyed never travels in registers. Only clang
 * says which those are, so a class with any destructor or constructor from a reference is in doubt.
 */
static bool may_be_pinned(struct code_reader *reader, struct type type, unsigned depth)
{
    while (type_tag(type) == DW_TAG_array_type && ++depth < NESTING_MAX)
        type = type_element(type);
    if (!type_is_record(type))
        return false;
    if (!type_complete(reader, &type) || depth >= NESTING_MAX)
        return true;
    if (dwarf_hasattr(&type.die, DW_AT_calling_convention))
        return die_number(&type.die, DW_AT_calling_convention, 0) != DW_CC_pass_by_value;
    const char *own = dwarf_diename(&type.die) ?: "";
    size_t stem = strcspn(own, "<");
    die_each_child (child, &type.die) {
        const char *name = dwarf_diename(&child) ?: "";
        int tag = dwarf_tag(&child);
        if ((tag == DW_TAG_member || tag == DW_TAG_inheritance) &&
            !dwarf_hasattr(&child, DW_AT_declaration) &&
            (!strncmp(name, "_vptr", strlen("_vptr")) ||
             may_be_pinned(reader, type_of(&child), depth + 1)))
            return true;
        if (tag != DW_TAG_subprogram ||
            die_number(&child, DW_AT_defaulted, 0) == DW_DEFAULTED_in_class)
            continue;
        if (*name == '~')
            return true;
        if (strlen(name) == stem && !strncmp(name, own, stem))
            die_each_child (parameter, &child)
                if (type_is_reference(type_of(&parameter)) &&
                    type_plain(type_element(type_of(&parameter))).die.addr == type.die.addr)
                    return true;
    }
    return false;
}

/* x86-64 returns each word of a small object in a register of its kind, and a large one in memory.
 */
static struct storage place_aggregate(const struct code_place *place, struct type type)
{
    struct leaves leaves = {0};
    uint64_t size;
    enum die_language language = die_language(&place->host->root->die);
    bool is_known = place->reader->arch == ARCH_X86_64 && place->kind == PLACE_RETURN &&
                    (language <= DIE_CPP || !type_is_record(type)) &&
                    type_complete(place->reader, &type) && type_size(type, &size);
    if (is_known && size > 16 && type_is_record(type))
        return storage_in_memory(place, result_register(place));
    if (!is_known || size > 16 || may_be_pinned(place->reader, type, 0) ||
        !find_leaves(place->reader, type, 0, 0, &leaves))
        return storage_missing(place, "not returned in one register");
    AUTO_FREE piece_vec pieces = {0};
    unsigned used[2] = {0};
    for (uint64_t word = 0; 8 * word < size; word++) {
        bool is_float = true;
        for (const struct leaf *leaf = leaves.items; leaf < leaves.items + leaves.count; leaf++) {
            if (leaf->offset % leaf->size)
                return storage_in_memory(place, result_register(place)); /* it is packed */
            is_float &= leaf->offset / 8 != word || leaf->is_float;
        }
        vec_push(&pieces, in_register(place, is_float, used[is_float]++, 8));
    }
    return storage_of_pieces(place, &pieces);
}

/* A clone may have been changed not to return what its callers ignore. */
static bool keeps_its_result(const struct code_place *place)
{
    struct symbol symbol;
    struct code_scope *root = place->host->root;
    return die_number(&root->die, DW_AT_calling_convention, DW_CC_normal) != DW_CC_nocall &&
           !(object_symbol_at(place->reader->object, (elf_addr){root->entry}, &symbol) &&
             strstr(symbol.linkage_name, ".isra"));
}

static struct storage place_result(const struct code_place *place, struct type type)
{
    struct value_type own = {0};
    bool is_single = !type_describe(NULL, type, &own);
    bool is_x87 = own.size > 8 && place->reader->arch == ARCH_X86_64;
    if (!keeps_its_result(place))
        return storage_missing(place, optimized_out);
    if (is_single && own.kind == VALUE_FLOAT)
        return storage_of_value(
            place, term_leaf(&place->reader->arena, TERM_VECTOR,
                             is_x87 ? X87_TOP : place->reader->registers->first_vector));
    return is_single && own.size <= 8 ? storage_of_value(place, result_register(place))
                                      : place_aggregate(place, type);
}

/* Go gives each number of a result the next register of its kind. If they do not all fit, it uses
 * none, and puts that result after the arguments on the stack. */
static bool assign_go_registers(const struct code_place *place, struct lvalue *result,
                                unsigned used[2])
{
    static const uint8_t x86_order[] = {0, 3, 2, 5, 4, 8, 9, 10, 11};
    enum { X86_FLOATS = 15, AARCH64_OF_EACH = 16 };
    bool is_x86 = place->reader->arch == ARCH_X86_64;
    unsigned limits[2] = {is_x86 ? COUNT_OF(x86_order) : AARCH64_OF_EACH,
                          is_x86 ? X86_FLOATS : AARCH64_OF_EACH};
    unsigned next[2] = {used[0], used[1]};
    struct leaves leaves = {0};
    AUTO_FREE piece_vec pieces = {0};
    uint64_t end = 0;
    if (!find_leaves(place->reader, result->type, 0, 0, &leaves) || leaves.longest_array > 1)
        return false;
    for (const struct leaf *leaf = leaves.items; leaf < leaves.items + leaves.count; leaf++) {
        unsigned number = next[leaf->is_float]++;
        if (number >= limits[leaf->is_float])
            return false;
        if (leaf->offset > end)
            vec_push(&pieces, (struct piece){.size = leaf->offset - end, .missing = optimized_out});
        vec_push(&pieces,
                 in_register(place, leaf->is_float,
                             is_x86 && !leaf->is_float ? x86_order[number] : number, leaf->size));
        end = leaf->offset + leaf->size;
    }
    memcpy(used, next, sizeof next);
    result->storage = storage_of_pieces(place, &pieces);
    return true;
}

/* Unnamed arguments are left out of the debug data, so only the result's own location can tell. */
static struct storage on_go_stack(const struct code_place *place, Dwarf_Die *result)
{
    Dwarf_Attribute attribute;
    Dwarf_Addr base, start, end;
    Dwarf_Op *ops;
    size_t count;
    for (ptrdiff_t at = 0;
         die_location(result, DW_AT_location, &attribute) &&
         (at = dwarf_getlocations(&attribute, at, &base, &start, &end, &ops, &count)) > 0;)
        if (count == 1 && (ops->atom == DW_OP_call_frame_cfa ||
                           (ops->atom == DW_OP_fbreg && (int64_t)ops->number >= 0)))
            return storage_in_memory(place, term_with(&place->reader->arena, TERM_ADD,
                                                      frame_address(place),
                                                      ops->atom == DW_OP_fbreg ? ops->number : 0));
    return storage_missing(place, "returned on the stack, at a place that is not recorded");
}

static void find_go_results(const struct code_place *place, result_vec *out)
{
    Dwarf_Attribute attribute;
    const char *producer =
        dwarf_formstring(dwarf_attr(&place->host->unit->dies.root, DW_AT_producer, &attribute));
    bool uses_registers = producer && strstr(producer, "regabi");
    unsigned used[2] = {0};
    die_each_child (child, &place->host->root->die) {
        struct result result = {dwarf_diename(&child), {.type = type_of(&child)}};
        /* A function with `defer` lists a result twice. */
        if (dwarf_tag(&child) != DW_TAG_formal_parameter ||
            !die_flag(&child, DW_AT_variable_parameter) || !result.name ||
            vec_any(known, out, !strcmp(known->name, result.name)))
            continue;
        if (!uses_registers || !assign_go_registers(place, &result.value, used))
            result.value.storage = on_go_stack(place, &child);
        vec_push(out, result);
    }
}

void results_find(const struct code_place *place, result_vec *out)
{
    struct type type = type_of(&place->host->root->die);
    if (die_language(&place->host->root->die) == DIE_GO)
        find_go_results(place, out);
    else if (type.die.addr)
        vec_push(out, (struct result){.value = {type, .storage = place_result(place, type)}});
    if (place->kind == PLACE_TAIL_CALL)
        vec_each (result, out)
            result->value.storage = storage_missing(place, "not known at a tail call");
}
