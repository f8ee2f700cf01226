#include "export/annotation/annotation.h"

#include "annotate/lookup.h"
#include "base/intern.h"
#include "base/text.h"
#include "export/annotation/formats.h"
#include "theme/theme.h"

/* Without a symbol, this many functions at most, and past the first only those with this share. */
enum { HOTTEST_FUNCTIONS = 10 };
#define HOT_FUNCTION_PERCENT 1.0

struct annotation_job {
    struct output *output;
    enum format format;
    const struct annotate_options *options;
    const struct report_options *report;
    struct selection *selections[ANNOTATED_EVENTS_MAX];
    size_t event_count;
    const char *scope;
    struct listing_accesses *begun;
    struct json json;
    size_t written;
    string_vec skipped; /* why hot functions were left out; interned */
};

size_t annotation_events(const struct profile *profile, uint32_t chosen,
                         uint32_t events[ANNOTATED_EVENTS_MAX])
{
    size_t count = 0;
    events[count++] = chosen;
    for (uint32_t event = 0; event < profile->listed_events && count < ANNOTATED_EVENTS_MAX;
         event++)
        if (event != chosen && profile->events.items[event].samples)
            events[count++] = event;
    return count;
}

bool note_is_of_source(const struct note *note)
{
    return text_starts_with(note->problem, "source-") || !strcmp(note->problem, "no-debug-info");
}

void annotation_notes(const struct annotation *annotation, note_vec *out)
{
    if (annotation->event_count)
        costs_add_notes(annotation->events[0].costs, out);
    for (int of_source = 0; of_source < 2; of_source++)
        vec_each (note, &annotation->listing->notes)
            if (note_is_of_source(note) == of_source)
                vec_push(out, *note);
}

static struct json begin_json(struct output *output)
{
    struct json json = {.out = &output->text, .line_depth = 2};
    json_begin_object(&json, NULL);
    json_int(&json, "schema", 1);
    return json;
}

void annotation_write(struct output *output, enum format format,
                      const struct annotation *annotation, const struct annotate_options *options,
                      const struct report_options *report)
{
    if (format == FORMAT_JSON) {
        struct json json = begin_json(output);
        annotation_write_json(output, &json, annotation);
        json_end_object(&json);
    } else {
        annotation_write_text(output, annotation, options, report);
    }
}

/* In JSON the first function is the document itself, and the others are its "more". */
static void write_next(struct annotation_job *job, const struct annotation *annotation)
{
    if (job->format != FORMAT_JSON) {
        buf_puts(&job->output->text, job->written ? "\n\n" : "");
        annotation_write_text(job->output, annotation, job->options, job->report);
    } else if (!job->written) {
        job->json = begin_json(job->output);
        annotation_write_json(job->output, &job->json, annotation);
        json_begin_array(&job->json, "more");
    } else {
        json_begin_object(&job->json, NULL);
        annotation_write_json(job->output, &job->json, annotation);
        json_end_object(&job->json);
    }
    job->written++;
}

static void weigh_events(const struct annotation_job *job, struct annotation *annotation)
{
    for (size_t i = 0; i < job->event_count; i++) {
        const struct selection *selection = job->selections[i];
        struct costs *costs = costs_new(annotation->listing);
        costs->without_calls = job->format != FORMAT_JSON && job->report->children == CHILDREN_OFF;
        costs_weigh(costs, selection);
        annotation->events[i].name = selection->profile->events.items[selection->event].name;
        annotation->events[i].costs = costs;
    }
}

static struct error *write_function(struct annotation_job *job, const struct function *function)
{
    struct annotation annotation = {.event_count = job->event_count, .scope = job->scope};
    struct listing *listing = NULL;
    bool shows_code = job->format == FORMAT_JSON || !job->options->hide_assembly;
    if (job->begun) {
        annotation.accesses = *job->begun;
        *job->begun = (struct listing_accesses){0};
    }
    if (shows_code)
        listing_accesses_begin(&annotation.accesses, function->object, function->linkage_name);
    struct error *error = listing_build(function, job->options, &listing);
    annotation.listing = listing;
    if (!error)
        weigh_events(job, &annotation);
    if (!error && shows_code) {
        listing_accesses_ask(&annotation.accesses, listing, annotation.events[0].costs);
        listing_accesses_find(&annotation.accesses);
    }
    if (!error)
        write_next(job, &annotation);
    for (size_t i = 0; i < job->event_count; i++)
        costs_free(annotation.events[i].costs);
    listing_accesses_free(&annotation.accesses);
    listing_free(listing);
    return error;
}

static void skip(struct annotation_job *job, const struct error *error)
{
    vec_push(&job->skipped, intern(error->message));
    if (job->format == FORMAT_JSON)
        return;
    buf_puts(&job->output->text, job->written ? "\n" : "");
    theme_add(&job->output->text, job->report->colours, SET_WARNING, "Not annotated: ");
    theme_add(&job->output->text, job->report->colours, SET_WARNING, error->message);
    buf_puts(&job->output->text, job->written ? "\n" : "\n\n");
}

/* One function without code, such as the kernel's, does not cost the others. */
static struct error *write_hottest(struct annotation_job *job, struct profile *profile,
                                   const struct filter *filter)
{
    struct selection *selection = profile_select(profile, filter);
    struct rows *rows = rows_build(selection, KEY_SYMBOL);
    double least = MAX(HOT_FUNCTION_PERCENT, job->report->percent_limit) / 100;
    for (size_t i = 0; i < MIN(rows->list.count, HOTTEST_FUNCTIONS); i++) {
        const struct row *row = &rows->list.items[i];
        if (row->self.samples <= 0 || (i > 0 && selection_share(selection, row->self) < least))
            break;
        struct error *error = write_function(job, row->key.function);
        if (error)
            skip(job, error);
        error_free(error);
    }
    rows_free(rows);
    selection_free(selection);
    if (job->written)
        return NULL;
    return job->skipped.count
               ? error_new("%s", job->skipped.items[0])
               : error_new(
                     "there are no samples to annotate; check the filters, or record for longer");
}

static void end_functions(struct annotation_job *job)
{
    json_end_array(&job->json);
    json_begin_array(&job->json, "skipped");
    vec_each (reason, &job->skipped)
        json_string(&job->json, NULL, *reason);
    json_end_array(&job->json);
    json_end_object(&job->json);
}

static bool chooses_some(const struct filter *filter)
{
    return filter_keys(filter) || filter->range.end;
}

struct error *export_annotation(struct output *output, enum format format, struct session *session,
                                const struct filter *filter, const char *symbol,
                                struct listing_accesses *begun,
                                const struct annotate_options *options,
                                const struct report_options *report)
{
    struct error *error = format_check_plain(format, "an annotation");
    if (error)
        return error;
    if (!session->profile->events.count)
        return error_new("there are no samples to annotate; record for longer");
    struct annotation_job job = {
        output,         format,
        options,        report,
        .begun = begun, .scope = chooses_some(filter) ? "those that the filters choose" : NULL};
    /* Filters on the leaf choose functions here. On samples they would hide the callees' cost. */
    struct filter unsplit = *filter;
    unsplit.split = 0;
    struct filter samples = unsplit;
    samples.dsos = samples.symbols = (string_vec){0};
    samples.kernel_only = false;
    uint32_t events[ANNOTATED_EVENTS_MAX];
    job.event_count = annotation_events(session->profile, filter->event, events);
    for (size_t i = 0; i < job.event_count; i++) {
        samples.event = events[i];
        job.selections[i] = profile_select(session->profile, &samples);
    }

    const struct function *function = NULL;
    error = symbol ? lookup_in_profile(job.selections[0], filter->dsos, symbol, &function)
                   : write_hottest(&job, session->profile, &unsplit);
    if (symbol && !error)
        error = write_function(&job, function);
    if (job.written && format == FORMAT_JSON)
        end_functions(&job);
    vec_free(&job.skipped);
    for (size_t i = 0; i < job.event_count; i++)
        selection_free(job.selections[i]);
    return error;
}
