#include "callchain/touches.h"

#include "base/intern.h"
#include "base/shorten.h"
#include "callchain/locations.h"

/* One object's. Its job, while there is one, has `finder`, `asked` and `lookups`. */
struct touch_work {
    struct locations *locations;
    struct object *object;
    struct access_finder *finder;
    uint32_t generation;
    u32_vec ids; /* of its locations */
    size_t submitted;
    bool is_busy;
    VEC(file_off) asked; /* for the ids just before `submitted` */
    VEC(struct access_lookup) lookups;
};

static struct touched reason(const char *text)
{
    return (struct touched){.type = interned_number(intern(text))};
}

struct touched touched_of(const struct memory_access *access)
{
    static const char *const reasons[] = {
        [ACCESS_UNREAD] = "(unknown)",      [ACCESS_NONE] = "(no memory access)",
        [ACCESS_DATA] = "(unknown)",        [ACCESS_STACK] = "(stack operation)",
        [ACCESS_CANARY] = "(stack canary)", [ACCESS_CONSTANT] = "(constant)",
    };
    if (!access->type)
        return reason(reasons[access->kind]);
    return (struct touched){interned_number(access->type), interned_number(access->field),
                            access->member_offset, true};
}

void touched_add(struct buf *out, struct touched touched, bool with_member, size_t width,
                 const char *ellipsis)
{
    if (width)
        shorten_name(out, interned_text(touched.type), width, ellipsis);
    else
        buf_puts(out, interned_text(touched.type));
    if (with_member && (touched.field || touched.offset))
        buf_printf(out, " +%u", touched.offset);
    if (with_member && touched.field)
        buf_printf(out, " (%s)", interned_text(touched.field));
}

static void run_lookups(void *argument)
{
    struct touch_work *work = argument;
    work->lookups.count = 0;
    vec_each (offset, &work->asked) {
        struct access_lookup *lookup = vec_push(&work->lookups, (struct access_lookup){0});
        if (!object_offset_to_elf(work->object, *offset, &lookup->address))
            lookup->address.v = offset->v;
    }
    work->finder = work->finder ?: access_finder_new(work->object);
    access_finder_look_up(work->finder, work->lookups.items, work->lookups.count);
}

static void finish_lookups(void *argument)
{
    struct touch_work *work = argument;
    struct touches *touches = &work->locations->touches;
    const uint32_t *id = work->ids.items + work->submitted - work->lookups.count;
    vec_each (lookup, &work->lookups) {
        struct touched *found = &touches->found.items[2 * (size_t)*id++];
        found[0] = touched_of(&lookup->own);
        found[1] = touched_of(&lookup->previous);
    }
    work->is_busy = false;
    touches->busy--;
    work->locations->version++;
}

static void add_location(struct locations *locations, location_id id)
{
    struct touches *touches = &locations->touches;
    const struct location *place = &locations->places.items[id];
    bool has_code = id >= LOCATION_MARKS && place->object->kind != OBJECT_UNKNOWN;
    /* A return address has self time only where library code is charged to its caller. */
    struct touched first = reason(place->is_return ? "(in a call)"
                                  : has_code       ? "(being read)"
                                                   : "(unknown)");
    vec_push(&touches->found, first);
    vec_push(&touches->found, first);
    if (place->is_return || !has_code)
        return;
    if (place->object->id >= touches->by_object.count)
        vec_resize(&touches->by_object, (size_t)place->object->id + 1);
    struct touch_work **work = &touches->by_object.items[place->object->id];
    if (!*work)
        *work = NEW(struct touch_work, locations, place->object,
                    .generation = object_generation(place->object));
    vec_push(&(*work)->ids, id);
}

static void submit(struct touch_work *work)
{
    /* Debug data may have arrived. Generated code changes all the time, and never gets any. */
    if (work->object->kind != OBJECT_JIT && work->generation != object_generation(work->object)) {
        work->generation = object_generation(work->object);
        access_finder_free(work->finder);
        work->finder = NULL;
        work->submitted = 0;
    }
    work->asked.count = 0;
    for (; work->submitted < work->ids.count; work->submitted++)
        vec_push(&work->asked,
                 work->locations->places.items[work->ids.items[work->submitted]].offset);
    if (!work->asked.count)
        return;
    work->is_busy = true;
    work->locations->touches.busy++;
    jobs_submit(work->locations->touches.jobs, run_lookups, finish_lookups, work);
}

void touches_resolve(struct locations *locations)
{
    struct touches *touches = &locations->touches;
    while (touches->is_wanted && touches->found.count < 2 * locations->places.count)
        add_location(locations, touches->found.count / 2);
    vec_each (work, &touches->by_object)
        if (*work && !(*work)->is_busy)
            submit(*work);
}

void touches_want(struct locations *locations)
{
    locations->touches.is_wanted = true;
    touches_resolve(locations);
}

bool touches_are_pending(const struct locations *locations)
{
    const struct touches *touches = &locations->touches;
    return touches->busy ||
           vec_any(work, &touches->by_object, *work && (*work)->submitted < (*work)->ids.count);
}

struct touched touched_at(const struct locations *locations, uint32_t location, bool is_exact)
{
    const struct touches *touches = &locations->touches;
    if (location >= touches->found.count / 2)
        return reason("(being read)");
    return touches->found.items[2 * (size_t)location + !is_exact];
}

void touches_free(struct touches *touches)
{
    vec_each (each, &touches->by_object) {
        struct touch_work *work = *each;
        if (!work)
            continue;
        access_finder_free(work->finder);
        vec_free(&work->ids);
        vec_free(&work->asked);
        vec_free(&work->lookups);
        free(work);
    }
    vec_free(&touches->by_object);
    vec_free(&touches->found);
}
