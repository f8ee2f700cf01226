#include "probe/values/access.h"

#include "base/text.h"
#include "code/values/library.h"
#include "probe/sites/finder.h"
#include "probe/values/operand.h"

/* What the values of one probe may have together. Each may take a share of what is left. */
enum { ALL_PARTS_MAX = 200000, PARTS_SHARE = 16 };

/* A fetch in the making. */
struct access {
    struct finder *finder;
    const struct code_place *place;
    const char *cast; /* the argument's :TYPE, or NULL */
    struct fetch *fetch;
};

static bool wants_string(const struct access *access)
{
    return access->cast && text_ends_with(access->cast, "string");
}

static uint8_t cast_size(const struct access *access, uint8_t otherwise)
{
    return access->cast && access->cast[1] ? strtoul(access->cast + 1, NULL, 10) / 8 : otherwise;
}

static void finish_number(const struct access *access, struct shape shape, const struct term *plain)
{
    struct fetch *fetch = access->fetch;
    const char *cast = access->cast;
    if (cast && !shape.missing) {
        uint8_t size = MIN(cast_size(access, shape.type.size), 8);
        fetch->is_widened = size > shape.type.size && !fetch->bit_size;
        shape.type = (struct value_type){
            .size = size, .is_cast = true, .is_signed = *cast == 's', .is_hex = *cast == 'x'};
        if (fetch->bit_size)
            shape.bits = term_with(&access->finder->code.arena,
                                   *cast == 's' ? TERM_SIGN_EXTEND : TERM_ZERO_EXTEND, shape.bits,
                                   fetch->bit_size);
        shape.high = NULL;
    }
    fetch_finish(fetch, access->finder, shape, plain);
}

/* A string that starts within a counted one ends where that does, at the latest. */
static void finish_string(const struct access *access, struct shape shape,
                          const struct elements *within)
{
    struct arena *arena = &access->finder->code.arena;
    const struct term *plain = shape.ends_at_nul ? shape.bits : NULL;
    shape.is_user |= access->cast && !strcmp(access->cast, "ustring") &&
                     object_is_kernel(access->finder->object);
    shape.type.is_char_pointer &= !access->cast;
    if (within && shape.ends_at_nul && shape.bits && !shape.missing && access->finder->is_watch) {
        const struct term *skipped =
            term_binary(arena, TERM_SUBTRACT, shape.bits,
                        storage_address(access->place, &within->first.storage));
        shape.length =
            term_choice(arena, term_binary(arena, TERM_LESS_UNSIGNED, within->count, skipped),
                        term_missing(arena, "outside its string"),
                        term_binary(arena, TERM_SUBTRACT, within->count, skipped));
        shape.missing = term_lack(shape.length);
    }
    fetch_finish(access->fetch, access->finder, shape, plain);
}

static struct error *fetch_as_string(const struct access *access, const struct operand *operand,
                                     struct lvalue object)
{
    struct shape shape;
    struct library_object library = library_object_of(access->place, object);
    if (library.kind >= LIBRARY_OWNER)
        library = library_object_of(access->place, object = library.inner);
    if (!library.kind && type_tag(object.type) == DW_TAG_string_type)
        elements_of(access->place, object, &library.elements);
    if (library.elements.stride && library.elements.stride->number == 1)
        shape = shape_of_text(access->place, &library.elements, false);
    else if (!shape_of_c_string(access->place, &object, &shape))
        return error_new("%s is no pointer or array, so it cannot be read as a string",
                         access->fetch->type.name);
    finish_string(access, shape, operand->within);
    return NULL;
}

/* A lasting event records the whole word that holds a bit field. */
static void finish_scalar(const struct access *access, struct lvalue object, struct shape shape)
{
    while (8 * shape.type.size < object.bit_offset + object.bit_size && shape.type.size < 8)
        shape.type.size *= 2;
    access->fetch->bit_offset = object.bit_offset;
    access->fetch->bit_size = object.bit_size;
    finish_number(access, shape,
                  shape.high ? NULL
                             : storage_read(access->place, &object.storage, shape.type.size));
}

static struct error *fetch_object(const struct access *access, const struct operand *operand)
{
    struct finder *finder = access->finder;
    struct lvalue object = lvalue_through_reference(access->place, operand->object);
    access->fetch->type.name = type_name(operand->object.type);
    if (wants_string(access))
        return fetch_as_string(access, operand, object);
    struct value_type own = {0};
    const char *not_single = type_describe(NULL, object.type, &own);
    if (access->cast && !not_single && own.kind == VALUE_POINTER) {
        const struct term *address = lvalue_number(access->place, object);
        finish_number(access, shape_of_number(own, address), address);
        return NULL;
    }
    size_t share =
               finder->parts_each
                   ?: 1 + (ALL_PARTS_MAX - MIN(finder->parts_made, ALL_PARTS_MAX)) / PARTS_SHARE,
           left = share;
    struct shape shape = access->cast && not_single
                             ? (struct shape){.missing = not_single}
                             : shape_of_object(access->place, &object, &left);
    finder->parts_made += share - left;
    if (shape.type.kind == VALUE_STRING && !type_is_record(object.type))
        finish_string(access, shape, operand->within);
    else if (not_single)
        fetch_finish(access->fetch, finder, shape, NULL);
    else
        finish_scalar(access, object, shape);
    if (type_is_record(object.type) || shape.type.kind == VALUE_SEQUENCE)
        access->fetch->not_single = not_single;
    return NULL;
}

static struct error *fetch_operand(const struct access *access, struct operand *operand)
{
    struct elements bytes = {.first = operand->object, .count = operand->number};
    bool is_string =
        operand->kind == OPERAND_TEXT || wants_string(access) ||
        (operand->kind == OPERAND_ADDRESS && !access->cast && type_is_text(operand->object.type));
    if (operand->kind == OPERAND_OBJECT)
        return fetch_object(access, operand);
    if (operand->kind == OPERAND_TEXT && access->cast && !wants_string(access))
        return error_usage("str() is a string; leave the type out");
    if (operand->kind == OPERAND_NUMBER && is_string)
        bytes =
            (struct elements){.first.storage = storage_in_memory(access->place, operand->number)};
    if (operand->kind == OPERAND_ADDRESS) {
        operand->type = (struct value_type){VALUE_POINTER, "pointer", .size = 8};
        operand->number = storage_address(access->place, &operand->object.storage);
    }
    access->fetch->type.name = is_string ? "string" : operand->type.name;
    if (is_string)
        finish_string(access, shape_of_text(access->place, &bytes, operand->kind != OPERAND_TEXT),
                      operand->within);
    else
        finish_number(access, shape_of_number(operand->type, operand->number), operand->number);
    return NULL;
}

static struct error *fetch_raw(const struct access *access, const char *expression)
{
    struct arena *arena = &access->finder->code.arena;
    struct shape string = {.type = {VALUE_STRING, .size = 8}, .ends_at_nul = true};
    struct raw_operand operand;
    bool is_comm = !strcmp(expression, "$comm");
    access->fetch->type.name = is_comm        ? "string"
                               : access->cast ? arena_strdup(arena, access->cast)
                                              : "x64";
    if (is_comm && access->cast && strcmp(access->cast, "string") != 0)
        return error_usage("$comm is a string; leave the type out");
    if (is_comm)
        operand = (struct raw_operand){.term = term_special(arena, expression)};
    struct error *error = is_comm ? NULL : raw_parse(access->place, expression, &operand);
    if (error)
        return error;
    if (is_comm || wants_string(access)) {
        string.bits = operand.term;
        string.missing = term_lack(operand.term);
        string.is_user = operand.is_user;
        string.is_comm = is_comm;
        finish_string(access, string, NULL);
    } else {
        struct value_type type = {.size = cast_size(access, 8), .is_hex = true};
        if (operand.type.size) {
            type = operand.type;
            access->fetch->type.name = access->cast ? access->fetch->type.name : type.name;
        }
        const struct term *value = raw_value(access->place, operand, type.size);
        finish_number(access, shape_of_number(type, value), value);
    }
    return NULL;
}

static bool has_untyped_result(const struct code_place *place)
{
    return !place->host || dwarf_srclang(&place->host->unit->dies.root) == DW_LANG_Mips_Assembler;
}

struct error *access_fetch(struct finder *finder, const struct code_place *place, const char *text,
                           const struct probe_argument *argument, struct fetch *out)
{
    struct access access = {finder, place, argument->type, out};
    struct operand operand;
    struct error *error;
    *out = (struct fetch){0};
    if (argument->kind == ARGUMENT_RAW ||
        (argument->kind == ARGUMENT_RETVAL && has_untyped_result(place))) {
        error = fetch_raw(&access, argument->expression);
        return error ? probe_error_at(error, text,
                                      strcmp(argument->expression, "$comm")
                                          ? argument->expression_span
                                          : argument->span)
                     : NULL;
    }
    if ((error = operand_of(place, text, argument->root, &operand)))
        return error;
    out->check = operand.check;
    error = fetch_operand(&access, &operand);
    return error ? probe_error_at(error, text, argument->span) : NULL;
}

struct fetch access_fetch_object(struct finder *finder, const struct code_place *place,
                                 struct lvalue object)
{
    struct fetch fetch = {0};
    error_free(fetch_object(&(struct access){finder, place, NULL, &fetch},
                            &(struct operand){.object = object}));
    return fetch;
}

struct probe_argument access_argument(struct finder *finder, enum node_kind kind, const char *name)
{
    struct expression_node root = {kind, .text = name};
    return (struct probe_argument){.expression = name,
                                   .root = arena_copy(&finder->code.arena, &root, sizeof root)};
}
