#include "probe/values/access.h"

#include <errno.h>
#include <inttypes.h>

#include "base/nearest.h"
#include "base/text.h"
#include "probe/sites/finder.h"
#include "probe/sites/kernel_names.h"

/* Steps to the member that `nearest` wants, or else offers it the names of all that were `found`.
 */
static bool find_member(const struct code_place *place, struct lvalue *object,
                        struct nearest *nearest, enum members_found *found)
{
    AUTO_FREE member_vec members = {0};
    const struct member *member = NULL;
    *found = type_members(place->reader, object->type, &members);
    for (size_t i = 0; !member && i < members.count; i++) {
        if (!strcmp(members.items[i].name, nearest->wanted))
            member = &members.items[i];
        nearest_offer(nearest, members.items[i].name);
    }
    if (member)
        *object = lvalue_member(place, *object, member);
    return member;
}

static struct error *step_to_member(const struct code_place *place, const char *name,
                                    struct lvalue *object)
{
    enum members_found found;
    struct nearest nearest = {.wanted = name};
    if (!lvalue_record(place, object))
        return error_new("%s has no members", type_name(object->type));
    if (find_member(place, object, &nearest, &found))
        return NULL;
    if (found == MEMBERS_FIRST)
        return error_new("'%s' is not among the first %d members of %s, and no more are read; "
                         "fetch it by its offset, as in +8(%%di):s32",
                         name, TYPE_MEMBERS_MAX, type_name(object->type));
    if (found == MEMBERS_UNDEFINED)
        return error_new("the debug data does not list the members of %s; build the file that "
                         "defines it with -g",
                         type_name(object->type));
    return nearest_advise(&nearest,
                          error_new("%s has no member '%s'", type_name(object->type), name),
                          "the picker lists its members");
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

const struct term *result_term(const struct code_place *place)
{
    if (place->kind == PLACE_RETURNED)
        return term_special(&place->reader->arena, "$retval");
    return term_leaf(&place->reader->arena, TERM_REGISTER, place->reader->registers->result);
}

static struct error *find_result(const struct code_place *place, struct lvalue *out)
{
    struct value_type own = {0};
    if (!place->host)
        return error_new("the members of $retval need debug data for %s", place->name);
    *out = (struct lvalue){.type = type_of(&place->host->root->die)};
    if (!out->type.die.addr)
        return error_new("%s returns nothing", place->name);
    const char *missing = place->kind == PLACE_TAIL_CALL ? "not known at a tail call"
                          : !keeps_its_result(place)     ? optimized_out
                          : type_describe(&place->reader->arena, out->type, &own)
                              ? "not returned in one register"
                          : own.kind == VALUE_FLOAT ? "in a vector register"
                                                    : NULL;
    out->storage = missing ? storage_missing(place, missing)
                           : storage_of_piece(place, (struct piece){.kind = PIECE_VALUE,
                                                                    .term = result_term(place)});
    return NULL;
}

/* A method's members, and a lambda's captures, need no `this->`. */
static bool find_implied(const struct code_place *place, variable_vec *locals, struct lvalue *out,
                         struct nearest *nearest)
{
    vec_each (variable, locals) {
        if (!variable->is_parameter || strcmp(variable->name, "this") != 0)
            continue;
        *out = lvalue_of_variable(place, variable);
        return lvalue_record(place, out) &&
               find_member(place, out, nearest, &(enum members_found){0});
    }
    return false;
}

static struct error *unknown_variable(const struct code_place *place, variable_vec *locals,
                                      struct nearest *nearest)
{
    struct error *error;
    if (!place->host) {
        error = reader_need_info(place->reader, "a variable")
                    ?: error_new("%s has no debug data, so it has no variables", place->name);
        error_advise(error, "registers, such as %%%s, need none",
                     place->reader->registers->registers[0].name);
    } else {
        variables_global(place, locals);
        vec_each (variable, locals)
            nearest_offer(nearest, variable->name);
        error = error_new("there is no variable '%s' in scope in %s", nearest->wanted, place->name);
        nearest_advise(nearest, error, "`hotline probe -V` lists the variables");
    }
    error->code = ENOENT;
    return error;
}

static struct error *find_variable(const struct code_place *place, const char *name,
                                   struct lvalue *out)
{
    AUTO_FREE variable_vec locals = {0};
    variables_local(place, &locals);
    struct variable found = {0};
    vec_each (variable, &locals)
        if (!strcmp(variable->name, name))
            found = *variable;
    struct nearest nearest = {.wanted = name};
    struct error *error = NULL;
    bool is_member = !found.name && find_implied(place, &locals, out, &nearest);
    if (place->kind != PLACE_PLAIN &&
        (is_member || (found.name && !variable_is_static(&found.die))))
        error = error_usage("a return probe cannot read the local variable '%s'; use $retval, or "
                            "probe the line that returns",
                            name);
    else if (found.name || (!is_member && variables_find_global(place, name, &found)))
        *out = lvalue_of_variable(place, &found);
    else if (!is_member)
        error = unknown_variable(place, &locals, &nearest);
    return error;
}

struct error *access_find(const struct code_place *place, const char *text,
                          const struct probe_argument *argument, struct lvalue *out)
{
    struct error *error = argument->kind == ARGUMENT_RETVAL
                              ? find_result(place, out)
                              : find_variable(place, argument->variable, out);
    struct text_span span = argument->variable_span;
    for (size_t i = 0; !error && i < argument->step_count; i++) {
        const struct access_step *step = &argument->steps[i];
        span = step->span;
        error = step->kind == STEP_INDEX ? lvalue_element(place, step->index, out)
                                         : step_to_member(place, step->member, out);
    }
    return error ? probe_error_at(error, text, span) : NULL;
}

static void name_kernel_reads(struct finder *finder, struct fetch *fetch)
{
    struct object *object = finder->object;
    for (size_t i = 0; object_is_kernel(object) && i < fetch->read_count; i++) {
        struct fetch_read *read = &fetch->reads[i];
        struct object_section section;
        uint64_t offset;
        if (read->base != BASE_IMAGE)
            continue;
        if (object_section_at(object, (elf_addr){read->address}, &section) &&
            strstr(section.name, "percpu"))
            fetch->missing = "a per-CPU variable";
        else if (!(read->special = kernel_anchor(object, read->address, true, &offset)))
            fetch->missing = "at an address that has no symbol of its own";
        else if (!kernel_name_is_ours(object, &finder->running_symbols, read->special))
            fetch->missing = "hidden by a namesake elsewhere in the kernel";
        else
            read->address = offset;
    }
}

void access_fetch_string(struct finder *finder, const struct code_place *place,
                         const struct term *address, const char *cast, struct fetch *out)
{
    out->type.kind = VALUE_STRING;
    out->type.size = 8;
    fetch_set_string(out, address,
                     cast && !strcmp(cast, "ustring") && object_is_kernel(place->reader->object));
    name_kernel_reads(finder, out);
}

static struct error *fetch_string(struct finder *finder, const struct code_place *place,
                                  struct lvalue object, const char *cast, struct fetch *out)
{
    int tag = type_tag(object.type);
    uint64_t offset, size;
    if (tag == DW_TAG_array_type && type_length(object.type) > 1 && type_size(object.type, &size))
        out->type.string_limit = MIN(size, UINT32_MAX);
    if (tag != DW_TAG_array_type && tag != DW_TAG_pointer_type)
        return error_new("%s is no pointer or array, so it cannot be read as a string",
                         out->type.name);
    if (tag == DW_TAG_pointer_type)
        object = lvalue_dereference(place, object);
    out->type.is_char_pointer = !cast && tag == DW_TAG_pointer_type;
    struct piece piece = storage_start(&object.storage, &offset);
    if (piece.kind == PIECE_MEMORY)
        access_fetch_string(finder, place,
                            term_with(&place->reader->arena, TERM_ADD, piece.term, offset), cast,
                            out);
    else
        out->missing = piece.missing ? piece.missing : optimized_out;
    return NULL;
}

void access_fetch_number(struct finder *finder, const struct code_place *place,
                         const struct term *value, const char *cast, struct fetch *out)
{

    struct value_type own = out->type;
    uint8_t size = cast && cast[1] ? strtoul(cast + 1, NULL, 10) / 8 : own.size;
    fetch_set_value(out, place, value);
    if (cast) {
        out->type = (struct value_type){.name = own.name,
                                        .size = size,
                                        .is_cast = true,
                                        .is_signed = *cast == 's',
                                        .is_hex = *cast == 'x'};
        if (out->value && size > own.size && !out->bit_size) {
            out->value = term_with(&place->reader->arena,
                                   own.is_signed ? TERM_SIGN_EXTEND : TERM_ZERO_EXTEND, out->value,
                                   8 * own.size);
            out->is_widened = true;
        }
    }
    name_kernel_reads(finder, out);
}

struct error *access_fetch(struct finder *finder, const struct code_place *place,
                           struct lvalue object, const char *cast, struct fetch *out)
{
    *out = (struct fetch){.type.name = type_name(object.type)};
    object = lvalue_through_reference(place, object);
    int tag = type_tag(object.type);
    bool is_text = (tag == DW_TAG_pointer_type || tag == DW_TAG_array_type) &&
                   type_is_text(type_element(object.type));
    if (cast ? text_ends_with(cast, "string") : is_text)
        return fetch_string(finder, place, object, cast, out);
    if ((out->missing = type_describe(&place->reader->arena, object.type, &out->type)))
        return NULL;
    unsigned size = out->type.size;
    while (8 * size < (unsigned)object.bit_offset + object.bit_size)
        size *= 2; /* a packed bit field can straddle two words */
    out->type.size = size;
    out->bit_offset = object.bit_offset;
    out->bit_size = object.bit_size;
    const struct term *value = storage_read(place, &object.storage, size, &out->missing);
    if (value)
        access_fetch_number(finder, place, value, cast, out);
    return NULL;
}
