#include "probe/listing.h"

#include <inttypes.h>

#include "base/text.h"
#include "probe/sites/places.h"
#include "symbols/elf/markers.h"

enum { MAX_CLOSING_LINES = 20 };

/* Template instances share their source, and so one listing. */
static struct source_listing *listing_for(struct finder *finder, const struct region *region,
                                          source_listing_vec *out)
{
    uint32_t base = region->function ? region->function->line : 0;
    vec_each (listing, out)
        if (listing->source->name == region->file && listing->base == base)
            return listing;
    return vec_push(out,
                    (struct source_listing){.function = region->function,
                                            .source = source_file_load(finder->object, region->file,
                                                                       &finder->source_options),
                                            .base = base});
}

/* Debug data does not say where a function ends, but its closing brace is indented as it is. */
static uint32_t function_end(const struct source_listing *listing)
{
    uint32_t last = listing->lines.count ? vec_last(&listing->lines) : listing->base;
    const char *head = source_file_line(listing->source, listing->base), *text;
    if (!head || (last == listing->base && text_ends_with(head, "}")))
        return last;
    for (uint32_t line = last;
         line < last + MAX_CLOSING_LINES && (text = source_file_line(listing->source, line));
         line++)
        if (strspn(text, " ") <= strspn(head, " ") && text[strspn(text, " ")] == '}')
            return line;
    return last;
}

static struct error *bound_listing(struct source_listing *listing, const struct line_range *range)
{
    const struct source_file *source = listing->source;
    if (source->state == SOURCE_MISSING)
        return error_new("%s; %s", source->problem, source->cure);
    uint32_t end =
        listing->function ? MIN(function_end(listing), source->lines.count) : source->lines.count;
    listing->first = MAX(listing->base + range->start.point.line, 1U);
    listing->last = MIN((uint64_t)listing->base + range->last, end);
    if (listing->first <= listing->last)
        return NULL;
    return error_new("the range starts past the end of %s, whose last line is %" PRIu32,
                     listing->function ? listing->function->name : source->name,
                     end - MIN(listing->base, end));
}

struct error *probe_list_source(struct object *object, const struct line_range *range,
                                const struct source_options *options, source_listing_vec *out)
{
    struct finder finder;
    struct error *error = finder_open(&finder, object, options);
    if (error)
        return error;
    region_vec regions = {0};
    error = regions_find(&finder, &range->start, &regions);
    vec_each (region, &regions)
        region_lines(region, &listing_for(&finder, region, out)->lines);
    regions_free(&regions);
    finder_close(&finder);
    /* One namesake without source, or too short for the range, does not spoil the others. */
    for (size_t i = out->count; i-- > 0;) {
        struct error *own = bound_listing(&out->items[i], range);
        if (own && out->count == 1)
            return probe_error_at(own, range->start.text,
                                  (struct text_span){0, strlen(range->start.text)});
        if (own) {
            source_file_free(out->items[i].source);
            vec_free(&out->items[i].lines);
            vec_remove(out, i);
        }
        error_free(own);
    }
    return error;
}

void source_listings_free(source_listing_vec *listings)
{
    vec_each (listing, listings) {
        source_file_free(listing->source);
        vec_free(&listing->lines);
    }
    vec_free(listings);
}

static int compare_strings(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static void sort_unique(string_vec *interned)
{
    vec_sort(interned, compare_strings);
    vec_keep_if(name, interned, name == interned->items || name[-1] != *name);
}

static void add_if_matching(const char *name, const char *glob, string_vec *out)
{
    bool is_negated = *glob == '!';
    if (name_ends_in(name, glob + is_negated, true) != is_negated)
        vec_push(out, name);
}

void probe_list_functions(struct object *object, const char *glob, string_vec *out)
{
    AUTO_FREE symbol_vec symbols = {0};
    AUTO_FREE function_vec functions = {0};
    object_match_symbols(object, NULL, NULL, &symbols);
    vec_each (symbol, &symbols)
        if (symbol->is_code && !symbol_is_cold(symbol->linkage_name) &&
            !text_ends_with(symbol->name, "@plt"))
            add_if_matching(symbol->name, glob, out);
    object_match_functions(object, NULL, NULL, &functions);
    vec_each (function, &functions)
        add_if_matching((*function)->name, glob, out);
    AUTO_FREE marker_vec markers = {0};
    markers_list(object, &markers);
    vec_each (marker, &markers)
        add_if_matching(marker->name, glob, out);
    sort_unique(out);
}

void probe_list_files(struct object *object, string_vec *out)
{
    AUTO_FREE function_vec functions = {0};
    object_match_functions(object, NULL, NULL, &functions);
    vec_each (function, &functions)
        if ((*function)->file && (!out->count || vec_last(out) != (*function)->file))
            vec_push(out, (*function)->file);
    sort_unique(out);
}
