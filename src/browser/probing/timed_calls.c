#include "browser/probing/timed_calls.h"

#include "browser/query/query.h"
#include "session/elapsed.h"

static void start(struct browser *browser, struct shown_probe *shown)
{
    shown->times_calls = true;
    shown->session = browser->session;
    probe_list_request(browser, shown, NULL);
}

void timed_calls_start(struct browser *browser, const struct function *function)
{
    vec_each (shown, &browser->probes->probes)
        if ((*shown)->times_calls && (*shown)->places.items[0].function == function) {
            browser->probes->newest = (*shown)->watch;
            browser_invalidate(browser, ACT_PROBES);
            return browser_show(browser, ACT_PROBES);
        }
    struct shown_probe *shown = shown_probe_new(function->object, "", "");
    shown->function = function;
    start(browser, shown);
}

void timed_calls_start_named(struct browser *browser, const char *definition)
{
    if (*definition)
        start(browser, shown_probe_new(NULL, definition, ""));
}

void timed_calls_adopt(struct browser *browser)
{
    vec_each (each, &browser->session->watches) {
        struct watch *watch = *each;
        if (!watch->marks_samples)
            continue;
        struct probe *probe = (struct probe *)watch->probes.items[0];
        struct shown_probe *shown = shown_probe_new(probe->object, probe->text, "");
        shown->times_calls = true;
        shown->all_hits = watch->all_hits;
        shown->keymap = &browser->keymap;
        shown->probe = probe;
        shown->watch = watch;
        error_free(shown_probe_place(shown)); /* its definition has been parsed once already */
        vec_push(&browser->probes->probes, shown);
        uint32_t elapsed;
        error_free(session_take_elapsed(browser->session, false, &elapsed));
        zoom_to_calls(browser, watch, browser->session->options.within.slower_than);
    }
}

void timed_calls_zoom(struct browser *browser, const struct shown_probe *shown, uint64_t least)
{
    struct query *query = browser->query;
    struct error *error = probe_check_marking(shown->probe);
    if (error)
        return browser_complain(browser, error);
    /* A call is as slow by what it waits for as by what it runs. */
    uint32_t elapsed = profile_elapsed_event(browser->session->profile);
    if (elapsed != NO_EVENT && !query_shows_elapsed(browser)) {
        query->busy_event = query->event;
        query_choose_event(browser, elapsed);
    }
    query_drop_baseline(browser);
    zoom_to_calls(browser, shown->watch, least);
    browser_clear_search(browser, ACT_FUNCTIONS); /* which found the function */
    browser_show(browser, ACT_FUNCTIONS);
}
