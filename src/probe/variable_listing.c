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

/* The list of one site, in the making. */
struct lister {
    struct finder *finder;
    const struct code_place *place;
    listed_variable_vec *out;
};

static struct listed_variable describe(const struct lister *lister, struct lvalue object)
{
    struct fetch fetch;
    error_free(access_fetch(lister->finder, lister->place, object, NULL, &fetch));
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

static void add_variables(const struct lister *lister, bool with_globals, bool advises)
{
    AUTO_FREE variable_vec variables = {0};
    if (lister->place->kind == PLACE_PLAIN)
        variables_local(lister->place, &variables);
    if (with_globals)
        variables_global(lister->place, &variables);
    vec_each (variable, &variables) {
        struct listed_variable listed =
            describe(lister, lvalue_of_variable(lister->place, variable));
        listed.name = listed.expression = intern(variable->name);
        listed.is_parameter = variable->is_parameter;
        listed.is_global = variable->is_global;
        struct probe_argument argument = {.variable = listed.name};
        if (listed.missing)
            listed.missing = intern_printf(
                "%s%s%s", listed.missing, listed.missing == optimized_out ? " here" : "",
                advises && listed.is_value && !listed.is_global
                    ? availability_advice(lister->finder, lister->place, &argument)
                    : "");
        vec_push(lister->out, listed);
    }
}

static void add_part(const struct lister *lister, struct lvalue part, const char *whole,
                     const char *joint, const char *name)
{
    struct listed_variable listed = describe(lister, part);
    listed.name = intern(name);
    listed.expression = intern_printf("%s%s%s", whole, joint, name);
    vec_push(lister->out, listed);
}

static void add_parts(const struct lister *lister, const struct probe_argument *argument,
                      struct lvalue whole)
{
    struct lvalue record = whole;
    struct type type = type_is_reference(whole.type) ? type_element(whole.type) : whole.type;
    if (lvalue_record(lister->place, &record)) {
        AUTO_FREE member_vec members = {0};
        if (type_members(lister->place->reader, record.type, &members) == MEMBERS_FIRST)
            finder_warn(lister->finder, "only the first %d members of %s are listed",
                        TYPE_MEMBERS_MAX, argument->expression);
        vec_each (member, &members)
            if (!text_starts_with(member->name, "_vptr"))
                add_part(lister, lvalue_member(lister->place, record, member), argument->expression,
                         type_is_record(type) ? "." : "->", member->name);
        return;
    }
    for (uint64_t i = 0; i < MIN(MAX(type_length(type), 1U), (uint64_t)MAX_LISTED_ELEMENTS); i++) {
        struct lvalue element = whole;
        struct error *error = lvalue_element(lister->place, i, &element);
        if (!error)
            add_part(lister, element, argument->expression, "", intern_printf("[%" PRIu64 "]", i));
        error_free(error);
    }
}

static void mention(const struct lister *lister, const char *start, size_t length)
{
    const char *expression = intern_n(start, length);
    vec_each (variable, lister->out) {
        if (variable->expression == expression) {
            variable->is_mentioned = true;
            return;
        }
    }
    struct definition_parser parser = {expression, expression, &lister->place->reader->arena};
    struct probe_argument argument;
    struct lvalue object;
    struct error *error = argument_parse(&parser, &argument);
    if (!error)
        error = access_find(lister->place, expression, &argument, &object);
    if (!error) {
        add_part(lister, object, "", "", expression);
        vec_last(lister->out).is_mentioned = true;
    }
    error_free(error);
}

/* Tries each variable of the line, and each whole chain of members such as a->b.c. */
static void add_mentions(const struct lister *lister, const char *line)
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
                mention(lister, start, length);
            for (at += length; *at == '.' || text_starts_with(at, "->");) {
                const char *member = at + (*at == '.' ? 1 : 2);
                if (!identifier_length(member) || member[identifier_length(member)] == '(')
                    break;
                at = member + identifier_length(member);
            }
            if (at > start + length)
                mention(lister, start, at - start);
        }
    }
}

static void add_line_mentions(const struct lister *lister)
{
    if (!lister->place->file || !lister->place->host || lister->place->kind != PLACE_PLAIN)
        return;
    /* The comments and literals of most languages are those of C. */
    struct highlighter highlighter = {.language = LANGUAGE_C};
    AUTO_FREE struct buf code = {0};
    highlighter_strip(
        &highlighter,
        source_file_line(finder_source(lister->finder, lister->place->file), lister->place->line)
            ?: "",
        &code);
    add_mentions(lister, buf_text(&code));
}

static struct error *list_at(const struct lister *lister, const struct probe_definition *definition,
                             struct variable_query query, bool advises)
{
    const struct probe_argument *argument = definition->arguments.items;
    struct lvalue whole;
    if (!definition->arguments.count) {
        struct error *error =
            lister->place->kind == PLACE_PLAIN
                ? NULL
                : access_find(lister->place, "", &(struct probe_argument){.kind = ARGUMENT_RETVAL},
                              &whole);
        if (!error && lister->place->kind != PLACE_PLAIN)
            add_part(lister, whole, "", "", "$retval");
        error_free(error);
        add_variables(lister, query.with_globals, advises);
        return NULL;
    }
    if (definition->arguments.count > 1 || argument->kind > ARGUMENT_RETVAL)
        return probe_error_at(
            error_usage("name only the point, or the point and one variable to see its members"),
            definition->text, vec_last(&definition->arguments).span);
    struct error *error = access_find(lister->place, definition->text, argument, &whole);
    if (!error)
        add_parts(lister, argument, whole);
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
    AUTO_FREE place_vec places = {0};
    bool is_anywhere = false;
    error = places_find(&finder, definition, options, true, &places);
    for (size_t i = 0; !error && i < places.count; i++) {
        struct listed_site *listed = vec_push(&out->sites, (struct listed_site){0});
        error = site_of_place(&places.items[i], &listed->site);
        if (error || (query.site_limit && i >= query.site_limit))
            continue;
        struct lister lister = {&finder, &places.items[i], &listed->variables};
        error_free(complaint);
        complaint = list_at(&lister, definition, query, i < MAX_ADVISED_SITES);
        is_anywhere |= !complaint;
        if (query.with_mentions)
            add_line_mentions(&lister);
    }
    if (!error && !finder.code.info)
        finder_warn(&finder, "there are no variables without debug data: %s",
                    finder.code.no_info->message);
    vec_each (warning, &finder.warnings)
        vec_push(&out->warnings, *warning);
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
