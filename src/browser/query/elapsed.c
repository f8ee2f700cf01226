/* Switching between CPU time and elapsed time. */
#include "session/elapsed.h"

#include "browser/query/query.h"

static void show_elapsed_time(struct browser *browser)
{
    const struct profile *profile = browser->session->profile;
    uint32_t event;
    struct error *error = session_take_elapsed(browser->session, true, &event);
    if (error) {
        browser_complain(browser, error);
        return;
    }
    /* Nothing in the past can show it. */
    if (!profile->events.items[event].samples) {
        browser->is_frozen = false;
        query_drop_baseline(browser);
        zoom_remove(browser, ZOOM_TIME);
    }
    browser->query->busy_event = browser->query->event;
    zoom_remove(browser, ZOOM_CPU);
    query_choose_event(browser, event);
}

static void show_cpu_time(struct browser *browser)
{
    const struct profile *profile = browser->session->profile;
    uint32_t event = browser->query->busy_event;
    while (event < profile->listed_events && profile->events.items[event].is_elapsed)
        event++;
    if (event == profile->listed_events) {
        browser_say(browser, "There is only elapsed time here; %s groups it by state",
                    keymap_key_name(&browser->keymap, ACT_GROUP));
        return;
    }
    zoom_remove(browser, ZOOM_STATE);
    zoom_remove(browser, ZOOM_WAKER);
    query_choose_event(browser, event);
}

void elapsed_act(struct browser *browser, enum action action)
{
    bool is_elapsed = query_shows_elapsed(browser);
    if (action == ACT_ELAPSED) {
        (is_elapsed ? show_cpu_time : show_elapsed_time)(browser);
    } else if (is_elapsed) {
        browser->query->shows_idle = !browser->query->shows_idle;
        browser_say(browser, browser->query->shows_idle
                                 ? "Idle threads are shown"
                                 : "Idle threads are hidden, unless nothing else is there");
        query_changed(browser);
    } else {
        browser_say(browser, "Idle threads show only in elapsed time; press %s",
                    keymap_key_name(&browser->keymap, ACT_ELAPSED));
    }
}
