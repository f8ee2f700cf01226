/* The parts of the filter, kept in the order in which the user added them. */
#include "base/intern.h"
#include "browser/shell/shell.h"

const struct zoom *zoom_find(const struct browser *browser, enum zoom_kind kind)
{
    vec_each (zoom, &shell_of(browser)->query.zooms)
        if (zoom->kind == kind)
            return zoom;
    return NULL;
}

const struct zoom *zoom_just_added(const struct browser *browser)
{
    const struct query *query = &shell_of(browser)->query;
    return query->is_changed && query->zooms.count ? &vec_last(&query->zooms) : NULL;
}

void zoom_remove(struct browser *browser, enum zoom_kind kind)
{
    struct query *query = &shell_of(browser)->query;
    const struct zoom *zoom = zoom_find(browser, kind);
    if (!zoom)
        return;
    size_t index = zoom - query->zooms.items;
    vec_remove(&query->zooms, index);
    query_changed(browser);
}

bool zoom_remove_last(struct browser *browser)
{
    struct query *query = &shell_of(browser)->query;
    if (!query->zooms.count)
        return false;
    zoom_remove(browser, vec_last(&query->zooms).kind);
    return true;
}

static const char *label_of(const struct profile *profile, const struct zoom *zoom)
{
    static const char *const words[] = {
        [ZOOM_OBJECT] = "object",   [ZOOM_SYMBOL] = "function", [ZOOM_KERNEL] = "kernel",
        [ZOOM_COMMAND] = "command", [ZOOM_PROCESS] = "process", [ZOOM_THREAD] = "thread",
        [ZOOM_CPU] = "CPU",         [ZOOM_TIME] = "time",
    };
    struct buf text = {0};
    buf_puts(&text, words[zoom->kind]);
    vec_each (name, &zoom->names)
        buf_printf(&text, "%c%s", name == zoom->names.items ? ' ' : ',', *name);
    vec_each (id, &zoom->ids)
        buf_printf(&text, "%c%u", id == zoom->ids.items ? ' ' : ',', *id);
    if (zoom->ids.count == 1 && zoom->kind != ZOOM_CPU) {
        const char *comm = NULL;
        vec_each (context, &profile->contexts)
            if ((uint32_t)context->tid == zoom->ids.items[0])
                comm = context->comm;
        if (comm)
            buf_printf(&text, " (%s)", comm);
    }
    const char *label = intern(buf_text(&text));
    buf_free(&text);
    return label;
}

/* The lists are copied to where they outlive the zoom, since the filter in force borrows them. */
static void add_zoom(struct browser *browser, struct zoom zoom)
{
    struct query *query = &shell_of(browser)->query;
    if (zoom.names.count)
        zoom.names.items = arena_copy(&query->lists, zoom.names.items,
                                      zoom.names.count * sizeof *zoom.names.items);
    if (zoom.ids.count)
        zoom.ids.items =
            arena_copy(&query->lists, zoom.ids.items, zoom.ids.count * sizeof *zoom.ids.items);
    zoom.label = label_of(browser->session->profile, &zoom);
    zoom_remove(browser, zoom.kind);
    vec_push(&query->zooms, zoom);
    query_changed(browser);
}

void zoom_toggle(struct browser *browser, enum zoom_kind kind, const char *name, int32_t id)
{
    const struct zoom *old = zoom_find(browser, kind);
    uint32_t number = id;
    struct zoom zoom = {.kind = kind};
    if (name)
        zoom.names = (string_vec){&name, 1, 1};
    else if (kind != ZOOM_KERNEL)
        zoom.ids = (u32_vec){&number, 1, 1};
    if (old &&
        (kind == ZOOM_KERNEL || (name ? old->names.count == 1 && !strcmp(old->names.items[0], name)
                                      : old->ids.count == 1 && old->ids.items[0] == number)))
        zoom_remove(browser, kind);
    else
        add_zoom(browser, zoom);
}

void zoom_to_time(struct browser *browser, struct time_range range)
{
    add_zoom(browser, (struct zoom){.kind = ZOOM_TIME, .range = range});
}

void zooms_from_filter(struct browser *browser, const struct filter *filter)
{
    const struct zoom lists[] = {
        {.kind = ZOOM_CPU, .ids = filter->cpus},
        {.kind = ZOOM_COMMAND, .names = filter->comms},
        {.kind = ZOOM_PROCESS, .ids = filter->pids},
        {.kind = ZOOM_THREAD, .ids = filter->tids},
        {.kind = ZOOM_OBJECT, .names = filter->dsos},
        {.kind = ZOOM_SYMBOL, .names = filter->symbols},
    };
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        if (lists[i].names.count || lists[i].ids.count)
            add_zoom(browser, lists[i]);
    if (filter->kernel_only)
        add_zoom(browser, (struct zoom){.kind = ZOOM_KERNEL});
    if (filter->range.end)
        zoom_to_time(browser, filter->range);
}

void zooms_to_filter(const struct browser *browser, struct filter *filter)
{
    vec_each (zoom, &shell_of(browser)->query.zooms) {
        switch (zoom->kind) {
        case ZOOM_OBJECT:
            filter->dsos = zoom->names;
            break;
        case ZOOM_SYMBOL:
            filter->symbols = zoom->names;
            break;
        case ZOOM_KERNEL:
            filter->kernel_only = true;
            break;
        case ZOOM_COMMAND:
            filter->comms = zoom->names;
            break;
        case ZOOM_PROCESS:
            filter->pids = zoom->ids;
            break;
        case ZOOM_THREAD:
            filter->tids = zoom->ids;
            break;
        case ZOOM_CPU:
            filter->cpus = zoom->ids;
            break;
        case ZOOM_TIME:
            filter->range = time_range_snap(browser->session->profile, zoom->range);
            break;
        }
    }
}
