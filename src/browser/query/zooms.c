/* The parts of the filter, kept in the order in which the user added them. */
#include <math.h>

#include "base/intern.h"
#include "base/text.h"
#include "browser/query/query.h"

const struct zoom *zoom_find(const struct browser *browser, enum zoom_kind kind)
{
    vec_each (zoom, &browser->query->zooms)
        if (zoom->kind == kind)
            return zoom;
    return NULL;
}

const struct zoom *zoom_just_added(const struct browser *browser)
{
    const struct query *query = browser->query;
    return query->is_changed && query->zooms.count ? &vec_last(&query->zooms) : NULL;
}

void zoom_remove(struct browser *browser, enum zoom_kind kind)
{
    struct query *query = browser->query;
    const struct zoom *zoom = zoom_find(browser, kind);
    if (!zoom)
        return;
    size_t index = zoom - query->zooms.items;
    vec_remove(&query->zooms, index);
    query->compares_calls &= kind != ZOOM_CALLS;
    query_changed(browser);
}

bool zoom_remove_last(struct browser *browser)
{
    struct query *query = browser->query;
    if (!query->zooms.count)
        return false;
    zoom_remove(browser, vec_last(&query->zooms).kind);
    return true;
}

static const char *title_of_value(label_value value)
{
    enum { VALUE_WIDTH = 48 };
    AUTO_FREE struct buf text = {0};
    value_add_shown(&text, value);
    const char *end = buf_text(&text);
    for (int width = 0; *end && width < VALUE_WIDTH;)
        width += text_character_width(text_decode(&end));
    return intern_printf("value %.*s%s", (int)(end - text.data), text.data, *end ? "…" : "");
}

static const char *title_of(const struct browser *browser, const struct zoom *zoom)
{
    enum { TYPE_WIDTH = 28 };
    const struct profile *profile = browser->session->profile;
    static const char *const nouns[] = {[ZOOM_OBJECT] = "object",
                                        [ZOOM_SYMBOL] = "function",
                                        [ZOOM_KERNEL] = "kernel",
                                        [ZOOM_TIME] = "time"};
    AUTO_FREE struct buf text = {0};
    if (zoom->touched.field && zoom_find(browser, ZOOM_TYPE))
        return intern_printf("member %s", interned_text(zoom->touched.field));
    if (zoom->touched.type) {
        buf_puts(&text, selection_is_estimate(browser->selection, KEY_TYPE) ? "estimated: " : "");
        touched_add(&text, zoom->touched, true, TYPE_WIDTH, "…");
        return intern(buf_text(&text));
    }
    if (zoom->kind == ZOOM_VALUE && zoom->values.count == 1)
        return title_of_value(zoom->values.items[0]);
    buf_puts(&text, nouns[zoom->kind] ?: label_infos[zoom->kind].noun);
    vec_each (name, &zoom->names)
        buf_printf(&text, "%c%s", name == zoom->names.items ? ' ' : ',', *name);
    vec_each (value, &zoom->values) {
        buf_putc(&text, value == zoom->values.items ? ' ' : ',');
        if (zoom->kind == ZOOM_CMDLINE && *value)
            command_line_shorten(&text, interned_text(*value), ZOOM_NAME_WIDTH);
        else
            label_add(&text, (enum label)zoom->kind, *value);
    }
    if (zoom->values.count == 1 && (zoom->kind == ZOOM_PID || zoom->kind == ZOOM_TID)) {
        label_value comm = 0;
        vec_each (context, &profile->contexts)
            if (context->labels.of[LABEL_TID] == zoom->values.items[0])
                comm = context->labels.of[LABEL_COMM];
        if (comm)
            buf_printf(&text, " (%s)", interned_text(comm));
    }
    return intern(buf_text(&text));
}

/* The lists are copied to where they outlive the zoom, since the filter in force borrows them. */
static void add_zoom(struct browser *browser, struct zoom zoom)
{
    struct query *query = browser->query;
    if (zoom.names.count)
        zoom.names.items = arena_copy(&query->lists, zoom.names.items,
                                      zoom.names.count * sizeof *zoom.names.items);
    if (zoom.values.count)
        zoom.values.items = arena_copy(&query->lists, zoom.values.items,
                                       zoom.values.count * sizeof *zoom.values.items);
    zoom.title = zoom.title ?: title_of(browser, &zoom);
    zoom_remove(browser, zoom.kind);
    vec_push(&query->zooms, zoom);
    query_changed(browser);
}

void zoom_to_label(struct browser *browser, enum label label, label_value value)
{
    add_zoom(browser, (struct zoom){.kind = (enum zoom_kind)label, .values = {&value, 1, 1}});
}

void zoom_to_labels(struct browser *browser, enum label label, u32_vec values, const char *title)
{
    add_zoom(browser,
             (struct zoom){.kind = (enum zoom_kind)label, .title = title, .values = values});
}

void zoom_to_object(struct browser *browser, const struct object *object)
{
    const char *name = object->name;
    add_zoom(browser, (struct zoom){.kind = ZOOM_OBJECT, .names = {&name, 1, 1}});
}

void zoom_to_data(struct browser *browser, enum zoom_kind kind, struct touched touched)
{
    add_zoom(browser, (struct zoom){.kind = kind, .touched = touched});
}

void zoom_to_calls(struct browser *browser, const struct watch *watch, uint64_t least)
{
    AUTO_FREE struct buf title = {0};
    if (least != browser->session->options.within.slower_than)
        least = MIN(least, CALL_MARK_SURE_MAX);
    buf_printf(&title, "calls of %s%s", watch->probes.items[0]->timed_function, least ? " ≥ " : "");
    if (least)
        text_add_time(&title, least);
    browser->query->is_whole_run = true; /* slow calls are rare, and would fade */
    add_zoom(browser, (struct zoom){.kind = ZOOM_CALLS,
                                    .title = intern(title.data),
                                    .calls = {watch->event, (float)least, INFINITY}});
}

void zoom_toggle_kernel(struct browser *browser)
{
    if (zoom_find(browser, ZOOM_KERNEL))
        zoom_remove(browser, ZOOM_KERNEL);
    else
        add_zoom(browser, (struct zoom){.kind = ZOOM_KERNEL});
}

void zoom_to_time(struct browser *browser, struct time_range range)
{
    add_zoom(browser, (struct zoom){.kind = ZOOM_TIME, .range = range});
}

void zooms_from_filter(struct browser *browser, const struct filter *filter)
{
    for (enum label label = 0; label < LABEL_COUNT; label++)
        if (filter->labels[label].count)
            add_zoom(browser,
                     (struct zoom){.kind = (enum zoom_kind)label, .values = filter->labels[label]});
    if (filter->dsos.count)
        add_zoom(browser, (struct zoom){.kind = ZOOM_OBJECT, .names = filter->dsos});
    if (filter->symbols.count)
        add_zoom(browser, (struct zoom){.kind = ZOOM_SYMBOL, .names = filter->symbols});
    if (filter->kernel_only)
        add_zoom(browser, (struct zoom){.kind = ZOOM_KERNEL});
    if (filter->range.end)
        zoom_to_time(browser, filter->range);
}

void zooms_to_filter(const struct browser *browser, struct filter *filter)
{
    vec_each (zoom, &browser->query->zooms) {
        if (zoom->kind == ZOOM_OBJECT)
            filter->dsos = zoom->names;
        else if (zoom->kind == ZOOM_SYMBOL)
            filter->symbols = zoom->names;
        else if (zoom->kind == ZOOM_KERNEL)
            filter->kernel_only = true;
        else if (zoom->kind == ZOOM_TYPE)
            filter->type = zoom->touched;
        else if (zoom->kind == ZOOM_MEMBER)
            filter->member = zoom->touched;
        else if (zoom->kind == ZOOM_CALLS)
            filter->calls = zoom->calls;
        else if (zoom->kind == ZOOM_TIME)
            filter->range = time_range_snap(browser->session->profile, zoom->range);
        else
            filter->labels[zoom->kind] = zoom->values;
    }
}
