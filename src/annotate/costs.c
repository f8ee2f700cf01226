#include "annotate/costs.h"

#include <inttypes.h>

#include "profile/own_code.h"

/* Besides an instruction's index, or NO_INDEX for another object. */
#define SAME_OBJECT (NO_INDEX - 1)

struct cost_tables {
    u32_vec places;    /* by location */
    u32_vec main_runs; /* by origin */
    struct cost *costs;
    /* For each cost, the end of the last subtree that was added to its total. Nodes come in
     * preorder, so a node before that is a recursion, and has been counted. */
    uint32_t *counted_until;
    size_t count;
};

static void choose_main_runs(struct costs *costs)
{
    const struct listing *listing = costs->listing;
    const struct cost *runs = costs->by_kind[COST_RUN];
    u32_vec *main_runs = &costs->tables->main_runs;
    memset(main_runs->items, 0xff, main_runs->count * sizeof *main_runs->items);
    for (uint32_t run = 0; run < listing->runs.count; run++) {
        uint32_t *best = &main_runs->items[listing->runs.items[run].origin];
        if (*best == NO_INDEX || runs[run].total.period > runs[*best].total.period)
            *best = run;
    }
}

struct costs *costs_new(const struct listing *listing)
{
    const size_t counts[COST_KINDS] = {
        [COST_INSTRUCTION] = listing->instructions.count,
        [COST_LINE] = listing->lines.count,
        [COST_ORIGIN] = listing->origins.count,
        [COST_CALLEE] = listing->origins.count,
        [COST_RUN] = listing->runs.count,
        [COST_LOOP] = listing->graph.loops.count,
    };
    struct cost_tables *tables = xcalloc(1, sizeof *tables);
    for (size_t kind = 0; kind < COST_KINDS; kind++)
        tables->count += counts[kind];
    tables->costs = xcalloc(tables->count, sizeof *tables->costs);
    tables->counted_until = xcalloc(tables->count, sizeof *tables->counted_until);

    struct costs *costs = xcalloc(1, sizeof *costs);
    costs->listing = listing;
    costs->tables = tables;
    for (size_t kind = 0, at = 0; kind < COST_KINDS; at += counts[kind++])
        costs->by_kind[kind] = tables->costs + at;
    vec_resize(&tables->main_runs, listing->origins.count);
    choose_main_runs(costs);
    return costs;
}

void costs_free(struct costs *costs)
{
    if (!costs)
        return;
    vec_free(&costs->tables->places);
    vec_free(&costs->tables->main_runs);
    free(costs->tables->costs);
    free(costs->tables->counted_until);
    free(costs->tables);
    free(costs);
}

static bool address_of(const struct location *place, elf_addr *out)
{
    return object_offset_to_elf(place->object, (file_off){place->offset.v - place->is_return}, out);
}

static uint32_t place_location(const struct listing *listing, const struct location *place,
                               const struct frames *frames)
{
    const struct function *function = listing->function;
    bool is_own = frames && frames_include(frames, function);
    if (listing->is_outline)
        return is_own ? 0 : NO_INDEX;
    /* Twins share their addresses, but not their samples. */
    if (place->object != function->object || (place->is_twin ? !is_own : listing->is_twin))
        return NO_INDEX;
    elf_addr address;
    uint32_t index = address_of(place, &address) ? listing_find(listing, address) : NO_INDEX;
    /* One symbol may lie within another. */
    bool is_inside =
        index != NO_INDEX &&
        (place->is_twin || frames_include(listing->instructions.items[index].frames, function));
    return is_inside ? index : SAME_OBJECT;
}

static void place_new_locations(struct costs *costs, const struct selection *selection)
{
    u32_vec *places = &costs->tables->places;
    const struct location *all = selection->profile->locations->places.items;
    /* What a location in generated code stands for may become known later. */
    if (costs->listing->function->object->kind == OBJECT_JIT)
        places->count = 0;
    while (places->count < selection->location_count)
        vec_push(places, place_location(costs->listing, &all[places->count],
                                        selection->frames[places->count]));
}

/* A node of the selection, as it is added to the costs. */
struct visit {
    uint32_t node, end;
    struct weight self, total;
};

static void add_once(struct cost *cost, uint32_t *counted_until, const struct visit *visit,
                     bool is_self)
{
    if (is_self)
        weight_add(&cost->self, visit->self);
    weight_add(&cost->own, visit->self);
    if (visit->node >= *counted_until) {
        weight_add(&cost->total, visit->total);
        *counted_until = visit->end;
    }
}

static void add(struct costs *costs, enum cost_kind kind, uint32_t index, const struct visit *visit,
                bool is_self)
{
    struct cost *cost = &costs->by_kind[kind][index];
    add_once(cost, &costs->tables->counted_until[cost - costs->tables->costs], visit, is_self);
}

/* Whether an origin further in, from `inner` up to but without `origin`, has the same line. */
static bool line_recurs(const struct listing *listing, uint32_t inner, uint32_t origin)
{
    const struct listing_origin *origins = listing->origins.items;
    while (inner != origin && origins[inner].line != origins[origin].line)
        inner = origins[inner].parent;
    return inner != origin;
}

/* The origin that has an instruction's self weight: among own code, the innermost own one. */
static uint32_t charged_origin(const struct listing *listing, uint32_t index,
                               const struct selection *selection, location_id location)
{
    const struct listing_origin *origins = listing->origins.items;
    uint32_t innermost = listing->instructions.items[index].origin, origin = innermost;
    if (selection->frames[location] == selection->profile->locations->frames.items[location])
        return innermost;
    while (origin != NO_INDEX &&
           origins[origin].function != selection->frames[location]->items[0].function)
        origin = origins[origin].parent;
    return origin == NO_INDEX ? innermost : origin;
}

static void add_instruction(struct costs *costs, uint32_t index, uint32_t charged,
                            const struct visit *visit)
{
    const struct listing *listing = costs->listing;
    const struct listing_instruction *instruction = &listing->instructions.items[index];
    add(costs, COST_INSTRUCTION, index, visit, true);
    for (uint32_t origin = instruction->origin; origin != NO_INDEX;
         origin = listing->origins.items[origin].parent) {
        bool is_innermost = origin == charged;
        add(costs, COST_ORIGIN, origin, visit, is_innermost);
        add(costs, COST_CALLEE, listing->origins.items[origin].scope, visit, is_innermost);
        if (!line_recurs(listing, instruction->origin, origin))
            add(costs, COST_LINE, listing->origins.items[origin].line, visit, is_innermost);
    }
    for (uint32_t run = instruction->run; run != NO_INDEX; run = listing->runs.items[run].outer)
        add(costs, COST_RUN, run, visit, listing->runs.items[run].origin == charged);
    for (uint32_t loop = instruction->loop; loop != NO_INDEX;
         loop = listing->graph.loops.items[loop].outer)
        add(costs, COST_LOOP, loop, visit, true);
}

static void add_if_outside(struct costs *costs, const struct selection *selection, uint32_t node)
{
    location_id location = selection->nodes.items[node].location;
    const struct frames *frames = selection->frames[location];
    struct weight self = selection_self(selection, node);
    for (uint32_t i = 0; self.samples > 0 && i < frames->count; i++) {
        if (frames->items[i].function != costs->listing->function)
            continue;
        const struct location *place = &selection->profile->locations->places.items[location];
        if (!address_of(place, &costs->outside_address))
            costs->outside_address.v = place->offset.v;
        weight_add(&costs->outside, self);
        return;
    }
}

void costs_weigh(struct costs *costs, const struct selection *selection)
{
    const struct listing *listing = costs->listing;
    struct cost_tables *tables = costs->tables;
    selection = selection_showing(selection, listing->function);
    memset(tables->costs, 0, tables->count * sizeof *tables->costs);
    memset(tables->counted_until, 0, tables->count * sizeof *tables->counted_until);
    costs->whole = (struct cost){0};
    costs->outside = (struct weight){0};
    costs->overall = selection->total;
    costs->is_own_code = selection->with_libraries;
    place_new_locations(costs, selection);

    uint32_t whole_until = 0;
    for (uint32_t node = 0; node < selection->nodes.count; node++) {
        const struct selection_node *at = &selection->nodes.items[node];
        uint32_t index = tables->places.items[at->location];
        if (index == SAME_OBJECT)
            add_if_outside(costs, selection, node);
        if (index >= SAME_OBJECT)
            continue;
        uint32_t end = costs->without_calls ? node + 1 : at->end;
        struct visit visit = {node, end, selection_self(selection, node),
                              selection_between(selection, node, end)};
        uint32_t origin = charged_origin(listing, index, selection, at->location);
        add_instruction(costs, index, origin, &visit);
        add_once(&costs->whole, &whole_until, &visit,
                 listing->origins.items[origin].parent == NO_INDEX);
    }
    choose_main_runs(costs);
}

bool costs_is_repeat(const struct costs *costs, struct cost_key key)
{
    return key.kind == COST_RUN &&
           costs->tables->main_runs.items[costs->listing->runs.items[key.index].origin] !=
               key.index;
}

struct cost costs_at(const struct costs *costs, struct cost_key key)
{
    if (key.kind == COST_NONE || costs_is_repeat(costs, key))
        return (struct cost){0};
    if (key.kind == COST_RUN)
        return costs->by_kind[COST_ORIGIN][costs->listing->runs.items[key.index].origin];
    if (key.kind == COST_CALLEE)
        key.index = costs->listing->origins.items[key.index].scope;
    return costs->by_kind[key.kind][key.index];
}

static bool only_calls(const struct costs *costs)
{
    return costs->whole.own.period < costs->whole.total.period / 20;
}

double costs_own_share(const struct costs *costs, struct weight weight)
{
    if (only_calls(costs) || costs->whole.own.period <= 0)
        return costs_share(costs, weight);
    return weight.period / costs->whole.own.period;
}

double costs_heat(const struct costs *costs, struct cost cost)
{
    return only_calls(costs) ? cost.total.period : cost.own.period;
}

uint32_t costs_instruction_of(const struct costs *costs, location_id location)
{
    const u32_vec *places = &costs->tables->places;
    bool is_inside = location < places->count && places->items[location] < SAME_OBJECT;
    return is_inside ? places->items[location] : NO_INDEX;
}

void costs_add_notes(const struct costs *costs, note_vec *notes)
{
    const struct function *function = costs->listing->function;
    if (costs->outside.samples >= 0.5)
        notes_add(notes, "range-error", function->object->name,
                  "check that the file and its debug data are those that ran",
                  "%.0f samples of %s lie outside the listed code, as at 0x%" PRIx64
                  ", and are left out",
                  costs->outside.samples, function->name, costs->outside_address.v);
}
