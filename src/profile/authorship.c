#include "profile/authorship.h"

#include "base/arena.h"
#include "base/intern.h"
#include "base/map.h"
#include "base/text.h"
#include "profile/library_code.h"

struct function_verdict {
    bool is_known, is_own;
    uint8_t start_up; /* enum start_up */
};

struct authorship {
    string_vec own; /* as typed, less a final slash, and also as real paths; interned */
    VEC(struct function_verdict) functions; /* by id */
    VEC(struct location_parts) locations;
    struct index_map rust_programs; /* a set of object ids */
    uint64_t version;               /* of the locations, plus one */
    struct arena arena;
};

struct authorship *authorship_new(string_vec own)
{
    struct authorship *authorship = xcalloc(1, sizeof *authorship);
    vec_each (path, &own) {
        AUTO_FREE char *real = realpath(*path, NULL);
        const char *typed = *path + (text_starts_with(*path, "./") ? 2 : 0);
        size_t length = strlen(typed);
        vec_push(&authorship->own, intern_n(typed, length - (length && typed[length - 1] == '/')));
        if (real)
            vec_push(&authorship->own, intern(real));
    }
    return authorship;
}

void authorship_free(struct authorship *authorship)
{
    vec_free(&authorship->own);
    vec_free(&authorship->functions);
    vec_free(&authorship->locations);
    index_map_free(&authorship->rust_programs);
    arena_free(&authorship->arena);
    free(authorship);
}

bool authorship_is_guessed(const struct authorship *authorship)
{
    return !authorship->own.count;
}

/* Whether `path` is `part` or lies under it. A relative part may stand anywhere in the path, so
 * that it also fits a program that was built elsewhere. */
static bool lies_under(const char *path, const char *part)
{
    size_t length = strlen(part);
    for (const char *at = path; length && (at = strstr(at, part)); at++)
        if ((at == path || (*part != '/' && at[-1] == '/')) && (!at[length] || at[length] == '/'))
            return true;
    return false;
}

static bool is_named_as_own(const struct authorship *authorship, const struct frame *frame)
{
    const struct object *object = frame->function->object;
    const char *file = frame->function->file ?: frame->file;
    vec_each (part, &authorship->own) {
        bool is_in_object = *part == object->name || *part == object->path ||
                            (!file && lies_under(object->path, *part));
        /* A named program still has the standard library's templates in it. */
        if (is_in_object ? object_is_library(object) || !frame_has_library_source(frame)
                         : file && lies_under(file, *part))
            return true;
    }
    return false;
}

static struct function_verdict judge(struct authorship *authorship, const struct frame *frame)
{
    const struct function *function = frame->function;
    /* Rust's `main` only starts its runtime. That may be learnt later, so it is not remembered. */
    if (!function->file && !strcmp(function->name, "main") &&
        index_map_find(&authorship->rust_programs, function->object->id))
        return (struct function_verdict){.start_up = START_UP_NEXT};
    if (function->id >= authorship->functions.count)
        vec_resize(&authorship->functions, (size_t)function->id + 1);
    struct function_verdict *verdict = &authorship->functions.items[function->id];
    if (verdict->is_known)
        return *verdict;
    if (text_starts_with(function->name, "std::rt::lang_start"))
        set_add(&authorship->rust_programs, function->object->id);
    bool is_library = object_is_library(function->object) || frame_has_library_source(frame);
    enum start_up start_up = start_up_of_name(function->name);
    /* Go wraps each goroutine in a function that has the user's source. */
    is_library |= start_up && strstr(function->name, ".gowrap");
    *verdict = (struct function_verdict){
        true, authorship->own.count ? is_named_as_own(authorship, frame) : !is_library,
        is_library ? start_up : NO_START_UP};
    return *verdict;
}

bool authorship_is_own(struct authorship *authorship, const struct frame *frame)
{
    return judge(authorship, frame).is_own;
}

static struct frames *new_frames(struct authorship *authorship, uint32_t room)
{
    return arena_alloc(&authorship->arena, sizeof(struct frames) + room * sizeof(struct frame));
}

static struct location_parts take_apart(struct authorship *authorship, const struct frames *all)
{
    struct location_parts parts = {.all = all};
    uint32_t own = 0, innermost = 0;
    for (uint32_t i = all->count; i-- > 0;) {
        struct function_verdict verdict = judge(authorship, &all->items[i]);
        if (i + 1 == all->count) {
            parts.has_own_host = verdict.is_own;
            parts.can_begin_start_up = verdict.start_up == START_UP_FIRST;
        }
        parts.start_up += verdict.start_up && parts.start_up + i + 1 == all->count;
        own += verdict.is_own;
        innermost = verdict.is_own ? i : innermost;
    }
    if (!own || all->count == 1) {
        parts.own = parts.tail = own ? all : NULL;
        return parts;
    }
    struct frames *kept = new_frames(authorship, own),
                  *tail = new_frames(authorship, innermost + 1);
    kept->out_of_range = all->out_of_range;
    for (uint32_t i = 0; i < all->count; i++)
        if (judge(authorship, &all->items[i]).is_own)
            kept->items[kept->count++] = all->items[i];
    tail->count = innermost + 1;
    memcpy(tail->items, all->items, tail->count * sizeof *tail->items);
    parts.own = kept;
    parts.tail = tail;
    return parts;
}

void authorship_update(struct authorship *authorship, const struct locations *locations)
{
    size_t count = locations->frames.count;
    if (authorship->version == locations->version + 1 && authorship->locations.count == count)
        return;
    authorship->version = locations->version + 1;
    vec_resize(&authorship->locations, count);
    size_t rust_programs = authorship->rust_programs.count;
    for (size_t i = LOCATION_MARKS; i < count; i++) {
        const struct frames *frames = locations->frames.items[i];
        struct location_parts *parts = &authorship->locations.items[i];
        if (parts->all != frames)
            *parts = frames ? take_apart(authorship, frames) : (struct location_parts){0};
    }
    for (size_t i = LOCATION_MARKS; rust_programs != authorship->rust_programs.count && i < count;
         i++) {
        struct location_parts *parts = &authorship->locations.items[i];
        if (parts->all && !strcmp(frames_host(parts->all)->name, "main"))
            *parts = take_apart(authorship, parts->all);
    }
}

const struct location_parts *authorship_of(const struct authorship *authorship,
                                           location_id location)
{
    return &authorship->locations.items[location];
}
