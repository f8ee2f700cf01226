#include "code/values/entry_values.h"

#include "base/bits.h"
#include "base/intern.h"
#include "code/values/storage.h"

/* A caller may pass on what it was passed in turn, and each that is looked at loads its unit. */
enum { CALLS_MAX = 1000, OUTER_CALLS_MAX = 50, ALL_CALLS_MAX = 10000, DEPTH_MAX = 4 };
enum { TAIL_CALLS_MAX = 100 };

struct direct_call {
    uint64_t target, return_address;
    bool is_jump;
};

typedef VEC(struct direct_call) call_vec;

struct passed_key {
    const struct host_function *callee;
    const void *parameter;
    uint64_t number;
};

MAP_DEFINE(passed_map, struct passed_key, passed_vec *);

struct callers {
    struct elf_range scanned;
    call_vec calls; /* in that section, by target; some are only bytes that look so */
    struct pointer_map read_hosts; /* those whose call sites are in `sites` */
    struct pointer_map sites;      /* DIEs, by their return addresses */
    struct passed_map passed;
    size_t looked_at;
    unsigned depth;
};

void callers_free(struct callers *callers)
{
    if (!callers)
        return;
    vec_free(&callers->calls);
    pointer_map_free(&callers->read_hosts);
    pointer_map_free(&callers->sites);
    passed_map_free(&callers->passed);
    free(callers);
}

static int compare_calls(const void *a, const void *b)
{
    const struct direct_call *left = a, *right = b;
    return COMPARE(left->target, right->target)
               ?: COMPARE(left->return_address, right->return_address);
}

/* Looking through the code for calls is far quicker than reading all of the debug data. */
static void scan_section(struct code_reader *reader, uint64_t address)
{
    enum {
        X86_CALL = 0xe8,
        X86_JUMP = 0xe9,
        X86_SHORT_JUMP = 0xeb,
        AARCH64_BL = 0x25,
        FAR_BEYOND = 1 << 24
    };
    struct callers *callers = reader->callers;
    struct object_section section;
    if (callers->scanned.end.v || !object_section_at(reader->object, (elf_addr){address}, &section))
        return;
    callers->scanned = section.range;
    struct bytes code = object_code(reader->object, section.range);
    bool is_x86 = reader->arch == ARCH_X86_64;
    for (size_t at = is_x86; at + 4 <= code.size; at += is_x86 ? 1 : 4) {
        uint32_t word;
        memcpy(&word, code.data + at, sizeof word);
        uint8_t opcode = is_x86 ? code.data[at - 1] : 0;
        bool is_jump = opcode == X86_JUMP || opcode == X86_SHORT_JUMP;
        if (is_x86 ? opcode != X86_CALL && !is_jump : word >> 26 != AARCH64_BL)
            continue;
        unsigned size = opcode == X86_SHORT_JUMP ? 1 : 4;
        uint64_t after = section.range.start.v + at + size;
        uint64_t target = is_x86 ? after + bits_extend(word, 8 * size, true)
                                 : after - 4 + 4 * bits_extend(word, 26, true);
        if (target + FAR_BEYOND - section.range.start.v < code.size + 2 * (size_t)FAR_BEYOND)
            vec_push(&callers->calls, (struct direct_call){target, after, is_jump});
    }
    vec_sort(&callers->calls, compare_calls);
}

static void add_calls_of(const struct callers *callers, uint64_t target, call_vec *out)
{
    for (size_t i = vec_bisect(call, &callers->calls, call->target < target);
         i < callers->calls.count && callers->calls.items[i].target == target; i++)
        vec_push(out, callers->calls.items[i]);
}

/* A library calls its own exported functions through stubs. */
static void find_calls(struct code_reader *reader, uint64_t entry, call_vec *out)
{
    struct symbol symbol;
    scan_section(reader, entry);
    add_calls_of(reader->callers, entry, out);
    if (object_symbol_at(reader->object, (elf_addr){entry}, &symbol) && symbol.is_global &&
        object_only_symbol(reader->object, intern_printf("%s@plt", symbol.linkage_name), &symbol))
        add_calls_of(reader->callers, symbol.range.start.v, out);
}

static bool is_call_site(Dwarf_Die *die)
{
    return dwarf_tag(die) == DW_TAG_call_site || dwarf_tag(die) == DW_TAG_GNU_call_site;
}

static uint64_t address_of(Dwarf_Die *site, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Addr address;
    return dwarf_formaddr(dwarf_attr(site, name, &attribute), &address) ? 0 : address;
}

static uint64_t return_address_of(Dwarf_Die *site)
{
    return address_of(site, DW_AT_call_return_pc) ?: address_of(site, DW_AT_low_pc);
}

/* Where its instruction starts, or else somewhere in it. */
static uint64_t address_within(Dwarf_Die *site)
{
    return address_of(site, DW_AT_call_pc) ?: return_address_of(site) - 1;
}

static const void *address_key(uint64_t address)
{
    return (const void *)(uintptr_t)address; /* NOLINT(performance-no-int-to-ptr) */
}

static uint64_t end_of_site(struct host_function *host, Dwarf_Die *site)
{
    const struct flow_node *jump =
        return_address_of(site) ? NULL : flow_graph_at(host_graph(host), address_within(site));
    return jump ? jump->address + jump->size : return_address_of(site);
}

static Dwarf_Die *site_at(struct code_reader *reader, struct host_function *host, uint64_t after)
{
    struct callers *callers = reader->callers;
    bool is_new;
    pointer_map_insert(&callers->read_hosts, host, &is_new);
    for (size_t i = 0; is_new && i < host->scopes.count; i++)
        die_each_child (child, &host->scopes.items[i]->die)
            if (is_call_site(&child))
                *pointer_map_insert(&callers->sites, address_key(end_of_site(host, &child)), NULL) =
                    arena_copy(&reader->arena, &child, sizeof child);
    void **site = pointer_map_find(&callers->sites, address_key(after));
    return site ? *site : NULL;
}

/* Whether tail calls other than the one that ends at `except` could lead from `from` to `callee`,
 * which then has other arguments than the call at its return address gave it. One that leaves the
 * object is taken not to come back. */
static bool may_jump_to(struct code_reader *reader, struct host_function *from,
                        const struct host_function *callee, uint64_t except, int *steps_left)
{
    Dwarf_Die *die = &from->root->die;
    if (!dwarf_hasattr(die, DW_AT_call_all_calls) &&
        !dwarf_hasattr(die, DW_AT_call_all_tail_calls) &&
        !dwarf_hasattr(die, DW_AT_GNU_all_call_sites) &&
        !dwarf_hasattr(die, DW_AT_GNU_all_tail_call_sites))
        return true;
    vec_each (scope, &from->scopes) {
        die_each_child (site, &(*scope)->die) {
            if (!is_call_site(&site) ||
                (!die_flag(&site, DW_AT_call_tail_call) && !die_flag(&site, DW_AT_GNU_tail_call)))
                continue;
            const struct flow_node *jump = flow_graph_at(host_graph(from), address_within(&site));
            if (jump && jump->address + jump->size == except)
                continue;
            if (!jump || !jump->has_target || --*steps_left < 0)
                return true;
            struct host_function *next = reader_host_at(reader, jump->target);
            if (next == callee || (next && may_jump_to(reader, next, callee, 0, steps_left)))
                return true;
        }
    }
    return false;
}

static bool describes(Dwarf_Die *argument, struct passed_key key)
{
    Dwarf_Attribute attribute;
    Dwarf_Die parameter;
    Dwarf_Op *ops;
    size_t count;
    uint64_t number;
    if (key.parameter)
        return (die_reference(argument, DW_AT_call_parameter, &parameter) ||
                die_reference(argument, DW_AT_abstract_origin, &parameter)) &&
               parameter.addr == key.parameter;
    return die_location(argument, DW_AT_location, &attribute) &&
           !dwarf_getlocation(&attribute, &ops, &count) && count == 1 &&
           op_names_register(ops, &number) && number == key.number;
}

static const struct term *passed_by(struct code_reader *reader, uint64_t after,
                                    struct passed_key key)
{
    struct host_function *host = reader_host_at(reader, after - 1);
    Dwarf_Die *site = host ? site_at(reader, host, after) : NULL;
    Dwarf_Attribute attribute;
    Dwarf_Op *ops;
    size_t count;
    if (!site)
        return NULL;
    struct code_place place = {
        .reader = reader, .address = after - 1, .view = LAST_VIEW, .host = host};
    die_each_child (argument, site)
        if (describes(&argument, key) &&
            (dwarf_attr(&argument, DW_AT_call_value, &attribute) ||
             dwarf_attr(&argument, DW_AT_GNU_call_site_value, &attribute)) &&
            !dwarf_getlocation(&attribute, &ops, &count))
            return piece_evaluate(&place, &attribute, ops, count, NULL).term;
    return NULL;
}

static int compare_passed(const void *a, const void *b)
{
    return COMPARE(((const struct passed_value *)a)->return_address,
                   ((const struct passed_value *)b)->return_address);
}

/* A jump leaves no return address of its own, so it stands for each call of the function that makes
 * it. */
static void add_passed(struct code_reader *reader, struct direct_call call, struct passed_key key,
                       passed_vec *out)
{
    const struct term *value = passed_by(reader, call.return_address, key);
    if (value && !call.is_jump)
        vec_push(out, (struct passed_value){call.return_address, value, 0});
    if (!value || !call.is_jump)
        return;
    struct host_function *jumper = reader_host_at(reader, call.return_address - 1);
    AUTO_FREE call_vec calls = {0};
    if (!may_jump_to(reader, jumper, key.callee, call.return_address, &(int){TAIL_CALLS_MAX}) &&
        !may_jump_to(reader, jumper, jumper, 0, &(int){TAIL_CALLS_MAX}))
        find_calls(reader, jumper->root->entry, &calls);
    vec_each (outer, &calls)
        if (!outer->is_jump && out->count < ALL_CALLS_MAX)
            vec_push(out, (struct passed_value){outer->return_address, value,
                                                reader->registers->entry_frame_size});
}

/* NULL if there are too many calls to look at. */
static const passed_vec *passed_to(const struct code_place *place, struct passed_key key)
{
    struct code_reader *reader = place->reader;
    struct callers *callers = reader->callers;
    passed_vec **known = passed_map_find(&callers->passed, key);
    if (known)
        return *known;
    AUTO_FREE call_vec calls = {0};
    find_calls(reader, place->host->root->entry, &calls);
    if (callers->depth == DEPTH_MAX || callers->looked_at > ALL_CALLS_MAX ||
        calls.count > (callers->depth ? OUTER_CALLS_MAX : CALLS_MAX))
        return NULL;
    passed_vec *passed = arena_alloc(&reader->arena, sizeof *passed);
    *passed_map_insert(&callers->passed, key, NULL) = passed;
    if (may_jump_to(reader, place->host, place->host, 0, &(int){TAIL_CALLS_MAX}))
        return passed;
    AUTO_FREE passed_vec found = {0};
    callers->looked_at += calls.count;
    callers->depth++;
    vec_each (call, &calls)
        add_passed(reader, *call, key, &found);
    callers->depth--;
    vec_sort(&found, compare_passed);
    passed->items = arena_copy(&reader->arena, found.items, found.count * sizeof *found.items);
    passed->count = found.count;
    return passed;
}

/* NULL if the CFI does not say where it is, unless it `is_kept` where it was. */
static const struct term *saved_register(const struct code_place *place, Dwarf_Frame *frame,
                                         unsigned number, bool is_kept)
{
    struct arena *arena = &place->reader->arena;
    Dwarf_Op room[3], *ops;
    size_t count;
    if (dwarf_frame_register(frame, (int)number, room, &ops, &count))
        return NULL;
    if (!count)
        return is_kept ? term_leaf(arena, TERM_REGISTER, number) : NULL;
    struct piece piece = piece_evaluate(place, NULL, ops, count, NULL);
    return piece.kind == PIECE_MEMORY ? term_load(arena, piece.term, 8, false) : piece.term;
}

const struct term *entry_value_term(const struct code_place *place, unsigned number,
                                    Dwarf_Die *parameter)
{
    struct code_reader *reader = place->reader;
    const struct register_set *arch = reader->registers;
    Dwarf_Frame *frame;
    Dwarf_Op *ops;
    size_t count;
    if (!reader->callers)
        reader->callers = xcalloc(1, sizeof *reader->callers);
    struct passed_key key = {place->host, parameter ? parameter->addr : NULL, number};
    struct entry_value entry = {
        .calls = place->host && !object_is_kernel(reader->object) ? passed_to(place, key) : NULL};
    if (!entry.calls || !entry.calls->count ||
        !reader_frame_rule(reader, place->address, &frame, &ops, &count))
        return term_missing(&reader->arena, optimized_out);
    entry.registers[arch->stack_pointer] = piece_evaluate(place, NULL, ops, count, NULL).term;
    for (unsigned i = 0; i < CALLER_REGISTERS; i++)
        if (arch->preserved >> i & 1)
            entry.registers[i] = saved_register(place, frame, i, true);
    const struct term *after = saved_register(
        place, frame, dwarf_frame_info(frame, NULL, NULL, NULL), reader->arch == ARCH_AARCH64);
    free(frame);
    return term_make(
        &reader->arena,
        (struct term){.op = TERM_PASSED,
                      .left = after ?: term_missing(&reader->arena, optimized_out),
                      .entry_value = arena_copy(&reader->arena, &entry, sizeof entry)});
}
