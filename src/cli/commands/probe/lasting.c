/* hotline probe --add, --del and --list: events that stay in tracefs. */
#include <inttypes.h>

#include "base/intern.h"
#include "base/nearest.h"
#include "base/text.h"
#include "cli/commands/probe/probe.h"
#include "cli/display.h"
#include "export/json/json.h"
#include "probe/backends/tracefs/kernel_version.h"
#include "probe/backends/tracefs/lasting.h"

enum { NAME_COLUMNS = 20 };

/* "GROUP/EVENT" as -e takes it. Interned. */
static const char *shown_name(const char *name)
{
    AUTO_FREE char *text = xstrdup(name);
    *strchr(text, '/') = ':';
    return intern(text);
}

static bool is_among(const string_vec *names, const char *name)
{
    vec_each (known, names)
        if (!strcmp(*known, name))
            return true;
    return false;
}

struct listed_place {
    const char *path; /* NULL in the kernel */
    uint64_t offset;
    const struct frame *frame; /* NULL if the file cannot be read */
};

static struct listed_place look_up(struct object_store *store, const struct lasting_site *site)
{
    const char *colon = strrchr(site->place, ':');
    if (site->space == SPACE_KERNEL || !colon)
        return (struct listed_place){0};
    struct listed_place place = {intern_n(site->place, colon - site->place),
                                 strtoull(colon + 1, NULL, 16), NULL};
    struct object *object;
    struct error *error = object_store_open(store, place.path, &object);
    if (!error)
        place.frame = object_frames_at(object, (file_off){place.offset}, DEPTH_DEBUG)->items;
    error_free(error);
    return place;
}

static void add_site_text(struct buf *out, const struct lasting_site *site,
                          struct listed_place place)
{
    AUTO_FREE struct buf line = {0};
    buf_printf(&line, "  %-*s (on ", NAME_COLUMNS, shown_name(site->name));
    if (place.frame)
        buf_puts(&line, place.frame->function->name);
    else if (place.path)
        buf_printf(&line, "0x%" PRIx64, place.offset);
    else
        buf_puts(&line, site->place);
    buf_puts(&line, site->is_return ? "%return" : "");
    if (place.frame && place.frame->file)
        buf_printf(&line, "@%s:%u", path_base_name(place.frame->file), place.frame->line);
    if (place.path)
        buf_printf(&line, " in %s", place.path);
    buf_puts(&line, *site->arguments ? " with" : "");
    for (const char *at = site->arguments; *at; at += strspn(at, " ")) {
        buf_printf(&line, " %.*s", (int)strcspn(at, "= "), at);
        at += strcspn(at, " ");
    }
    text_add_safe(out, line.data);
    buf_puts(out, ")\n");
}

static void add_site_json(struct json *json, const struct lasting_site *site,
                          struct listed_place place)
{
    json_begin_object(json, NULL);
    json_string(json, "event", shown_name(site->name));
    json_bool(json, "kernel", site->space == SPACE_KERNEL);
    json_bool(json, "return", site->is_return);
    json_string(json, "place", site->place);
    json_string(json, "arguments", site->arguments);
    json_string(json, "function", place.frame ? place.frame->function->name : NULL);
    json_string(json, "file", place.frame ? place.frame->file : NULL);
    json_uint(json, "line", place.frame ? place.frame->line : 0);
    json_end_object(json);
}

/* Lists the events that are among `names`, or if that is NULL, that match the glob of -l. */
static struct error *add_listing(struct buf *out, const struct probe_settings *settings,
                                 struct object_store *store, const string_vec *names)
{
    AUTO_FREE lasting_site_vec sites = {0};
    struct error *error = lasting_list(&sites);
    struct json json = {.out = out, .line_depth = 2};
    if (settings->json) {
        json_begin_object(&json, NULL);
        json_int(&json, "schema", 1);
        json_begin_array(&json, "sites");
    }
    vec_each (site, &sites) {
        if (names ? !is_among(names, site->name)
                  : !lasting_matches(site->name, settings->list_glob))
            continue;
        if (settings->json)
            add_site_json(&json, site, look_up(store, site));
        else
            add_site_text(out, site, look_up(store, site));
    }
    if (settings->json) {
        json_end_array(&json);
        json_end_object(&json);
    }
    return error;
}

struct error *probe_run_list(const struct probe_settings *settings)
{
    struct output output;
    struct error *error = output_open(&output, settings->output);
    if (error)
        return error;
    struct object_store *store = object_store_new(&settings->symbols);
    error = add_listing(&output.text, settings, store, NULL);
    object_store_free(store);
    return display_end_output(&output, error);
}

/* Defining a name again would silently add sites to somebody's event. */
static const char *taken_name(const struct probe *probe, const string_vec *taken)
{
    const char *found = NULL;
    AUTO_FREE string_vec names = {0};
    probe_add_events(probe, &names);
    vec_each (name, &names)
        found = is_among(taken, *name) ? shown_name(*name) : found;
    return found;
}

static struct error *resolve_unused(const struct probe_settings *settings, struct object *object,
                                    struct probe_definition *definition, const string_vec *taken,
                                    struct probe **out)
{
    struct probe_options options = {
        .number_sites = settings->number_sites, .taken = taken, .source = &settings->source};
    const char *wanted = definition->event;
    for (size_t number = 1;; number++) {
        struct error *error = probe_resolve(object, definition, &options, out);
        const char *clash = error ? NULL : taken_name(*out, taken);
        if (!clash)
            return error;
        probe_free(*out);
        if (!settings->force || !wanted || number > taken->count)
            return error_new("the event %s already exists; remove it with --del, choose another "
                             "name, or give -f to add a numbered one",
                             clash);
        AUTO_FREE char *numbered = xasprintf("%s_%zu", wanted, number);
        definition->event = intern(numbered);
    }
}

static void warn_of_strings(const struct probe *probe)
{
    bool has_string = false;
    for (size_t i = 0; i < probe->values.count; i++) {
        const struct value_type *type = &probe->sites.items->fetches[i].type;
        has_string |= type->kind == VALUE_STRING && !type->is_char_pointer;
    }
    if (has_string && !probe->is_kernel && !kernel_bounds_uprobe_strings())
        cli_warn("this kernel may overrun a buffer if a hit's strings add up to 4 KiB "
                 "(CVE-2024-50067); keep the event away from long strings, or use --watch");
}

static struct error *add_one(const struct probe_settings *settings, struct object *object,
                             const char *text, string_vec *added)
{
    struct probe_definition definition;
    struct error *error = probe_definition_parse(text, &definition);
    if (error)
        return error;
    AUTO_FREE lasting_site_vec existing = {0};
    AUTO_FREE string_vec taken = {0};
    struct probe *probe = NULL;
    error = lasting_list(&existing);
    vec_each (site, &existing)
        vec_push(&taken, site->name);
    if (!error && !(error = resolve_unused(settings, object, &definition, &taken, &probe))) {
        vec_each (warning, &probe->warnings)
            cli_warn("%s", *warning);
        warn_of_strings(probe);
        error = lasting_add(probe, added);
        probe_free(probe);
    }
    probe_definition_free(&definition);
    return error;
}

static struct error *report_added(struct buf *out, const struct probe_settings *settings,
                                  struct object_store *store, const string_vec *added)
{
    if (settings->json)
        return add_listing(out, settings, store, added);
    buf_printf(out, "Added new event%s:\n", added->count == 1 ? "" : "s");
    struct error *error = add_listing(out, settings, store, added);
    buf_printf(out, "\nUse it with hotline or perf, as in:\n\n\thotline top -e %s -- COMMAND\n",
               shown_name(added->items[0]));
    return error;
}

struct error *probe_run_add(const struct probe_settings *settings)
{
    struct output output;
    struct error *error = output_open(&output, settings->output);
    if (error)
        return error;
    struct object_store *store = object_store_new(&settings->symbols);
    struct object *object = NULL;
    AUTO_FREE string_vec added = {0};
    error = probe_open_object(settings, store, &object);
    vec_each (text, &settings->adds)
        error = error ?: add_one(settings, object, *text, &added);
    error = error ?: report_added(&output.text, settings, store, &added);
    for (size_t i = 0; error && i < added.count; i++)
        error_free(
            lasting_remove(object_is_kernel(object) ? SPACE_KERNEL : SPACE_USER, added.items[i]));
    object_store_free(store);
    return display_end_output(&output, error);
}

static struct error *delete_matching(const char *glob, const lasting_site_vec *sites,
                                     string_vec *removed, struct buf *out)
{
    struct nearest nearest = {.wanted = glob};
    bool has_matched = false;
    vec_each (site, sites) {
        nearest_offer(&nearest, shown_name(site->name));
        if (!lasting_matches(site->name, glob))
            continue;
        has_matched = true;
        if (is_among(removed, site->name))
            continue;
        struct error *error = lasting_remove(site->space, site->name);
        if (error)
            return error;
        vec_push(removed, site->name);
        buf_printf(out, "Removed event: %s\n", shown_name(site->name));
    }
    return has_matched ? NULL
                       : nearest_advise(&nearest, error_new("no event matches '%s'", glob),
                                        "see 'hotline probe --list'");
}

struct error *probe_run_delete(const struct probe_settings *settings)
{
    struct output output;
    struct error *error = output_open(&output, settings->output);
    if (error)
        return error;
    AUTO_FREE lasting_site_vec sites = {0};
    AUTO_FREE string_vec removed = {0};
    error = lasting_list(&sites);
    vec_each (glob, &settings->deletes)
        error = error ?: delete_matching(*glob, &sites, &removed, &output.text);
    output_sync(&output); /* what was removed is told, even if the rest could not be */
    return display_end_output(&output, error);
}
