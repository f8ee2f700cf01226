#include "browser/views/picker/survey.h"

#include <inttypes.h>

#include "base/intern.h"
#include "base/text.h"

enum { MAX_SURVEYED_SITES = 50, MAX_NAMED_SITES = 3, MAX_TICKS = 8, MAX_DEPTH = 16 };

static const char *take_interned(struct buf *text)
{
    const char *result = intern(buf_text(text));
    buf_free(text);
    return result;
}

static struct probe_options options_of(const struct source_options *source)
{
    return (struct probe_options){.return_instructions = true, .source = source};
}

/* Lists the variables at `point`, or else the parts of `whole`. */
static struct error *list(struct object *object, const struct source_options *source,
                          const char *point, const char *whole, struct variable_query query,
                          struct variable_listing *out)
{
    struct probe_definition definition;
    struct probe_options options = options_of(source);
    query.with_mentions = !whole;
    query.site_limit = MAX_SURVEYED_SITES;
    char *text = xasprintf("%s %s", point, whole ? whole : "");
    struct error *error = probe_definition_parse(text, &definition);
    free(text);
    *out = (struct variable_listing){0};
    if (error)
        return error;
    error = probe_list_variables(object, &definition, &options, query, out);
    probe_definition_free(&definition);
    return error;
}

static struct error *list_choices(const struct survey *survey, const char *point, const char *whole,
                                  struct variable_listing *out)
{
    return list(survey->position.object, survey->source, point, whole,
                (struct variable_query){.is_for_picker = true,
                                        .most = survey->most,
                                        .copies_max = survey->position.copies_max},
                out);
}

static void merge_variable(choice_vec *choices, const struct listed_variable *variable,
                           unsigned depth)
{
    vec_each (choice, choices) {
        if (choice->variable.expression != variable->expression)
            continue;
        if (!variable->missing && !choice->readable_sites++)
            choice->variable = *variable;
        return;
    }
    vec_push(choices, (struct choice){*variable, depth, !variable->missing, false});
}

static void add_choices(struct survey *survey, const struct variable_listing *listing,
                        unsigned depth)
{
    AUTO_FREE choice_vec merged = {0};
    vec_each (site, &listing->sites)
        vec_each (variable, &site->variables)
            if (!variable->is_temporary || variable->is_mentioned)
                merge_variable(&merged, variable, depth);
    /* Variables that can be read come first, but members keep their order. */
    AUTO_FREE choice_vec ordered = {0};
    for (int is_late = 0; is_late <= 1; is_late++)
        vec_each (choice, &merged)
            if ((choice->variable.missing && !depth) == is_late)
                vec_push(&ordered, *choice);
    vec_each (choice, &ordered) {
        struct variable_listing parts;
        choice->is_unfolded =
            depth < MAX_DEPTH && vec_has(&survey->unfolded, choice->variable.expression);
        vec_push(&survey->choices, *choice);
        if (!choice->is_unfolded)
            continue;
        error_free(list_choices(survey, survey->point, choice->variable.expression, &parts));
        add_choices(survey, &parts, depth + 1);
        variable_listing_free(&parts);
    }
}

static const char *make_title(const struct variable_listing *listing, bool is_draft)
{
    const struct probe_site *first = &listing->sites.items[0].site;
    size_t count = listing->sites.count;
    struct buf title = {0};
    buf_puts(&title, "probe ");
    if (first->file)
        buf_printf(&title, "%s:%" PRIu32 " in ", path_base_name(first->file), first->line);
    name_add_stem(&title, first->function);
    if (is_draft) {
        buf_puts(&title, ": counting the sites…");
        return take_interned(&title);
    }
    buf_printf(&title, ": %zu site%s (", count, count == 1 ? "" : "s");
    for (size_t i = 0; i < MIN(count, (size_t)MAX_NAMED_SITES); i++) {
        const struct probe_site *site = &listing->sites.items[i].site;
        buf_puts(&title, i ? ", " : "");
        name_add_stem(&title, site->symbol);
        buf_printf(&title, "+0x%" PRIx64, site->symbol_offset);
    }
    buf_puts(&title, count > MAX_NAMED_SITES ? ", …)" : ")");
    return take_interned(&title);
}

static const char *read_line(const struct survey *survey, const struct probe_site *site)
{
    if (!site->file)
        return NULL;
    struct source_file *file =
        source_file_load(survey->position.object, site->file, survey->source);
    const char *line = source_file_line(file, site->line);
    line = line ? intern(line + strspn(line, " ")) : NULL;
    source_file_free(file);
    return line;
}

static struct error *list_point(struct survey *survey, const char *point)
{
    struct variable_listing listing;
    struct error *error = list_choices(survey, point, NULL, &listing);
    survey->is_draft |= listing.is_partial;
    if (!error) {
        survey->point = point;
        survey->title = make_title(&listing, survey->is_draft);
        survey->first_site = listing.sites.items[0].site;
        survey->site_count = MIN(listing.sites.count, (size_t)MAX_SURVEYED_SITES);
        survey->source_line = read_line(survey, &survey->first_site);
        survey->warning = listing.warnings.count ? listing.warnings.items[0] : NULL;
        add_choices(survey, &listing, 0);
    }
    variable_listing_free(&listing);
    return error;
}

void definition_add_variable(struct buf *text, const struct listed_variable *variable)
{
    buf_printf(text, " %s%s", variable->shown, variable->is_c_string ? ":string" : "");
}

/* What the line takes from an array, or from a large structure, says more than the start of it. */
static bool is_shown_in_part(const struct survey *survey, const struct listed_variable *whole)
{
    size_t length = strlen(whole->expression);
    vec_each (choice, &survey->choices) {
        const struct listed_variable *part = &choice->variable;
        if (!part->is_mentioned || part->missing || part == whole ||
            !text_starts_with(part->expression, whole->expression))
            continue;
        if (part->expression[length] == '['
                ? whole->shown != whole->expression
                : whole->is_large && strchr(".-", part->expression[length]))
            return true;
    }
    return false;
}

/* What the line mentions; failing that the parameters, and failing those anything. */
static void tick_defaults(struct survey *survey)
{
    enum { MENTIONED, PARAMETERS, ANY, ROUNDS };
    struct buf text = {0};
    size_t ticks = 0;
    buf_puts(&text, survey->text);
    /* What was sought may be a member that this line does not list. */
    if (survey->sought &&
        !vec_any(choice, &survey->choices, choice->variable.expression == survey->sought))
        buf_printf(&text, " %s", survey->sought);
    for (int round = MENTIONED; round < ROUNDS && !ticks; round++) {
        vec_each (choice, &survey->choices) {
            const struct listed_variable *variable = &choice->variable;
            bool is_wanted = round == MENTIONED
                                 ? variable->is_mentioned && !is_shown_in_part(survey, variable)
                                 : round == ANY || variable->is_parameter;
            if (!variable->missing && (variable->expression == survey->sought ||
                                       (is_wanted && !choice->depth && ticks < MAX_TICKS))) {
                definition_add_variable(&text, variable);
                ticks++;
            }
        }
    }
    free(survey->text);
    survey->text = buf_take(&text);
}

static const char *first_doubt(const struct probe *probe)
{
    for (size_t i = 0; i < probe->values.count; i++) {
        bool is_readable = false;
        vec_each (site, &probe->sites)
            is_readable |= !site->fetches[i].missing;
        if (is_readable || probe->values.items[i].is_implied)
            continue;
        const struct fetch *fetch = &probe->sites.items[0].fetches[i];
        struct buf text = {0};
        buf_printf(&text, "%s is %s%s", probe->values.items[i].key, fetch->missing,
                   fetch->advice ? fetch->advice : "");
        return take_interned(&text);
    }
    return probe->warnings.count ? probe->warnings.items[0] : NULL;
}

static struct error *check(struct survey *survey, const struct probe_definition *definition)
{
    struct probe_options options = options_of(survey->source);
    struct probe *probe;
    struct error *error = probe_resolve(survey->position.object, definition, &options, &probe);
    if (error)
        return error;
    survey->warning = first_doubt(probe);
    probe_free(probe);
    return NULL;
}

void survey_run(void *argument)
{
    struct survey *survey = argument;
    if (!survey->text) {
        survey->error = probe_suggest(&survey->position, &survey->suggestions);
        survey->is_draft = survey->suggestions.is_partial;
        if (survey->error)
            return;
        survey->text =
            xstrdup(survey->suggestions.statements.items[survey->suggestions.hottest].point);
    }
    struct probe_definition definition;
    if ((survey->error = probe_definition_parse(survey->text, &definition)))
        return;
    struct buf printed = {0};
    probe_point_print(&definition.point, &printed);
    const char *point = take_interned(&printed);
    struct error *error = point != survey->listed_point ? list_point(survey, point) : NULL;
    if (!error && survey->ticks_defaults)
        tick_defaults(survey);
    else if (!survey->is_draft) /* which also puts the caret of a failure where the user's own text
                                   has it */
        survey->error = check(survey, &definition);
    error_free(error);
    probe_definition_free(&definition);
}

void survey_free(struct survey *survey)
{
    free((void *)survey->position.weights);
    free(survey->text);
    vec_free(&survey->unfolded);
    vec_free(&survey->suggestions.statements);
    vec_free(&survey->choices);
    error_free(survey->error);
    free(survey);
}

static void offer(struct completion *completion, const char *word, const char *candidate)
{
    if (!text_starts_with(candidate, word))
        return;
    candidate = intern(candidate);
    for (size_t i = completion->candidates.count;
         i-- > 0 && completion->candidates.count - i < 1000;)
        if (completion->candidates.items[i] == candidate)
            return;
    vec_push(&completion->candidates, candidate);
}

static void offer_all(struct completion *completion, const char *word,
                      const char *const *candidates)
{
    for (; *candidates; candidates++)
        offer(completion, word, *candidates);
}

static const char *complete_point(struct completion *completion, const char *word)
{
    AUTO_FREE string_vec names = {0};
    if (strchr(word, '%')) {
        offer(completion, strchr(word, '%'), "%return");
        return strchr(word, '%');
    }
    if (strchr(word, '@'))
        word = strchr(word, '@') + 1;
    else
        probe_list_functions(completion->object, "*", &names);
    vec_each (name, &names)
        offer(completion, word, *name);
    names.count = 0;
    probe_list_files(completion->object, &names);
    vec_each (name, &names)
        offer(completion, word, path_base_name(*name));
    return word;
}

static const char *complete_argument(struct completion *completion, const char *point,
                                     const char *word)
{
    const char *colon = strrchr(word, ':'), *joint = NULL;
    if (colon && (colon == word || colon[-1] != ':')) {
        offer_all(completion, colon + 1, probe_argument_types);
        return colon + 1;
    }
    if (*word == '$')
        offer_all(completion, word,
                  (const char *const[]){"$vars", "$params", "$retval", "$comm", NULL});
    for (const char *at = word; *at; at++)
        if (*at == '.' || *at == '-')
            joint = at;
    struct variable_listing listing;
    error_free(list(completion->object, NULL, point, joint ? intern_n(word, joint - word) : NULL,
                    (struct variable_query){.with_globals = *word}, &listing));
    vec_each (site, &listing.sites)
        vec_each (variable, &site->variables)
            offer(completion, word, variable->expression);
    variable_listing_free(&listing);
    return word;
}

void completion_run(void *argument)
{
    struct completion *completion = argument;
    const char *text = completion->text, *space = strrchr(text, ' '),
               *word = space ? space + 1 : text;
    struct probe_definition before;
    struct error *error = probe_definition_parse(intern_n(text, word - text), &before);
    if (strchr(word, '='))
        word = strchr(word, '=') + 1;
    if (error) {
        word = complete_point(completion, word);
    } else {
        struct buf point = {0};
        probe_point_print(&before.point, &point);
        word = complete_argument(completion, take_interned(&point), word);
        probe_definition_free(&before);
    }
    completion->word_length = strlen(word);
    error_free(error);
}
