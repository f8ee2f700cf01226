/* A jitdump file. Each of its words is tried as an address, at some times. */
#include "harness.h"
#include "symbols/jit/generated.h"
#include "symbols/jit/jit_dump.h"

enum { ADDRESSES_TRIED = 200 };

static void look_up(struct object *object, run_addr address, uint64_t time)
{
    file_off offset = jit_dump_offset(object_jit_dump(object), address, time);
    const struct frames *frames = object_frames_at(object, offset, DEPTH_DEBUG);
    const struct function *function = frames_host(frames);
    elf_addr code;
    if (!strcmp(function->name, "[unknown]") || !object_offset_to_elf(object, offset, &code))
        return;
    AUTO_FREE elf_range_vec ranges = {0};
    function_ranges(function, &ranges);
    require(vec_any(range, &ranges, code.v >= range->start.v && code.v < range->end.v),
            "a function's code includes each address that is named for it");
    touch(object_code(object, (struct elf_range){code, {UINT64_MAX}}));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct object_store *store = object_store_new(NULL);
    struct object *object = object_store_get(
        store, &(struct object_key){.kind = OBJECT_JIT, .path = "//anon", .is_live = size & 1});
    generated_use_dump(object, input_as_file(data, size), size & 2);
    for (size_t i = 0; i < MIN(size / 8, ADDRESSES_TRIED); i++)
        look_up(object, (run_addr){word_at(data, i) + i % 3}, 10 * i);
    AUTO_FREE note_vec notes = {0};
    object_health(object, &notes);
    object_store_free(store);
    return 0;
}
