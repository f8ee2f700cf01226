#include "probe/watch/search.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "callchain/processes.h"
#include "capture/target/snapshot.h"

static bool is_executable_of(pid_t pid, const char *path)
{
    char link[32], executable[PATH_MAX] = "";
    snprintf(link, sizeof link, "/proc/%d/exe", pid);
    return readlink(link, executable, sizeof executable - 1) > 0 && !strcmp(executable, path);
}

static void add_once(object_vec *objects, struct object *object)
{
    if (!vec_has(objects, object))
        vec_push(objects, object);
}

void search_list_objects(const struct scope *scope, struct object_store *store, object_vec *out)
{
    struct source_info info = {.arch = ARCH_HOST, .is_live = true};
    struct processes *processes = processes_new(&info, store);
    struct snapshot snapshot = {0};
    AUTO_FREE object_vec libraries = {0};
    snapshot_add_scope(&snapshot, scope);
    for (struct record record; snapshot_next(&snapshot, &record);) {
        const struct mapping *mapping = processes_apply(processes, &record);
        if (mapping && mapping->object->kind == OBJECT_FILE)
            add_once(is_executable_of(record.pid, record.mmap.path) ? out : &libraries,
                     mapping->object);
    }
    vec_each (library, &libraries)
        add_once(out, *library);
    processes_free(processes);
}

struct error *search_objects(const object_vec *objects,
                             struct error *(*resolve)(struct object *object, void *context),
                             void *context)
{
    struct error *first = NULL;
    vec_each (object, objects) {
        struct error *error = resolve(*object, context);
        if (!error || error->code != ENOENT) {
            error_free(first);
            return error;
        }
        if (first)
            error_free(error);
        first = first ?: error;
    }
    return first;
}

struct probe_search {
    struct probe_definition definition;
    struct probe_options options;
    struct probe **out;
};

static struct error *resolve_probe(struct object *object, void *context)
{
    struct probe_search *search = context;
    return probe_resolve(object, &search->definition, &search->options, search->out);
}

struct error *search_resolve(const object_vec *objects, const char *definition,
                             const struct probe_options *options, struct probe **out)
{
    struct probe_search search = {.options = *options, .out = out};
    search.options.return_instructions = true;
    struct error *error = probe_definition_parse(definition, &search.definition);
    if (error)
        return error;
    error = search_objects(objects, resolve_probe, &search);
    probe_definition_free(&search.definition);
    return error;
}
