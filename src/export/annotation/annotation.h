/* Writing annotated source and assembly, as text or JSON. Main thread. */
#pragma once

#include "annotate/costs.h"
#include "annotate/listing_accesses.h"
#include "export/export.h"

enum { ANNOTATED_EVENTS_MAX = 8 };

/* A listing and its costs, all borrowed. */
struct annotation {
    const struct listing *listing;
    struct listing_accesses accesses;
    /* The chosen event first; none without a profile. */
    struct annotated_event {
        const char *name;
        enum unit unit;
        struct costs *costs;
    } events[ANNOTATED_EVENTS_MAX];
    size_t event_count;
    const char *scope; /* which samples count, if not all of them; or NULL */
};

/* Annotates the function called `symbol` with the samples that `filter` chooses, or the hottest
 * functions if it is NULL. The filter's objects say where to look for the name. `format` is
 * FORMAT_TEXT or FORMAT_JSON. Of `report`, it uses the colours, the percent limit, show_samples
 * and CHILDREN_OFF. It may take over what has `begun`, which may be NULL. Fails if the name is
 * unknown or ambiguous. Blocks. */
MUST_CHECK struct error *export_annotation(struct output *output, enum format format,
                                           struct session *session, const struct filter *filter,
                                           const char *symbol, struct listing_accesses *begun,
                                           const struct annotate_options *options,
                                           const struct report_options *report);

/* Writes one that is at hand. */
void annotation_write(struct output *output, enum format format,
                      const struct annotation *annotation, const struct annotate_options *options,
                      const struct report_options *report);

/* Fills `events` with the chosen event and then the others that have samples; returns how many. */
size_t annotation_events(const struct profile *profile, uint32_t chosen,
                         uint32_t events[ANNOTATED_EVENTS_MAX]);

/* It is about a source file or its lines, and casts no doubt on the numbers. */
bool note_is_of_source(const struct note *note);
/* Appends what is wrong, with the numbers first. */
void annotation_notes(const struct annotation *annotation, note_vec *out);
