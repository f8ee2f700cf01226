/* The variables at each site of a point, the parts of one, and those that a line mentions. */
#include <inttypes.h>

#include "base/intern.h"
#include "base/text.h"
#include "code/source/highlight.h"
#include "code/values/library.h"
#include "code/values/results.h"
#include "probe/grammar/words.h"
#include "probe/listing.h"
#include "probe/sites/places.h"
#include "probe/tracefs_syntax.h"
#include "probe/values/access.h"
#include "probe/values/numbered.h"
#include "probe/values/operand.h"

enum {
    MAX_LISTED_ELEMENTS = 16,
    MAX_ADVISED_SITES = 20,
    MAX_ADVISED_PARTS = 100,
    MOST_SMALL_MEMBERS = 16
};

/* The list of one site, in the making. */
struct lister {
    struct finder *finder;
    const struct code_place *place;
    listed_variable_vec *out;
    bool is_for_picker, advises;
    enum value_needs most;
};

static const char *out_of_reach(const struct lister *lister, const struct fetch *fetch)
{
    if (fetch_needs(fetch, lister->place->reader->arch) <= lister->most)
        return NULL;
    return fetch->unfixed ? intern_printf("needs ptrace: %s", fetch->unfixed)
                          : "needs ptrace or root: it is off the stack";
}

/* A pointer stands for what it points to, if that can be shown. */
static void choose_shown(const struct lister *lister, struct lvalue object, struct fetch fetch,
                         struct listed_variable *variable)
{
    object = lvalue_through_reference(lister->place, object);
    struct library_object iterator = library_object_of(lister->place, object);
    if (iterator.kind == LIBRARY_WRAPPER && fetch.type.kind == VALUE_POINTER)
        object = iterator.inner;
    const char *stars = "";
    for (int i = 0;
         i < 2 && fetch.type.kind == VALUE_POINTER && type_tag(object.type) == DW_TAG_pointer_type;
         i++) {
        object = lvalue_dereference(lister->place, object);
        struct fetch target = access_fetch_object(lister->finder, lister->place, object);
        if (target.missing || out_of_reach(lister, &target))
            break;
        fetch = target;
        stars = i ? "**" : "*";
        variable->missing = NULL;
    }
    variable->shown = intern_printf("%s%s", stars, variable->expression);
    variable->is_c_string = !*stars && fetch.type.kind == VALUE_STRING && fetch.shape->ends_at_nul;
    variable->is_large =
        fetch.type.kind == VALUE_RECORD && fetch.shape->part_count > MOST_SMALL_MEMBERS;
    variable->needs_caller = fetch.unfixed == known_to_caller;
    variable->missing = variable->missing ?: out_of_reach(lister, &fetch);
}

static struct listed_variable describe(const struct lister *lister, struct lvalue object,
                                       const char *name, const char *expression)
{
    struct fetch fetch = access_fetch_object(lister->finder, lister->place, object);
    struct listed_variable variable = {intern(name), intern(expression), fetch.type.name,
                                       .missing = fetch.missing};
    variable.needs_watch = !fetch.missing && !fetch.not_single && !tracefs_can_express(&fetch);
    struct type type = type_is_reference(object.type) ? type_element(object.type) : object.type;
    int tag = type_tag(type);
    variable.has_parts = type_is_record(type) || tag == DW_TAG_array_type ||
                         (tag == DW_TAG_pointer_type && type_tag(type_element(type)) &&
                          type_tag(type_element(type)) != DW_TAG_subroutine_type);
    if (lister->is_for_picker)
        choose_shown(lister, object, fetch, &variable);
    else if (fetch.not_single) /* its parts may be there */
        variable.missing = storage_lack(&object.storage);
    return variable;
}

/* Adds to one that is missing where else it can be read. */
static void advise(const struct lister *lister, const struct probe_argument *argument,
                   struct listed_variable *listed)
{
    struct fetch elsewhere = {0};
    if ((listed->missing || listed->needs_caller) && lister->advises && !listed->is_global)
        availability_advise(lister->finder, lister->place, argument,
                            lister->is_for_picker ? lister->most : NEEDS_STOP, &elsewhere);
    if (listed->missing)
        listed->missing =
            intern_printf("%s%s%s", listed->missing,
                          listed->missing == optimized_out ? " here" : "", elsewhere.advice ?: "");
    listed->better_line = elsewhere.better_line;
}

static void add_variables(const struct lister *lister, bool with_globals)
{
    AUTO_FREE variable_vec variables = {0};
    if (lister->place->kind == PLACE_PLAIN)
        variables_local(lister->place, &variables);
    if (with_globals)
        variables_global(lister->place, &variables);
    vec_each (variable, &variables) {
        struct listed_variable listed = describe(
            lister, lvalue_of_variable(lister->place, variable), variable->name, variable->name);
        listed.is_parameter = variable->is_parameter;
        listed.is_global = variable->is_global;
        listed.is_temporary = variable_is_temporary(variable);
        struct probe_argument argument =
            access_argument(lister->finder, NODE_VARIABLE, listed.name);
        advise(lister, &argument, &listed);
        vec_push(lister->out, listed);
    }
}

static void add_part(const struct lister *lister, struct lvalue part, const char *whole,
                     const char *joint, const char *name)
{
    struct listed_variable listed =
        describe(lister, part, name, intern_printf("%s%s%s", whole, joint, name));
    if (lister->is_for_picker && lister->out->count < MAX_ADVISED_PARTS) {
        struct probe_argument argument;
        struct error *error =
            probe_argument_parse(listed.expression, &lister->place->reader->arena, &argument);
        if (!error && argument.kind == ARGUMENT_EXPRESSION)
            advise(lister, &argument, &listed);
        error_free(error);
    }
    vec_push(lister->out, listed);
}

static bool add_members(const struct lister *lister, const char *expression, struct lvalue whole)
{
    struct type type = type_is_reference(whole.type) ? type_element(whole.type) : whole.type;
    AUTO_FREE member_vec members = {0};
    if (!lvalue_record(lister->place, &whole))
        return false;
    if (type_members(lister->place->reader, whole.type, &members) == MEMBERS_FIRST)
        finder_warn(lister->finder, "only the first %d members of %s are listed", TYPE_MEMBERS_MAX,
                    expression);
    vec_each (member, &members)
        if (!text_starts_with(member->name, "_vptr"))
            add_part(lister, lvalue_member(lister->place, whole, member), expression,
                     type_is_record(type) ? "." : "->",
                     lister->is_for_picker && member_position(member) >= 0
                         ? intern_printf("%d", member_position(member))
                         : member->name);
    return true;
}

static void add_elements(const struct lister *lister, const char *expression,
                         const struct elements *elements)
{
    uint64_t count = !elements->count                       ? 1
                     : elements->count->op == TERM_CONSTANT ? MAX(elements->count->number, 1U)
                                                            : MAX_LISTED_ELEMENTS;
    for (uint64_t i = 0;
         elements->start->op == TERM_CONSTANT && i < MIN(count, (uint64_t)MAX_LISTED_ELEMENTS); i++)
        add_part(lister,
                 elements_at(lister->place, elements,
                             term_leaf(&lister->place->reader->arena, TERM_CONSTANT, i)),
                 expression, "",
                 intern_printf("[%" PRId64 "]", (int64_t)(elements->start->number + i)));
}

/* The picker shows what a library's type holds, rather than how. */
static bool add_contents(const struct lister *lister, const char *expression, struct lvalue whole)
{
    struct library_object library = lvalue_record(lister->place, &whole)
                                        ? library_object_of(lister->place, whole)
                                        : (struct library_object){0};
    if (library.kind >= LIBRARY_OPTIONAL && type_is_record(library.inner.type))
        return add_contents(lister, expression, library.inner) ||
               add_members(lister, expression, library.inner);
    if (library.kind == LIBRARY_WRAPPER &&
        elements_of(lister->place, library.inner, &library.elements))
        add_elements(lister, expression, &library.elements);
    if (library.kind != LIBRARY_TEXT && library.kind != LIBRARY_SEQUENCE)
        return library.kind;
    struct listed_variable length =
        describe(lister, whole, "len()", intern_printf("len(%s)", expression));
    length.type = "";
    length.has_parts = false;
    length.shown = length.expression;
    length.missing = length.missing ?: term_lack(library.elements.count);
    vec_push(lister->out, length);
    if (library.kind == LIBRARY_SEQUENCE)
        add_elements(lister, expression, &library.elements);
    return true;
}

static void add_parts(const struct lister *lister, const char *expression, struct lvalue whole)
{
    struct elements elements;
    if (!(lister->is_for_picker && add_contents(lister, expression, whole)) &&
        !add_members(lister, expression, whole) &&
        elements_of(lister->place, lvalue_through_reference(lister->place, whole), &elements))
        add_elements(lister, expression, &elements);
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
    struct probe_argument argument;
    struct operand operand;
    struct error *error =
        probe_argument_parse(expression, &lister->place->reader->arena, &argument);
    if (!error)
        error = operand_of(lister->place, expression, argument.root, &operand);
    if (!error && operand.kind == OPERAND_OBJECT && !(operand.check && term_lack(operand.check))) {
        add_part(lister, operand.object, "", "", expression);
        vec_last(lister->out).is_mentioned = true;
    }
    error_free(error);
}

/* An element as the line names it, such as a[i * n + k]. A string is watched whole. */
static void mention_element(const struct lister *lister, const char *start, const char *bracket)
{
    const char *whole = intern_n(start, bracket - start);
    AUTO_FREE struct buf text = {0};
    int depth = 0;
    for (const char *at = start; *at && (at <= bracket || depth || *at == '['); at++) {
        depth += (*at == '[') - (*at == ']');
        buf_add(&text, at, *at != ' ');
    }
    if (!depth &&
        !vec_any(variable, lister->out, variable->expression == whole && variable->is_c_string))
        mention(lister, text.data, text.length);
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
            if (*at == '[')
                mention_element(lister, start, at);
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

/* `text` is an argument in raw syntax. */
static struct listed_variable *add_raw(const struct lister *lister, const char *name,
                                       const char *text)
{
    struct probe_argument argument;
    struct fetch fetch = {.missing = "not known here", .type.name = ""};
    error_free(probe_argument_parse(text, &lister->place->reader->arena, &argument)
                   ?: access_fetch(lister->finder, lister->place, text, &argument, &fetch));
    const char *expression = intern_n(text, strcspn(text, ":"));
    struct listed_variable *variable =
        vec_push(lister->out,
                 (struct listed_variable){intern(name), expression, intern(fetch.type.name ?: ""),
                                          .missing = fetch.missing});
    variable->needs_watch = !fetch.missing && !tracefs_can_express(&fetch);
    variable->shown = expression;
    variable->is_c_string = fetch.type.kind == VALUE_STRING;
    variable->has_parts = fetch.type.kind == VALUE_INTEGER && fetch.type.size == 8;
    if (lister->is_for_picker && !fetch.missing)
        variable->missing = out_of_reach(lister, &fetch);
    return variable;
}

/* A marker's arguments; and for the picker, those of a function that has no debug data. */
static void add_numbered(const struct lister *lister)
{
    const struct code_place *place = lister->place;
    size_t count =
        place->marker || (lister->is_for_picker && !place->host) ? numbered_count(place) : 0;
    for (size_t i = 1; i <= count; i++) {
        const char *name = intern_printf("$arg%zu", i);
        struct listed_variable *variable = add_raw(lister, name, name);
        variable->is_parameter = variable->is_mentioned = true;
    }
}

static struct error *list_at(const struct lister *lister, const struct probe_definition *definition,
                             struct variable_query query)
{
    const struct probe_argument *argument = definition->arguments.items;
    if (!definition->arguments.count) {
        AUTO_FREE result_vec results = {0};
        if (lister->place->kind != PLACE_PLAIN && lister->place->host)
            results_find(lister->place, &results);
        vec_each (result, &results)
            add_part(lister, result->value, "", "",
                     result == results.items ? "$retval" : result->name + (*result->name == '~'));
        add_numbered(lister);
        add_variables(lister, query.with_globals);
        return NULL;
    }
    /* Nothing tells whether one of those points to text. */
    if (definition->arguments.count == 1 && argument->kind == ARGUMENT_RAW &&
        text_starts_with(argument->expression, "$arg")) {
        struct listed_variable *text =
            add_raw(lister, "text", intern_printf("+0(%s):string", argument->expression));
        text->shown = intern_printf("%s:string", argument->expression);
        text->is_c_string = false;
        return NULL;
    }
    if (definition->arguments.count > 1 || argument->kind > ARGUMENT_RETVAL)
        return probe_error_at(
            error_usage("name only the point, or the point and one variable to see its members"),
            definition->text, vec_last(&definition->arguments).span);
    struct operand whole;
    struct error *error = operand_of(lister->place, definition->text, argument->root, &whole);
    if (!error && whole.kind == OPERAND_OBJECT)
        add_parts(lister,
                  argument->root->kind == NODE_DEREFERENCE
                      ? intern_printf("(%s)", argument->expression)
                      : argument->expression,
                  whole.object);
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
    finder.code.copies_max = query.copies_max;
    error = places_find(&finder, definition, options, true, &places);
    for (size_t i = 0; !error && i < places.count; i++) {
        struct listed_site *listed = vec_push(&out->sites, (struct listed_site){0});
        error = site_of_place(&places.items[i], &listed->site);
        if (error || (query.site_limit && i >= query.site_limit))
            continue;
        struct lister lister = {&finder,
                                &places.items[i],
                                &listed->variables,
                                query.is_for_picker,
                                i < MAX_ADVISED_SITES,
                                query.most};
        error_free(complaint);
        complaint = list_at(&lister, definition, query);
        is_anywhere |= !complaint;
        if (query.with_mentions && !definition->point.marker)
            add_line_mentions(&lister);
    }
    if (!error && !finder.code.info && !definition->point.marker)
        finder_warn(&finder, "there are no variables without debug data: %s",
                    finder.code.no_info->message);
    vec_each (warning, &finder.warnings)
        vec_push(&out->warnings, *warning);
    out->is_partial = finder.code.has_left_out_copies;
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
