/* The unwinder, on the C library's real CFI. The input is a word of lengths, and then a sample's
 * registers, chain, branches and stack. The library is mapped at LIBRARY_START. */
#include <dlfcn.h>

#include "harness.h"

enum { LIBRARY_START = 0x400000, LIBRARY_SIZE = 0x400000, REGISTERS = 33 };

static struct words take_words(struct cursor *input, size_t count)
{
    const uint8_t *data = cursor_take(input, count, 8);
    return (struct words){data, data ? count : 0};
}

static struct batcher *batcher_with_library(void)
{
    static struct source_event event = {
        .name = "cycles",
        .attr = {.sample_type = PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_BRANCH_STACK |
                                PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
                 .branch_sample_type = PERF_SAMPLE_BRANCH_CALL_STACK,
                 .sample_regs_user = (UINT64_C(1) << REGISTERS) - 1}};
    static struct source_event events[2];
    static struct source source = {.info = {.events = {events, 2, 2}, .arch = ARCH_HOST}};
    static struct batcher batcher;
    if (!batcher.source) {
        events[0] = events[1] = event;
        events[0].attr.branch_sample_type = 0;
        Dl_info library;
        require(dladdr(dlsym(RTLD_DEFAULT, "gnu_get_libc_version"), &library), "libc is found");
        batcher_init(&batcher, &source, object_store_new(&(struct symbol_options){0}));
        batcher_add(&batcher,
                    &(struct record){.kind = RECORD_MMAP,
                                     .pid = 1,
                                     .tid = 1,
                                     .cpumode = PERF_RECORD_MISC_USER,
                                     .mmap = {.start = {LIBRARY_START},
                                              .length = LIBRARY_SIZE,
                                              .path = library.dli_fname,
                                              .executable = true}},
                    NULL);
    }
    return &batcher;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct cursor input = cursor_over(data, size, false);
    uint8_t flags = cursor_u8(&input), links = cursor_u8(&input),
            branches = cursor_u16(&input) % 33;
    struct record record = {.kind = RECORD_SAMPLE, .pid = 1, .tid = 1, .event = flags & 1};
    struct sample_record *sample = &record.sample;
    record.cpumode = flags & 2 ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER;
    sample->stack_is_full = flags & 4;
    sample->regs_abi = flags & 8 ? PERF_SAMPLE_REGS_ABI_32 : PERF_SAMPLE_REGS_ABI_64;
    sample->ip.v = cursor_u32(&input);
    sample->regs = take_words(&input, REGISTERS);
    sample->chain = take_words(&input, links);
    sample->branches = take_words(&input, 3 * (size_t)branches);
    if (input.failed)
        return 0;
    sample->stack = (struct bytes){data + input.at, cursor_left(&input)};

    struct batcher *batcher = batcher_with_library();
    batcher_add(batcher, &record, NULL);
    struct batch *batch = batcher_take(batcher, false);
    require(batch && batch->samples.count == 1 && batch->samples.items[0].depth >= 1 &&
                batch->frames.count == batch->samples.items[0].depth,
            "a sample becomes one stack");
    batch_free(batch);
    return 0;
}
