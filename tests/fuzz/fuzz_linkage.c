/* An ELF file without debug data: its USDT markers with their operands, its symbol versions, GOT
 * slots and thread-local variables, and its entry point. */
#include <fcntl.h>
#include <unistd.h>

#include "capture/target/entry_point.h"
#include "harness.h"
#include "symbols/elf/dynamic.h"
#include "symbols/elf/markers.h"
#include "symbols/elf/thread_locals.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *path = input_as_file(data, size);
    uint64_t found;
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    entry_point_find_offset(fd, &found);
    close(fd);

    struct object_store *store = object_store_new(&(struct symbol_options){0});
    struct object *object;
    if (succeeded(object_store_open(store, path, &object))) {
        AUTO_FREE marker_vec markers = {0};
        markers_list(object, &markers);
        dynamic_find_version(object, "serve", "CAFE_1", &found);
        dynamic_find_slot(object, "stdout", &found);
        object_thread_block(object);
        object_thread_local(object, "own", &found);
        resolve_as_watch(object, "%served $vars");
        resolve_as_watch(object, "sdt_cafe:* $params");
        resolve_as_watch(object, "take_eight $arg1 $arg8");
    }
    object_store_free(store);
    return 0;
}
