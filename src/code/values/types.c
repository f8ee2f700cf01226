#include "code/values/types.h"

#include <ctype.h>
#include <inttypes.h>
#include <limits.h>

#include "base/bits.h"
#include "base/buf.h"
#include "base/intern.h"
#include "base/text.h"

enum { MAX_TYPE_DEPTH = 32 };

struct type type_of(Dwarf_Die *die)
{
    struct type type = {0};
    Dwarf_Die whole;
    if (!die->addr || !die_reference(die, DW_AT_type, &type.die))
        return (struct type){0};
    if (dwarf_hasattr(&type.die, DW_AT_signature) &&
        die_reference(&type.die, DW_AT_signature, &whole))
        type.die = whole;
    return type;
}

static int own_tag(struct type type)
{
    return type.die.addr ? dwarf_tag(&type.die) : 0;
}

static const char *qualifier_of(int tag)
{
    return tag == DW_TAG_const_type      ? "const"
           : tag == DW_TAG_volatile_type ? "volatile"
           : tag == DW_TAG_atomic_type   ? "_Atomic"
           : tag == DW_TAG_restrict_type ? "restrict"
                                         : NULL;
}

struct type type_plain(struct type type)
{
    for (int i = 0;
         i < MAX_TYPE_DEPTH && (own_tag(type) == DW_TAG_typedef || qualifier_of(own_tag(type)));
         i++)
        type = type_of(&type.die);
    return type;
}

int type_tag(struct type type)
{
    return own_tag(type_plain(type));
}

bool type_is_record(struct type type)
{
    int tag = type_tag(type);
    return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

bool type_is_reference(struct type type)
{
    return type_tag(type) == DW_TAG_reference_type ||
           type_tag(type) == DW_TAG_rvalue_reference_type;
}

bool type_is_text(struct type type)
{
    type = type_plain(type);
    const char *name = own_tag(type) == DW_TAG_base_type ? dwarf_diename(&type.die) : NULL;
    return name && !strcmp(name, "char") && dwarf_bytesize(&type.die) == 1;
}

static bool find_dimension(struct type array, unsigned index, Dwarf_Die *out)
{
    die_each_child (child, &array.die) {
        if (dwarf_tag(&child) == DW_TAG_subrange_type && !index--) {
            *out = child;
            return true;
        }
    }
    return false;
}

bool type_dimension(struct type array, int offset, Dwarf_Die *out)
{
    array = type_plain(array);
    return own_tag(array) == DW_TAG_array_type &&
           find_dimension(array, array.dimension + offset, out);
}

int64_t dimension_default_start(Dwarf_Die *dimension)
{
    Dwarf_Die root;
    Dwarf_Sword start;
    return !dwarf_diecu(dimension, &root, NULL, NULL) ||
                   dwarf_default_lower_bound(dwarf_srclang(&root), &start)
               ? 0
               : start;
}

uint64_t type_length(struct type type)
{
    Dwarf_Die range;
    Dwarf_Attribute attribute;
    Dwarf_Word last;
    if (!type_dimension(type, 0, &range))
        return 0;
    Dwarf_Word first = dimension_default_start(&range);
    if (dwarf_formudata(dwarf_attr(&range, DW_AT_upper_bound, &attribute), &last) ||
        (dwarf_attr(&range, DW_AT_lower_bound, &attribute) && dwarf_formudata(&attribute, &first)))
        return die_number(&range, DW_AT_count, 0);
    return last - first + 1;
}

struct type type_element(struct type type)
{
    Dwarf_Die range;
    type = type_plain(type);
    if (own_tag(type) == DW_TAG_array_type && find_dimension(type, type.dimension + 1, &range))
        return (struct type){type.die, type.dimension + 1};
    return type_of(&type.die);
}

bool type_size(struct type type, uint64_t *out)
{
    uint64_t count = 1;
    for (int i = 0; i < MAX_TYPE_DEPTH && type_tag(type) == DW_TAG_array_type; i++) {
        count *= type_length(type);
        type = type_element(type);
    }
    type = type_plain(type);
    bool is_address = own_tag(type) == DW_TAG_pointer_type || type_is_reference(type) ||
                      (own_tag(type) == DW_TAG_unspecified_type &&
                       die_language(&type.die) == DIE_CPP); /* nullptr */
    *out = type.die.addr ? count * die_number(&type.die, DW_AT_byte_size, is_address ? 8 : 0) : 0;
    return *out;
}

static bool find_record_in(struct code_reader *reader, Dwarf_Die *parent, Dwarf_Die *wanted,
                           unsigned depth, Dwarf_Die *out)
{
    const char *name = dwarf_diename(wanted);
    die_each_child (child, parent) {
        if (dwarf_tag(&child) == DW_TAG_namespace && depth < MAX_TYPE_DEPTH &&
            find_record_in(reader, &child, wanted, depth + 1, out))
            return true;
        if (dwarf_tag(&child) == dwarf_tag(wanted) && !dwarf_hasattr(&child, DW_AT_declaration) &&
            !strcmp(dwarf_diename(&child) ?: "", name) &&
            debug_info_qualified_name(reader->info, &child) ==
                debug_info_qualified_name(reader->info, wanted)) {
            *out = child;
            return true;
        }
    }
    return false;
}

bool type_complete(struct code_reader *reader, struct type *type)
{
    *type = type_plain(*type);
    if (!type_is_record(*type) || !dwarf_hasattr(&type->die, DW_AT_declaration))
        return type->die.addr;
    bool is_new;
    const char *name = debug_info_qualified_name(reader->info, &type->die);
    void **known = pointer_map_insert(&reader->definitions, name, &is_new);
    Dwarf_Die root, found;
    for (Dwarf_CU *unit = NULL;
         is_new && dwarf_diename(&type->die) && !*known && reader_next_unit(reader, &unit, &root);)
        if (find_record_in(reader, &root, &type->die, 0, &found))
            *known = arena_copy(&reader->arena, &found, sizeof found);
    if (*known)
        type->die = *(Dwarf_Die *)*known;
    return *known;
}

static struct member member_of(Dwarf_Die *die, const struct member *outer)
{
    struct member member = {
        .name = dwarf_diename(die), .type = type_of(die), .missing = outer->missing};
    Dwarf_Attribute attribute;
    Dwarf_Op *ops;
    size_t count;
    Dwarf_Word offset = 0;
    if (dwarf_attr(die, DW_AT_data_member_location, &attribute) &&
        dwarf_formudata(&attribute, &offset)) {
        if (!dwarf_getlocation(&attribute, &ops, &count) && count == 1 &&
            ops->atom == DW_OP_plus_uconst)
            offset = ops->number;
        else
            member.missing = "in a virtual base class";
    }
    uint64_t bits = die_number(die, DW_AT_bit_size, 0), unit = 0;
    uint64_t first_bit = 8 * offset + die_number(die, DW_AT_data_bit_offset, 0);
    type_size(member.type, &unit);
    if (dwarf_hasattr(die, DW_AT_bit_offset)) /* DWARF 2 counts from the most significant bit */
        first_bit += 8 * die_number(die, DW_AT_byte_size, unit) -
                     die_number(die, DW_AT_bit_offset, 0) - bits;
    offset = first_bit / 8;
    if (bits && unit && first_bit % (8 * MIN(unit, 8U)) + bits <= 8 * MIN(unit, 8U))
        offset -= offset % MIN(unit, 8U); /* it lies within one aligned word of its type */
    if (bits > 64 || (bits && first_bit - 8 * offset + bits > 64))
        member.missing = "wider than 64 bits";
    member.offset = (uint64_t)outer->offset + offset;
    member.bit_offset = first_bit - 8 * offset;
    member.bit_size = bits;
    return member;
}

static bool add_members(struct code_reader *reader, const struct member *outer, unsigned depth,
                        size_t *budget, member_vec *out)
{
    struct type record = type_plain(outer->type);
    if (!type_is_record(record) || depth > MAX_TYPE_DEPTH || !type_complete(reader, &record))
        return false;
    AUTO_FREE member_vec inner = {0};
    die_each_child (child, &record.die) {
        int tag = dwarf_tag(&child);
        if ((tag != DW_TAG_member && tag != DW_TAG_inheritance) ||
            dwarf_hasattr(&child, DW_AT_declaration) || !*budget)
            continue;
        --*budget;
        struct member member = member_of(&child, outer);
        member.owner = dwarf_diename(&record.die);
        vec_push(member.name ? out : &inner, member);
    }
    vec_each (member, &inner) /* last, since a class's own members hide those of its bases */
        add_members(reader, member, depth + 1, budget, out);
    return true;
}

enum members_found type_members(struct code_reader *reader, struct type type, member_vec *out)
{
    size_t budget = TYPE_MEMBERS_MAX;
    if (!add_members(reader, &(struct member){.type = type}, 0, &budget, out))
        return MEMBERS_UNDEFINED;
    return budget ? MEMBERS_ALL : MEMBERS_FIRST;
}

int member_position(const struct member *member)
{
    Dwarf_Die type = member->type.die;
    const char *owner = member->owner ?: "", *digits = "";
    if (text_starts_with(owner, "_Head_base<") || text_starts_with(owner, "__tuple_leaf<"))
        digits = strchr(owner, '<') + 1;
    else if (text_starts_with(member->name, "__") && type.addr && die_language(&type) == DIE_RUST)
        digits = member->name + 2;
    return isdigit((unsigned char)*digits) ? MIN(strtol(digits, NULL, 10), INT_MAX) : -1;
}

static void add_variant(Dwarf_Die *die, variant_vec *out)
{
    Dwarf_Attribute attribute;
    Dwarf_Block block;
    struct variant variant = {.tag = die_number(die, DW_AT_discr_value, 0),
                              .is_default = !dwarf_attr(die, DW_AT_discr_value, &attribute)};
    if (!variant.is_default && !dwarf_formblock(&attribute, &block))
        memcpy(&variant.tag, block.data, MIN(block.length, sizeof variant.tag));
    die_each_child (child, die)
        if (dwarf_tag(&child) == DW_TAG_member)
            variant.fields = member_of(&child, &(struct member){0});
    if (variant.fields.name && out->count < TYPE_MEMBERS_MAX)
        vec_push(out, variant);
}

bool type_variants(struct type type, struct member *tag, variant_vec *out)
{
    type = type_plain(type);
    if (!type_is_record(type) || die_language(&type.die) != DIE_RUST)
        return false;
    die_each_child (part, &type.die) {
        Dwarf_Die discriminant;
        if (dwarf_tag(&part) != DW_TAG_variant_part)
            continue;
        *tag = die_reference(&part, DW_AT_discr, &discriminant)
                   ? member_of(&discriminant, &(struct member){0})
                   : (struct member){0};
        die_each_child (child, &part)
            if (dwarf_tag(&child) == DW_TAG_variant)
                add_variant(&child, out);
        return true;
    }
    return false;
}

static void add_name(struct buf *out, struct type type, unsigned depth);

static void add_sign(struct buf *out, const char *sign)
{
    buf_printf(out, "%s%s", out->length && out->data[out->length - 1] == '*' ? "" : " ", sign);
}

static void add_array_name(struct buf *out, struct type type, unsigned depth)
{
    add_name(out, type_of(&type.die), depth + 1);
    for (Dwarf_Die range; find_dimension(type, type.dimension, &range); type.dimension++) {
        if (type_length(type))
            buf_printf(out, "[%" PRIu64 "]", type_length(type));
        else
            buf_puts(out, "[]");
    }
}

static void add_name(struct buf *out, struct type type, unsigned depth)
{
    int tag = depth < MAX_TYPE_DEPTH ? own_tag(type) : 0;
    const char *name = tag ? dwarf_diename(&type.die) : "void";
    struct type inner = type_of(&type.die);
    const char *keyword = tag == DW_TAG_structure_type     ? "struct"
                          : tag == DW_TAG_union_type       ? "union"
                          : tag == DW_TAG_enumeration_type ? "enum"
                                                           : "class";
    if (name) {
        if (tag && strcmp(keyword, "class") != 0 && die_language(&type.die) == DIE_C)
            buf_printf(out, "%s ", keyword);
        buf_puts(out, name);
    } else if (qualifier_of(tag) && own_tag(inner) != DW_TAG_pointer_type &&
               !type_is_reference(inner)) {
        if (own_tag(inner) != DW_TAG_array_type || own_tag(type_of(&inner.die)) != tag)
            buf_printf(out, "%s ", qualifier_of(tag));
        add_name(out, inner, depth + 1);
    } else if (qualifier_of(tag)) {
        add_name(out, inner, depth + 1); /* that a pointer itself is constant is only noise */
    } else if (tag == DW_TAG_pointer_type || type_is_reference(type)) {
        add_name(out, inner, depth + 1);
        add_sign(out, tag == DW_TAG_pointer_type ? "*" : tag == DW_TAG_reference_type ? "&" : "&&");
    } else if (tag == DW_TAG_array_type) {
        add_array_name(out, type, depth);
    } else if (tag == DW_TAG_subroutine_type) {
        buf_puts(out, "function");
    } else {
        buf_printf(out, "%s {...}", keyword);
    }
}

const char *type_name(struct type type)
{
    AUTO_FREE struct buf text = {0};
    add_name(&text, type, 0);
    return intern(buf_text(&text));
}

static bool is_signed_encoding(Dwarf_Die *die)
{
    uint64_t encoding = die->addr ? die_number(die, DW_AT_encoding, 0) : DW_ATE_signed;
    return encoding == DW_ATE_signed || encoding == DW_ATE_signed_char;
}

static void describe_enum(struct arena *arena, struct type type, struct value_type *out)
{
    struct type base = type_plain(type_of(&type.die));
    AUTO_FREE VEC(struct enumerator) names = {0};
    out->kind = VALUE_ENUM;
    out->is_signed = is_signed_encoding(&base.die);
    if (!arena)
        return;
    die_each_child (child, &type.die) {
        if (dwarf_tag(&child) != DW_TAG_enumerator || !dwarf_diename(&child))
            continue;
        uint64_t value =
            bits_extend(die_number(&child, DW_AT_const_value, 0), 8 * out->size, out->is_signed);
        vec_push(&names, (struct enumerator){intern(dwarf_diename(&child)), value});
    }
    if (names.count)
        out->enumerators = arena_copy(arena, names.items, names.count * sizeof *names.items);
    out->enumerator_count = names.count;
}

const char *type_describe(struct arena *arena, struct type type, struct value_type *out)
{
    uint64_t size;
    type = type_plain(type);
    int tag = own_tag(type);
    if (type_is_record(type))
        return "a structure; name one of its members";
    if (tag == DW_TAG_array_type)
        return "an array; name one of its elements";
    if (!type_size(type, &size) || (size & (size - 1)) || size > 16)
        return size > 16 ? "wider than 128 bits" : "of a type that has no value";
    out->size = size;
    if (tag == DW_TAG_enumeration_type) {
        describe_enum(arena, type, out);
        return NULL;
    }
    uint64_t encoding = die_number(&type.die, DW_AT_encoding, DW_ATE_address);
    out->is_signed = is_signed_encoding(&type.die);
    out->kind = encoding == DW_ATE_address   ? VALUE_POINTER
                : encoding == DW_ATE_boolean ? VALUE_BOOL
                : encoding == DW_ATE_float   ? VALUE_FLOAT
                : type_is_text(type)         ? VALUE_CHAR
                                             : VALUE_INTEGER;
    const char *name = dwarf_diename(&type.die) ?: "";
    bool is_long_double = !strcmp(name, "long double") || !strcmp(name, "real(kind=10)");
    bool is_odd_number =
        encoding == DW_ATE_complex_float || encoding == DW_ATE_decimal_float ||
        (out->kind == VALUE_FLOAT && (size < 4 || (size > 8 && !is_long_double))) ||
        (out->kind == VALUE_POINTER && size > 8);
    return is_odd_number ? "a kind of number that cannot be shown" : NULL;
}
