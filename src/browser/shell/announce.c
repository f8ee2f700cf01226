/* What the user is told without having asked. None of it takes a key. */
#include "annotate/lookup.h"
#include "base/nearest.h"
#include "base/text.h"
#include "browser/places.h"
#include "browser/shell/shell.h"

static void announce_end(struct shell *shell)
{
    struct browser *browser = &shell->browser;
    const struct session *session = browser->session, *baseline = browser->options->baseline;
    if (shell->has_seen_end || !session->has_ended || (baseline && !baseline->has_ended))
        return;
    shell->has_seen_end = true;
    const struct error *error = session->error ? session->error : baseline ? baseline->error : NULL;
    if (error)
        browser_complain(browser, error_new("%s", error->message));
    else if (session->was_stopped && !session->target)
        browser_say(browser, "Loading was stopped: this is only the start of the recording");
    else if (session->exit_status > 0 && session->output.text.length)
        browser_say(browser, "The command ended with status %d; %s shows what it wrote",
                    session->exit_status, keymap_key_name(&browser->keymap, ACT_OUTPUT));
}

/* Findings that the user should not have to open Health for. */
static bool is_urgent(const struct health_finding *finding)
{
    return finding->spoils_comparison || !strcmp(finding->note.problem, "range-error") ||
           text_ends_with(finding->note.problem, "-recording");
}

void shell_announce_findings(struct shell *shell)
{
    if (shell->status.text.length)
        return;
    vec_each (finding, &shell->query.health.findings) {
        if (is_urgent(finding) && !vec_has(&shell->warned, finding->note.cause)) {
            vec_push(&shell->warned, finding->note.cause);
            browser_say(&shell->browser, "%s: %s", finding->note.problem, finding->note.cause);
            return;
        }
    }
}

static struct error *no_samples_in(const function_vec *sampled, const char *symbol)
{
    struct nearest nearest = {.wanted = symbol};
    for (size_t i = 0; i < sampled->count; i++)
        nearest_offer(&nearest, sampled->items[i]->name);
    return nearest_advise(&nearest, error_new("'%s' has no samples", symbol), NULL);
}

static void open_wanted_symbol(struct shell *shell)
{
    struct browser *browser = &shell->browser;
    if (!shell->wanted_symbol || shell->pushed.count)
        return;
    struct rows *rows = rows_build(browser->selection, KEY_SYMBOL);
    AUTO_FREE function_vec sampled = {0};
    vec_each (row, &rows->list)
        vec_push(&sampled, row->key.function);
    rows_free(rows);
    const struct function *found = lookup_among(&sampled, shell->wanted_symbol);
    /* While names are pending, a function without a file may still get its debug data. */
    if (found && (found->file || !locations_are_pending(browser->session->profile->locations))) {
        browser_open(browser, VIEW_ANNOTATION, &(struct view_place){.function = found});
        shell->wanted_symbol = NULL;
    } else if (shell->query.was_complete) {
        browser_complain(browser, no_samples_in(&sampled, shell->wanted_symbol));
        shell->wanted_symbol = NULL;
    }
}

void shell_announce(struct shell *shell)
{
    announce_end(shell);
    open_wanted_symbol(shell);
}
