/* The variables and members that an expression names. */

#include <errno.h>

#include "base/intern.h"
#include "base/nearest.h"
#include "base/text.h"
#include "code/values/results.h"
#include "probe/values/operand.h"

/* Steps to the member that `nearest` wants, or else offers it the names of all that were `found`.
 */
static bool find_member(const struct code_place *place, struct lvalue *object,
                        struct nearest *nearest, enum members_found *found)
{
    AUTO_FREE member_vec members = {0};
    const struct member *member = NULL;
    *found = type_members(place->reader, object->type, &members);
    for (size_t i = 0; !member && i < members.count; i++) {
        const char *name = members.items[i].name;
        int position = member_position(&members.items[i]);
        if (!strcmp(name, nearest->wanted) ||
            (position >= 0 && !strcmp(intern_printf("%d", position), nearest->wanted)))
            member = &members.items[i];
        nearest_offer(nearest, name);
    }
    if (member)
        *object = lvalue_member(place, *object, member);
    return member;
}

struct error *lookup_member(const struct code_place *place, const char *name, struct lvalue *object)
{
    enum members_found found;
    struct nearest nearest = {.wanted = name};
    if (!type_is_record(object->type))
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

/* `name` is NULL for the first. */
static bool find_result(const struct code_place *place, const char *name, struct lvalue *out)
{
    AUTO_FREE result_vec results = {0};
    if (place->host && place->kind != PLACE_PLAIN)
        results_find(place, &results);
    vec_each (result, &results) {
        *out = result->value;
        if (!name || (result->name && !strcmp(result->name + (*result->name == '~'), name)))
            return true;
    }
    return false;
}

/* Go names a global after its package. */
static bool find_global(const struct code_place *place, const char *name, struct variable *out)
{
    if (variables_find_global(place, name, out))
        return true;
    const char *dot = strchr(path_base_name(place->name), '.');
    return dot && place->host && die_language(&place->host->root->die) == DIE_GO &&
           variables_find_global(
               place, intern_printf("%.*s.%s", (int)(dot - place->name), place->name, name), out);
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

struct error *lookup_variable(const struct code_place *place, const struct expression_node *node,
                              struct lvalue *out)
{
    const char *name = node->text;
    if (find_result(place, node->kind == NODE_RETVAL ? NULL : name, out))
        return NULL;
    if (node->kind == NODE_RETVAL)
        return place->host
                   ? error_new("%s returns nothing", place->name)
                   : error_new("the members of $retval need debug data for %s", place->name);
    AUTO_FREE variable_vec locals = {0};
    (node->kind == NODE_PARAMETER ? variables_parameters : variables_local)(place, &locals);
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
    else if (found.name || (!is_member && find_global(place, name, &found)))
        *out = lvalue_of_variable(place, &found);
    else if (!is_member)
        error = unknown_variable(place, &locals, &nearest);
    return error;
}
