#include "export/annotation/formats.h"
#include "export/json/report.h"

static void add_figures(struct json *json, struct weight self, struct weight total)
{
    json_amount(json, "samples", self.samples);
    json_amount(json, "self", self.period);
    json_amount(json, "total", total.period);
}

static void add_cost(struct json *json, const struct annotation *annotation, struct cost_key key)
{
    struct cost cost =
        annotation->event_count ? costs_at(annotation->events[0].costs, key) : (struct cost){0};
    add_figures(json, cost.self, cost.total);
    if (annotation->event_count < 2)
        return;
    json_begin_array(json, "events");
    for (size_t i = 0; i < annotation->event_count; i++) {
        cost = costs_at(annotation->events[i].costs, key);
        json_begin_object(json, NULL);
        add_figures(json, cost.self, cost.total);
        json_end_object(json);
    }
    json_end_array(json);
}

static void add_place(struct json *json, const char *file, uint32_t line)
{
    json_string(json, "file", file);
    json_uint(json, "line", line);
}

static void add_frames(struct json *json, const struct frames *frames)
{
    add_place(json, frames->items[0].file, frames->items[0].line);
    json_begin_array(json, "inlined");
    for (uint32_t i = 0; i + 1 < frames->count; i++)
        json_string(json, NULL, frames->items[i].function->name);
    json_end_array(json);
    json_begin_array(json, "inlined_at");
    for (uint32_t i = 1; i < frames->count; i++) {
        json_begin_object(json, NULL);
        json_string(json, "symbol", frames->items[i].function->name);
        add_place(json, frames->items[i].file, frames->items[i].line);
        json_end_object(json);
    }
    json_end_array(json);
}

static void add_if_known(struct json *json, const char *key, bool is_known, uint64_t number)
{
    if (is_known)
        json_uint(json, key, number);
    else
        json_null(json, key);
}

static void add_access(struct json *json, const struct memory_access *access)
{
    static const char *const kinds[] = {[ACCESS_DATA] = "data",
                                        [ACCESS_STACK] = "stack",
                                        [ACCESS_CANARY] = "canary",
                                        [ACCESS_CONSTANT] = "constant"};
    json_begin_object(json, "memory");
    json_string(json, "expression", access->expression);
    json_string(json, "type", access->type);
    json_string(json, "field", access->field);
    add_if_known(json, "offset", access->type, access->offset);
    json_string(json, "kind", kinds[access->kind]);
    json_end_object(json);
}

static void add_instruction(struct json *json, const struct annotation *annotation, uint32_t index)
{
    const struct listing_instruction *instruction = &annotation->listing->instructions.items[index];
    json_begin_object(json, NULL);
    json_address(json, "address", instruction->address.v);
    json_uint(json, "size", instruction->size);
    if (instruction->target_name || instruction->data_name) {
        char *text = instruction->target_name
                         ? xasprintf("%s <%s>", instruction->text, instruction->target_name)
                         : xasprintf("%s # %s", instruction->text, instruction->data_name);
        json_string(json, "text", text);
        free(text);
    } else {
        json_string(json, "text", instruction->text);
    }
    add_frames(json, instruction->frames);
    if (instruction->has_target)
        json_address(json, "target", instruction->target.v);
    else
        json_null(json, "target");
    if (instruction->target_name)
        json_string(json, "target_symbol", instruction->target_name);
    if (listing_access(&annotation->accesses, index))
        add_access(json, listing_access(&annotation->accesses, index));
    add_cost(json, annotation, (struct cost_key){COST_INSTRUCTION, index});
    json_end_object(json);
}

static int compare_lines(const void *left, const void *right, void *all)
{
    const struct listing_line *lines = all;
    struct listing_line a = lines[*(const uint32_t *)left], b = lines[*(const uint32_t *)right];
    return a.file != b.file ? COMPARE(a.file, b.file) : COMPARE(a.number, b.number);
}

static void add_lines(struct output *output, struct json *json, const struct annotation *annotation)
{
    const struct listing *listing = annotation->listing;
    AUTO_FREE u32_vec order = {0};
    for (uint32_t i = 0; i < listing->lines.count; i++)
        vec_push(&order, i);
    qsort_r(order.items, order.count, sizeof *order.items, compare_lines, listing->lines.items);

    json_begin_array(json, "lines");
    vec_each (index, &order) {
        struct listing_line line = listing->lines.items[*index];
        const struct source_file *source = listing_source(listing, line);
        json_begin_object(json, NULL);
        add_place(json, source ? source->name : NULL, line.number);
        json_string(json, "text", source ? source_file_line(source, line.number) : NULL);
        add_cost(json, annotation, (struct cost_key){COST_LINE, *index});
        json_end_object(json);
        output_flush(output);
    }
    json_end_array(json);
}

static void add_loops(struct json *json, const struct annotation *annotation)
{
    const struct listing *listing = annotation->listing;
    json_begin_array(json, "loops");
    for (uint32_t i = 0; i < listing->graph.loops.count; i++) {
        const struct flow_loop *loop = &listing->graph.loops.items[i];
        unsigned depth = 1;
        for (uint32_t at = loop->outer; at != NO_INDEX; at = listing->graph.loops.items[at].outer)
            depth++;
        json_begin_object(json, NULL);
        json_address(json, "address", listing->instructions.items[loop->first].address.v);
        json_uint(json, "depth", depth);
        json_string(json, "compiled", loop_style_name(loop->style));
        add_if_known(json, "vector_bits", loop->style != LOOP_SCALAR, 8 * loop->vector_bytes);
        add_if_known(json, "lanes", loop->lanes, loop->lanes);
        add_if_known(json, "move_bits", loop->style == LOOP_SCALAR && loop->vector_bytes,
                     8 * loop->vector_bytes);
        add_cost(json, annotation, (struct cost_key){COST_LOOP, i});
        json_end_object(json);
    }
    json_end_array(json);
}

static void add_health(struct json *json, const struct annotation *annotation)
{
    AUTO_FREE note_vec notes = {0};
    annotation_notes(annotation, &notes);
    json_begin_array(json, "health");
    vec_each (note, &notes) {
        json_begin_object(json, NULL);
        json_note(json, note);
        json_end_object(json);
    }
    json_end_array(json);
}

void annotation_write_json(struct output *output, struct json *json,
                           const struct annotation *annotation)
{
    const struct listing *listing = annotation->listing;
    const struct costs *costs = annotation->event_count ? annotation->events[0].costs : NULL;
    json_string(json, "symbol", listing->function->name);
    json_string(json, "dso", listing->function->object->name);
    struct cost whole = costs ? costs->whole : (struct cost){0};
    add_figures(json, whole.own, whole.total);
    json_amount(json, "range_errors", costs ? costs->outside.samples : 0);
    json_begin_array(json, "events");
    for (size_t i = 0; i < annotation->event_count; i++) {
        whole = annotation->events[i].costs->whole;
        json_begin_object(json, NULL);
        json_string(json, "name", annotation->events[i].name);
        add_figures(json, whole.own, whole.total);
        json_end_object(json);
    }
    json_end_array(json);

    json_begin_array(json, "instructions");
    for (uint32_t i = 0; i < listing->instructions.count && !output->failure; i++) {
        add_instruction(json, annotation, i);
        output_flush(output);
    }
    json_end_array(json);
    add_lines(output, json, annotation);
    add_loops(json, annotation);
    add_health(json, annotation);
}
