/* Machine code, through all that follows instructions: flow graphs, guessed frames, memory accesses
 * and return probes. It takes the place of `main` in $FUZZ_PROGRAM, whose debug data then lies
 * about it. A byte before it chooses the architecture. */
#include <elf.h>

#include "base/file.h"
#include "callchain/guess/calls.h"
#include "callchain/guess/guess.h"
#include "code/accesses/accesses.h"
#include "code/flow/graph.h"
#include "harness.h"

enum { PROGRAM_BYTES_MAX = 1 << 20, STRIDE = 12 };

static void check_graph(struct object *object, struct elf_range range)
{
    struct flow_graph graph =
        flow_graph_read(object, &(elf_range_vec){&range, 1, 1}, range.start.v);
    vec_each (node, &graph.nodes)
        require((node->jump == NO_INDEX || node->jump < graph.nodes.count) &&
                    (node->loop == NO_INDEX || node->loop < graph.loops.count),
                "a graph leads nowhere outside itself");
    flow_graph_free(&graph);
}

static void check_addresses(struct object *object, struct elf_range range)
{
    const struct cfi_arch *arch = cfi_arch_of(object_arch(object));
    struct access_finder *accesses = access_finder_new(object);
    struct arena rules = {0};
    guess_may_jump_away(object, arch, range.start);
    for (elf_addr at = range.start; at.v < range.end.v; at.v += STRIDE) {
        require(guess_rule(&rules, object, arch, at, at.v % 8), "all code has a rule");
        guess_frame_shape(object, arch, at);
        call_ends_at(object, arch, at, &(elf_addr){0});
        clone_ends_near(object, arch, at);
        access_finder_look_up(accesses, &(struct access_lookup){.address = at}, 1);
    }
    arena_free(&rules);
    access_finder_free(accesses);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct object *original = example_probe()->object, *object;
    struct symbol function;
    file_off start;
    AUTO_FREE struct buf image = {0};
    require(object_only_symbol(original, "main", &function) &&
                object_elf_to_offset(original, function.range.start, &start),
            "the program has a main");
    require_success(file_read(original->path, PROGRAM_BYTES_MAX, &image));
    if (!size)
        return 0;
    ((Elf64_Ehdr *)image.data)->e_machine = data[0] % 2 ? EM_AARCH64 : EM_X86_64;
    memcpy(image.data + start.v, data + 1,
           MIN(size - 1, function.range.end.v - function.range.start.v));

    struct object_store *store = object_store_new(&(struct symbol_options){0});
    require_success(
        object_store_open(store, input_as_file((uint8_t *)image.data, image.length), &object));
    check_graph(object, function.range);
    check_addresses(object, function.range);
    resolve_as_watch(object, "main%return $retval");
    resolve_as_watch(object, "main%return $duration $entry(argc)");
    object_store_free(store);
    return 0;
}
