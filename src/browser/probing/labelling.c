#include "browser/probing/labelling.h"

#include "base/text.h"
#include "browser/probing/consent.h"
#include "browser/query/query.h"
#include "browser/widgets/dialogs.h"
#include "probe/suggest.h"
#include "session/by_value.h"

struct labelling_request {
    struct browser *browser;
    const char *text;       /* interned: 'FUNC EXPR', or with an object EXPR; NULL to stop */
    struct object *object;  /* or NULL */
    struct probe_site site; /* in it */
    struct error *error;
};

/* As a user would type it, so that it stands for no namesake. */
static const char *function_of_site(struct object *object, const struct probe_site *site)
{
    const struct frames *frames = object_frames_at(object, site->offset, DEPTH_DEBUG);
    const struct function *function = NULL;
    for (uint32_t i = 0; i < frames->count && !function; i++)
        if (frames->items[i].function->name == site->function)
            function = frames->items[i].function;
    AUTO_FREE struct buf plain = {0};
    probe_point_print(&(struct probe_point){.function = site->function}, &plain);
    const char *point = intern(buf_text(&plain));
    if (function)
        error_free(probe_spell_function(object, function, &point));
    return point;
}

static void label(void *argument)
{
    struct labelling_request *request = argument;
    if (request->object)
        request->text = intern_printf("%s %s", function_of_site(request->object, &request->site),
                                      request->text);
    request->error = session_label_by(request->browser->session, request->text, request->object);
}

/* The profile starts afresh, so nothing that points into its past can stay. */
static void labelled(void *argument)
{
    AUTO_FREE struct labelling_request *request = argument;
    struct browser *browser = request->browser;
    if (request->error) {
        probe_error_split(request->error, &(struct text_span){0});
        browser_complain(browser, request->error);
        return;
    }
    browser->is_frozen = false;
    query_drop_baseline(browser);
    zoom_remove(browser, ZOOM_TIME);
    zoom_remove(browser, ZOOM_VALUE);
    browser_say(browser, request->text ? "The profile starts afresh, with a value for each sample"
                                       : "The profile starts afresh, without values");
}

static void submit(bool is_allowed, void *argument)
{
    struct labelling_request *request = argument;
    struct browser *browser = request->browser;
    if (!is_allowed) {
        free(request);
        return;
    }
    browser->query->has_chosen_subject = true;
    browser_show(browser, ACT_FUNCTIONS);
    if (request->text)
        browser_say(browser, "Reading the debug data…");
    jobs_submit(browser->session->jobs, label, labelled, request);
}

static void request_labelling(struct labelling_request wish)
{
    struct browser *browser = wish.browser;
    struct error *error = session_check_labelling(browser->session);
    if (error) {
        browser_complain(browser, error);
        return;
    }
    struct labelling_request *request = xmalloc(sizeof *request);
    *request = wish;
    if (target_may_be_traced(browser->session->target))
        submit(true, request);
    else
        consent_ask(browser, "A profile by a value reads the variable at each sample.", false,
                    submit, request);
}

void labelling_choose(struct browser *browser, struct object *object, const struct probe_site *site,
                      const struct listed_variable *variable)
{
    /* A large structure is told from the others by its address. */
    const char *expression = variable->is_large ? variable->expression : variable->shown;
    const char *text = intern_printf("%s%s", expression, variable->is_c_string ? ":string" : "");
    request_labelling((struct labelling_request){browser, text, object, *site, NULL});
}

static void take_text(struct view *owner, const char *text)
{
    request_labelling(
        (struct labelling_request){owner->browser, .text = text && *text ? intern(text) : NULL});
}

enum { CHANGES_MAX = 4 };

/* What can be done with the present subject. Each item's detail is the subject that it leads to. */
static size_t list_changes(const struct browser *browser, struct menu_item items[CHANGES_MAX])
{
    struct labelling now = labeller_describe(browser->session->labeller);
    size_t count = 0;
    items[count++] = (struct menu_item){"edit", now.subject};
    if (now.subject && text_ends_with(now.subject, POWERS_SUFFIX))
        items[count++] = (struct menu_item){
            "each number", intern_n(now.subject, strlen(now.subject) - strlen(POWERS_SUFFIX))};
    else if (now.is_number)
        items[count++] =
            (struct menu_item){"powers of two", intern_printf("%s" POWERS_SUFFIX, now.subject)};
    items[count++] = (struct menu_item){"stop reading values", NULL};
    /* It comes last, since it may turn up while the menu is open. */
    if (now.proposal)
        items[count++] = (struct menu_item){"try", now.proposal};
    return count;
}

static void choose_change(struct view *owner, size_t index)
{
    struct menu_item items[CHANGES_MAX];
    if (index >= list_changes(owner->browser, items))
        return;
    if (index)
        take_text(owner, items[index].detail);
    else
        prompt_open(owner, "Function and expression:", items->detail, take_text);
}

void labelling_offer(struct view *owner)
{
    struct browser *browser = owner->browser;
    struct labelling now = labeller_describe(browser->session->labeller);
    struct error *error = session_check_labelling(browser->session);
    struct menu_item items[CHANGES_MAX];
    if (error) {
        browser_complain(browser, error);
    } else if (now.subject) {
        size_t count = list_changes(browser, items);
        menu_open(owner, "By value", items, count, now.proposal ? count - 1 : 0, choose_change);
    } else if (!browser_perform(browser, ACT_PROBE)) {
        prompt_open(owner, "Function and expression:", "", take_text);
    }
}
