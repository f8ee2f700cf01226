/* The dialog that turns a place in the code into a probe definition. */
#include "base/intern.h"
#include "base/text.h"
#include "browser/probing/labelling.h"
#include "browser/probing/probe_list.h"
#include "browser/views/picker/command_line.h"
#include "browser/views/picker/state.h"
#include "browser/views/views.h"
#include "probe/backends/choice.h"
#include "session/by_value.h"

enum { MAX_SHOWN_COMPLETIONS = 24, MAX_HELD_INPUT = 1000 };

/* A function may be inlined ten thousand times. So many copies are enough for a first screen. */
enum { DRAFT_COPIES = 100 };

static void replay_input(struct picker *picker);
static void start_survey(struct picker *picker, struct survey *survey);

static const char *text_of(const struct picker *picker)
{
    return buf_text(&picker->field.text);
}

/* Checks the definition as it is now. With `relists`, its variables are listed afresh. */
static void check_definition(struct picker *picker, bool relists)
{
    picker->is_stale = picker->is_surveying;
    if (picker->is_stale)
        return;
    struct survey *survey = xcalloc(1, sizeof *survey);
    survey->text = xstrdup(text_of(picker));
    survey->listed_point = picker->listed && !relists ? picker->listed->point : NULL;
    start_survey(picker, survey);
}

static void take_answer(struct picker *picker, struct survey *survey)
{
    error_free(picker->error);
    picker->error = survey->error;
    picker->warning = survey->warning;
    survey->error = NULL;
    if (!picker->error || !probe_error_split(picker->error, &picker->error_columns))
        picker->error_columns = (struct text_span){0};
    if (survey->suggestions.statements.count) {
        vec_free(&picker->suggestions.statements);
        picker->suggestions = survey->suggestions;
        picker->statement = survey->suggestions.hottest;
        survey->suggestions = (struct suggestions){0};
    } else if (survey->point && picker->suggestions.statements.count &&
               survey->point != picker->suggestions.statements.items[picker->statement].point) {
        vec_free(&picker->suggestions.statements); /* the user has typed another point */
        picker->wanted_line = 0;
    }
    if (survey->ticks_defaults && survey->text)
        field_set(&picker->field, survey->text);
}

/* Keys are held until this is done, so nothing is ticked or armed from a draft. */
static void survey_in_full(struct picker *picker, struct survey *draft)
{
    struct survey *survey =
        NEW(struct survey, .position = draft->position, .ticks_defaults = !picker->timed);
    survey->position.copies_max = 0;
    draft->position.weights = NULL;
    survey->text = picker->first_point ? xstrdup(picker->first_point) : NULL;
    start_survey(picker, survey);
}

static void survey_done(struct view *view, void *argument)
{
    struct picker *picker = (struct picker *)view;
    struct survey *survey = argument;
    if (picker && survey->is_draft) {
        survey_in_full(picker, survey);
        if (survey->point) {
            field_set(&picker->field, survey->text);
            list_set_count(&picker->list, survey->choices.count);
            picker->listed = survey;
            return;
        }
    } else if (picker) {
        take_answer(picker, survey);
        if (survey->point) {
            struct survey *old = picker->listed;
            picker->listed = survey;
            list_set_count(&picker->list, survey->choices.count);
            vec_each (choice, &survey->choices)
                if (choice->variable.expression == survey->sought)
                    list_follow(&picker->list, choice - survey->choices.items);
            survey = old;
        }
        picker->is_surveying = false;
        if (picker->is_stale)
            check_definition(picker, false);
        else
            replay_input(picker);
    }
    if (survey)
        survey_free(survey);
}

/* Where nothing can be armed, the picker only makes a command, which may run with more rights. */
static enum value_needs most_needs(const struct picker *picker)
{
    const struct session *session = picker->view.browser->session;
    struct backend_list backends = {.most = NEEDS_STOP};
    if (!picker->search && !probe_refusal(picker->view.browser, picker->object))
        error_free(backend_choose(session->target, session->options.prober,
                                  object_is_kernel(picker->object), NEEDS_STOP, 1, &backends));
    return backends.most;
}

static void start_survey(struct picker *picker, struct survey *survey)
{
    survey->most = most_needs(picker);
    survey->position.object = picker->object;
    survey->source = &picker->view.browser->code_style->options.source;
    vec_each (expression, &picker->unfolded)
        vec_push(&survey->unfolded, *expression);
    picker->is_surveying = true;
    picker->holds_input |= !survey->listed_point && !picker->is_editing;
    view_submit(&picker->view, survey_run, survey_done, survey);
}

static void completion_done(struct view *view, void *argument)
{
    struct picker *picker = (struct picker *)view;
    struct completion *completion = argument;
    const string_vec *candidates = &completion->candidates;
    size_t common = candidates->count ? strlen(candidates->items[0]) : completion->word_length;
    vec_each (candidate, candidates)
        while (strncmp(*candidate, candidates->items[0], common) != 0)
            common--;
    if (picker && common > completion->word_length) {
        AUTO_FREE struct buf text = {0};
        buf_printf(&text, "%s%.*s", completion->text, (int)(common - completion->word_length),
                   candidates->items[0] + completion->word_length);
        size_t caret = text.length;
        buf_puts(&text, text_of(picker) + picker->field.caret);
        field_set(&picker->field, text.data);
        picker->field.caret = MIN(caret, picker->field.text.length);
    }
    if (picker) {
        for (size_t i = 0;
             candidates->count > 1 && i < MIN(candidates->count, (size_t)MAX_SHOWN_COMPLETIONS);
             i++)
            buf_printf(&picker->notice, "%s  ", candidates->items[i]);
        if (candidates->count > MAX_SHOWN_COMPLETIONS)
            buf_printf(&picker->notice, "and %zu more", candidates->count - MAX_SHOWN_COMPLETIONS);
        picker->is_surveying = false;
        check_definition(picker, false);
    }
    vec_free(&completion->candidates);
    free(completion->text);
    free(completion);
}

static void complete(struct picker *picker)
{
    struct completion *completion = xcalloc(1, sizeof *completion);
    completion->object = picker->object;
    completion->text = xstrndup(text_of(picker), picker->field.caret);
    picker->is_surveying = picker->holds_input = true;
    view_submit(&picker->view, completion_run, completion_done, completion);
}

/* $arg1 has a row as a number and one as text, and a definition can have only one of them. */
static bool is_same_value(const struct probe_argument *argument,
                          const struct listed_variable *variable)
{
    size_t length = strlen(variable->shown) -
                    (text_ends_with(variable->shown, ":string") ? strlen(":string") : 0);
    return (strlen(argument->expression) == length &&
            text_starts_with(variable->shown, argument->expression)) ||
           !strcmp(argument->expression, variable->expression);
}

static bool is_tick_of(const struct probe_argument *argument,
                       const struct listed_variable *variable)
{
    bool is_text = argument->type && !strcmp(argument->type, "string");
    return is_same_value(argument, variable) &&
           (argument->kind != ARGUMENT_RAW ||
            is_text == text_ends_with(variable->shown, ":string"));
}

bool picker_is_ticked(const struct probe_definition *definition,
                      const struct listed_variable *variable)
{
    return vec_any(argument, &definition->arguments, is_tick_of(argument, variable));
}

const struct choice *picker_choice(const struct picker *picker)
{
    return picker->list.count ? &picker->listed->choices.items[picker->list.cursor] : NULL;
}

static void set_unfolded(struct picker *picker, bool is_unfolded)
{
    const struct choice *choice = picker_choice(picker);
    if (!choice)
        return;
    if (!is_unfolded && !choice->is_unfolded) {
        while (picker->list.cursor && choice->depth &&
               picker_choice(picker)->depth >= choice->depth)
            picker->list.cursor--;
        return;
    }
    if (!choice->variable.has_parts || choice->is_unfolded == is_unfolded)
        return;
    for (size_t i = picker->unfolded.count; i-- > 0;)
        if (picker->unfolded.items[i] == choice->variable.expression)
            vec_remove(&picker->unfolded, i);
    if (is_unfolded)
        vec_push(&picker->unfolded, choice->variable.expression);
    check_definition(picker, true);
}

static void toggle_tick(struct picker *picker)
{
    const struct choice *choice = picker_choice(picker);
    struct probe_definition definition;
    if (!choice)
        return;
    struct error *error = probe_definition_parse(text_of(picker), &definition);
    if (error) { /* which is on the screen already */
        error_free(error);
        return;
    }
    const struct listed_variable *variable = &choice->variable;
    bool was_ticked = picker_is_ticked(&definition, variable);
    vec_keep_if(argument, &definition.arguments, !is_same_value(argument, variable));
    AUTO_FREE struct buf text = {0};
    probe_definition_print(&definition, &text);
    probe_definition_free(&definition);
    if (!was_ticked && variable->has_parts && (variable->is_large || variable->missing) &&
        !variable->better_line && !choice->is_unfolded) {
        set_unfolded(picker, true);
    } else if (!was_ticked && variable->missing) {
        buf_printf(&picker->notice, "%s: %s", variable->expression, variable->missing);
    } else {
        if (!was_ticked)
            definition_add_variable(&text, variable);
        field_set(&picker->field, text.data);
        check_definition(picker, false);
    }
}

static void survey_point(struct picker *picker, const char *point)
{
    struct survey *survey = xcalloc(1, sizeof *survey);
    survey->text = xstrdup(point);
    survey->ticks_defaults = true;
    start_survey(picker, survey);
}

static void next_statement(struct picker *picker)
{
    if (picker->suggestions.statements.count < 2)
        return;
    picker->statement = (picker->statement + 1) % picker->suggestions.statements.count;
    survey_point(picker, picker->suggestions.statements.items[picker->statement].point);
}

static void find_readable(struct picker *picker)
{
    const struct choice *choice = picker_choice(picker);
    if (!choice || !choice->variable.better_line) {
        buf_puts(&picker->notice, choice && choice->variable.missing
                                      ? "No line nearby has it either."
                                      : "Put the cursor on a variable that cannot be read here.");
        return;
    }
    picker->wanted_line = choice->variable.better_line;
    start_survey(picker, NEW(struct survey,
                             .position = {.function = picker->owner,
                                          .file = picker->listed->first_site.file,
                                          .line = picker->wanted_line},
                             .ticks_defaults = true, .sought = choice->variable.expression));
}

static void add_command(const struct picker *picker, struct buf *out)
{
    const struct session *session = picker->view.browser->session;
    bool is_gone =
        session->has_ended && session->target && target_scope(session->target)->is_command;
    command_line_add(picker->object, text_of(picker), is_gone ? NULL : session->target, out);
}

static void copy_command(struct picker *picker)
{
    AUTO_FREE struct buf command = {0}, safe = {0};
    add_command(picker, &command);
    text_add_safe(&safe, command.data); /* a pasted control character would act on the shell */
    browser_copy(picker->view.browser, safe.data);
    buf_printf(&picker->notice, "Copied: %s", safe.data);
}

static void accept(struct picker *picker)
{
    struct browser *browser = picker->view.browser;
    if (picker->error || !picker->listed)
        return;
    if (picker->search) {
        add_command(picker, &picker->search->command);
        browser_quit(browser);
        return;
    }
    const char *refusal = probe_refusal(browser, picker->object);
    if (refusal) {
        buf_printf(&picker->notice, "%s\n", refusal);
        add_command(picker, &picker->notice);
        return;
    }
    const struct probe_site *site = &picker->listed->first_site;
    picker->held.count = 0;
    view_close(&picker->view);
    probe_list_add(browser, picker->object, text_of(picker), "", picker->timed);
    if (picker->function && site->file && site->function == picker->function->name)
        browser_open(browser, VIEW_ANNOTATION,
                     &(struct view_place){
                         .function = picker->function, .file = site->file, .line = site->line});
    else if (picker->function || !site->file || picker->is_searched)
        browser_show(browser, ACT_PROBES);
}

static void label_by_choice(struct picker *picker)
{
    const struct choice *choice = picker_choice(picker);
    struct browser *browser = picker->view.browser;
    if (!choice)
        return;
    struct error *error = session_check_labelling(browser->session);
    if (error) {
        buf_puts(&picker->notice, error->message);
        error_free(error);
        return;
    }
    picker->held.count = 0;
    view_close(&picker->view);
    labelling_choose(browser, picker->object, &picker->listed->first_site, &choice->variable);
}

static bool is_own_action(enum action action)
{
    static const enum action own[] = {ACT_UP,
                                      ACT_DOWN,
                                      ACT_PAGE_UP,
                                      ACT_PAGE_DOWN,
                                      ACT_FIRST,
                                      ACT_LAST,
                                      ACT_LEFT,
                                      ACT_RIGHT,
                                      ACT_SELECT,
                                      ACT_TICK,
                                      ACT_BY_VALUE,
                                      ACT_EDIT_DEFINITION,
                                      ACT_NEXT_STATEMENT,
                                      ACT_FIND_READABLE,
                                      ACT_COPY_COMMAND};
    for (size_t i = 0; i < COUNT_OF(own); i++)
        if (own[i] == action)
            return true;
    return false;
}

static void perform(struct picker *picker, enum action action)
{
    if (action == ACT_SELECT)
        accept(picker);
    else if (action == ACT_EDIT_DEFINITION)
        complete(picker);
    else if (action == ACT_BY_VALUE)
        label_by_choice(picker);
    else if (action == ACT_TICK)
        toggle_tick(picker);
    else if (action == ACT_LEFT || action == ACT_RIGHT)
        set_unfolded(picker, action == ACT_RIGHT);
    else if (action == ACT_NEXT_STATEMENT)
        next_statement(picker);
    else if (action == ACT_FIND_READABLE)
        find_readable(picker);
    else if (action == ACT_COPY_COMMAND)
        copy_command(picker);
    else
        list_act(&picker->list, action);
}

static void take_input(struct picker *picker, struct picker_input input)
{
    /* Letters need not wait for the check of the letters before them. */
    if (picker->holds_input || (picker->is_surveying && !input.is_key)) {
        picker->holds_input = true;
        if (picker->held.count < MAX_HELD_INPUT)
            vec_push(&picker->held, input);
        return;
    }
    buf_truncate(&picker->notice, 0);
    if (!input.is_key)
        perform(picker, input.action);
    else if (field_type(&picker->field, input.key))
        check_definition(picker, false);
}

static void replay_input(struct picker *picker)
{
    picker->holds_input = false;
    while (picker->held.count && !picker->holds_input &&
           (!picker->is_surveying || picker->held.items[0].is_key)) {
        struct picker_input input = picker->held.items[0];
        vec_remove(&picker->held, 0);
        take_input(picker, input);
    }
    picker->holds_input |= picker->held.count > 0;
}

static bool picker_type(struct view *view, keystroke key)
{
    struct picker *picker = (struct picker *)view;
    struct field scratch = {0};
    bool is_for_field = picker->is_editing && field_type(&scratch, key);
    field_free(&scratch);
    if (is_for_field)
        take_input(picker, (struct picker_input){.is_key = true, .key = key});
    return is_for_field;
}

static bool picker_act(struct view *view, enum action action)
{
    struct picker *picker = (struct picker *)view;
    if (action == ACT_ESCAPE || action == ACT_BACK)
        view_close(view);
    else if (!is_own_action(action))
        return false;
    else if (action == ACT_EDIT_DEFINITION && !picker->is_editing)
        picker->is_editing = true;
    else if (picker->is_editing && (action == ACT_UP || action == ACT_DOWN))
        picker->is_editing = false;
    else
        take_input(picker, (struct picker_input){.action = action});
    return true;
}

static bool picker_click(struct view *view, struct mouse mouse)
{
    struct picker *picker = (struct picker *)view;
    picker->is_editing = !list_click(&picker->list, view, mouse);
    if (!picker->is_editing && (mouse.kind == MOUSE_DOUBLE_CLICK || mouse.x < (int)strlen("[x]")))
        take_input(picker, (struct picker_input){.action = ACT_TICK});
    return true;
}

static void picker_free(struct view *view)
{
    struct picker *picker = (struct picker *)view;
    if (picker->listed)
        survey_free(picker->listed);
    field_free(&picker->field);
    vec_free(&picker->unfolded);
    vec_free(&picker->suggestions.statements);
    vec_free(&picker->held);
    error_free(picker->error);
    buf_free(&picker->notice);
    free(picker);
}

static const struct view_ops picker_ops = {
    .scopes = IN_PICKER,
    .draw = picker_draw,
    .type = picker_type,
    .act = picker_act,
    .click = picker_click,
    .hints = picker_hints,
    .shape = picker_shape,
    .free = picker_free,
};

/* Takes over the position's weights. */
static struct picker *open_at(struct browser *browser, const struct code_position *position,
                              const char *point, struct point_search *search,
                              const struct watch *timed)
{
    struct picker *picker = xcalloc(1, sizeof *picker);
    picker->view = (struct view){.ops = &picker_ops, .browser = browser, .guide = &picker_guide};
    picker->object = position->object;
    picker->owner = position->function;
    picker->wanted_line = position->line;
    picker->search = search;
    picker->timed = timed;
    if (timed)
        field_set(&picker->field, point);
    picker->first_point = point ? intern(point) : NULL;
    browser_push(browser, &picker->view);
    struct survey *survey = xcalloc(1, sizeof *survey);
    *survey = (struct survey){
        .position = *position, .text = point ? xstrdup(point) : NULL, .ticks_defaults = !timed};
    survey->position.copies_max = DRAFT_COPIES;
    start_survey(picker, survey);
    return picker;
}

/* The first tick is what groups the calls, so the parameters are not ticked unasked. */
static void open_for_calls(struct browser *browser, const struct shown_probe *timed)
{
    const char *text = timed->definition;
    AUTO_FREE char *chosen =
        xstrndup(text, strlen(text) - (text_ends_with(text, " $params") ? strlen(" $params") : 0));
    open_at(browser, &(struct code_position){.object = timed->object}, chosen, NULL, timed->watch);
}

void picker_open(struct browser *browser, const struct view_place *place)
{
    if (place->timed)
        return open_for_calls(browser, place->timed);
    if (!place->function) {
        browser_say(browser, "this row is no function; group by function or line to probe one");
        return;
    }
    struct weighted_address *weights = xcalloc(place->weight_count, sizeof *weights);
    for (size_t i = 0; i < place->weight_count; i++)
        weights[i] = place->weights[i];
    struct code_position position = {
        place->function->object, place->function, place->file, place->line,
        place->has_address,      place->address,  weights,     place->weight_count,
        .copies_max = 0};
    open_at(browser, &position, NULL, NULL, NULL)->function =
        place->is_annotated ? NULL : place->function;
}

void picker_open_for_search(struct browser *browser, struct point_search *search,
                            const struct code_position *position, const char *point)
{
    open_at(browser, position, point, search, NULL)->is_searched = true;
}
