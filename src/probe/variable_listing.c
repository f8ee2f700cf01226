/* The variables at each site of a point, the parts of one, and those that a line mentions. */
#include <ctype.h>
#include <inttypes.h>

#include "base/intern.h"
#include "base/text.h"
#include "code/values/variables.h"
#include "probe/grammar/parser.h"
#include "probe/listing.h"
#include "probe/resolve.h"
#include "probe/tracefs_syntax.h"

enum { MAX_LISTED_ELEMENTS = 16, MAX_ADVISED_SITES = 20 };

static struct listed_variable describe(const struct reading *reading, struct object_at object)
{
    struct fetch fetch;
    error_free(access_fetch(reading, object, NULL, &fetch));
    struct listed_variable variable = {.type = intern(fetch.type.name), .missing = fetch.missing};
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
        variable.missing = object.location.pieces->missing;
        for (size_t i = 0; i < object.location.count; i++)
            if (!object.location.pieces[i].missing)
                variable.missing = NULL;
    }
    return variable;
}

static void add_variables(const struct reading *reading, bool with_globals, bool advises,
                          listed_variable_vec *out)
{
    variable_vec variables = {0};
    if (reading->spot->kind == SITE_PLAIN)
        variables_local(reading->spot, &variables);
    if (with_globals)
        variables_global(reading->finder, reading->spot, &variables);
    vec_each (variable, &variables) {
        struct listed_variable listed = describe(reading, variable_object(reading, variable));
        listed.name = listed.expression = intern(variable->name);
        listed.is_parameter = variable->is_parameter;
        listed.is_global = variable->is_global;
        if (listed.missing) {
            struct buf text = {0};
            buf_printf(&text, "%s%s", listed.missing,
                       listed.missing == optimized_out ? " here" : "");
            if (advises && listed.is_value && !listed.is_global)
                availability_advise(reading->finder, reading->spot,
                                    &(struct probe_argument){.variable = listed.name}, &text);
            listed.missing = intern(text.data);
            buf_free(&text);
        }
        vec_push(out, listed);
    }
    vec_free(&variables);
}

static void add_part(const struct reading *reading, struct object_at part, const char *whole,
                     const char *joint, const char *name, listed_variable_vec *out)
{
    struct listed_variable listed = describe(reading, part);
    char *expression = xasprintf("%s%s%s", whole, joint, name);
    listed.name = intern(name);
    listed.expression = intern(expression);
    free(expression);
    vec_push(out, listed);
}

static void add_parts(const struct reading *reading, const struct probe_argument *argument,
                      struct object_at whole, listed_variable_vec *out)
{
    struct object_at record = whole;
    struct type type = type_is_reference(whole.type) ? type_element(whole.type) : whole.type;
    if (access_record(reading, &record)) {
        member_vec members = {0};
        if (type_members(reading->finder, record.type, &members) == MEMBERS_FIRST)
            finder_warn(reading->finder, "only the first %d members of %s are listed",
                        TYPE_MEMBERS_MAX, argument->expression);
        vec_each (member, &members)
            if (!text_starts_with(member->name, "_vptr"))
                add_part(reading, access_member(reading, record, member), argument->expression,
                         type_is_record(type) ? "." : "->", member->name, out);
        vec_free(&members);
        return;
    }
    for (uint64_t i = 0; i < MIN(MAX(type_length(type), 1U), (uint64_t)MAX_LISTED_ELEMENTS); i++) {
        struct object_at element = whole;
        struct error *error = access_element(reading, i, &element);
        char *name = xasprintf("[%" PRIu64 "]", i);
        if (!error)
            add_part(reading, element, argument->expression, "", name, out);
        free(name);
        error_free(error);
    }
}

static void mention(const struct reading *reading, const char *start, size_t length,
                    listed_variable_vec *out)
{
    const char *expression = intern_n(start, length);
    vec_each (variable, out) {
        if (variable->expression == expression) {
            variable->is_mentioned = true;
            return;
        }
    }
    struct definition_parser parser = {expression, expression, reading->arena};
    struct probe_argument argument;
    struct object_at object;
    struct error *error = argument_parse(&parser, &argument);
    if (!error)
        error = access_find(reading, expression, &argument, &object);
    if (!error) {
        add_part(reading, object, "", "", expression, out);
        vec_last(out).is_mentioned = true;
    }
    error_free(error);
}

static const char *skip_quoted(const char *at)
{
    const char *end = at + 1;
    while (*end && *end != *at)
        end += *end == '\\' && end[1] ? 2 : 1;
    return *end ? end + 1 : at + 1;
}

/* Tries each variable of the line, and each whole chain of members such as a->b.c. */
static void add_mentions(const struct reading *reading, const char *line, listed_variable_vec *out)
{
    for (const char *at = line; *at && !text_starts_with(at, "//");) {
        size_t length = identifier_length(at);
        if (text_starts_with(at, "/*")) {
            at = strstr(at, "*/") ?: "";
        } else if (*at == '"' || *at == '\'') {
            at = skip_quoted(at);
        } else if (*at == '.' || text_starts_with(at, "->") || isdigit((unsigned char)*at)) {
            at += *at == '-' ? 2 : 1;
            at += identifier_length(at);
        } else if (!length) {
            at++;
        } else {
            const char *start = at;
            if (at[length] != '(')
                mention(reading, start, length, out);
            for (at += length; *at == '.' || text_starts_with(at, "->");) {
                const char *member = at + (*at == '.' ? 1 : 2);
                if (!identifier_length(member) || member[identifier_length(member)] == '(')
                    break;
                at = member + identifier_length(member);
            }
            if (at > start + length)
                mention(reading, start, at - start, out);
        }
    }
}

static void add_line_mentions(const struct reading *reading, const struct probe_options *options,
                              listed_variable_vec *out)
{
    const struct spot *spot = reading->spot;
    if (!spot->file || !spot->host || spot->kind != SITE_PLAIN)
        return;
    const struct source_file *source = finder_source(reading->finder, spot->file, options->source);
    add_mentions(reading, source_file_line(source, spot->line) ?: "", out);
}

static struct error *list_at(const struct reading *reading,
                             const struct probe_definition *definition, struct variable_query query,
                             bool advises, listed_variable_vec *out)
{
    const struct probe_argument *argument = definition->arguments.items;
    struct object_at whole;
    if (!definition->arguments.count) {
        struct error *error =
            reading->spot->kind == SITE_PLAIN
                ? NULL
                : access_find(reading, "", &(struct probe_argument){.kind = ARGUMENT_RETVAL},
                              &whole);
        if (!error && reading->spot->kind != SITE_PLAIN)
            add_part(reading, whole, "", "", "$retval", out);
        error_free(error);
        add_variables(reading, query.with_globals, advises, out);
        return NULL;
    }
    if (definition->arguments.count > 1 || argument->kind > ARGUMENT_RETVAL)
        return probe_error_at(
            error_usage("name only the point, or the point and one variable to see its members"),
            definition->text, vec_last(&definition->arguments).span);
    struct error *error = access_find(reading, definition->text, argument, &whole);
    if (!error)
        add_parts(reading, argument, whole, out);
    return error;
}

struct error *probe_list_variables(struct object *object, const struct probe_definition *definition,
                                   const struct probe_options *options, struct variable_query query,
                                   struct variable_listing *out)
{
    struct finder finder;
    *out = (struct variable_listing){0};
    struct error *error = finder_open(&finder, object), *complaint = NULL;
    if (error)
        return error;
    spot_vec spots = {0};
    bool is_anywhere = false;
    error = spots_find(&finder, definition, options, true, &spots);
    for (size_t i = 0; !error && i < spots.count; i++) {
        struct listed_site *listed = vec_push(&out->sites, (struct listed_site){0});
        error = site_of_spot(&finder, &spots.items[i], &listed->site);
        if (error || (query.site_limit && i >= query.site_limit))
            continue;
        spot_prepare_reading(&finder, &spots.items[i]);
        struct reading reading = {&finder, &spots.items[i], &finder.arena};
        error_free(complaint);
        complaint = list_at(&reading, definition, query, i < MAX_ADVISED_SITES, &listed->variables);
        is_anywhere |= !complaint;
        if (query.with_mentions)
            add_line_mentions(&reading, options, &listed->variables);
    }
    if (!error && !finder.info)
        finder_warn(&finder, "there are no variables without debug data: %s",
                    finder.no_info->message);
    vec_each (warning, &finder.warnings)
        vec_push(&out->warnings, *warning);
    vec_free(&spots);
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
