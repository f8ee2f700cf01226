#include "browser/query/growth.h"

#include "browser/query/query.h"
#include "session/growth.h"

bool growth_is_shown(const struct browser *browser)
{
    return browser->query->event == session_growth_event(browser->session);
}

static void show(struct browser *browser)
{
    browser->query->event_before_growth = browser->query->event;
    query_choose_event(browser, session_growth_event(browser->session));
    browser_show(browser, ACT_LINES);
}

static void show_once_sampled(struct error *error, void *browser)
{
    if (!error)
        return show(browser);
    AUTO_FREE char *text = error_text(error);
    browser_complain(browser, error_new("Memory growth cannot be sampled: %s", text));
    error_free(error);
}

void growth_toggle(struct view *view)
{
    struct browser *browser = view->browser;
    if (growth_is_shown(browser)) {
        browser->query->event = browser->query->event_before_growth;
        query_changed(browser);
    } else if (session_growth_event(browser->session) != NO_EVENT) {
        show(browser);
    } else if (!query_is_live(browser)) {
        browser_say(browser, "That needs a running target, or a recording with -e page-faults");
    } else {
        session_sample_growth(browser->session, show_once_sampled, browser);
    }
}
