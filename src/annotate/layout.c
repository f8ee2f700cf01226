#include "annotate/layout.h"

#include "symbols/dwarf/source_file.h"

enum {
    OUTLINE_LINES = 60,       /* shown of a function whose end is not known */
    CODELESS_LINES_MAX = 200, /* a longer stretch of source without code is left out */
    CLOSING_LINES_MAX = 40,   /* how far past its last code a function's end is looked for */
};

static struct listing_entry origin_entry(const struct listing *listing, enum entry_kind kind,
                                         struct cost_key cost, uint32_t origin,
                                         uint32_t instruction)
{
    return (struct listing_entry){kind, cost, listing_origin_line(listing, origin), origin,
                                  instruction};
}

static struct listing_entry instruction_entry(const struct listing *listing, enum entry_kind kind,
                                              struct cost_key cost, uint32_t index)
{
    return origin_entry(listing, kind, cost, listing->instructions.items[index].origin, index);
}

static void add_instruction(const struct listing *listing, uint32_t index, entry_vec *out)
{
    struct cost_key cost = {COST_INSTRUCTION, index};
    vec_push(out, instruction_entry(listing, ENTRY_INSTRUCTION, cost, index));
}

static void add_loops(const struct listing *listing, uint32_t loop, uint32_t index, entry_vec *out)
{
    if (loop == NO_INDEX)
        return;
    add_loops(listing, listing->graph.loops.items[loop].outer, index, out);
    if (listing->graph.loops.items[loop].first == index)
        vec_push(out,
                 instruction_entry(listing, ENTRY_LOOP, (struct cost_key){COST_LOOP, loop}, index));
}

static void add_runs(const struct listing *listing, uint32_t index, uint32_t instruction,
                     entry_vec *out)
{
    if (index == NO_INDEX || listing->runs.items[index].first != instruction)
        return;
    const struct listing_run *run = &listing->runs.items[index];
    add_runs(listing, run->outer, instruction, out);
    struct cost_key cost = {COST_RUN, index};
    vec_push(out, origin_entry(listing, ENTRY_LINE, cost, run->origin, instruction));
}

void layout_addresses(const struct listing *listing, bool with_source, entry_vec *out)
{
    const struct listing_part *parts = listing->parts.items;
    bool has_headings = listing->parts.count > 1 || listing->hosts.count;
    for (const struct listing_part *part = parts; part < parts + listing->parts.count; part++) {
        bool goes_on = part > parts && part[-1].base.v == part->base.v;
        if (has_headings)
            vec_push(out, instruction_entry(listing, goes_on ? ENTRY_GAP : ENTRY_PART,
                                            (struct cost_key){0}, part->first));
        for (uint32_t i = part->first; i < part->end; i++) {
            add_loops(listing, listing->instructions.items[i].loop, i, out);
            if (with_source && listing->files.count)
                add_runs(listing, listing->instructions.items[i].run, i, out);
            add_instruction(listing, i, out);
        }
    }
}

void origin_callees(const struct listing *listing, uint32_t origin, u32_vec *out)
{
    const struct listing_origin *origins = listing->origins.items;
    for (uint32_t i = origin + 1; origins[origin].has_callees && i < listing->origins.count; i++)
        if (origins[i].parent == origin && origins[i].scope == i)
            vec_push(out, i);
}

static void add_unfolded(const struct listing *listing, uint32_t origin, entry_vec *out)
{
    AUTO_FREE u32_vec callees = {0};
    origin_callees(listing, origin, &callees);
    vec_each (callee, &callees) {
        struct cost_key cost = {COST_CALLEE, *callee};
        vec_push(out, origin_entry(listing, ENTRY_CALLEE, cost, *callee, NO_INDEX));
    }
    for (uint32_t i = 0; i < listing->instructions.count; i++)
        if (listing->instructions.items[i].origin == origin)
            add_instruction(listing, i, out);
}

static void add_plain(enum entry_kind kind, uint32_t file, uint32_t number, entry_vec *out)
{
    vec_push(out, (struct listing_entry){kind, {0}, {file, number}, NO_INDEX, NO_INDEX});
}

/* The lines from `first` up to `end`, which have no code. */
static void add_codeless(const struct listing *listing, uint32_t file, uint32_t first, uint32_t end,
                         entry_vec *out)
{
    if (first >= end)
        return;
    if (end - first > CODELESS_LINES_MAX ||
        !source_file_line(listing->files.items[file].source, end - 1)) {
        if (listing->files.items[file].source->lines.count)
            add_plain(ENTRY_GAP, file, first, out);
        return;
    }
    for (uint32_t number = first; number < end; number++)
        add_plain(ENTRY_LINE, file, number, out);
}

/* The line after the brace that closes a function. That brace often has no code of its own. */
static uint32_t end_of_function(const struct source_file *source, uint32_t declared, uint32_t last)
{
    const char *head = source_file_line(source, declared);
    if (!head || last == declared)
        return last + 1;
    size_t indent = strspn(head, " ");
    for (uint32_t number = last; number - last <= CLOSING_LINES_MAX; number++) {
        const char *text = source_file_line(source, number);
        size_t start = text ? strspn(text, " ") : 0;
        if (!text || (text[start] && text[start] != '#' && start <= indent))
            return text && text[start] == '}' ? number + 1 : last + 1;
    }
    return last + 1;
}

struct placed_origin {
    uint64_t order; /* the function's own file, then the others, then code without a line */
    uint32_t origin;
    struct listing_line line;
};

static int compare_placed(const void *left, const void *right)
{
    const struct placed_origin *a = left, *b = right;
    return a->order != b->order ? COMPARE(a->order, b->order)
                                : COMPARE(a->line.number, b->line.number);
}

static void add_file(const struct listing *listing, const struct placed_origin *origins,
                     size_t count, const bool *unfolded, entry_vec *out)
{
    const struct function *function = listing->origins.items[origins->origin].function;
    uint32_t file = origins->line.file, next = origins->line.number;
    bool is_own = origins->order == 0 && function->line;
    if (is_own)
        next = MIN(next, function->line);
    if (origins->order != 0 && file != NO_INDEX)
        add_plain(ENTRY_FILE, file, 0, out);
    for (const struct placed_origin *at = origins; at < origins + count; at++) {
        add_codeless(listing, file, next, at->line.number, out);
        struct cost_key cost = {COST_ORIGIN, at->origin};
        vec_push(out, origin_entry(listing, ENTRY_LINE, cost, at->origin, NO_INDEX));
        if (unfolded && unfolded[at->origin])
            add_unfolded(listing, at->origin, out);
        next = at->line.number + 1;
    }
    if (!is_own)
        return;
    const struct source_file *source = listing->files.items[file].source;
    add_codeless(listing, file, next,
                 listing->is_outline ? MIN(next + OUTLINE_LINES, (uint32_t)source->lines.count + 1)
                                     : end_of_function(source, function->line, next - 1),
                 out);
}

void layout_source(const struct listing *listing, uint32_t scope, const bool *unfolded,
                   entry_vec *out)
{
    const struct function *function = listing->origins.items[scope].function;
    AUTO_FREE VEC(struct placed_origin) placed = {0};
    for (uint32_t origin = 0; origin < listing->origins.count; origin++) {
        if (!origins_share_scope(listing, origin, scope))
            continue;
        struct listing_line line = listing_origin_line(listing, origin);
        const struct source_file *source = listing_source(listing, line);
        bool is_own = source && function->file && path_has_tail(source->name, function->file);
        uint64_t order = is_own ? 0 : (uint64_t)line.file + 1;
        vec_push(&placed, (struct placed_origin){order, origin, line});
    }
    vec_sort(&placed, compare_placed);
    for (size_t first = 0, end = 0; first < placed.count; first = end) {
        while (end < placed.count && placed.items[end].order == placed.items[first].order)
            end++;
        add_file(listing, placed.items + first, end - first, unfolded, out);
    }
}
