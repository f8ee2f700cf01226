#include "code/accesses/paths.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/text.h"

enum {
    NESTING_MAX = 24,
    MEMBERS_TRIED_MAX = 2000,
    /* An index that starts further in than this may belong to the next array, less a constant. */
    FIRST_INDEX_MAX = 8,
};

/* How the bytes that are touched compare with the object. */
enum fit { FIT_NONE, FIT_PART, FIT_WHOLE, FIT_MORE };

struct path_descent {
    struct shapes *shapes;
    const struct touch *touch;
    unsigned depth, budget;
};

static void add(struct path_text *to, const char *text)
{
    size_t length = strlen(text);
    if (to->length + length < EXPRESSION_MAX)
        memcpy(to->text + to->length, text, length + 1);
    to->length = MIN(to->length + length, (size_t)EXPRESSION_MAX);
}

static void surround(struct path_text *text, const char *before, const char *after)
{
    if (!path_text(text))
        return;
    struct path_text whole = {0};
    add(&whole, before);
    add(&whole, text->text);
    add(&whole, after);
    *text = whole;
}

struct data_path path_of_variable(const char *name, struct type_shape *shape)
{
    struct data_path path = {.shape = shape, .expression.length = name ? 0 : EXPRESSION_MAX};
    add(&path.expression, name ?: "");
    return path;
}

static bool has_arrows(const struct type_shape *record)
{
    return record->language == DIE_C || record->language == DIE_CPP;
}

void path_cast(struct shapes *shapes, struct data_path *path, const char *expression)
{
    struct type_shape *target = shape_element(shapes, path->shape);
    if (path->shape->is_reference || target->kind != SHAPE_RECORD || !has_arrows(target))
        return;
    path->expression = (struct path_text){0};
    const char *parts[] = {"((", shape_name(shapes, target), " *)", expression, ")"};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        add(&path->expression, parts[i]);
}

/* The members that the operators of libstdc++ and libc++ stand for. */
static void drop_library_members(struct path_text *text, bool is_index)
{
    static const char *const indexed[] = {"._M_impl._M_start", "._M_dataplus._M_p", "._M_elems",
                                          ".__begin_",         "._M_str",           "._M_ptr"};
    static const char *const followed[] = {"._M_t._M_t._M_head_impl", "._M_ptr", "._M_current"};
    size_t count = is_index ? COUNT_OF(indexed) : COUNT_OF(followed);
    for (size_t i = 0; i < count && path_text(text); i++) {
        const char *members = is_index ? indexed[i] : followed[i];
        if (text_ends_with(text->text, members)) {
            text->text[text->length -= strlen(members)] = '\0';
            return;
        }
    }
}

static void enter_member(struct data_path *path, const struct shape_member *member)
{
    struct type_shape *record = path->shape;
    if (path->awaits_dereference)
        drop_library_members(&path->expression, false);
    add(&path->expression, path->awaits_dereference && has_arrows(record) ? "->" : ".");
    add(&path->expression, member->name ?: "");
    add(&path->field, !path->field.length ? "" : path->is_element ? "[]." : ".");
    add(&path->field, member->name ?: "");
    if (!member->name)
        path->expression.length = path->field.length = EXPRESSION_MAX;
    path->record = path->record ?: record;
    path->shape = member->shape;
    path->member_offset += member->offset + member->bit_offset / 8;
    path->is_bit_field = member->bit_size;
    path->is_element = path->awaits_dereference = false;
}

static void add_index(struct path_text *text, const struct displacement *taken, int64_t size)
{
    char number[32];
    for (unsigned i = 0; i < taken->count; i++) {
        int64_t factor = taken->terms[i].scale / size;
        add(text, factor < 0 ? "-" : i ? "+" : "");
        if (factor != 1 && factor != -1) {
            snprintf(number, sizeof number, "%" PRId64 "*", factor < 0 ? -factor : factor);
            add(text, number);
        }
        add(text, taken->terms[i].name);
    }
    if (taken->offset || !taken->count) {
        snprintf(number, sizeof number, taken->count ? "%+" PRId64 : "%" PRId64, taken->offset);
        add(text, number);
    }
}

/* `taken` has the terms that choose the element, and the constant part of its index. */
static void enter_element(struct data_path *path, struct type_shape *element,
                          const struct displacement *taken)
{
    bool is_known = element->language != DIE_FORTRAN && element->language != DIE_OTHER;
    for (unsigned i = 0; i < taken->count; i++)
        is_known &= taken->terms[i].name && taken->terms[i].scale % element->size == 0;
    drop_library_members(&path->expression, true);
    drop_library_members(&path->field, true);
    if (path->record && !taken->count)
        path->index_offset += taken->offset * element->size;
    add(&path->expression, "[");
    if (is_known)
        add_index(&path->expression, taken, element->size);
    add(&path->expression, is_known ? "]" : "?]");
    path->shape = element;
    path->is_element = true;
    path->awaits_dereference = false;
}

/* Takes out of `at` whatever moves by whole elements. Along a pointer to plain values all does. */
static struct displacement take_index(struct displacement *at, const struct type_shape *element,
                                      const struct touch *touch, bool is_pointer)
{
    int64_t size = element->size, rest = (at->offset % size + size) % size;
    bool takes_all = is_pointer && element->kind < SHAPE_ARRAY && touch->size >= size;
    struct displacement taken = {.offset = (at->offset - rest) / size}, left = {.offset = rest};
    for (const struct index_term *term = at->terms; term < at->terms + at->count; term++) {
        bool is_taken = takes_all || (term->scale % size == 0 && (is_pointer || !term->is_choice));
        struct displacement *to = is_taken ? &taken : &left;
        to->terms[to->count++] = *term;
    }
    *at = left;
    return taken;
}

/* Compilers fold the constant of `b[i - 1]` into the address, which then lies before `b`. */
static bool starts_plausibly(const struct displacement *taken, const struct type_shape *array,
                             int64_t size)
{
    bool rises = false, is_near = taken->offset <= FIRST_INDEX_MAX;
    for (unsigned i = 0; i < taken->count; i++) {
        rises |= taken->terms[i].scale > 0;
        is_near |= taken->offset * size < taken->terms[i].scale;
    }
    if (!rises)
        return !taken->count || taken->offset > 0;
    return shape_is_open_array(array) || (is_near && 2 * taken->offset < array->length);
}

static enum fit descend(struct path_descent *descent, struct data_path *path,
                        struct displacement at, bool may_overrun);

static enum fit descend_array(struct path_descent *descent, struct data_path *path,
                              struct displacement at)
{
    struct type_shape *array = path->shape, *element = shape_element(descent->shapes, array);
    if (!element->size)
        return FIT_NONE;
    struct displacement taken = take_index(&at, element, descent->touch, false);
    if (!starts_plausibly(&taken, array, element->size))
        return FIT_NONE;
    enter_element(path, element, &taken);
    return descend(descent, path, at, false);
}

static bool bits_overlap(const struct shape_member *member, int64_t offset,
                         const struct touch *touch)
{
    int64_t first = 8 * (member->offset - offset) + member->bit_offset;
    int64_t end = MIN(first + member->bit_size, 8 * touch->size);
    for (int64_t bit = MAX(first, 0); bit < end; bit++)
        if (!touch->mask || bit >= 64 || touch->mask >> bit & 1)
            return true;
    return false;
}

/* Of the members of a union, whether this one could be meant. */
static bool suits(const struct data_path *path, enum fit fit, const struct touch *touch)
{
    enum shape_kind kind = path->shape ? path->shape->kind : SHAPE_OPAQUE;
    if (kind == SHAPE_OPAQUE || kind == SHAPE_RECORD || path->is_bit_field)
        return true;
    if (touch->use != USE_COPY && (kind == SHAPE_FLOAT) != (touch->use == USE_FLOAT))
        return false;
    return fit == FIT_WHOLE || (fit == FIT_MORE ? touch->use == USE_COPY || path->is_element
                                                : kind == SHAPE_INTEGER && !touch->is_store);
}

static enum fit try_member(struct path_descent *descent, struct data_path *path,
                           const struct shape_member *member, struct displacement at,
                           bool may_overrun)
{
    enter_member(path, member);
    at.offset -= member->offset;
    if (member->bit_size)
        return at.count || descent->touch->use == USE_POINTER ? FIT_NONE : FIT_WHOLE;
    return descend(descent, path, at, may_overrun);
}

static bool is_last(const struct type_shape *record, const struct shape_member *member)
{
    return !vec_any(other, &record->members, other->offset > member->offset);
}

/* It is known which record is touched, and where, but not which of its members. */
static enum fit stop_at_record(struct data_path *path, struct displacement at)
{
    path->record = path->record ?: path->shape;
    path->member_offset += at.offset;
    if (!path->shape->is_union) {
        path->expression.length = path->field.length = EXPRESSION_MAX;
        path->shape = NULL;
    }
    return FIT_WHOLE;
}

static enum fit descend_record(struct path_descent *descent, struct data_path *path,
                               struct displacement at, bool may_overrun)
{
    struct type_shape *record = path->shape;
    const struct touch *touch = descent->touch;
    struct data_path found;
    enum fit found_fit = FIT_NONE;
    unsigned fitting = 0, suiting = 0;
    shape_read_members(descent->shapes, record);
    vec_each (member, &record->members) {
        bool is_past = at.offset - member->offset >= member->shape->size;
        if (member->bit_size ? !bits_overlap(member, at.offset, touch)
                             : at.offset < member->offset ||
                                   (is_past && !(may_overrun && is_last(record, member))))
            continue;
        struct data_path tried = *path;
        enum fit fit = try_member(descent, &tried, member, at, is_past);
        bool is_suited = fit && suits(&tried, fit, touch);
        if (fit && (!fitting || (is_suited && !suiting))) {
            found = tried;
            found_fit = fit;
        }
        fitting += fit != FIT_NONE;
        suiting += is_suited;
    }
    bool is_whole = !at.count && !at.offset && touch->size == record->size;
    if (touch->use != USE_POINTER && is_whole && fitting &&
        (found_fit == FIT_MORE || (record->is_union && touch->use == USE_COPY && fitting > 1)))
        return FIT_WHOLE;
    if (fitting == 1 || suiting == 1) {
        *path = found;
        return found_fit;
    }
    return fitting && touch->use != USE_POINTER ? stop_at_record(path, at) : FIT_NONE;
}

static enum fit fit_value(const struct data_path *path, struct displacement at,
                          const struct touch *touch)
{
    int64_t size = path->shape->size;
    if (at.count || at.offset >= size || (at.offset && at.offset + touch->size > size))
        return FIT_NONE;
    if (touch->use == USE_POINTER)
        return path->shape->kind == SHAPE_POINTER && touch->size == size ? FIT_WHOLE : FIT_NONE;
    return touch->size < size ? FIT_PART : touch->size == size ? FIT_WHOLE : FIT_MORE;
}

/* With `may_overrun`, the offset may be past the end, in an array that is longer than it says. */
static enum fit descend(struct path_descent *descent, struct data_path *path,
                        struct displacement at, bool may_overrun)
{
    enum shape_kind kind = path->shape->kind;
    bool is_past = at.offset >= path->shape->size;
    if (descent->depth == NESTING_MAX || !descent->budget || at.offset < 0 ||
        (is_past && !(may_overrun && (kind == SHAPE_RECORD || shape_is_open_array(path->shape)))))
        return FIT_NONE;
    descent->depth++;
    descent->budget--;
    enum fit fit = kind == SHAPE_RECORD  ? descend_record(descent, path, at, may_overrun)
                   : kind == SHAPE_ARRAY ? descend_array(descent, path, at)
                                         : fit_value(path, at, descent->touch);
    descent->depth--;
    return fit;
}

static enum fit descend_from(struct shapes *shapes, struct data_path *path, struct displacement at,
                             const struct touch *touch, bool may_overrun)
{
    struct path_descent descent = {shapes, touch, .budget = MEMBERS_TRIED_MAX};
    enum fit fit = descend(&descent, path, at, may_overrun);
    if (path->awaits_dereference) {
        drop_library_members(&path->expression, false);
        surround(&path->expression, "*", "");
    }
    path->awaits_dereference = false;
    return descent.budget ? fit : FIT_NONE;
}

bool path_within(struct shapes *shapes, struct data_path *path, struct displacement at,
                 const struct touch *touch)
{
    return descend_from(shapes, path, at, touch, !path->shape->size);
}

static bool ends_in_open_array(struct shapes *shapes, struct type_shape *shape)
{
    for (unsigned depth = 0; shape->kind == SHAPE_RECORD && depth < NESTING_MAX; depth++) {
        shape_read_members(shapes, shape);
        if (!shape->members.count || !is_last(shape, &vec_last(&shape->members)))
            return false;
        shape = vec_last(&shape->members).shape;
    }
    return shape_is_open_array(shape);
}

bool path_through(struct shapes *shapes, struct data_path *path, struct displacement at,
                  const struct touch *touch)
{
    if (!path->shape || path->shape->kind != SHAPE_POINTER)
        return false;
    struct type_shape *target = shape_element(shapes, path->shape);
    bool is_open = ends_in_open_array(shapes, target), is_reference = path->shape->is_reference;
    if (!target->size && !is_open)
        return false;
    if (path->expression.text[0] == '*')
        surround(&path->expression, "(", ")");
    *path =
        (struct data_path){path->expression, .shape = target, .awaits_dereference = !is_reference};
    struct displacement taken = {0};
    if (!is_open && !is_reference)
        taken = take_index(&at, target, touch, true);
    if (taken.count || taken.offset || (target->kind == SHAPE_ARRAY && !is_reference && !is_open))
        enter_element(path, target, &taken);
    enum fit fit = descend_from(shapes, path, at, touch, is_open);
    bool is_overrun = fit == FIT_MORE && at.offset + touch->size > target->size;
    path->is_beyond = !taken.count && (taken.offset || (is_overrun && !is_open));
    return fit;
}
