#include "probe/by_value/subject.h"

#include <errno.h>

#include "base/intern.h"
#include "base/text.h"
#include "code/values/variables.h"
#include "probe/sites/places.h"
#include "probe/values/access.h"

enum { SITES_MAX = 200000, PARTS_MAX = 24 };

/* One subject in the making. */
struct subject_survey {
    struct finder finder;
    struct subject *subject;
    const struct probe_argument *argument;
    /* By block: the fetch for all of it, or NULL where each instruction has its own. */
    struct pointer_map blocks;
    struct pointer_map globals; /* by unit: the fetch where the expression names no local */
    struct error *error;        /* the first */
    bool is_anywhere;
};

static bool is_misplaced(const struct expression_node *node)
{
    return node && (node->kind == NODE_RETVAL || (node->kind == NODE_RAW && *node->text != '@') ||
                    is_misplaced(node->left) || is_misplaced(node->right));
}

static struct error *check_definition(const struct probe_definition *definition)
{
    const struct probe_point *point = &definition->point;
    const struct probe_argument *first = definition->arguments.items;
    const char *text = definition->text;
    if (point->kind != POINT_ENTRY)
        return probe_error_at(
            error_usage("the value is read wherever the function is; give only its name"), text,
            point->detail_span);
    if (!first)
        return probe_error_at(
            error_usage("an expression must follow the function, as in 'serve order->dish'"), text,
            (struct text_span){(uint32_t)strlen(text), 1});
    if (definition->arguments.count > 1)
        return probe_error_at(error_usage("a sample has one value; give one expression, with "
                                          "parentheses around it if it has spaces"),
                              text, first[1].span);
    if (first->kind == ARGUMENT_RAW
            ? *first->expression != '@'
            : first->kind != ARGUMENT_EXPRESSION || is_misplaced(first->root))
        return probe_error_at(
            error_usage("this has no one meaning throughout the function; name a variable"), text,
            first->expression_span);
    return NULL;
}

static struct error *parse(const char *text, struct probe_definition *out, bool *in_powers)
{
    AUTO_FREE struct buf plain = {0};
    buf_puts(&plain, text);
    *in_powers = text_ends_with(text, POWERS_SUFFIX);
    buf_truncate(&plain, plain.length - (*in_powers ? strlen(POWERS_SUFFIX) : 0));
    struct error *error = probe_definition_parse(buf_text(&plain), out);
    if (!error && (error = check_definition(out)))
        probe_definition_free(out);
    return error;
}

struct error *subject_check(const char *text)
{
    struct probe_definition definition;
    struct error *error = parse(text, &definition, &(bool){0});
    if (!error)
        probe_definition_free(&definition);
    return error;
}

bool place_step_out(struct code_place *place)
{
    if (!place->instance || !place->instance->parent)
        return false;
    place->line = (uint32_t)die_number(&place->instance->die, DW_AT_call_line, 0);
    place->block = place->instance->parent;
    place->instance = scope_instance(place->block);
    place->function = scope_function(place->instance);
    place->file = place->instance->file;
    place->name = place->function ? place->function->name : place->name;
    return true;
}

bool subject_find_frame(const struct subject *subject, struct code_place *place)
{
    while (!vec_has(&subject->functions, place->function))
        if (!place_step_out(place))
            return false;
    return true;
}

/* gcc ends a variable's stay in a register one byte into a call that changes it, so what is left
 * there lasts. clang ends it after the call, and Go's calls preserve nothing. */
enum believed_registers registers_believed_at(const struct code_place *place)
{
    return place->host->unit->is_gcc                         ? BELIEVE_ALL
           : die_language(&place->host->root->die) == DIE_GO ? BELIEVE_NONE
                                                             : BELIEVE_PRESERVED;
}

bool register_is_believed(enum believed_registers believed, unsigned number)
{
    const struct register_set *set = register_set_of(ARCH_HOST);
    return believed == BELIEVE_ALL || number == set->stack_pointer ||
           (believed == BELIEVE_PRESERVED && number < 32 && set->preserved >> number & 1);
}

/* `fails` gets whether the expression means nothing there. */
static const struct fetch *make_fetch(struct subject_survey *survey, const struct code_place *place,
                                      bool *fails)
{
    static const struct fetch absent = {.missing = "not in scope", .type.name = ""},
                              other = {.missing = "of another type", .type.name = ""};
    struct fetch fetch;
    const char *text = survey->subject->definition.text;
    struct error *error = access_fetch(&survey->finder, place, text, survey->argument, &fetch);
    if (!error && survey->subject->in_powers && !fetch.missing && fetch.type.kind >= VALUE_STRING)
        error = probe_error_at(error_usage("only a number can be grouped into powers of two; "
                                           "leave out " POWERS_SUFFIX ", or use len()"),
                               text, survey->argument->span);
    *fails = error;
    survey->is_anywhere |= !error;
    survey->subject->is_number |= !error && !fetch.missing && fetch.type.kind < VALUE_STRING;
    if (!error)
        return arena_copy(&survey->finder.code.arena, &fetch, sizeof fetch);
    bool is_absent = error->code == ENOENT;
    /* That a member is wrong says more than that its variable is not in every scope. */
    if (!survey->error || (survey->error->code == ENOENT && !is_absent)) {
        error_free(survey->error);
        survey->error = error;
    } else {
        error_free(error);
    }
    return is_absent ? &absent : &other;
}

static bool names_any(const struct expression_node *node, const variable_vec *variables)
{
    return node && ((node->kind == NODE_VARIABLE && vec_any(variable, variables,
                                                            !strcmp(variable->name, node->text) ||
                                                                !strcmp(variable->name, "this"))) ||
                    names_any(node->left, variables) || names_any(node->right, variables));
}

/* Looking for a global is slow, and its fetch is the same everywhere. */
static const struct fetch *fetch_of_globals(struct subject_survey *survey,
                                            const struct code_place *place)
{
    AUTO_FREE variable_vec locals = {0};
    variables_local(place, &locals);
    if (names_any(survey->argument->root, &locals))
        return NULL;
    void **known = pointer_map_insert(&survey->globals, place->host->unit, NULL);
    return *known = *known ?: (void *)make_fetch(survey, place, &(bool){0});
}

static const struct fetch *fetch_at(struct subject_survey *survey, const struct code_place *place)
{
    static const struct fetch unstored = {.missing = "not yet stored", .type.name = ""};
    const struct host_function *host = place->host;
    bool is_new, fails;
    void **shared = pointer_map_insert(&survey->blocks, place->block, &is_new);
    if (is_new)
        *shared = (void *)fetch_of_globals(survey, place);
    if (*shared)
        return *shared;
    if (!host->is_optimized && place->address >= host->root->entry && place->address < host->body)
        return &unstored;
    const struct fetch *fetch = make_fetch(survey, place, &fails);
    *shared = fails ? (void *)fetch : NULL;
    return fetch;
}

static bool find_place(struct subject_survey *survey, uint64_t address, struct code_place *out)
{
    *out = place_at_address(&survey->finder.code, address);
    return out->host && subject_find_frame(survey->subject, out);
}

static void add_site(struct subject_survey *survey, uint64_t start, uint64_t end, bool is_return)
{
    struct code_place place, after;
    if (!find_place(survey, start, &place))
        return;
    struct subject_site site = {start, end, fetch_at(survey, &place),
                                .believed = registers_believed_at(&place)};
    if (is_return && site.believed != BELIEVE_ALL && find_place(survey, end, &after) &&
        after.instance == place.instance)
        site.after = fetch_at(survey, &after);
    vec_push(&survey->subject->sites, site);
}

static void add_range(struct subject_survey *survey, struct elf_range range)
{
    for (uint64_t at = range.start.v;
         at < range.end.v && survey->subject->sites.count < SITES_MAX;) {
        struct host_function *host = reader_host_at(&survey->finder.code, at);
        const struct flow_node *node = host ? flow_graph_at(host_graph(host), at) : NULL;
        uint64_t end = node ? node->address + node->size : at + 1;
        bool is_call = node && node->flow == FLOW_CALL;
        if (host)
            add_site(survey, at, end - is_call, false);
        if (is_call)
            add_site(survey, end - 1, end, true);
        at = end;
    }
}

static struct error *find_functions(struct subject_survey *survey)
{
    const struct probe_definition *definition = &survey->subject->definition;
    function_vec *functions = &survey->subject->functions;
    AUTO_FREE place_vec entries = {0};
    struct error *error =
        places_find(&survey->finder, definition, &(struct probe_options){0}, false, &entries);
    if (error)
        return error;
    vec_each (entry, &entries)
        if (entry->host && entry->function && !vec_has(functions, entry->function))
            vec_push(functions, entry->function);
    if (functions->count)
        return NULL;
    error = reader_need_info(&survey->finder.code, "a profile by a value")
                ?: error_new("%s has no debug data; build its file with -g", entries.items->name);
    return probe_error_at(error, definition->text, definition->point.function_span);
}

static struct error *find_sites(struct subject_survey *survey)
{
    struct subject *subject = survey->subject;
    const struct probe_definition *definition = &subject->definition;
    AUTO_FREE elf_range_vec ranges = {0};
    vec_each (function, &subject->functions)
        function_ranges(*function, &ranges);
    vec_each (range, &ranges)
        add_range(survey, *range);
    if (subject->sites.count >= SITES_MAX)
        return error_new("%s has more than %d instructions in all of its copies; name a caller",
                         definition->point.function, SITES_MAX);
    if (survey->is_anywhere)
        return NULL;
    struct error *error =
        survey->error
            ?: probe_error_at(error_new("no instruction is left of %s; name a caller",
                                        definition->point.function),
                              definition->text, definition->point.function_span);
    survey->error = NULL;
    error->code = 0;
    return error;
}

static struct error *resolve_in(struct object *object, void *context)
{
    struct subject *subject = context;
    struct subject_survey survey = {.subject = subject,
                                    .argument = subject->definition.arguments.items};
    struct error *error = finder_open(&survey.finder, object, NULL);
    if (error) {
        error->code = ENOENT;
        return error;
    }
    subject->object = object;
    survey.finder.is_watch = true;
    survey.finder.parts_each = PARTS_MAX;
    error = find_functions(&survey) ?: find_sites(&survey);
    if (!error) {
        subject->arena = survey.finder.code.arena;
        survey.finder.code.arena = (struct arena){0};
    }
    finder_close(&survey.finder);
    pointer_map_free(&survey.blocks);
    pointer_map_free(&survey.globals);
    error_free(survey.error);
    return error;
}

struct error *subject_resolve(const object_vec *objects, const char *text, struct subject **out)
{
    struct subject *subject = xcalloc(1, sizeof *subject);
    struct error *error = parse(text, &subject->definition, &subject->in_powers);
    if (error) {
        free(subject);
        return error;
    }
    const struct probe_argument *argument = subject->definition.arguments.items;
    subject->text = intern(text);
    subject->title =
        intern_printf("%s%s in %s", argument->name ?: argument->expression,
                      subject->in_powers ? POWERS_SUFFIX : "", subject->definition.point.function);
    if ((error = search_objects(objects, resolve_in, subject)))
        subject_free(subject);
    else
        *out = subject;
    return error;
}

void subject_free(struct subject *subject)
{
    if (!subject)
        return;
    probe_definition_free(&subject->definition);
    vec_free(&subject->functions);
    vec_free(&subject->sites);
    arena_free(&subject->arena);
    free(subject);
}

const struct subject_site *subject_site_at(const struct subject *subject, elf_addr address)
{
    size_t index = vec_bisect(site, &subject->sites, site->end <= address.v);
    const struct subject_site *site = subject->sites.items + index;
    return index < subject->sites.count && site->start <= address.v ? site : NULL;
}
