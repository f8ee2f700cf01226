/* What the user can do with the code under the cursor, and the switches of how it shows. */
#include "browser/views/annotate/state.h"

#include <ctype.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/intern.h"
#include "base/text.h"
#include "browser/probing/probe_list.h"
#include "browser/widgets/dialogs.h"
#include "browser/widgets/file_question.h"

enum { FILE_NAME_MAX = 60 };

static const struct function *function_at(const struct annotate_view *self,
                                          struct pane_position position)
{
    return self->listing->origins.items[position.origin == NO_INDEX ? self->scope : position.origin]
        .function;
}

static void probe(struct annotate_view *self)
{
    const struct listing *listing = self->listing;
    const struct costs *costs = main_costs(self);
    struct pane_position position = cursor_position(self);
    const struct source_file *source = listing_source(listing, position.line);
    AUTO_FREE VEC(struct weighted_address) weights = {0};
    for (uint32_t i = 0; i < listing->instructions.count; i++) {
        double heat = costs_heat(costs, costs->by_kind[COST_INSTRUCTION][i]);
        if (heat > 0)
            vec_push(&weights,
                     (struct weighted_address){listing->instructions.items[i].address, heat});
    }
    struct view_place picked = {
        .function = function_at(self, position),
        .file = source && position.line.number ? source->name : NULL,
        .line = position.line.number,
        .has_address = position.instruction != NO_INDEX && (position.on_instruction || !source),
        .weights = weights.items,
        .weight_count = weights.count,
        .is_annotated = true,
    };
    if (picked.has_address)
        picked.address = listing->instructions.items[position.instruction].address;
    browser_open(self->view.browser, VIEW_PICKER, &picked);
}

static void time_calls(struct annotate_view *self)
{
    browser_open(self->view.browser, VIEW_CALLS,
                 &(struct view_place){.function = self->listing->function});
}

static void change_probes(struct annotate_view *self,
                          void (*change)(struct browser *browser, struct shown_probe *shown))
{
    struct listing_line line = cursor_position(self).line;
    const struct source_file *source = listing_source(self->listing, line);
    if (!source || !probed_line_change(self->view.browser,
                                       (struct probed_line){self->listing->function->object,
                                                            source->name, line.number},
                                       change))
        browser_say(self->view.browser, "This line has no probe");
}

static void remove_probe(struct annotate_view *self)
{
    change_probes(self, probe_list_remove);
}

static void switch_budget(struct annotate_view *self)
{
    change_probes(self, probe_list_switch_budget);
}

static void show_callers(struct annotate_view *self)
{
    struct pane_position position = cursor_position(self);
    struct browser *browser = self->view.browser;
    if (position.origin == NO_INDEX ||
        main_costs(self)->by_kind[COST_ORIGIN][position.origin].total.samples <= 0) {
        browser_say(browser, "This line has no samples, and so no callers");
        return;
    }
    if (browser->selection->no_inline) {
        position =
            origin_position(self, listing_origin_under(self->listing, position.origin, NO_INDEX));
        if (self->listing->hosts.count) {
            browser_say(browser, "Inlined functions are hidden; %s shows them",
                        keymap_key_name(&browser->keymap, ACT_INLINES));
            return;
        }
    }
    const struct source_file *source = listing_source(self->listing, position.line);
    struct view_place place = {.function = function_at(self, position),
                               .file = source ? source->name : NULL,
                               .line = position.line.number};
    AUTO_FREE struct buf title = {0};
    buf_puts(&title, "Callers of ");
    if (source) {
        listing_add_place(&title, self->listing, position.line, false);
        buf_puts(&title, " in ");
    }
    buf_puts(&title, place.function->name);
    place.title = buf_text(&title);
    browser_open(browser, VIEW_CALLERS, &place);
}

/* The editor's words are split at spaces and meet no shell. */
static void edit(struct annotate_view *self)
{
    struct listing_line line = cursor_position(self).line;
    const struct source_file *source = listing_source(self->listing, line);
    if (!source || !source->path) {
        browser_say(self->view.browser, "%s",
                    source ? source->problem : "This code has no source line");
        return;
    }
    const char *editor = getenv("VISUAL");
    editor = editor && *editor ? editor : getenv("EDITOR");
    char *words = xstrdup(editor && editor[strspn(editor, " \t")] ? editor : "vi"), *rest = words;
    AUTO_FREE VEC(char *) arguments = {0};
    for (char *word; (word = strtok_r(rest, " \t", &rest));)
        vec_push(&arguments, word);
    AUTO_FREE char *line_option = xasprintf("+%u", MAX(line.number, 1));
    AUTO_FREE char *path = xasprintf("%s%s", source->path[0] == '/' ? "" : "./", source->path);
    vec_push(&arguments, line_option);
    vec_push(&arguments, path);
    vec_push(&arguments, NULL);
    struct error *error = browser_run_program(self->view.browser, arguments.items);
    if (error)
        browser_complain(self->view.browser, error_advise(error, "set $EDITOR to your editor"));
    free(words);
}

static struct code_style style_with_mode(const struct annotate_view *self)
{
    struct code_style style = *self->style;
    style.has_chosen_mode = true;
    style.options.hide_source = self->mode == MODE_ASSEMBLY;
    style.options.hide_assembly = self->mode == MODE_SOURCE;
    return style;
}

static void save(struct view *view, const struct file_question *answer)
{
    const char *path = answer->path;
    struct annotate_view *self = (struct annotate_view *)view;
    struct browser *browser = view->browser;
    struct annotate_options options = style_with_mode(self).options;
    struct report_options report = {.show_samples = browser->units == UNITS_SAMPLES};
    struct output output;
    struct error *error = output_open(&output, path);
    if (!error) {
        annotation_write(&output, text_ends_with(path, ".json") ? FORMAT_JSON : FORMAT_TEXT,
                         &self->annotation, &options, &report);
        error = output_close(&output);
    }
    file_question_report(browser, path, error);
}

static void ask_where_to_save(struct annotate_view *self)
{
    char name[FILE_NAME_MAX + sizeof ".annotation"];
    int length =
        MIN(snprintf(name, FILE_NAME_MAX + 1, "%s", self->listing->function->name), FILE_NAME_MAX);
    for (int i = 0; i < length; i++)
        name[i] = isascii(name[i]) && isalnum(name[i]) ? name[i] : '_';
    memcpy(name + length, ".annotation", sizeof ".annotation");
    file_question_open(&self->view,
                       (struct file_question){"Write text, or FILE.json, to:", name, save, 0});
}

/* The file under the cursor if it has a problem, or else the first that has; NULL if none has. */
static const struct source_file *troubled_file(struct annotate_view *self)
{
    const struct source_file *source = listing_source(self->listing, cursor_position(self).line);
    if (source && source->state != SOURCE_FOUND)
        return source;
    vec_each (file, &self->listing->files)
        if (file->source->state != SOURCE_FOUND)
            return file->source;
    return NULL;
}

static void locate(struct view *view, const char *text)
{
    const char *path = config_expand_home(text);
    struct stat status;
    if (!*text)
        return;
    if (stat(path, &status) != 0) {
        browser_say(view->browser, "%s does not exist; give the file, or a folder above it", path);
        return;
    }
    if (!S_ISDIR(status.st_mode)) {
        size_t length = (size_t)(path_base_name(path) - path);
        path = length ? intern_n(path, length) : ".";
    }
    browser_add_source_folder(view->browser, path);
}

static void ask_where_file_is(struct annotate_view *self)
{
    const struct source_file *source = troubled_file(self);
    if (!source) {
        browser_say(self->view.browser, "No source file is missing or stale");
        return;
    }
    AUTO_FREE char *label = xasprintf("Path of %s, or its folder:", path_base_name(source->name));
    prompt_open(&self->view, label, "", locate);
}

static void explain(struct annotate_view *self)
{
    const struct function *function = self->listing->function;
    AUTO_FREE struct buf text = {0};
    buf_printf(&text, "%s\n%s\n\n", function->full_name, function->object->path);
    AUTO_FREE note_vec notes = {0};
    annotation_notes(&self->annotation, &notes);
    vec_each (note, &notes)
        buf_printf(&text, "Warning: %s; %s.\n\n", note->cause, note->advice);
    buf_puts(&text, ANNOTATION_GUIDE);
    message_open(self->view.browser, "This annotation", buf_text(&text));
}

static void next_mode(struct annotate_view *self)
{
    if (!self->listing->files.count) {
        browser_say(self->view.browser, "%s; %s", vec_last(&self->listing->notes).cause,
                    vec_last(&self->listing->notes).advice);
        return;
    }
    struct pane_position position = cursor_position(self);
    if (is_side_by_side(self) && !self->code_has_focus && position.origin != NO_INDEX)
        position.instruction = self->code.entries.items[self->code.list.cursor].instruction;
    self->mode = (self->mode + 1) % MODE_COUNT;
    browser_set_code_style(self->view.browser, style_with_mode(self));
    self->style = self->view.browser->code_style;
    self->code_has_focus = false;
    self->history.count = 0;
    panes_show(self, position);
    panes_go(self, position);
}

static bool switch_style(struct annotate_view *self, enum action action)
{
    struct code_style style = *self->style;
    if (action == ACT_OFFSETS)
        style.options.show_offsets = !style.options.show_offsets;
    else if (action == ACT_BYTES)
        style.options.show_bytes = !style.options.show_bytes;
    else if (action == ACT_CALLS)
        style.without_calls = !style.without_calls;
    else if (action == ACT_SYNTAX)
        style.options.syntax = (style.options.syntax + 1) % SYNTAX_COUNT;
    else
        return false;
    browser_set_code_style(self->view.browser, style);
    annotate_restyle(self);
    return true;
}

bool annotate_command_act(struct annotate_view *self, enum action action)
{
    static const struct {
        enum action action;
        void (*run)(struct annotate_view *self);
    } commands[] = {
        {ACT_PROBE, probe},
        {ACT_REMOVE_PROBE, remove_probe},
        {ACT_LINE_CALLERS, show_callers},
        {ACT_EDIT, edit},
        {ACT_WRITE, ask_where_to_save},
        {ACT_LOCATE, ask_where_file_is},
        {ACT_EXPLAIN, explain},
        {ACT_SOURCE_MODE, next_mode},
        {ACT_ALL_HITS, switch_budget},
        {ACT_TIME_CALLS, time_calls},
    };
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (commands[i].action == action) {
            commands[i].run(self);
            return true;
        }
    return switch_style(self, action);
}
