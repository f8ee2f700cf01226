/* A target's memory, in which its stdio streams are looked for. It repeats at every address. */
#include <dlfcn.h>
#include <fcntl.h>
#include <unistd.h>

#include "harness.h"
#include "symbols/jit/unflushed.h"

enum { DUMP_FD = 100, PEEK_MAX = 4 << 20 };

static struct bytes memory;

ssize_t __real_pread(int fd, void *out, size_t size, off_t at); // NOLINT: the linker's names
ssize_t __wrap_pread(int fd, void *out, size_t size, off_t at); // NOLINT

ssize_t __wrap_pread(int fd, void *out, size_t size, off_t at) // NOLINT
{
    if (!memory.size)
        return __real_pread(fd, out, size, at);
    require(size <= PEEK_MAX, "a bounded amount is read");
    for (size_t i = 0; i < size; i++)
        ((uint8_t *)out)[i] = memory.data[((uint64_t)at + i) % memory.size];
    return (ssize_t)size;
}

static struct object *c_library(void)
{
    static struct object_store *store;
    static struct object *object;
    if (!store) {
        Dl_info library;
        require(dladdr(dlsym(RTLD_DEFAULT, "gnu_get_libc_version"), &library), "libc is found");
        store = object_store_new(&(struct symbol_options){0});
        require_success(object_store_open(store, library.dli_fname, &object));
        require(dup2(open(input_as_file(NULL, 0), O_RDONLY), DUMP_FD) == DUMP_FD,
                "there is a dump");
    }
    return object;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct unflushed *unflushed =
        unflushed_open(getpid(), DUMP_FD, c_library(), (run_addr){0}, (file_off){0});
    memory = (struct bytes){data, size};
    uint64_t length = unflushed_update(unflushed);
    char last[2];
    require(!length || unflushed_read(unflushed, length - 1, last, sizeof last) == 1,
            "the file is as long as is said");
    memory.size = 0;
    unflushed_free(unflushed);
    return 0;
}
