#include "probe/values/fetch.h"

#include "code/values/term.h"
#include "probe/sites/finder.h"
#include "probe/sites/kernel_names.h"

/* One fetch of the bytes between two members costs less than two fetches. */
enum { GAP_BYTES_MAX = 48 };

const char known_to_caller[] = "known only to the caller";
static const char indirect_address[] = "at an address that the kernel cannot compute";

struct read_list {
    struct finder *finder;
    VEC(struct fetch_read) reads;
    const char *unfixed, *missing;
};

static bool is_load(const struct term *term)
{
    return term->op == TERM_LOAD || term->op == TERM_USER_LOAD;
}

static bool read_through(const struct term *address, bool is_user, struct fetch_read *read);

/* Whether the kernel can get the term by itself: a register, and loads at fixed offsets. */
static bool read_of(const struct term *term, struct fetch_read *read)
{
    if (term->op == TERM_REGISTER) {
        read->base = BASE_REGISTER;
        read->dwarf_register = term->number;
    } else if (term->op == TERM_SPECIAL) {
        read->base = BASE_SPECIAL;
        read->special = term->text;
    } else if (!is_load(term) || !read_through(term->left, term->op == TERM_USER_LOAD, read)) {
        return false;
    }
    read->size = is_load(term) ? term->number : 8;
    return true;
}

static bool read_through(const struct term *address, bool is_user, struct fetch_read *read)
{
    uint64_t offset = term_is_offset(address) ? address->right->number : 0;
    const struct term *base = term_is_offset(address) ? address->left : address;
    if (base->op == TERM_IMAGE || base->op == TERM_CONSTANT) {
        read->base = base->op == TERM_IMAGE ? BASE_IMAGE : BASE_ABSOLUTE;
        offset += base->number;
    } else if (!read_of(base, read) || read->size != 8 || read->depth == FETCH_MAX_DEPTH) {
        return false;
    }
    read->user_loads |= is_user << read->depth;
    read->offsets[read->depth++] = (int64_t)offset;
    return true;
}

/* tracefs reaches the kernel's variables by their symbols. */
static void name_in_kernel(struct read_list *list, struct fetch_read *read)
{
    struct object *object = list->finder->object;
    struct object_section section;
    uint64_t address = read->offsets[0], offset = 0;
    if (read->base != BASE_IMAGE || !object_is_kernel(object))
        return;
    if (object_section_at(object, (elf_addr){address}, &section) && strstr(section.name, "percpu"))
        list->missing = "a per-CPU variable";
    else if (!(read->special = kernel_anchor(object, address, true, &offset)))
        list->missing = "at an address that has no symbol of its own";
    else if (!kernel_name_is_ours(object, &list->finder->running_symbols, read->special))
        list->missing = "hidden by a namesake elsewhere in the kernel";
    read->anchor = address - offset;
}

/* Makes `known` hold `read` too, if that is the same but for a nearby last offset. */
static bool merge(struct fetch_read *known, const struct fetch_read *read)
{
    if (known->base != read->base || known->dwarf_register != read->dwarf_register ||
        known->special != read->special || known->depth != read->depth ||
        known->user_loads != read->user_loads)
        return false;
    if (!read->depth)
        return true;
    size_t last = read->depth - 1;
    int64_t shift = (int64_t)((uint64_t)read->offsets[last] - known->offsets[last]);
    if (memcmp(known->offsets, read->offsets, last * sizeof *read->offsets) != 0 ||
        shift > known->size + GAP_BYTES_MAX || shift < -(read->size + GAP_BYTES_MAX))
        return false;
    int64_t start = MIN(shift, 0), size = MAX(known->size, shift + read->size) - start;
    bool has_text = MAX(known->content, read->content) >= READ_COUNTED_TEXT;
    if (size > READ_BYTES_MAX || (has_text && (shift || known->content != read->content)))
        return false;
    known->offsets[last] = (int64_t)((uint64_t)known->offsets[last] + start);
    known->size = size;
    known->content = MAX(known->content, read->content);
    return true;
}

static void add_read(struct read_list *list, struct fetch_read read)
{
    if (read.depth > (read.base == BASE_IMAGE || read.base == BASE_ABSOLUTE)) {
        struct fetch_read pointer = read;
        pointer.offsets[--pointer.depth] = 0;
        pointer.user_loads &= (1U << pointer.depth) - 1;
        pointer.size = 8;
        pointer.content = READ_POINTER;
        add_read(list, pointer);
    }
    name_in_kernel(list, &read);
    vec_each (known, &list->reads)
        if (merge(known, &read))
            return;
    if (list->reads.count < FETCH_MAX_READS)
        vec_push(&list->reads, read);
    else
        list->unfixed = "in too many places for the kernel";
}

static void add_term(struct read_list *list, const struct term *term);

static void add_memory(struct read_list *list, const struct term *address, uint64_t offset,
                       bool is_user, uint16_t size, enum read_content content)
{
    struct fetch_read read = {0};
    if (term_is_offset(address)) {
        add_memory(list, address->left, offset + address->right->number, is_user, size, content);
    } else if (address->op == TERM_CHOICE) {
        add_term(list, address->condition);
        add_memory(list, address->left, offset, is_user, size, content);
        add_memory(list, address->right, offset, is_user, size, content);
    } else if (read_through(address, is_user, &read)) {
        read.offsets[read.depth - 1] = (int64_t)(read.offsets[read.depth - 1] + offset);
        read.size = size;
        read.content = content;
        add_read(list, read);
    } else if (!term_lack(address)) {
        add_term(list, address);
        list->unfixed = list->unfixed ?: indirect_address;
    }
}

static void add_term(struct read_list *list, const struct term *term)
{
    struct fetch_read read = {0};
    if (!term)
        return;
    if (term->weight >= TERM_WEIGHT_MAX) {
        list->missing = "computed by too long an expression";
    } else if (is_load(term)) {
        add_memory(list, term->left, 0, term->op == TERM_USER_LOAD, term->number, READ_WORDS);
    } else if (term->op == TERM_TEXT_LENGTH) {
        add_memory(list, term->left, 0, false, MIN(term->number, STRING_BYTES_MAX), READ_C_STRING);
        list->unfixed =
            term->number > STRING_BYTES_MAX ? "too long for the kernel to fetch" : list->unfixed;
    } else if (read_of(term, &read)) {
        add_read(list, read);
    } else if (term->op == TERM_VECTOR || term->op == TERM_VECTOR_HIGH) {
        list->unfixed = "in a vector register";
    } else if (term->op == TERM_THREAD_POINTER) {
        list->unfixed = "in thread-local storage";
    } else if (term->op == TERM_PASSED) {
        list->unfixed = known_to_caller;
    } else if (term->op == TERM_IMAGE && object_is_kernel(list->finder->object)) {
        list->missing = "a constant address in the kernel";
    } else {
        add_term(list, term->condition);
        add_term(list, term->left);
        add_term(list, term->right);
    }
}

static void add_shape(struct read_list *list, const struct shape *shape)
{
    if (shape->missing)
        return;
    add_term(list, shape->length);
    add_term(list, shape->high);
    bool is_string = shape->type.kind == VALUE_STRING && !shape->is_choice;
    bool is_fixed = shape->length && shape->length->op == TERM_CONSTANT;
    uint16_t size = is_fixed ? MIN(shape->length->number, STRING_BYTES_MAX) : STRING_BYTES_MAX;
    if (shape->is_comm)
        add_read(list,
                 (struct fetch_read){BASE_SPECIAL, .special = "$comm", .content = READ_C_STRING});
    else if (shape->bits &&
             (!(is_string || shape->has_text) || shape->bits->weight >= TERM_WEIGHT_MAX))
        add_term(list, shape->bits);
    else if (shape->bits && size)
        add_memory(list, shape->bits, 0, shape->is_user, size,
                   !shape->length || (is_fixed && shape->ends_at_nul) ? READ_C_STRING
                                                                      : READ_COUNTED_TEXT);
    for (size_t i = 0; i < shape->part_count; i++)
        add_shape(list, &shape->parts[i]);
}

static void find_plain(struct fetch *fetch, struct read_list *list, const struct term *plain)
{
    struct fetch_read read = {0};
    bool is_string = fetch->type.kind == VALUE_STRING;
    /* Bits above the type's size do not matter, so neither does how they are filled. */
    while (!is_string && (plain->op == TERM_ZERO_EXTEND || plain->op == TERM_SIGN_EXTEND) &&
           plain->right->number >= 8U * fetch->type.size)
        plain = plain->left;
    if (is_string && !fetch->shape->is_comm
            ? read_through(plain, fetch->shape->is_user, &read)
            : read_of(plain, &read) && (fetch->is_widened || read.size >= fetch->type.size)) {
        name_in_kernel(list, &read);
        fetch->plain_read = arena_copy(&list->finder->code.arena, &read, sizeof read);
    }
    fetch->is_plain = fetch->plain_read || (!is_string && fetch->shape->bits->op == TERM_CONSTANT);
}

void fetch_finish(struct fetch *fetch, struct finder *finder, struct shape shape,
                  const struct term *plain)
{
    struct arena *arena = &finder->code.arena;
    struct read_list list = {.finder = finder};
    const char *name = fetch->type.name;
    fetch->type = shape.type;
    fetch->type.name = name;
    fetch->shape = arena_copy(arena, &shape, sizeof shape);
    add_term(&list, fetch->check);
    add_shape(&list, &shape);
    if (plain && !fetch->check && !shape.missing && !list.missing)
        find_plain(fetch, &list, plain);
    fetch->missing = shape.missing ?: list.missing ?: fetch->check ? term_lack(fetch->check) : NULL;
    fetch->unfixed = list.unfixed;
    fetch->read_count = list.reads.count;
    fetch->reads = arena_copy(arena, list.reads.items, list.reads.count * sizeof *list.reads.items);
    if (!fetch->missing && object_is_kernel(finder->object))
        fetch->missing = shape.part_count ? NULL : list.unfixed; /* nothing can stop the kernel */
    vec_free(&list.reads);
}
