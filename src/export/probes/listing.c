#include "export/probes/listing.h"

#include <inttypes.h>

#include "base/text.h"
#include "export/json/json.h"
#include "probe/tracefs_syntax.h"

static struct json begin_document(struct buf *out, int line_depth)
{
    struct json json = {.out = out, .line_depth = line_depth};
    json_begin_object(&json, NULL);
    json_int(&json, "schema", 1);
    return json;
}

static void end_array_and_object(struct json *json)
{
    json_end_array(json);
    json_end_object(json);
}

/* Lines are asked about in order, so `next` only moves forward. */
static bool can_probe(const struct source_listing *listing, uint32_t line, size_t *next)
{
    while (*next < listing->lines.count && listing->lines.items[*next] < line)
        ++*next;
    return *next < listing->lines.count && listing->lines.items[*next] == line;
}

static void source_as_text(const struct source_listing *listing, struct buf *out)
{
    buf_putc(out, '<');
    if (listing->function) {
        text_add_safe(out, listing->function->name);
        buf_putc(out, '@');
    }
    text_add_safe(out, listing->source->name);
    buf_printf(out, ":%" PRIu32 ">\n", listing->first - listing->base);
    size_t next = 0;
    for (uint32_t line = listing->first; line <= listing->last; line++) {
        if (can_probe(listing, line, &next))
            buf_printf(out, "%7" PRIu32, line - listing->base);
        else
            buf_repeat(out, ' ', 7);
        buf_printf(out, "  %s\n", source_file_line(listing->source, line));
    }
}

static void source_as_json(const struct source_listing *listing, struct json *json)
{
    json_begin_object(json, NULL);
    json_string(json, "function", listing->function ? listing->function->name : NULL);
    json_string(json, "file", listing->source->name);
    json_begin_array(json, "lines");
    size_t next = 0;
    for (uint32_t line = listing->first; line <= listing->last; line++) {
        json_begin_object(json, NULL);
        json_uint(json, "line", line);
        json_uint(json, "relative", line - listing->base);
        json_bool(json, "probeable", can_probe(listing, line, &next));
        json_string(json, "text", source_file_line(listing->source, line));
        json_end_object(json);
    }
    end_array_and_object(json);
}

void export_probe_source(const source_listing_vec *listings, bool as_json, struct buf *out)
{
    if (!as_json) {
        vec_each (listing, listings)
            source_as_text(listing, out);
        return;
    }
    struct json json = begin_document(out, 4);
    json_begin_array(&json, "listings");
    vec_each (listing, listings)
        source_as_json(listing, &json);
    end_array_and_object(&json);
}

static void site_as_json(const struct probe_site *site, struct json *json)
{
    json_address(json, "address", site->address.v);
    if (site->place)
        json_string(json, "place", site->place);
    else
        json_address(json, "file_offset", site->offset.v);
    json_string(json, "symbol", site->symbol);
    json_uint(json, "symbol_offset", site->symbol_offset);
    json_string(json, "function", site->function);
    json_bool(json, "inlined", site->is_inlined);
    json_string(json, "file", site->file);
    json_uint(json, "line", site->line);
    json_uint(json, "column", site->column);
}

static void variables_as_text(const struct listed_site *listed, struct buf *out)
{
    buf_puts(out, "\t@<");
    text_add_safe(out, listed->site.symbol);
    buf_printf(out, "+%" PRIu64 ">\n", listed->site.symbol_offset);
    if (!listed->variables.count)
        buf_puts(out, "\t\t(No matched variables)\n");
    vec_each (variable, &listed->variables) {
        buf_puts(out, "\t\t");
        text_add_safe(out, variable->type);
        buf_putc(out, '\t');
        text_add_safe(out, variable->expression);
        if (variable->missing || variable->needs_watch)
            buf_printf(out, "\t(%s)", variable->missing ? variable->missing : "needs --watch");
        buf_putc(out, '\n');
    }
}

static void variables_as_json(const struct listed_site *listed, struct json *json)
{
    json_begin_object(json, NULL);
    site_as_json(&listed->site, json);
    json_begin_array(json, "variables");
    vec_each (variable, &listed->variables) {
        json_begin_object(json, NULL);
        json_string(json, "name", variable->expression);
        json_string(json, "type", variable->type);
        json_string(json, "kind",
                    variable->is_parameter ? "parameter"
                    : variable->is_global  ? "global"
                                           : "local");
        json_string(json, "missing", variable->missing);
        json_bool(json, "needs_watch", variable->needs_watch);
        json_end_object(json);
    }
    end_array_and_object(json);
}

void export_probe_variables(const char *point, const struct variable_listing *listing, bool as_json,
                            struct buf *out)
{
    if (!as_json) {
        buf_puts(out, "Available variables at ");
        text_add_safe(out, point);
        buf_putc(out, '\n');
        vec_each (site, &listing->sites)
            variables_as_text(site, out);
        return;
    }
    struct json json = begin_document(out, 4);
    json_string(&json, "point", point);
    json_begin_array(&json, "sites");
    vec_each (site, &listing->sites)
        variables_as_json(site, &json);
    end_array_and_object(&json);
}

void export_probe_functions(const string_vec *names, bool as_json, struct buf *out)
{
    if (!as_json) {
        vec_each (name, names) {
            text_add_safe(out, *name);
            buf_putc(out, '\n');
        }
        return;
    }
    struct json json = begin_document(out, 2);
    json_begin_array(&json, "functions");
    vec_each (name, names)
        json_string(&json, NULL, *name);
    end_array_and_object(&json);
}

static struct error *add_definitions(const struct probe *probe, const char *path, struct json *json,
                                     struct buf *out)
{
    AUTO_FREE struct buf line = {0};
    struct error *error = NULL;
    vec_each (site, &probe->sites) {
        buf_truncate(&line, 0);
        if ((error = tracefs_add_definition(probe, site, path, &line)))
            break;
        if (!json) {
            text_add_safe(out, line.data);
            buf_putc(out, '\n');
            continue;
        }
        json_begin_object(json, NULL);
        json_string(json, "probe", probe->text);
        json_string(json, "group", probe->group);
        json_string(json, "event", site->event);
        site_as_json(site, json);
        json_string(json, "definition", line.data);
        json_end_object(json);
    }
    return error;
}

struct error *export_probe_definitions(const probe_vec *probes, const char *path, bool as_json,
                                       struct buf *out)
{
    size_t start = out->length;
    struct json json;
    if (as_json) {
        json = begin_document(out, 2);
        json_begin_array(&json, "sites");
    }
    vec_each (probe, probes) {
        struct error *error = add_definitions(*probe, path, as_json ? &json : NULL, out);
        if (error) {
            buf_truncate(out, start);
            return error;
        }
    }
    if (as_json)
        end_array_and_object(&json);
    return NULL;
}
