#include "probe/sites/call_sites.h"

#include "probe/sites/places.h"
#include "probe/sites/stack_check.h"

enum { LANDINGS_MAX = 64, GRAPHS_READ_MAX = 256 };

struct call_place {
    struct code_place place;
    struct call_site site;
};

struct exit_search {
    struct finder *finder;
    place_vec starts; /* the entries, before any prologue was skipped */
    const place_vec *entries;
    VEC(struct call_place) found;
    bool is_go;
};

static struct call_site site_at_rest(const struct exit_search *search, enum call_role role)
{
    const struct register_set *arch = search->finder->code.registers;
    return (struct call_site){role, arch->stack_pointer,
                              .frame_offset = role == ROLE_LANDING ? 0 : arch->entry_frame_size};
}

/* False if the frame's address there is more than a register and an offset. */
static bool site_in_frame(const struct exit_search *search, enum call_role role, uint64_t address,
                          struct call_site *out)
{
    Dwarf_Frame *frame;
    Dwarf_Op *rule;
    size_t count;
    *out = site_at_rest(search, role);
    if (!reader_frame_rule(&search->finder->code, address, &frame, &rule, &count))
        return true;
    bool is_simple = count == 1 && rule->atom == DW_OP_bregx;
    if (is_simple)
        *out = (struct call_site){role, (unsigned)rule->number, .frame_offset = rule->number2};
    free(frame);
    return is_simple;
}

/* An address has the first role that it is given. */
static void add(struct exit_search *search, struct code_place place, struct call_site site)
{
    if (!vec_any(known, &search->found, known->place.address == place.address))
        vec_push(&search->found, {place, site});
}

static struct code_place moved(const struct code_place *entry, enum place_kind kind,
                               uint64_t address)
{
    struct code_place place = *entry;
    place.kind = kind;
    place.address = address;
    place.is_entry = place.starts_line = false;
    return place;
}

/* Go's check of its stack starts the function again, but comes before our entry. */
static bool leads_to_entry(const struct exit_search *search, const struct flow_node *node)
{
    for (size_t i = 0; flow_jumps(node->flow) && node->has_target && i < search->starts.count;
         i++) {
        uint64_t entry = search->entries->items[i].address;
        if (node->target <= entry &&
            node->target >= (search->is_go ? entry : search->starts.items[i].address))
            return true;
    }
    return false;
}

/* Returns whether it has a tail call. */
static bool add_exits(struct exit_search *search, const struct code_place *start)
{
    struct flow_graph graph = entry_graph(search->finder, start);
    bool has_tail_call = false;
    struct call_site site;
    vec_each (node, &graph.nodes) {
        if (node->flow == FLOW_RETURN) {
            add(search, moved(start, PLACE_RETURN, node->address),
                site_at_rest(search, ROLE_RETURN));
        } else if (leads_to_entry(search, node)) {
            if (site_in_frame(search, ROLE_REENTRY, node->address, &site))
                add(search, moved(start, PLACE_TAIL_CALL, node->address), site);
        } else if (is_tail_call(search->finder, &graph, node, &search->starts)) {
            has_tail_call = true;
            if (node->flow == FLOW_JUMP)
                add(search, moved(start, PLACE_TAIL_CALL, node->address),
                    site_at_rest(search, ROLE_TAIL_CALL));
        }
    }
    flow_graph_free(&graph);
    return has_tail_call;
}

/* Where the bytes at `at` would return to, if they were a direct call of `callee`; else 0. */
static uint64_t return_of_call(enum arch arch, struct bytes code, uint64_t start, size_t at,
                               uint64_t callee)
{
    enum { X86_CALL = 0xe8, AARCH64_BL = 0x25 };
    int32_t word;
    if (arch == ARCH_X86_64 && code.data[at] == X86_CALL && at + 5 <= code.size) {
        memcpy(&word, code.data + at + 1, sizeof word);
        return start + at + 5 + word == callee ? start + at + 5 : 0;
    }
    if (arch != ARCH_AARCH64 || at % 4 || at + 4 > code.size)
        return 0;
    memcpy(&word, code.data + at, sizeof word);
    int64_t distance = (int32_t)((uint32_t)word << 6) / 16;
    return (uint32_t)word >> 26 == AARCH64_BL && start + at + distance == callee ? start + at + 4
                                                                                 : 0;
}

/* A handler of an exception, or a setjmp() that returns again, may jump to the others. */
static bool is_reached_only_by_return(struct finder *finder, uint64_t address)
{
    struct symbol symbol;
    if (!object_symbol_at(finder->object, (elf_addr){address - 1}, &symbol))
        return false;
    struct code_place caller = place_at_address(&finder->code, symbol.range.start.v);
    struct flow_graph graph = entry_graph(finder, &caller);
    const struct flow_node *node = flow_graph_at(&graph, address);
    bool is_so = node && node->address == address && node > graph.nodes.items &&
                 node[-1].flow == FLOW_CALL && !node->is_jumped_to;
    flow_graph_free(&graph);
    return is_so;
}

static void add_landings(struct exit_search *search, const struct code_place *start)
{
    struct finder *finder = search->finder;
    struct object_section section;
    if (!object_section_at(finder->object, (elf_addr){start->address}, &section))
        return;
    struct bytes code = object_code(finder->object, section.range);
    size_t tried = 0, added = 0;
    for (size_t at = 0; at < code.size && tried < GRAPHS_READ_MAX && added < LANDINGS_MAX; at++) {
        uint64_t address =
            return_of_call(finder->code.arch, code, section.range.start.v, at, start->address);
        tried += address != 0;
        if (!address || !is_reached_only_by_return(finder, address))
            continue;
        add(search, moved(start, PLACE_RETURN, address), site_at_rest(search, ROLE_LANDING));
        added++;
    }
}

static struct error *drop_inlined(struct finder *finder, const char *function, place_vec *entries)
{
    const char *host = NULL;
    vec_each (entry, entries)
        if (place_is_inlined(entry) && !host)
            host = (scope_function(entry->host->root) ?: entry->function)->name;
    vec_keep_if(entry, entries, !place_is_inlined(entry));
    if (!entries->count)
        return error_new("%s is only inlined, so it has no calls to time; time %s, which it is "
                         "inlined into, or build it with the attribute noinline",
                         function, host);
    if (host)
        finder_warn(finder, "%s is also inlined, as in %s, and those calls are not timed", function,
                    host);
    return NULL;
}

static struct error *add_entry(struct exit_search *search, const struct code_place *entry)
{
    struct code_place *start = vec_push(&search->starts, *entry);
    struct symbol symbol = {0};
    bool has_symbol = object_symbol_at(search->finder->object, (elf_addr){entry->address}, &symbol);
    if (entry->host)
        start->address = entry->host->root->entry;
    else if (has_symbol && search->is_go)
        start->address = symbol.range.start.v;
    struct call_site site = site_at_rest(search, ROLE_ENTRY);
    if (start->address != entry->address &&
        !site_in_frame(search, ROLE_ENTRY, entry->address, &site))
        return error_new("%s realigns its stack before its arguments can be read; time it without "
                         "arguments",
                         entry->name);
    site.code = symbol.range;
    site.is_first_instruction = start->address == entry->address;
    add(search, *entry, site);
    return NULL;
}

static int compare_addresses(const void *a, const void *b)
{
    return COMPARE(((const struct call_place *)a)->place.address,
                   ((const struct call_place *)b)->place.address);
}

struct error *call_sites_find(struct finder *finder, const char *function, place_vec *places,
                              call_site_vec *sites)
{
    if (object_is_kernel(finder->object))
        return error_new("calls in the kernel cannot be timed; time the function of your program "
                         "that makes the system call");
    struct exit_search search = {finder, .entries = places, .is_go = object_is_go(finder->object)};
    struct error *error = drop_inlined(finder, function, places);
    vec_each (entry, places)
        error = error ?: add_entry(&search, entry);
    bool has_tail_call = false;
    for (size_t i = 0; !error && i < search.starts.count; i++) {
        if (!add_exits(&search, &search.starts.items[i]))
            continue;
        has_tail_call = true;
        add_landings(&search, &search.starts.items[i]);
    }
    if (!error && !has_tail_call && search.found.count == places->count)
        error = error_new("%s returns at once or never, so it has no calls to time; time a "
                          "function that it calls, or one that calls it",
                          function);
    vec_sort(&search.found, compare_addresses);
    places->count = 0;
    vec_each (found, &search.found) {
        found->site.has_tail_call = has_tail_call;
        vec_push(places, found->place);
        vec_push(sites, found->site);
    }
    vec_free(&search.found);
    vec_free(&search.starts);
    return error;
}
