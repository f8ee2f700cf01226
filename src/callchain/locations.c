#include "callchain/locations.h"

#include "base/arena.h"
#include "base/sort.h"

/* Debug names are held back for this many rounds, so that the locations that came while the debug
 * data loaded change together with the rest. */
enum { ROUNDS_HELD_BACK = 2 };

struct lookup {
    location_id id;
    file_off offset;
    const struct frames *frames;
};

typedef VEC(struct lookup) lookup_vec;

/* Each pass goes through an object's locations in the order in which they came. */
struct pass {
    size_t submitted;
    bool is_busy;
};

struct object_work {
    struct object *object;
    u32_vec ids;
    struct pass passes[2]; /* by enum symbol_depth */
    bool shows_debug;
    lookup_vec held_back;
    unsigned rounds;
    uint32_t generation;
    bool is_listed;
    elf_range_vec wanted; /* for `only_symbol`; like the next, it is the running job's */
    bool knows_wanted;
};

struct symboliser {
    struct jobs *jobs;
    bool progressive;
    VEC(struct object_work *) by_object; /* by object id; may have gaps */
    VEC(struct object_work *) unfinished;
    struct arena arena;
};

struct lookup_job {
    struct locations *locations;
    struct object_work *work;
    enum symbol_depth depth;
    const char *only_symbol;
    lookup_vec lookups;
    VEC(struct range_error) range_errors;
    struct twins_map twins;
};

static struct range_error describe_range_error(struct object *object, const struct lookup *lookup)
{
    struct range_error error = {.location = lookup->id, .address = {lookup->offset.v}};
    object_offset_to_elf(object, lookup->offset, &error.address);
    AUTO_FREE elf_range_vec ranges = {0};
    function_ranges(lookup->frames->items[lookup->frames->count - 1].function, &ranges);
    if (ranges.count)
        error.function = (struct elf_range){ranges.items[0].start, vec_last(&ranges).end};
    return error;
}

static int compare_offsets(const void *a, const void *b)
{
    return COMPARE(((const struct lookup *)a)->offset.v, ((const struct lookup *)b)->offset.v);
}

static bool is_called(const char *name, void *symbol)
{
    return !strcmp(name, symbol);
}

static void find_wanted(struct object *object, const char *name, elf_range_vec *out)
{
    AUTO_FREE symbol_vec symbols = {0};
    AUTO_FREE function_vec functions = {0};
    if (!object_is_kernel(object))
        object_find_symbols(object, name, &symbols);
    if (symbols.count)
        object_match_functions(object, is_called, (void *)name, &functions);
    vec_each (symbol, &symbols) {
        const struct function *host = object_host_at(object, symbol->range.start, DEPTH_DEBUG);
        if (!vec_has(&functions, host))
            vec_push(&functions, host);
    }
    vec_each (function, &functions)
        function_ranges(*function, out);
}

static bool ranges_hold(const elf_range_vec *ranges, elf_addr address)
{
    size_t count = vec_bisect(range, ranges, range->start.v <= address.v);
    return count && address.v < ranges->items[count - 1].end.v;
}

/* A symbol may reach further than the debug data says, which is reported as a range error. */
static bool is_wanted(struct object_work *work, const char *symbol, file_off offset)
{
    if (!work->knows_wanted)
        find_wanted(work->object, symbol, &work->wanted);
    work->knows_wanted = true;
    elf_addr address;
    struct elf_range extent;
    return work->wanted.count && object_offset_to_elf(work->object, offset, &address) &&
           (ranges_hold(&work->wanted, address) ||
            (object_extent_at(work->object, address, &extent) &&
             ranges_hold(&work->wanted, extent.start)));
}

static void run_lookups(void *argument)
{
    struct lookup_job *job = argument;
    struct object *object = job->work->object;
    vec_sort_by(lookup, &job->lookups, lookup->offset.v, compare_offsets);
    vec_each (lookup, &job->lookups) {
        if (job->only_symbol && !is_wanted(job->work, job->only_symbol, lookup->offset))
            continue;
        lookup->frames = object_frames_at(object, lookup->offset, job->depth);
        if (lookup->frames->out_of_range && job->depth == DEPTH_DEBUG)
            vec_push(&job->range_errors, describe_range_error(object, lookup));
        elf_addr address;
        struct twins twins;
        if (job->depth == DEPTH_DEBUG && object_offset_to_elf(object, lookup->offset, &address) &&
            object_twins_at(object, address, &twins))
            *twins_map_insert(&job->twins, lookup->id, NULL) = twins;
    }
}

static void keep_range_error(struct locations *locations, const struct range_error *error)
{
    const struct location *place = &locations->places.items[error->location];
    vec_each (known, &locations->range_errors) {
        const struct location *other = &locations->places.items[known->location];
        if (other->object == place->object && other->mapping_start.v == place->mapping_start.v)
            return;
    }
    vec_push(&locations->range_errors, *error);
}

static void publish(struct locations *locations, const lookup_vec *lookups)
{
    vec_each (lookup, lookups)
        locations->frames.items[lookup->id] = lookup->frames;
    locations->version++;
}

/* A function must never show under its symbol's record and its debug record at once. */
static void take_debug_names(struct locations *locations, struct object_work *work,
                             const lookup_vec *lookups)
{
    if (work->shows_debug) {
        publish(locations, lookups);
        return;
    }
    vec_each (lookup, lookups)
        vec_push(&work->held_back, *lookup);
    size_t covered = work->passes[DEPTH_DEBUG].submitted;
    if (covered < work->ids.count && ++work->rounds < ROUNDS_HELD_BACK)
        return;
    for (size_t i = covered; i < work->ids.count; i++)
        locations->frames.items[work->ids.items[i]] = NULL;
    publish(locations, &work->held_back);
    vec_free(&work->held_back);
    work->shows_debug = true;
}

static void name_as_unknown(struct lookup_job *job)
{
    struct frames *unknown =
        arena_alloc(&job->locations->symboliser->arena, sizeof *unknown + sizeof *unknown->items);
    unknown->count = 1;
    unknown->items[0].function = object_named_function(job->work->object, "[unknown]");
    vec_each (lookup, &job->lookups)
        lookup->frames = lookup->frames ?: unknown;
}

static void finish_lookups(void *argument)
{
    struct lookup_job *job = argument;
    if (job->only_symbol)
        name_as_unknown(job);
    job->work->passes[job->depth].is_busy = false;
    if (job->depth == DEPTH_DEBUG)
        take_debug_names(job->locations, job->work, &job->lookups);
    else if (!job->work->shows_debug)
        publish(job->locations, &job->lookups);
    vec_each (error, &job->range_errors)
        keep_range_error(job->locations, error);
    map_each (slot, &job->twins)
        *twins_map_insert(&job->locations->twins.untold, slot->key, NULL) = slot->value;
    twins_map_free(&job->twins);
    vec_free(&job->range_errors);
    vec_free(&job->lookups);
    free(job);
}

static void start_pass(struct locations *locations, struct object_work *work,
                       enum symbol_depth depth)
{
    struct pass *pass = &work->passes[depth];
    if (pass->is_busy || pass->submitted == work->ids.count)
        return;
    struct lookup_job *job = NEW(struct lookup_job, .locations = locations, .work = work,
                                 .depth = depth, .only_symbol = locations->only_symbol);
    for (; pass->submitted < work->ids.count; pass->submitted++) {
        location_id id = work->ids.items[pass->submitted];
        const struct location *place = &locations->places.items[id];
        file_off offset = {place->offset.v - (place->is_return && place->offset.v > 0)};
        vec_push(&job->lookups, (struct lookup){.id = id, .offset = offset});
    }
    pass->is_busy = true;
    jobs_submit(locations->symboliser->jobs, run_lookups, finish_lookups, job);
}

static void list_as_unfinished(struct symboliser *symboliser, struct object_work *work)
{
    if (!work->is_listed)
        vec_push(&symboliser->unfinished, work);
    work->is_listed = true;
}

void locations_review(struct locations *locations)
{
    vec_each (each, &locations->symboliser->by_object) {
        struct object_work *work = *each;
        if (!work || work->passes[DEPTH_DEBUG].is_busy)
            continue;
        uint32_t generation = object_generation(work->object);
        if (generation != work->generation) {
            work->generation = generation;
            work->passes[DEPTH_DEBUG].submitted = 0;
            list_as_unfinished(locations->symboliser, work);
        }
    }
}

void locations_name_all(struct locations *locations)
{
    locations->only_symbol = NULL;
    vec_each (work, &locations->symboliser->by_object) {
        if (*work) {
            (*work)->passes[DEPTH_DEBUG].submitted = 0;
            list_as_unfinished(locations->symboliser, *work);
        }
    }
}

void locations_resolve(struct locations *locations)
{
    struct symboliser *symboliser = locations->symboliser;
    vec_each (work, &symboliser->unfinished)
        if (!(*work)->shows_debug)
            start_pass(locations, *work, DEPTH_SYMBOLS);
    size_t kept = 0;
    vec_each (each, &symboliser->unfinished) {
        struct object_work *work = *each;
        /* The first quick names go ahead of the slow load, which would take their core. */
        bool awaits_first_names =
            !work->shows_debug && !locations->frames.items[work->ids.items[0]];
        if (!awaits_first_names)
            start_pass(locations, work, DEPTH_DEBUG);
        work->is_listed = awaits_first_names || work->passes[DEPTH_DEBUG].is_busy;
        if (work->is_listed)
            symboliser->unfinished.items[kept++] = work;
    }
    symboliser->unfinished.count = kept;
    touches_resolve(locations);
}

bool locations_are_pending(const struct locations *locations)
{
    return locations->symboliser->unfinished.count > 0 || touches_are_pending(locations);
}

bool locations_is_final(const struct locations *locations, location_id id)
{
    const struct symboliser *symboliser = locations->symboliser;
    uint32_t object = locations->places.items[id].object->id;
    const struct object_work *work =
        object < symboliser->by_object.count ? symboliser->by_object.items[object] : NULL;
    return locations->frames.items[id] && (!work || work->shows_debug);
}

location_id locations_add_with_frames(struct locations *locations, const struct location *place,
                                      const struct frames *frames)
{
    vec_push(&locations->places, *place);
    vec_push(&locations->frames, frames);
    return (location_id)locations->places.count - 1;
}

location_id locations_add(struct locations *locations, const struct location *place)
{
    struct symboliser *symboliser = locations->symboliser;
    if (place->object->id >= symboliser->by_object.count)
        vec_resize(&symboliser->by_object, (size_t)place->object->id + 1);
    struct object_work **work = &symboliser->by_object.items[place->object->id];
    if (!*work) {
        *work = arena_alloc(&symboliser->arena, sizeof **work);
        **work = (struct object_work){.object = place->object,
                                      .shows_debug = !symboliser->progressive,
                                      .generation = object_generation(place->object)};
    }
    list_as_unfinished(symboliser, *work);
    return *vec_push(&(*work)->ids, locations_add_with_frames(locations, place, NULL));
}

location_id locations_add_named(struct locations *locations, const struct frame *frames,
                                uint32_t count)
{
    struct frames *copy =
        arena_alloc(&locations->symboliser->arena, sizeof *copy + count * sizeof *frames);
    copy->count = count;
    memcpy(copy->items, frames, count * sizeof *frames);
    return locations_add_with_frames(
        locations, &(struct location){.object = frames[0].function->object}, copy);
}

struct locations *locations_new(struct object_store *objects, struct jobs *jobs, bool progressive)
{
    static const char *const marks[LOCATION_MARKS] = {
        [LOCATION_TRUNCATED] = "[truncated]", [LOCATION_OUTSIDE] = "[outside own code]"};
    struct locations *locations = xcalloc(1, sizeof *locations);
    locations->symboliser = xcalloc(1, sizeof *locations->symboliser);
    locations->touches.jobs = locations->symboliser->jobs = jobs;
    locations->symboliser->progressive = progressive;
    struct object *nowhere = object_store_get(
        objects, &(struct object_key){.kind = OBJECT_UNKNOWN, .path = "[unknown]"});
    for (size_t i = 0; i < LOCATION_MARKS; i++) {
        struct frame mark = {.function = object_named_function(nowhere, marks[i])};
        locations_add_named(locations, &mark, 1);
    }
    return locations;
}

void locations_free(struct locations *locations)
{
    if (!locations)
        return;
    struct symboliser *symboliser = locations->symboliser;
    vec_each (work, &symboliser->by_object) {
        if (*work) {
            vec_free(&(*work)->ids);
            vec_free(&(*work)->wanted);
            vec_free(&(*work)->held_back);
        }
    }
    vec_free(&symboliser->by_object);
    vec_free(&symboliser->unfinished);
    arena_free(&symboliser->arena);
    free(symboliser);
    touches_free(&locations->touches);
    vec_free(&locations->places);
    vec_free(&locations->frames);
    vec_free(&locations->range_errors);
    twin_locations_free(&locations->twins);
    free(locations);
}
