/* The actions that mean the same in every view. */
#include "base/clock.h"
#include "base/text.h"
#include "browser/probing/labelling.h"
#include "browser/query/growth.h"
#include "browser/shell/shell.h"
#include "browser/views/views.h"
#include "browser/widgets/attaching.h"
#include "browser/widgets/dialogs.h"

void shell_apply_theme(struct shell *shell)
{
    struct theme theme =
        shell->theme ? theme_builtin(shell->theme - 1) : shell->browser.options->config->theme;
    terminal_set_theme(shell->terminal, &theme);
}

/* The user's own theme comes first, and stands in for a built-in one that looks the same. */
static void next_theme(struct shell *shell)
{
    const struct theme *own = &shell->browser.options->config->theme;
    struct theme theme;
    do {
        shell->theme = (shell->theme + 1) % (theme_builtin_count() + 1);
        theme = shell->theme ? theme_builtin(shell->theme - 1) : *own;
    } while (shell->theme && !memcmp(theme.styles, own->styles, sizeof theme.styles));
    shell_apply_theme(shell);
    browser_say(&shell->browser, "Theme: %s", theme.name);
}

static void choose_event(struct view *owner, size_t index)
{
    query_choose_event(owner->browser, (uint32_t)index);
}

static void offer_events(struct shell *shell)
{
    const struct profile *profile = shell->browser.session->profile;
    if (profile->listed_events < 2) {
        browser_say(&shell->browser, "There is only one event; sample more with -e EVENT,EVENT");
        return;
    }
    AUTO_FREE struct menu_item *items = xcalloc(profile->listed_events, sizeof *items);
    struct arena details = {0};
    for (size_t i = 0; i < profile->listed_events; i++) {
        AUTO_FREE struct buf text = {0};
        text_add_grouped(&text, profile->events.items[i].samples);
        buf_puts(&text, " samples");
        items[i] =
            (struct menu_item){profile->events.items[i].name, arena_strdup(&details, text.data)};
    }
    menu_open(shell_top(shell), "Event", items, profile->listed_events, shell->query.event,
              choose_event);
    arena_free(&details);
}

static void toggle_baseline(struct shell *shell)
{
    struct browser *browser = &shell->browser;
    struct query *query = &shell->query;
    bool has_range = zoom_find(browser, ZOOM_TIME);
    if (browser->options->baseline) {
        browser_say(browser, "The baseline is %s", browser->options->baseline->title);
    } else if (query->has_own_baseline) {
        query_drop_baseline(browser);
    } else if (browser->filter.calls.least) {
        query->compares_calls = !query->compares_calls;
    } else if (!has_range && !query_is_live(browser)) {
        browser_say(browser,
                    "Select a time range with %s first, or compare files with hotline diff",
                    keymap_key_name(&browser->keymap, ACT_LATER));
    } else if (!browser->selection->nodes.count) {
        browser_say(browser, "There are no samples to take as a baseline yet");
    } else {
        /* The bucket that is filling goes to the baseline, and later ones are compared with it. */
        uint64_t now = browser->is_frozen ? query->frozen_at : clock_now();
        query->has_own_baseline = true;
        query->baseline_taken = has_range ? 0 : now;
        query->baseline_range = has_range ? browser->filter.range : (struct time_range){0, now};
        browser->is_frozen = false;
        browser_say(browser, has_range ? "Baseline taken: move the range to compare"
                                       : "Baseline taken: later samples are compared with it");
    }
    query_changed(browser);
}

static void toggle_absolute(struct browser *browser)
{
    if (!browser->baseline) {
        browser_say(browser, "Take a baseline with %s first, or compare files with hotline diff",
                    keymap_key_name(&browser->keymap, ACT_BASELINE));
    } else if (!periods_are_comparable(browser->baseline, browser->selection)) {
        browser_say(browser, "The events differ, so only the shares can be compared");
    } else {
        browser->query->is_absolute = !browser->query->is_absolute;
        query_changed(browser);
    }
}

static void zero(struct shell *shell)
{
    struct browser *browser = &shell->browser;
    if (shell->query.baseline_taken)
        shell->query.baseline_taken = clock_now();
    else if (growth_is_shown(browser))
        profile_zero(browser->session->profile, browser->filter.event, browser->filter.event + 1);
    else
        profile_zero(browser->session->profile, 0, browser->session->profile->listed_events);
    shell->query.has_own_baseline = shell->query.baseline_taken;
    browser->is_frozen = false;
    zoom_remove(browser, ZOOM_TIME);
}

/* Freezing keeps the very selection that is on the screen. */
static void toggle_freeze(struct shell *shell)
{
    struct browser *browser = &shell->browser;
    browser->is_frozen = !browser->is_frozen;
    shell->query.frozen_at = shell->query.made_at;
    if (!browser->is_frozen)
        query_changed(browser);
    else if (!zoom_find(browser, ZOOM_TIME))
        browser->filter.range.end = shell->query.frozen_at;
}

static void steer_sampling(struct shell *shell, enum action action)
{
    struct browser *browser = &shell->browser;
    if (!query_is_live(browser) && !(browser->is_frozen && action != ACT_ZERO)) {
        browser_say(browser, "That needs a running target; this is the whole %s",
                    browser->session->target ? "run" : "recording");
        return;
    }
    if (action == ACT_FREEZE) {
        toggle_freeze(shell);
        return;
    }
    if (action == ACT_ZERO)
        zero(shell);
    else if (zoom_find(browser, ZOOM_TIME))
        zoom_remove(browser, ZOOM_TIME);
    else
        shell->query.is_whole_run = !shell->query.is_whole_run;
    query_changed(browser);
}

static bool is_loading(const struct browser *browser)
{
    const struct session *session = browser->session, *baseline = browser->options->baseline;
    return (!session->target && !session->has_ended && !session->was_stopped) ||
           (baseline && !baseline->has_ended && !baseline->was_stopped);
}

static void stop(struct browser *browser)
{
    session_stop(browser->session);
    if (browser->options->baseline)
        session_stop(browser->options->baseline);
}

static void quit(struct view *view)
{
    browser_quit(view->browser);
}

static void ask_to_quit(struct view *view)
{
    struct session *session = view->browser->session;
    if (!session->target || !target_runs_command(session->target)) {
        quit(view);
        return;
    }
    AUTO_FREE struct buf text = {0};
    buf_printf(&text, "%s is still running, and quitting will end it.", session->title);
    confirmation_open(
        view, (struct confirmation){"Quit?", text.data, ACT_BACK, "again to quit", "stay", quit});
}

static void go_back(struct shell *shell, enum action action)
{
    struct browser *browser = &shell->browser;
    struct view *view = shell_top(shell);
    bool is_escape = action == ACT_ESCAPE;
    if (is_escape && *view->search)
        view_set_search(view, "");
    else if (is_escape && !view_is_dialog(view) && zoom_remove_last(browser))
        return;
    else if (shell->pushed.count)
        view_close(view);
    else if (!is_escape)
        ask_to_quit(view);
    else if (is_loading(browser))
        stop(browser);
}

static bool act_on_profile(struct shell *shell, enum action action)
{
    struct browser *browser = &shell->browser;
    switch (action) {
    case ACT_FUNCTIONS ... ACT_FUNCTIONS + VIEW_COUNT - 1:
        browser_show(browser, action);
        return true;
    case ACT_FREEZE:
    case ACT_ZERO:
    case ACT_WINDOW:
        steer_sampling(shell, action);
        return true;
    case ACT_EARLIER ... ACT_WIDER:
        time_range_act(browser, action);
        return true;
    case ACT_EVENT:
        offer_events(shell);
        return true;
    case ACT_ELAPSED:
    case ACT_IDLE:
        elapsed_act(browser, action);
        return true;
    case ACT_UNITS:
        browser->units = (browser->units + 1) % (UNITS_PERIOD + 1);
        return true;
    case ACT_INLINES:
        shell->query.no_inline = !shell->query.no_inline;
        query_restyled(browser);
        return true;
    case ACT_OWN_CODE:
        shell->query.own_code = !shell->query.own_code;
        query_restyled(browser);
        return true;
    case ACT_PROCESSES:
        processes_open(browser);
        return true;
    case ACT_CHILDREN:
        attach_to_children(browser);
        return true;
    case ACT_GROWTH:
        growth_toggle(shell_top(shell));
        return true;
    case ACT_BASELINE:
        toggle_baseline(shell);
        return true;
    case ACT_ABSOLUTE:
        toggle_absolute(browser);
        return true;
    case ACT_VALUES:
        labelling_offer(shell_top(shell));
        return true;
    case ACT_WRITE:
        write_open(shell_top(shell));
        return true;
    case ACT_STOP:
        stop(browser);
        return true;
    default:
        return false;
    }
}

bool shell_act(struct shell *shell, enum action action)
{
    struct browser *browser = &shell->browser;
    struct view *view = shell_top(shell);
    if (!view)
        return false;
    switch (action) {
    case ACT_ESCAPE:
    case ACT_BACK:
        go_back(shell, action);
        return true;
    case ACT_QUIT:
        shell->is_interrupted = true;
        browser_quit(browser);
        return true;
    case ACT_HELP:
        if (!view->ops->is_prompt)
            help_open(view, !view_is_dialog(view) && !browser->options->is_standalone);
        return true;
    case ACT_THEME:
        next_theme(shell);
        return true;
    case ACT_MOUSE:
        shell->mouse_is_on = !shell->mouse_is_on;
        terminal_set_mouse(shell->terminal, shell->mouse_is_on);
        browser_say(browser, shell->mouse_is_on ? "Mouse on" : "Mouse off: text can be selected");
        return true;
    case ACT_REDRAW:
        terminal_forget(shell->terminal);
        return true;
    case ACT_SUSPEND:
        shell_suspend(shell, true);
        return true;
    default:
        return !view_is_dialog(view) && !browser->options->is_standalone &&
               act_on_profile(shell, action);
    }
}
