/* The variables at each site of a point, the parts of one, and those that a line mentions. */
#include <inttypes.h>

#include "base/intern.h"
#include "base/text.h"
#include "code/source/highlight.h"
#include "probe/grammar/parser.h"
#include "probe/listing.h"
#include "probe/sites/places.h"
#include "probe/tracefs_syntax.h"
#include "probe/values/access.h"

enum { MAX_LISTED_ELEMENTS = 16, MAX_ADVISED_SITES = 20 };

static struct listed_variable describe(struct finder *finder, const struct code_place *place,
                                       struct lvalue object)
{
    struct fetch fetch;
    error_free(access_fetch(finder, place, object, NULL, &fetch));
    struct listed_variable variable = {.type = fetch.type.name, .missing = fetch.missing};
    variable.is_string = fetch.type.is_char_pointer || fetch.type.kind == VALUE_STRING;
    variable.needs_watch = !fetch.missing && !tracefs_can_express(&fetch);
    struct type type = type_is_reference(object.type) ? type_element(object.type) : object.type;
    int tag = type_tag(type);
    variable.is_value =
        !type_is_record(type) && (tag != DW_TAG_array_type || type_is_text(type_element(type)));
    variable.has_parts = !variable.is_value || tag == DW_TAG_array_type ||
                         (tag == DW_TAG_pointer_type && type_tag(type_element(type)) &&
                          type_tag(type_element(type)) != DW_TAG_subroutine_type);
    if (!variable.is_value) {
        variable.missing = object.storage.pieces->missing;
        for (size_t i = 0; i < object.storage.count; i++)
            if (!object.storage.pieces[i].missing)
                variable.missing = NULL;
    }
    return variable;
}

static void add_variables(struct finder *finder, const struct code_place *place, bool with_globals,
                          bool advises, listed_variable_vec *out)
{
    variable_vec variables = {0};
    if (place->kind == PLACE_PLAIN)
        variables_local(place, &variables);
    if (with_globals)
        variables_global(place, &variables);
    vec_each (variable, &variables) {
        struct listed_variable listed =
            describe(finder, place, lvalue_of_variable(place, variable));
        listed.name = listed.expression = intern(variable->name);
        listed.is_parameter = variable->is_parameter;
        listed.is_global = variable->is_global;
        struct probe_argument argument = {.variable = listed.name};
        if (listed.missing)
            listed.missing = intern_printf("%s%s%s", listed.missing,
                                           listed.missing == optimized_out ? " here" : "",
                                           advises && listed.is_value && !listed.is_global
                                               ? availability_advice(finder, place, &argument)
                                               : "");
        vec_push(out, listed);
    }
    vec_free(&variables);
}

static void add_part(struct finder *finder, const struct code_place *place, struct lvalue part,
                     const char *whole, const char *joint, const char *name,
                     listed_variable_vec *out)
{
    struct listed_variable listed = describe(finder, place, part);
    listed.name = intern(name);
    listed.expression = intern_printf("%s%s%s", whole, joint, name);
    vec_push(out, listed);
}

static void add_parts(struct finder *finder, const struct code_place *place,
                      const struct probe_argument *argument, struct lvalue whole,
                      listed_variable_vec *out)
{
    struct lvalue record = whole;
    struct type type = type_is_reference(whole.type) ? type_element(whole.type) : whole.type;
    if (lvalue_record(place, &record)) {
        member_vec members = {0};
        if (type_members(place->reader, record.type, &members) == MEMBERS_FIRST)
            finder_warn(finder, "only the first %d members of %s are listed", TYPE_MEMBERS_MAX,
                        argument->expression);
        vec_each (member, &members)
            if (!text_starts_with(member->name, "_vptr"))
                add_part(finder, place, lvalue_member(place, record, member), argument->expression,
                         type_is_record(type) ? "." : "->", member->name, out);
        vec_free(&members);
        return;
    }
    for (uint64_t i = 0; i < MIN(MAX(type_length(type), 1U), (uint64_t)MAX_LISTED_ELEMENTS); i++) {
        struct lvalue element = whole;
        struct error *error = lvalue_element(place, i, &element);
        if (!error)
            add_part(finder, place, element, argument->expression, "",
                     intern_printf("[%" PRIu64 "]", i), out);
        error_free(error);
    }
}

static void mention(struct finder *finder, const struct code_place *place, const char *start,
                    size_t length, listed_variable_vec *out)
{
    const char *expression = intern_n(start, length);
    vec_each (variable, out) {
        if (variable->expression == expression) {
            variable->is_mentioned = true;
            return;
        }
    }
    struct definition_parser parser = {expression, expression, &place->reader->arena};
    struct probe_argument argument;
    struct lvalue object;
    struct error *error = argument_parse(&parser, &argument);
    if (!error)
        error = access_find(place, expression, &argument, &object);
    if (!error) {
        add_part(finder, place, object, "", "", expression, out);
        vec_last(out).is_mentioned = true;
    }
    error_free(error);
}

/* Tries each variable of the line, and each whole chain of members such as a->b.c. */
static void add_mentions(struct finder *finder, const struct code_place *place, const char *line,
                         listed_variable_vec *out)
{
    for (const char *at = line; *at;) {
        size_t length = identifier_length(at);
        if (*at == '.' || text_starts_with(at, "->")) {
            at += *at == '-' ? 2 : 1;
            at += identifier_length(at);
        } else if (!length) {
            at++;
        } else {
            const char *start = at;
            if (at[length] != '(')
                mention(finder, place, start, length, out);
            for (at += length; *at == '.' || text_starts_with(at, "->");) {
                const char *member = at + (*at == '.' ? 1 : 2);
                if (!identifier_length(member) || member[identifier_length(member)] == '(')
                    break;
                at = member + identifier_length(member);
            }
            if (at > start + length)
                mention(finder, place, start, at - start, out);
        }
    }
}

static void add_line_mentions(struct finder *finder, const struct code_place *place,
                              listed_variable_vec *out)
{
    if (!place->file || !place->host || place->kind != PLACE_PLAIN)
        return;
    /* The comments and literals of most languages are those of C. */
    struct highlighter highlighter = {.language = LANGUAGE_C};
    struct buf code = {0};
    highlighter_strip(&highlighter,
                      source_file_line(finder_source(finder, place->file), place->line) ?: "",
                      &code);
    add_mentions(finder, place, buf_text(&code), out);
    buf_free(&code);
}

static struct error *list_at(struct finder *finder, const struct code_place *place,
                             const struct probe_definition *definition, struct variable_query query,
                             bool advises, listed_variable_vec *out)
{
    const struct probe_argument *argument = definition->arguments.items;
    struct lvalue whole;
    if (!definition->arguments.count) {
        struct error *error =
            place->kind == PLACE_PLAIN
                ? NULL
                : access_find(place, "", &(struct probe_argument){.kind = ARGUMENT_RETVAL}, &whole);
        if (!error && place->kind != PLACE_PLAIN)
            add_part(finder, place, whole, "", "", "$retval", out);
        error_free(error);
        add_variables(finder, place, query.with_globals, advises, out);
        return NULL;
    }
    if (definition->arguments.count > 1 || argument->kind > ARGUMENT_RETVAL)
        return probe_error_at(
            error_usage("name only the point, or the point and one variable to see its members"),
            definition->text, vec_last(&definition->arguments).span);
    struct error *error = access_find(place, definition->text, argument, &whole);
    if (!error)
        add_parts(finder, place, argument, whole, out);
    return error;
}

struct error *probe_list_variables(struct object *object, const struct probe_definition *definition,
                                   const struct probe_options *options, struct variable_query query,
                                   struct variable_listing *out)
{
    struct finder finder;
    *out = (struct variable_listing){0};
    struct error *error = finder_open(&finder, object, options->source), *complaint = NULL;
    if (error)
        return error;
    place_vec places = {0};
    bool is_anywhere = false;
    error = places_find(&finder, definition, options, true, &places);
    for (size_t i = 0; !error && i < places.count; i++) {
        struct listed_site *listed = vec_push(&out->sites, (struct listed_site){0});
        error = site_of_place(&places.items[i], &listed->site);
        if (error || (query.site_limit && i >= query.site_limit))
            continue;
        const struct code_place *place = &places.items[i];
        error_free(complaint);
        complaint =
            list_at(&finder, place, definition, query, i < MAX_ADVISED_SITES, &listed->variables);
        is_anywhere |= !complaint;
        if (query.with_mentions)
            add_line_mentions(&finder, place, &listed->variables);
    }
    if (!error && !finder.code.info)
        finder_warn(&finder, "there are no variables without debug data: %s",
                    finder.code.no_info->message);
    vec_each (warning, &finder.warnings)
        vec_push(&out->warnings, *warning);
    vec_free(&places);
    finder_close(&finder);
    if (!error && !is_anywhere)
        return complaint;
    error_free(complaint);
    return error;
}

void variable_listing_free(struct variable_listing *listing)
{
    vec_each (site, &listing->sites)
        vec_free(&site->variables);
    vec_free(&listing->sites);
    vec_free(&listing->warnings);
}
