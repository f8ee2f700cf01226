#include "probe/probe.h"

#include <errno.h>
#include <inttypes.h>

#include "base/intern.h"
#include "base/text.h"
#include "probe/grammar/parser.h"
#include "probe/names.h"
#include "probe/sites/call_sites.h"
#include "probe/sites/places.h"
#include "probe/sites/stack_check.h"
#include "probe/sites/traps.h"
#include "probe/timing.h"
#include "probe/values/access.h"
#include "probe/values/numbered.h"

/* One probe in the making. */
struct resolver {
    struct finder finder;
    const struct probe_definition *definition;
    struct probe *probe;
    place_vec places;
    call_site_vec call_sites;             /* one for each of those, if it times calls */
    VEC(struct probe_argument) arguments; /* one for each of the probe's values */
};

static const char *default_name(const struct probe_argument *argument)
{
    const struct expression_node *node = argument->root;
    while (node && (node->kind == NODE_INDEX || node->kind == NODE_DEREFERENCE))
        node = node->left;
    if (!node || node->kind == NODE_ARITHMETIC || !node->text)
        return argument->expression;
    if (node != argument->root || node->kind != NODE_VARIABLE || !argument->type)
        return node->text;
    return intern_printf("%s_%s", node->text, argument->type); /* as perf names it */
}

/* tracefs gets raw syntax as it was typed, unless that names something that only we can look up. */
static const char *raw_text(const struct probe_argument *argument)
{
    const char *type = argument->type;
    if (argument->kind != ARGUMENT_RAW || strchr(argument->expression, '@'))
        return NULL;
    if (type &&
        (!type[1] || (text_ends_with(type, "string") && !strchr("+-", *argument->expression))))
        return NULL;
    for (const char *at = argument->expression; (at = strstr(at, "%r")); at++)
        if (at[2] >= 'a')
            return NULL;
    return intern_printf("%s%s%s", argument->expression, type ? ":" : "", type ?: "");
}

static void add_value(struct resolver *resolver, const struct probe_argument *argument,
                      bool is_implied)
{
    struct probe *probe = resolver->probe;
    const char *key = intern(argument->name ?: argument->at_entry ?: argument->expression);
    vec_each (value, &probe->values)
        if (value->key == key && is_implied)
            return;
    /* tracefs knows these only in the kernel. */
    bool is_numbered = !probe->is_kernel && strstr(argument->expression, "$arg");
    vec_push(&resolver->arguments, *argument);
    vec_push(&probe->values,
             (struct probe_value){.key = key,
                                  .name = argument->name ? argument->name : default_name(argument),
                                  .is_implied = is_implied,
                                  .is_bare = !argument->name && !is_numbered &&
                                             argument->kind != ARGUMENT_EXPRESSION,
                                  .raw = is_numbered ? NULL : raw_text(argument),
                                  .span = argument->span,
                                  .moment = timing_moment(probe->timing, argument)});
    probe->reads_exits |= timing_reads_exit(probe->timing, argument);
}

/* A lasting event takes only the variables that are one value, and can be read at some site. */
static bool is_wanted(struct finder *finder, const struct code_place *place,
                      struct variable *variable)
{
    if (finder->is_watch)
        return true;
    struct fetch fetch = access_fetch_object(finder, place, lvalue_of_variable(place, variable));
    return !fetch.not_single && (variable->is_parameter || (!fetch.missing && !fetch.unfixed));
}

static void add_marker_arguments(struct resolver *resolver, struct text_span span)
{
    vec_each (place, &resolver->places)
        for (size_t i = 1, count = numbered_count(place); i <= count; i++)
            add_value(resolver,
                      &(struct probe_argument){ARGUMENT_RAW,
                                               .expression = intern_printf("$arg%zu", i),
                                               .span = span, .expression_span = span},
                      true);
}

static bool is_skipped(const struct resolver *resolver, const struct probe_argument *argument,
                       size_t place, struct fetch *out)
{
    return resolver->call_sites.count && timing_skips(resolver->probe->timing, argument,
                                                      resolver->call_sites.items[place].role, out);
}

static struct error *expand(struct resolver *resolver, const struct probe_argument *wanted)
{
    struct finder *finder = &resolver->finder;
    if (resolver->definition->point.marker) {
        add_marker_arguments(resolver, wanted->span);
        if (wanted->kind == ARGUMENT_PARAMS || !finder->code.info)
            return NULL;
    }
    struct error *error = reader_need_info(&finder->code, wanted->expression);
    if (error)
        return probe_error_at(error, resolver->definition->text, wanted->span);
    bool are_parameters = wanted->kind == ARGUMENT_PARAMS;
    enum node_kind kind = are_parameters && finder->is_watch ? NODE_PARAMETER : NODE_VARIABLE;
    vec_each (place, &resolver->places) {
        if (is_skipped(resolver, &(struct probe_argument){0}, place - resolver->places.items,
                       &(struct fetch){0}))
            continue;
        AUTO_FREE variable_vec variables = {0};
        (kind == NODE_PARAMETER ? variables_parameters : variables_local)(place, &variables);
        vec_each (variable, &variables) {
            if ((are_parameters && !variable->is_parameter) || !is_wanted(finder, place, variable))
                continue;
            struct probe_argument argument = access_argument(finder, kind, variable->name);
            argument.span = wanted->span;
            add_value(resolver, &argument, true);
        }
    }
    return NULL;
}

static struct error *list_values(struct resolver *resolver)
{
    const struct probe_definition *definition = resolver->definition;
    if (definition->point.marker && !definition->arguments.count)
        add_marker_arguments(resolver, definition->point.function_span);
    vec_each (argument, &definition->arguments) {
        struct error *error = NULL;
        if (argument->kind == ARGUMENT_VARS || argument->kind == ARGUMENT_PARAMS)
            error = expand(resolver, argument);
        else
            add_value(resolver, argument, false);
        if (!error && resolver->arguments.count > PROBE_MAX_ARGUMENTS)
            error = probe_error_at(
                error_new("too many arguments; the kernel takes %d, so name the ones that you need",
                          PROBE_MAX_ARGUMENTS),
                resolver->definition->text, argument->span);
        if (error)
            return error;
    }
    return NULL;
}

static struct error *fetch_at(struct resolver *resolver, const struct code_place *place,
                              const struct probe_argument *argument, struct fetch *out)
{
    struct error *error =
        access_fetch(&resolver->finder, place, resolver->definition->text, argument, out);
    if (!error && out->is_widened && out->plain_read)
        finder_warn(&resolver->finder,
                    "%s is narrower than :%s, so a lasting event also records the bits next to it",
                    argument->expression, argument->type);
    return error;
}

/* An argument is wrong only if it means nothing at any of the sites. */
static struct error *fetch_everywhere(struct resolver *resolver, size_t index,
                                      struct fetch *fetches)
{
    const struct probe_argument *argument = &resolver->arguments.items[index];
    struct error *first_error = NULL;
    bool is_anywhere = false, is_advised = resolver->probe->values.items[index].is_implied;
    for (size_t i = 0; i < resolver->places.count; i++) {
        struct fetch *fetch = &fetches[i * resolver->arguments.count + index];
        if (!resolver->probe->values.items[index].is_hidden &&
            is_skipped(resolver, argument, i, fetch))
            continue;
        struct error *error = fetch_at(resolver, &resolver->places.items[i], argument, fetch);
        is_anywhere |= !error;
        if (error) {
            *fetch = (struct fetch){.missing = error->code == ENOENT ? "not in scope"
                                                                     : "of another type here",
                                    .type.name = ""};
        } else if ((fetch->missing || fetch->unfixed == known_to_caller) && !is_advised &&
                   argument->kind == ARGUMENT_EXPRESSION) {
            availability_advise(&resolver->finder, &resolver->places.items[i], argument,
                                resolver->finder.is_watch ? NEEDS_STOP : NEEDS_FETCHES, fetch);
            is_advised = true;
        }
        if (first_error)
            error_free(error);
        else
            first_error = error;
    }
    if (is_anywhere || !first_error) {
        error_free(first_error);
        return NULL;
    }
    first_error->code = 0;
    return first_error;
}

static struct error *make_sites(struct resolver *resolver)
{
    struct probe *probe = resolver->probe;
    size_t count = resolver->arguments.count;
    struct fetch *fetches =
        arena_alloc(&resolver->finder.code.arena, resolver->places.count * count * sizeof *fetches);
    struct error *error = NULL;
    for (size_t i = 0; !error && i < count; i++)
        error = fetch_everywhere(resolver, i, fetches);
    for (size_t i = 0; !error && i < resolver->places.count; i++) {
        struct probe_site *site = vec_push(&probe->sites, (struct probe_site){0});
        error = site_of_place(&resolver->places.items[i], site);
        site->fetches = fetches + i * count;
        if (probe->timing)
            site->call = resolver->call_sites.items[i];
        else if (!error && resolver->definition->point.kind == POINT_ENTRY && !site->is_inlined &&
                 strstr(site->symbol, ".part.") && resolver->places.count > 1)
            finder_warn(
                &resolver->finder,
                "%s is the split-off rest of %s, so a call that reaches it may be hit twice",
                site->symbol, site->function);
    }
    return error;
}

static bool reads_variables(const struct probe_definition *definition)
{
    vec_each (argument, &definition->arguments)
        if (argument->kind == ARGUMENT_VARS || argument->kind == ARGUMENT_PARAMS ||
            expression_has(argument->root, NODE_VARIABLE))
            return true;
    return false;
}

static struct error *find_call_places(struct resolver *resolver,
                                      const struct probe_options *options)
{
    struct probe_definition entry = *resolver->definition;
    entry.point.kind = POINT_ENTRY;
    bool reads_entry = vec_any(argument, &entry.arguments,
                               timing_moment(resolver->probe->timing, argument) == MOMENT_ENTRY);
    struct error *error = places_find(&resolver->finder, &entry, options,
                                      reads_entry && reads_variables(&entry), &resolver->places);
    if (error)
        return error;
    resolver->probe->timed_function = intern(entry.point.function);
    resolver->probe->has_goroutines = object_is_go(resolver->probe->object);
    error = call_sites_find(&resolver->finder, entry.point.function, &resolver->places,
                            &resolver->call_sites);
    return error ? probe_error_at(error, entry.text, entry.point.function_span) : NULL;
}

static struct error *resolve(struct resolver *resolver, const struct probe_options *options)
{
    enum { MAX_FETCHES = 200000 };
    const struct probe_definition *definition = resolver->definition;
    struct probe *probe = resolver->probe;
    struct error *error = timing_choose(definition, options, &probe->timing);
    if (!error)
        error = probe->timing ? find_call_places(resolver, options)
                              : places_find(&resolver->finder, definition, options,
                                            reads_variables(definition), &resolver->places);
    if (error)
        return error;

    error = list_values(resolver);
    if (probe->has_goroutines) {
        struct probe_argument top = timing_goroutine_argument(probe->arch);
        add_value(resolver, &top, false);
        vec_last(&probe->values).is_hidden = true;
    }
    if (!error && resolver->places.count * resolver->arguments.count > MAX_FETCHES)
        error = error_new("%zu sites with %zu arguments each are too many; narrow the point",
                          resolver->places.count, resolver->arguments.count);
    if (!error)
        error = make_sites(resolver);
    if (!error)
        probe_give_names(resolver->probe, definition, options, &resolver->places,
                         definition->point.marker || (definition->point.function &&
                                                      name_is_glob(definition->point.function)));
    return error ?: traps_make_safe(&resolver->finder, resolver->probe);
}

struct error *probe_resolve(struct object *object, const struct probe_definition *definition,
                            const struct probe_options *options, struct probe **out)
{
    struct resolver resolver = {.definition = definition};
    struct error *error = finder_open(&resolver.finder, object, options->source);
    if (error) {
        error->code = ENOENT;
        return error;
    }
    struct probe *probe = resolver.probe = xcalloc(1, sizeof *probe);
    resolver.finder.is_watch = options->return_instructions;
    probe->object = object;
    probe->is_kernel = object_is_kernel(object);
    probe->arch = resolver.finder.code.arch;
    probe->text = arena_strdup(&resolver.finder.code.arena, definition->text);
    error = resolve(&resolver, options);
    probe->warnings = resolver.finder.warnings;
    probe->arena = resolver.finder.code.arena;
    resolver.finder.warnings = (string_vec){0};
    resolver.finder.code.arena = (struct arena){0};
    finder_close(&resolver.finder);
    vec_free(&resolver.places);
    vec_free(&resolver.call_sites);
    vec_free(&resolver.arguments);
    if (error)
        probe_free(probe);
    else
        *out = probe;
    return error;
}

void probe_free(struct probe *probe)
{
    if (!probe)
        return;
    vec_free(&probe->sites);
    vec_free(&probe->values);
    vec_free(&probe->warnings);
    arena_free(&probe->arena);
    free(probe);
}

void probes_free(probe_vec *probes)
{
    vec_each (probe, probes)
        probe_free((struct probe *)*probe);
    vec_free(probes);
}

void probe_add_events(const struct probe *probe, string_vec *out)
{
    vec_each (site, &probe->sites)
        vec_push(out, intern_printf("%s/%s", probe->group, site->event));
}

void probe_lines(struct object *object, const struct function *function, const char *file,
                 u32_vec *out)
{
    struct finder finder;
    struct error *error = finder_open(&finder, object, NULL);
    if (error) {
        error_free(error);
        return;
    }
    region_vec regions = {0};
    if (finder.code.info && function)
        regions_add_function(&finder.code, function, &regions);
    else if (finder.code.info)
        regions_add_files(&finder.code, file, &regions);
    vec_each (region, &regions)
        if (same_file(region->file, path_normal(file)))
            region_lines(region, out);
    regions_free(&regions);
    finder_close(&finder);
}
