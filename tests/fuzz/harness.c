#include "harness.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"
#include "base/map.h"

void require(bool condition, const char *what)
{
    if (!condition) {
        fprintf(stderr, "not so: %s\n", what);
        abort();
    }
}

void require_success(struct error *error)
{
    require(!error, error ? error->message : "");
}

bool succeeded(struct error *error)
{
    error_free(error);
    return !error;
}

const char *input_as_file(const uint8_t *data, size_t size)
{
    static int fd = -1;
    static char path[32];
    if (fd >= 0)
        close(fd);
    fd = memfd_create("input", MFD_CLOEXEC);
    require(fd >= 0 && !file_write_all(fd, data, size), "the input can be stored");
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    return path;
}

char *input_as_text(const uint8_t *data, size_t size)
{
    return xstrndup(size ? (const char *)data : "", size);
}

void touch(struct bytes bytes)
{
    volatile uint64_t sum = hash_bytes(bytes.data, bytes.size);
    (void)sum;
}

const struct probe *example_probe(void)
{
    static struct object_store *store;
    static struct probe_definition definition;
    static struct probe *probe;
    if (!probe) {
        struct object *object;
        const char *program = getenv("FUZZ_PROGRAM");
        require(program, "FUZZ_PROGRAM is set, as `make fuzz` sets it");
        store = object_store_new(&(struct symbol_options){0});
        require_success(object_store_open(store, program, &object));
        require_success(probe_definition_parse("main argc argv name=argv[0]", &definition));
        require_success(probe_resolve(object, &definition, &(struct probe_options){0}, &probe));
    }
    return probe;
}

void resolve_as_watch(struct object *object, const char *text)
{
    struct probe_definition definition;
    struct probe *probe;
    require_success(probe_definition_parse(text, &definition));
    if (succeeded(probe_resolve(object, &definition,
                                &(struct probe_options){.return_instructions = true}, &probe)))
        probe_free(probe);
    probe_definition_free(&definition);
}

void export_to_nowhere(struct session *session, enum format format, uint32_t event,
                       const struct report_options *options)
{
    struct output output;
    require_success(output_open(&output, "/dev/null"));
    require_success(
        export_profile(&output, format, session, &(struct filter){.event = event}, options));
    require_success(output_close(&output));
}
