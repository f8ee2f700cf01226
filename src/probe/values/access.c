/* From an argument's expression to its fetch: members, indexes, references and casts. */
#include <errno.h>
#include <inttypes.h>

#include "base/nearest.h"
#include "base/text.h"
#include "code/scopes/host.h"
#include "code/values/variables.h"
#include "probe/sites/kernel_names.h"

static struct object_at dereference(const struct reading *reading, struct object_at pointer)
{
    struct object_at target = {.type = type_element(pointer.type)};
    uint64_t offset;
    struct piece piece = location_start(&pointer.location, &offset);
    if (piece.kind == PIECE_POINTER && !offset) {
        target.location = location_of_variable(reading, &piece.target);
        target.location.offset = piece.target_offset;
        return target;
    }
    const char *missing = NULL;
    const struct term *address = location_read(reading, &pointer.location, 8, &missing);
    target.location =
        address ? location_in_memory(reading, address) : location_missing(reading, missing);
    return target;
}

static struct object_at through_reference(const struct reading *reading, struct object_at object)
{
    return type_is_reference(object.type) ? dereference(reading, object) : object;
}

bool access_record(const struct reading *reading, struct object_at *object)
{
    *object = through_reference(reading, *object);
    if (type_tag(object->type) == DW_TAG_pointer_type && type_is_record(type_element(object->type)))
        *object = dereference(reading, *object);
    return type_is_record(object->type);
}

struct object_at access_member(const struct reading *reading, struct object_at record,
                               const struct member *member)
{
    record.location.offset = (uint64_t)record.location.offset + member->offset;
    return (struct object_at){member->type,
                              member->missing ? location_missing(reading, member->missing)
                                              : record.location,
                              member->bit_offset, member->bit_size};
}

/* Offers the members' names to `nearest` if there is no such member. */
static bool find_member(const struct reading *reading, const char *name, struct object_at *object,
                        struct nearest *nearest)
{
    member_vec members = {0};
    bool found = false;
    type_members(reading->finder, object->type, &members);
    vec_each (member, &members) {
        if (!found && !strcmp(member->name, name)) {
            *object = access_member(reading, *object, member);
            found = true;
        }
        nearest_offer(nearest, member->name);
    }
    vec_free(&members);
    return found;
}

static struct error *step_to_member(const struct reading *reading, const char *name,
                                    struct object_at *object)
{
    struct arena *scratch = &reading->finder->arena;
    struct nearest nearest = {.wanted = name};
    if (!access_record(reading, object))
        return error_new("%s has no members", type_name(scratch, object->type));
    if (find_member(reading, name, object, &nearest))
        return NULL;
    member_vec members = {0};
    enum members_found found = type_members(reading->finder, object->type, &members);
    vec_free(&members);
    if (found == MEMBERS_FIRST)
        return error_new("'%s' is not among the first %d members of %s, and no more are read; "
                         "fetch it by its offset, as in +8(%%di):s32",
                         name, TYPE_MEMBERS_MAX, type_name(scratch, object->type));
    if (found == MEMBERS_UNDEFINED)
        return error_new("the debug data does not list the members of %s; build the file that "
                         "defines it with -g",
                         type_name(scratch, object->type));
    return nearest_advise(
        &nearest, error_new("%s has no member '%s'", type_name(scratch, object->type), name),
        "the picker lists its members");
}

struct error *access_element(const struct reading *reading, int64_t index, struct object_at *object)
{
    *object = through_reference(reading, *object);
    const char *name = type_name(&reading->finder->arena, object->type);
    int tag = type_tag(object->type);
    uint64_t size, length = type_length(object->type);
    if (tag != DW_TAG_pointer_type && tag != DW_TAG_array_type)
        return error_new("%s is no array or pointer, so it has no elements", name);
    if (!type_size(type_element(object->type), &size) && index)
        return error_new("the size of the elements of %s is not known", name);
    /* An array of one element at the end of a structure usually stands for a longer one. */
    if (length > 1 && (uint64_t)index >= length)
        return error_new("index %" PRId64 " is outside %s", index, name);
    if (tag == DW_TAG_pointer_type)
        *object = dereference(reading, *object);
    else
        object->type = type_element(object->type);
    object->location.offset = (uint64_t)object->location.offset + (uint64_t)index * size;
    return NULL;
}

/* A clone may have been changed not to return what its callers ignore. */
static bool keeps_its_result(const struct reading *reading)
{
    struct symbol symbol;
    struct scope *root = reading->spot->host->root;
    return die_number(&root->die, DW_AT_calling_convention, DW_CC_normal) != DW_CC_nocall &&
           !(object_symbol_at(reading->finder->object, (elf_addr){root->entry}, &symbol) &&
             strstr(symbol.linkage_name, ".isra"));
}

const struct term *result_term(const struct reading *reading)
{
    if (reading->spot->kind == SITE_RETURN_PROBE)
        return term_special(reading->arena, "$retval");
    return term_leaf(reading->arena, TERM_REGISTER, reading->finder->arch->result[0]);
}

static struct error *find_result(const struct reading *reading, struct object_at *out)
{
    const struct spot *spot = reading->spot;
    struct value_type own = {0};
    if (!spot->host)
        return error_new("the members of $retval need debug data for %s", spot->name);
    *out = (struct object_at){.type = type_of(&spot->host->root->die)};
    if (!out->type.die.addr)
        return error_new("%s returns nothing", spot->name);
    const char *missing = spot->kind == SITE_TAIL_CALL ? "not known at a tail call"
                          : !keeps_its_result(reading) ? optimized_out
                          : type_describe(&reading->finder->arena, out->type, &own)
                              ? "not returned in one register"
                          : own.kind == VALUE_FLOAT ? "in a vector register"
                                                    : NULL;
    out->location = missing
                        ? location_missing(reading, missing)
                        : location_of_piece(reading, (struct piece){.kind = PIECE_VALUE,
                                                                    .term = result_term(reading)});
    return NULL;
}

/* A method's members, and a lambda's captures, need no `this->`. */
static bool find_implied(const struct reading *reading, variable_vec *locals, const char *name,
                         struct object_at *out, struct nearest *nearest)
{
    vec_each (variable, locals) {
        if (!variable->is_parameter || strcmp(variable->name, "this") != 0)
            continue;
        *out = variable_object(reading, variable);
        return access_record(reading, out) && find_member(reading, name, out, nearest);
    }
    return false;
}

static struct error *unknown_variable(const struct reading *reading, variable_vec *locals,
                                      struct nearest *nearest)
{
    const struct spot *spot = reading->spot;
    struct error *error;
    if (!spot->host) {
        error = finder_need_info(reading->finder, "a variable")
                    ?: error_new("%s has no debug data, so it has no variables", spot->name);
        error_advise(error, "registers, such as %%%s, need none",
                     reading->finder->arch->registers[0].name);
    } else {
        variables_global(reading->finder, spot, locals);
        vec_each (variable, locals)
            nearest_offer(nearest, variable->name);
        error = error_new("there is no variable '%s' in scope in %s", nearest->wanted, spot->name);
        nearest_advise(nearest, error, "`hotline probe -V` lists the variables");
    }
    error->code = ENOENT;
    return error;
}

static struct error *find_variable(const struct reading *reading, const char *name,
                                   struct object_at *out)
{
    variable_vec locals = {0};
    variables_local(reading->spot, &locals);
    struct variable found = {0};
    vec_each (variable, &locals)
        if (!strcmp(variable->name, name))
            found = *variable;
    struct nearest nearest = {.wanted = name};
    struct error *error = NULL;
    bool is_member = !found.name && find_implied(reading, &locals, name, out, &nearest);
    if (reading->spot->kind != SITE_PLAIN &&
        (is_member || (found.name && !variable_is_static(&found.die))))
        error = error_usage("a return probe cannot read the local variable '%s'; use $retval, or "
                            "probe the line that returns",
                            name);
    else if (found.name ||
             (!is_member && variables_find_global(reading->finder, reading->spot, name, &found)))
        *out = variable_object(reading, &found);
    else if (!is_member)
        error = unknown_variable(reading, &locals, &nearest);
    vec_free(&locals);
    return error;
}

struct error *access_find(const struct reading *reading, const char *text,
                          const struct probe_argument *argument, struct object_at *out)
{
    struct error *error = argument->kind == ARGUMENT_RETVAL
                              ? find_result(reading, out)
                              : find_variable(reading, argument->variable, out);
    struct text_span place = argument->variable_span;
    for (size_t i = 0; !error && i < argument->step_count; i++) {
        const struct access_step *step = &argument->steps[i];
        place = step->span;
        error = step->kind == STEP_INDEX ? access_element(reading, step->index, out)
                                         : step_to_member(reading, step->member, out);
    }
    return error ? probe_error_at(error, text, place) : NULL;
}

static void name_kernel_reads(const struct reading *reading, struct fetch *fetch)
{
    struct object *object = reading->finder->object;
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
        else if (!kernel_name_is_ours(reading->finder, read->special))
            fetch->missing = "hidden by a namesake elsewhere in the kernel";
        else
            read->address = offset;
    }
}

void access_fetch_string(const struct reading *reading, const struct term *address,
                         const char *cast, struct fetch *out)
{
    out->type.kind = VALUE_STRING;
    out->type.size = 8;
    fetch_set_string(out, address,
                     cast && !strcmp(cast, "ustring") && object_is_kernel(reading->finder->object));
    name_kernel_reads(reading, out);
}

static struct error *fetch_string(const struct reading *reading, struct object_at object,
                                  const char *cast, struct fetch *out)
{
    int tag = type_tag(object.type);
    uint64_t offset, size;
    if (tag == DW_TAG_array_type && type_length(object.type) > 1 && type_size(object.type, &size))
        out->type.string_limit = MIN(size, UINT32_MAX);
    if (tag != DW_TAG_array_type && tag != DW_TAG_pointer_type)
        return error_new("%s is no pointer or array, so it cannot be read as a string",
                         out->type.name);
    if (tag == DW_TAG_pointer_type)
        object = dereference(reading, object);
    out->type.is_char_pointer = !cast && tag == DW_TAG_pointer_type;
    struct piece piece = location_start(&object.location, &offset);
    if (piece.kind == PIECE_MEMORY)
        access_fetch_string(reading, term_with(reading->arena, TERM_ADD, piece.term, offset), cast,
                            out);
    else
        out->missing = piece.missing ? piece.missing : optimized_out;
    return NULL;
}

void access_fetch_number(const struct reading *reading, const struct term *value, const char *cast,
                         struct fetch *out)
{
    struct term_site site = {reading->arena, reading->spot->address,
                             reading->finder->arch->program_counter,
                             object_is_kernel(reading->finder->object)};
    struct value_type own = out->type;
    uint8_t size = cast && cast[1] ? strtoul(cast + 1, NULL, 10) / 8 : own.size;
    fetch_set_value(out, &site, value);
    if (cast) {
        out->type = (struct value_type){.name = own.name,
                                        .size = size,
                                        .is_cast = true,
                                        .is_signed = *cast == 's',
                                        .is_hex = *cast == 'x'};
        if (out->value && size > own.size && !out->bit_size) {
            out->value =
                term_with(reading->arena, own.is_signed ? TERM_SIGN_EXTEND : TERM_ZERO_EXTEND,
                          out->value, 8 * own.size);
            out->is_widened = true;
        }
    }
    name_kernel_reads(reading, out);
}

struct error *access_fetch(const struct reading *reading, struct object_at object, const char *cast,
                           struct fetch *out)
{
    *out = (struct fetch){.type.name = type_name(reading->arena, object.type)};
    object = through_reference(reading, object);
    int tag = type_tag(object.type);
    bool is_text = (tag == DW_TAG_pointer_type || tag == DW_TAG_array_type) &&
                   type_is_text(type_element(object.type));
    if (cast ? text_ends_with(cast, "string") : is_text)
        return fetch_string(reading, object, cast, out);
    if ((out->missing = type_describe(reading->arena, object.type, &out->type)))
        return NULL;
    unsigned size = out->type.size;
    while (8 * size < (unsigned)object.bit_offset + object.bit_size)
        size *= 2; /* a packed bit field can straddle two words */
    out->type.size = size;
    out->bit_offset = object.bit_offset;
    out->bit_size = object.bit_size;
    const struct term *value = location_read(reading, &object.location, size, &out->missing);
    if (value)
        access_fetch_number(reading, value, cast, out);
    return NULL;
}
