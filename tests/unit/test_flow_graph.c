#include "code/flow/graph.h"
#include "unit.h"

static volatile int sink;

__attribute__((noinline, used, noreturn)) void gives_up(void);
__attribute__((noinline, used)) void may_give_up(void);

void gives_up(void)
{
    sink = 1;
    abort();
}

void may_give_up(void)
{
    if (sink)
        abort();
}

static struct object_store *store;
static struct object *self;

static uint64_t address_of(const char *name)
{
    struct symbol symbol;
    assert_true(object_only_symbol(self, name, &symbol));
    return symbol.range.start.v;
}

/* Each word is an instruction of one byte, from address 0 on: x goes on, r returns, p is padding,
 * jN jumps to N, bN may, i jumps indirectly, and c calls `callee`. A _ is a byte that is left out,
 * and a > marks the entry. */
static struct flow_graph graph_of(const char *code, const char *callee)
{
    struct flow_graph graph = {0};
    for (uint64_t address = 0; *code; address++) {
        bool is_entry = *code == '>';
        code += is_entry;
        char kind = *code++, *end;
        struct instruction next = {.address = {address}, .size = 1, .is_padding = kind == 'p'};
        next.flow = kind == 'r'                  ? FLOW_RETURN
                    : kind == 'c'                ? FLOW_CALL
                    : kind == 'b'                ? FLOW_BRANCH
                    : kind == 'j' || kind == 'i' ? FLOW_JUMP
                                                 : FLOW_NEXT;
        next.has_target = strchr("jbc", kind);
        next.target.v = strtoul(code, &end, 10);
        if (kind == 'c')
            next.target.v = address_of(callee);
        if (kind != '_')
            flow_graph_add(&graph, &next, is_entry);
        code = end + (*end == ' ');
    }
    flow_graph_link(&graph, self);
    return graph;
}

/* For each instruction: how many loops are around it, and h for a loop's head or o for an orphan.
 */
static void assert_flow(const char *code, const char *callee, const char *depths, const char *marks)
{
    struct flow_graph graph = graph_of(code, callee);
    char found_depths[32] = "", found_marks[32] = "";
    for (size_t i = 0; i < graph.nodes.count; i++) {
        const struct flow_node *node = &graph.nodes.items[i];
        found_depths[i] = '0';
        for (uint32_t loop = node->loop; loop != NO_INDEX; loop = graph.loops.items[loop].outer)
            found_depths[i]++;
        found_marks[i] = node->is_loop_head ? 'h' : node->is_orphan ? 'o' : '.';
    }
    assert_string_equal(found_depths, depths);
    assert_string_equal(found_marks, marks);
    flow_graph_free(&graph);
}

static void a_loop_is_a_cycle_and_not_a_backward_jump(void **state)
{
    (void)state;
    assert_flow(">x x x b2 b1 r", NULL, "012210", ".hh...");
    assert_flow(">x b1 r", NULL, "010", ".h.");
    /* A rare path lies after the return, and jumps back to join the common one. */
    assert_flow(">b3 x r x j1", NULL, "00000", ".....");
    /* A cold part lies below its function. It is in the loop, but is not its head. */
    assert_flow("x j5 _ >x b0 x b4 r", NULL, "1101110", "...h...");

    struct flow_graph graph = graph_of("x j5 _ >x b0 x b4 r", NULL);
    assert_int_equal(graph.nodes.items[graph.loops.items[0].first].address, 4);
    assert_int_equal(flow_node_loop_end(flow_graph_at(&graph, 4))->address, 6);
    assert_true(flow_node_is_join(&graph, flow_graph_at(&graph, 5)));
    assert_null(flow_graph_at(&graph, 2));
    flow_graph_free(&graph);
    graph = graph_of(">b3 x r x b1 r", NULL);
    assert_null(flow_node_loop_end(flow_graph_at(&graph, 3)));
    flow_graph_free(&graph);
}

static void padding_leads_on_only_if_it_is_reached(void **state)
{
    (void)state;
    assert_flow(">x p x b1 r", NULL, "01110", ".h...");
    /* The cases of a switch come after padding. */
    assert_flow(">x i p p x j1 p r", NULL, "01001100", ".h..o..o");

    struct flow_graph graph = graph_of(">j2 p x r", NULL);
    assert_int_equal(flow_graph_at(&graph, 2)->sources.count, 1);
    flow_graph_free(&graph);
}

static void assert_padding(enum arch arch, const char *bytes, size_t size, bool is_padding)
{
    for (enum asm_syntax syntax = 0; syntax < SYNTAX_COUNT; syntax++) {
        struct disassembler *disassembler;
        struct instruction instruction;
        struct bytes code = {(const uint8_t *)bytes, size};
        assert_null(disassembler_new(arch, syntax, &disassembler));
        assert_true(disassembler_next(disassembler, &code, &(elf_addr){0}, &instruction));
        assert_int_equal(instruction.size, size);
        assert_int_equal(instruction.is_padding, is_padding);
        disassembler_free(disassembler);
    }
}

static void padding_is_known_by_its_encoding(void **state)
{
    (void)state;
    assert_padding(ARCH_X86_64, "\x90", 1, true);
    assert_padding(ARCH_X86_64, "\x66\x90", 2, true); /* xchg %ax,%ax */
    assert_padding(ARCH_X86_64, "\x66\x2e\x0f\x1f\x84\0\0\0\0\0", 10, true);
    assert_padding(ARCH_X86_64, "\xcc", 1, true);
    assert_padding(ARCH_X86_64, "\x66\x93", 2, false);         /* xchg %ax,%bx */
    assert_padding(ARCH_X86_64, "\xf3\x0f\x1e\xfa", 4, false); /* endbr64 */
    assert_padding(ARCH_AARCH64, "\x1f\x20\x03\xd5", 4, true);
    assert_padding(ARCH_AARCH64, "\0\0\0\0", 4, true);
    assert_padding(ARCH_AARCH64, "\x5f\x24\x03\xd5", 4, false); /* bti c */
}

static void nothing_follows_a_call_that_never_returns(void **state)
{
    (void)state;
    const char *code = ">b4 b3 r c x j1";
    assert_flow(code, "may_give_up", "010111", ".h....");
    assert_flow(code, "gives_up", "000000", "......");
    assert_flow(code, "abort@plt", "000000", "......");
    assert_flow(">c x r", "gives_up", "000", ".o.");
}

static void the_ranges_of_a_function_are_read_once_each(void **state)
{
    (void)state;
    struct symbol symbol;
    assert_true(object_only_symbol(self, "may_give_up", &symbol));
    struct elf_range twice[] = {symbol.range, symbol.range};
    struct flow_graph graph =
        flow_graph_read(self, &(elf_range_vec){twice, 2, 2}, symbol.range.start.v);
    uint64_t address = symbol.range.start.v;
    vec_each (node, &graph.nodes) {
        assert_int_equal(node->address, address);
        address += node->size;
    }
    assert_int_equal(address, symbol.range.end.v);
    flow_graph_free(&graph);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_loop_is_a_cycle_and_not_a_backward_jump),
        cmocka_unit_test(padding_leads_on_only_if_it_is_reached),
        cmocka_unit_test(padding_is_known_by_its_encoding),
        cmocka_unit_test(nothing_follows_a_call_that_never_returns),
        cmocka_unit_test(the_ranges_of_a_function_are_read_once_each),
    };
    store = object_store_new(&(struct symbol_options){0});
    error_free(object_store_open(store, "/proc/self/exe", &self));
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    object_store_free(store);
    return failed;
}
