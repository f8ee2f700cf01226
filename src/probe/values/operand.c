#include "probe/values/operand.h"

#include <errno.h>
#include <inttypes.h>

#include "base/intern.h"
#include "code/values/library.h"
#include "probe/grammar/parser.h"

enum { INDIRECTIONS_MAX = 4, TEXT_LENGTH_MAX = 1 << 16 };

struct evaluation {
    const struct code_place *place;
    struct arena *arena;
    const char *text;
    const struct term *check;
    bool indexes_pointers; /* as C does, even in Rust and Go */
};

static struct error *evaluate(struct evaluation *run, const struct expression_node *node,
                              struct operand *out);

static void require(struct evaluation *run, const struct term *condition, const char *reason)
{
    if (condition->op != TERM_CONSTANT || !condition->number)
        run->check = term_guard(run->arena, condition,
                                run->check ?: term_leaf(run->arena, TERM_CONSTANT, 0), reason);
}

static struct operand number_operand(const struct term *number, enum number_form form)
{
    static const struct value_type types[] = {
        [FORM_SIGNED] = {VALUE_INTEGER, "s64", .size = 8, .is_signed = true},
        [FORM_UNSIGNED] = {VALUE_INTEGER, "u64", .size = 8},
        [FORM_FLOAT] = {VALUE_FLOAT, "float", .size = 4},
        [FORM_DOUBLE] = {VALUE_FLOAT, "double", .size = 8},
    };
    return (struct operand){OPERAND_NUMBER, .number = number, .type = types[form]};
}

/* A narrow integer takes part as a signed one of 64 bits. */
static enum number_form form_of(const struct value_type *type)
{
    if (type->kind == VALUE_FLOAT)
        return type->size == sizeof(float) ? FORM_FLOAT : FORM_DOUBLE;
    return type->is_signed || type->size < 8 ? FORM_SIGNED : FORM_UNSIGNED;
}

static const char *name_of(const struct operand *operand)
{
    return operand->kind == OPERAND_NUMBER ? "a number"
           : operand->kind == OPERAND_TEXT ? "str()"
                                           : type_name(operand->object.type);
}

/* Steps to what a smart pointer, an optional or a wrapper holds. False for anything else. */
static bool unwrap(struct evaluation *run, struct lvalue *object)
{
    struct library_object library = library_object_of(run->place, *object);
    if (library.kind == LIBRARY_OPTIONAL)
        require(run, library.has_inner, "nullopt");
    if (library.kind >= LIBRARY_OPTIONAL)
        *object = lvalue_through_reference(run->place, library.inner);
    return library.kind >= LIBRARY_OPTIONAL;
}

static bool follow_pointer(struct evaluation *run, struct lvalue *object)
{
    if (type_tag(object->type) != DW_TAG_pointer_type)
        return false;
    *object = lvalue_dereference(run->place, *object);
    return true;
}

/* The elements of a string, a container or an array, or those from a pointer on. */
static bool find_elements(struct evaluation *run, struct operand *operand, struct elements *out)
{
    if (operand->kind != OPERAND_OBJECT) {
        *out = elements_from(run->place, operand->object);
        if (operand->kind == OPERAND_TEXT) {
            out->count = operand->number;
            out->stride = term_leaf(run->arena, TERM_CONSTANT, 1);
        }
        return operand->kind != OPERAND_NUMBER;
    }
    for (int i = 0; i < INDIRECTIONS_MAX && unwrap(run, &operand->object); i++) {
    }
    struct library_object library = library_object_of(run->place, operand->object);
    *out = library.elements;
    return library.kind ? library.kind < LIBRARY_OPTIONAL
                        : elements_of(run->place, operand->object, out);
}

/* Steps from a pointer to the array or the container that it leads to, if it does. */
static void reach_container(struct evaluation *run, struct operand *operand)
{
    struct lvalue object = operand->object;
    for (int i = 0;
         operand->kind == OPERAND_OBJECT && i < INDIRECTIONS_MAX && follow_pointer(run, &object);
         i++) {
        if (type_tag(object.type) == DW_TAG_array_type ||
            library_object_of(run->place, object).kind) {
            operand->object = object;
            return;
        }
    }
}

static struct error *make_number(struct evaluation *run, struct operand *operand)
{
    struct value_type type = {0};
    if (operand->kind == OPERAND_NUMBER)
        return NULL;
    if (operand->kind == OPERAND_ADDRESS) {
        *operand =
            number_operand(storage_address(run->place, &operand->object.storage), FORM_UNSIGNED);
        return NULL;
    }
    for (int i = 0; i < INDIRECTIONS_MAX && unwrap(run, &operand->object); i++) {
    }
    if (operand->kind == OPERAND_TEXT || type_describe(NULL, operand->object.type, &type) ||
        type.size > 8)
        return error_new("%s is no number of up to 64 bits, so nothing can be computed from it",
                         name_of(operand));
    *operand = number_operand(lvalue_number(run->place, operand->object), form_of(&type));
    return NULL;
}

static struct error *make_integer(struct evaluation *run, struct operand *operand, const char *what)
{
    return make_number(run, operand)
               ?: operand->type.kind == VALUE_FLOAT ? error_new("%s must be an integer", what)
                                                    : NULL;
}

static bool step_to_variant(struct evaluation *run, const char *name, struct lvalue *object)
{
    struct member tag;
    AUTO_FREE variant_vec variants = {0};
    type_variants(object->type, &tag, &variants);
    vec_each (variant, &variants) {
        if (strcmp(variant->fields.name, name) != 0)
            continue;
        require(run,
                term_with(run->arena, TERM_EQUAL,
                          lvalue_variant(run->place, *object, &tag, &variants),
                          variant - variants.items),
                intern_printf("not %s", name));
        *object = lvalue_member(run->place, *object, &variant->fields);
        return true;
    }
    return false;
}

/* Pointers on the way are followed, whichever sign was typed. */
static struct error *step_to_member(struct evaluation *run, const struct expression_node *node,
                                    struct operand *out)
{
    if (out->kind != OPERAND_OBJECT && out->kind != OPERAND_ADDRESS)
        return error_new("%s has no members", name_of(out));
    out->kind = OPERAND_OBJECT;
    struct lvalue object = out->object;
    struct error *error = NULL;
    for (int i = 0; i < INDIRECTIONS_MAX; i++) {
        if (follow_pointer(run, &object))
            continue;
        struct library_object library = library_object_of(run->place, object);
        const struct term *stride = library.elements.stride;
        if (stride ? stride->number == 1
                   : own_counted_string(run->place, object, &library.elements))
            out->within = arena_copy(run->arena, &library.elements, sizeof library.elements);
        if (!type_is_record(object.type))
            break;
        error_free(error);
        error = step_to_variant(run, node->text, &object)
                    ? NULL
                    : lookup_member(run->place, node->text, &object);
        if (!error)
            out->object = object;
        if (!error || !unwrap(run, &object))
            return error;
    }
    return error ?: error_new("%s has no members", name_of(out));
}

static struct error *step_to_element(struct evaluation *run, struct operand *out,
                                     struct operand index, bool is_literal)
{
    struct elements elements;
    struct type whole = type_plain(out->object.type);
    if (out->kind == OPERAND_OBJECT && whole.die.addr && !run->indexes_pointers &&
        (die_language(&whole.die) == DIE_RUST || die_language(&whole.die) == DIE_GO))
        reach_container(run, out);
    if (!find_elements(run, out, &elements))
        return error_new("%s is no array or pointer, so it has no elements", name_of(out));
    struct error *error = make_integer(run, &index, "an index");
    if (error)
        return error;
    const struct term *position =
        term_binary(run->arena, TERM_SUBTRACT, index.number, elements.start);
    if (elements.stride && term_lack(elements.stride) && !type_length(out->object.type) &&
        type_tag(elements.first.type) != DW_TAG_array_type &&
        (position->op != TERM_CONSTANT || position->number))
        return error_new("the size of the elements of %s is not known", name_of(out));
    /* In C, an array of one element at the end of a structure usually stands for a longer one. */
    bool is_open =
        !elements.count ||
        (type_tag(out->object.type) == DW_TAG_array_type && elements.count->op == TERM_CONSTANT &&
         elements.count->number <= 1 && die_language(&whole.die) <= DIE_CPP);
    const struct term *is_inside =
        is_open ? NULL : term_binary(run->arena, TERM_LESS_UNSIGNED, position, elements.count);
    if (is_inside && is_inside->op == TERM_CONSTANT && !is_inside->number && is_literal &&
        type_length(out->object.type))
        return error_new("index %" PRId64 " is outside %s", (int64_t)index.number->number,
                         name_of(out));
    if (is_inside)
        require(run, is_inside, "index out of range");
    *out = (struct operand){OPERAND_OBJECT, .object = elements_at(run->place, &elements, position)};
    if (!out->object.type.die.addr && elements.count) /* a character that has no type */
        *out = (struct operand){OPERAND_NUMBER,
                                .number =
                                    term_with(run->arena, TERM_ZERO_EXTEND,
                                              storage_read(run->place, &out->object.storage, 1), 8),
                                .type = {VALUE_CHAR, "char", .size = 1}};
    return NULL;
}

static struct error *dereference(struct evaluation *run, struct operand *out)
{
    struct elements elements;
    if (out->kind == OPERAND_OBJECT) {
        struct library_object library = library_object_of(run->place, out->object);
        /* Rust's references to strings and slices already stand for them. */
        if (library.kind && library.kind != LIBRARY_WRAPPER &&
            (library.kind < LIBRARY_OPTIONAL || unwrap(run, &out->object)))
            return NULL;
    }
    if (!find_elements(run, out, &elements))
        return error_new("%s is no pointer, so it points to nothing%s", name_of(out),
                         out->kind == OPERAND_NUMBER ? "; read memory by address as in +0(%di):s32"
                                                     : "");
    *out = (struct operand){OPERAND_OBJECT, .object = elements.first};
    return NULL;
}

static struct error *take_length(struct evaluation *run, struct operand *out)
{
    struct elements elements;
    reach_container(run, out);
    bool has_elements = find_elements(run, out, &elements);
    bool is_c_string = has_elements && out->kind != OPERAND_TEXT &&
                       !type_is_record(out->object.type) && type_is_text(elements.first.type);
    if (!is_c_string && (!has_elements || !elements.count))
        return error_new(
            "%s has no length that is known; len() takes a string, an array, a vector or a slice",
            name_of(out));
    const struct term *length = elements.count;
    if (is_c_string) {
        uint64_t size = type_length(out->object.type);
        length = term_make(
            run->arena,
            (struct term){.op = TERM_TEXT_LENGTH,
                          .number = size > 1 && size < TEXT_LENGTH_MAX ? size : TEXT_LENGTH_MAX,
                          .left = storage_address(run->place, &elements.first.storage)});
        length = term_guard(run->arena, term_with(run->arena, TERM_LESS, length, TEXT_LENGTH_MAX),
                            length, "longer than 64 KiB");
    }
    *out = number_operand(length, FORM_SIGNED);
    return NULL;
}

static struct error *take_text(struct evaluation *run, struct operand *out, struct operand length)
{
    struct elements elements;
    struct error *error = make_integer(run, &length, "a length");
    if (!error && !find_elements(run, out, &elements) &&
        !(error = make_integer(run, out, "an address")))
        elements = (struct elements){.first.storage = storage_in_memory(run->place, out->number)};
    if (error)
        return error;
    const struct term *count = possible_count(run->arena, length.number, 1);
    /* It stays within a string that knows its length. */
    if (out->kind == OPERAND_OBJECT && type_is_record(out->object.type) && elements.stride &&
        elements.stride->number == 1)
        count = term_choice(run->arena, term_binary(run->arena, TERM_LESS, elements.count, count),
                            elements.count, count);
    *out = (struct operand){OPERAND_TEXT, elements.first, .number = count};
    return NULL;
}

static bool points(struct evaluation *run, struct operand *operand, struct elements *out)
{
    int tag = type_tag(operand->object.type);
    return (operand->kind == OPERAND_ADDRESS ||
            (operand->kind == OPERAND_OBJECT &&
             (tag == DW_TAG_pointer_type || tag == DW_TAG_array_type))) &&
           find_elements(run, operand, out) && !term_lack(out->stride);
}

static struct error *compute_numbers(struct evaluation *run, char sign, struct operand *left,
                                     struct operand right)
{
    struct error *error = make_number(run, left) ?: make_number(run, &right);
    if (error)
        return error;
    enum number_form form = MAX(form_of(&left->type), form_of(&right.type));
    const struct term *a = term_convert(run->arena, left->number, form_of(&left->type), form);
    const struct term *b = term_convert(run->arena, right.number, form_of(&right.type), form);
    if (form >= FORM_FLOAT && sign == '%')
        return error_new("%% takes integers");
    enum term_op op = sign == '+'   ? TERM_ADD
                      : sign == '-' ? TERM_SUBTRACT
                      : sign == '*' ? TERM_MULTIPLY
                      : sign == '/' ? TERM_DIVIDE
                                    : TERM_MODULO;
    if (form == FORM_UNSIGNED && op >= TERM_DIVIDE)
        op = op == TERM_DIVIDE ? TERM_DIVIDE_UNSIGNED : TERM_MODULO_UNSIGNED;
    *left = number_operand(form >= FORM_FLOAT
                               ? term_float(run->arena, op - TERM_ADD + TERM_FLOAT_ADD, a, b, form)
                               : term_binary(run->arena, op, a, b),
                           form);
    return NULL;
}

/* Pointers count in elements, as in C. */
static struct error *compute(struct evaluation *run, char sign, struct operand *left,
                             struct operand right)
{
    struct elements from, to;
    bool left_points = strchr("+-", sign) && points(run, left, &from),
         right_points = strchr("+-", sign) && points(run, &right, &to);
    if (right_points && (sign == '+') == left_points)
        return error_new("a pointer cannot be %s",
                         sign == '+' ? "added to another" : "taken from a number");
    if (right_points && left_points) {
        const struct term *bytes =
            term_binary(run->arena, TERM_SUBTRACT, storage_address(run->place, &from.first.storage),
                        storage_address(run->place, &to.first.storage));
        *left =
            number_operand(term_binary(run->arena, TERM_DIVIDE, bytes, from.stride), FORM_SIGNED);
        return NULL;
    }
    if (!left_points && !right_points)
        return compute_numbers(run, sign, left, right);
    struct operand steps = left_points ? right : *left;
    struct error *error = make_integer(run, &steps, "what is added to a pointer");
    if (!error)
        *left = (struct operand){OPERAND_ADDRESS,
                                 elements_at(run->place, left_points ? &from : &to,
                                             term_with(run->arena, TERM_MULTIPLY, steps.number,
                                                       sign == '-' ? UINT64_MAX : 1)),
                                 .within = left_points ? left->within : right.within};
    return error;
}

static struct error *apply(struct evaluation *run, const struct expression_node *node,
                           struct operand *out, struct operand right)
{
    struct raw_operand raw;
    struct error *error;
    switch (node->kind) {
    case NODE_INTEGER:
    case NODE_REAL:
        *out = number_operand(term_leaf(run->arena, TERM_CONSTANT, node->bits),
                              node->kind == NODE_REAL  ? FORM_DOUBLE
                              : node->bits > INT64_MAX ? FORM_UNSIGNED
                                                       : FORM_SIGNED);
        return NULL;
    case NODE_RAW:
        if (!(error = raw_parse(run->place, node->text, &raw)))
            *out = number_operand(raw_value(run->place, raw, 8),
                                  raw.type.size ? form_of(&raw.type) : FORM_SIGNED);
        return error;
    case NODE_DOT:
    case NODE_ARROW:
        return step_to_member(run, node, out);
    case NODE_INDEX:
        return step_to_element(run, out, right, !expression_has(node->right, NODE_VARIABLE));
    case NODE_DEREFERENCE:
        return dereference(run, out);
    case NODE_NEGATE:
        if ((error = make_number(run, out)))
            return error;
        out->type.is_signed = out->type.kind == VALUE_INTEGER;
        return compute_numbers(
            run, '*', out,
            number_operand(term_leaf(run->arena, TERM_CONSTANT, UINT64_MAX), FORM_SIGNED));
    case NODE_ARITHMETIC:
        return compute(run, *node->text, out, right);
    case NODE_LEN:
        return take_length(run, out);
    case NODE_STR:
        return take_text(run, out, right);
    default:
        *out = (struct operand){.kind = OPERAND_OBJECT};
        return lookup_variable(run->place, node, &out->object);
    }
}

/* Go writes a global of another package as if it were a member. */
static bool is_package_variable(struct evaluation *run, const struct expression_node *node,
                                struct operand *out)
{
    struct variable found;
    if (node->kind != NODE_DOT || node->left->kind != NODE_VARIABLE ||
        !variables_find_global(run->place, intern_printf("%s.%s", node->left->text, node->text),
                               &found))
        return false;
    *out = (struct operand){OPERAND_OBJECT, .object = lvalue_of_variable(run->place, &found)};
    return true;
}

/* References are followed wherever an operand is used. */
static struct error *evaluate_operand(struct evaluation *run, const struct expression_node *node,
                                      struct operand *out)
{
    *out = (struct operand){0};
    struct error *error = node ? evaluate(run, node, out) : NULL;
    if (node && !error && out->kind == OPERAND_OBJECT)
        out->object = lvalue_through_reference(run->place, out->object);
    return error;
}

static struct error *evaluate(struct evaluation *run, const struct expression_node *node,
                              struct operand *out)
{
    struct operand right;
    struct error *error =
        evaluate_operand(run, node->left, out) ?: evaluate_operand(run, node->right, &right);
    if (error && is_package_variable(run, node, out)) {
        error_free(error);
        return NULL;
    }
    if (error)
        return error;
    error = apply(run, node, out, right);
    return error ? probe_error_at(error, run->text, node->span) : NULL;
}

struct error *operand_of(const struct code_place *place, const char *text,
                         const struct expression_node *root, struct operand *out)
{
    struct evaluation run = {place, &place->reader->arena, text, NULL, false};
    struct error *error = evaluate(&run, root, out);
    /* In Rust and Go, p[0][2] may also be written for (*p)[2]. */
    if (error && error->code != ENOENT) {
        run = (struct evaluation){place, &place->reader->arena, text, NULL, true};
        struct error *second = evaluate(&run, root, out);
        error_free(second ?: error);
        error = second ? error : NULL;
    }
    out->check = run.check;
    return error;
}
