/* An ELF file: its symbols, DWARF and CFI, its variables, and what its instructions touch. */
#include "code/accesses/accesses.h"
#include "harness.h"
#include "symbols/cfi/cfi.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    enum { CODE_END = 0x1800, STRIDE = 13 };
    struct object_store *store = object_store_new(&(struct symbol_options){0});
    struct object *object;
    if (succeeded(object_store_open(store, input_as_file(data, size), &object))) {
        struct cfi *cfi = cfi_open(object, ARCH_HOST);
        struct access_finder *accesses = access_finder_new(object);
        for (file_off offset = {0}; offset.v < CODE_END; offset.v += STRIDE) {
            require(object_frames_at(object, offset, DEPTH_DEBUG)->count, "all code has a frame");
            cfi_rule_at(cfi, offset, false);
            access_finder_look_up(accesses, &(struct access_lookup){.address = {offset.v}}, 1);
        }
        access_finder_free(accesses);
        cfi_close(cfi);
        resolve_as_watch(object, "main $vars");
        resolve_as_watch(object, "spend:3 $vars");
    }
    object_store_free(store);
    return 0;
}
