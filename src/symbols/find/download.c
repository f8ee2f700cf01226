#include "symbols/find/download.h"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <errno.h>
#include <unistd.h>

#include "base/thread.h"
#include "symbols/kernel/kernel.h"
#include "symbols/object_private.h"

/* Loading the library brings in curl and TLS, which would add tens of milliseconds to each start.
 */
#define LIBRARY_NAME "libdebuginfod.so.1"
#define LIBRARY_FUNCTIONS(X)                                                                       \
    X(begin) X(end) X(find_debuginfo) X(find_executable) X(find_source) X(set_progressfn)

#define WAITING "waiting for debuginfod"

enum wanted_file { WANT_CODE, WANT_DEBUG_DATA, WANT_SOURCE };

struct downloader {
    struct lazy loading;
#define AS_FIELD(name) __typeof__(debuginfod_##name) *(name);
    LIBRARY_FUNCTIONS(AS_FIELD)
#undef AS_FIELD

    pthread_mutex_t lock; /* guards what follows */
    VEC(struct object_private *) queue;
    bool has_thread, is_working;
    pthread_t thread;
};

struct downloader *downloader_new(void)
{
    const char *urls = getenv("DEBUGINFOD_URLS");
    return urls && *urls ? xcalloc(1, sizeof(struct downloader)) : NULL;
}

void downloader_free(struct downloader *downloader)
{
    if (!downloader)
        return;
    if (downloader->has_thread)
        pthread_join(downloader->thread, NULL);
    vec_free(&downloader->queue);
    free(downloader);
}

static void *load_library(void *argument)
{
    struct downloader *downloader = argument;
    void *library = dlopen(LIBRARY_NAME, RTLD_NOW);
#define LOOK_UP(name)                                                                              \
    if (!library || !(downloader->name = dlsym(library, "debuginfod_" #name)))                     \
        return NULL;
    LIBRARY_FUNCTIONS(LOOK_UP)
#undef LOOK_UP
    return library;
}

static _Thread_local struct object_private *object_in_progress;

static int on_progress(debuginfod_client *client, long done, long total)
{
    (void)client;
    struct object_private *object = object_in_progress;
    object_set_origin(object, &object->origins.activity,
                      done > 0 && total >= done
                          ? intern_printf("downloading from debuginfod: %ld%%", done * 100 / total)
                          : intern("asking debuginfod"));
    return object->store->is_cancelled;
}

/* The path of the file in the client's cache, for the caller to free; or NULL. */
static char *fetch(struct object_private *object, enum wanted_file wanted,
                   const struct build_id *id, const char *source)
{
    struct downloader *library = object->store->downloader;
    if (!library || !id->size || object->store->is_cancelled)
        return NULL;
    debuginfod_client *client =
        lazy_get(&library->loading, load_library, library) ? library->begin() : NULL;
    if (!client) {
        object_note(&object->public, "download-failed", "install libdebuginfod1",
                    "DEBUGINFOD_URLS is set, but " LIBRARY_NAME " cannot be loaded");
        return NULL;
    }
    pthread_mutex_lock(&object->lock);
    const char *activity_before =
        object->origins.activity == intern(WAITING) ? intern(WAITING) : NULL;
    pthread_mutex_unlock(&object->lock);
    object_in_progress = object;
    on_progress(client, 0, 0);
    library->set_progressfn(client, on_progress);
    char *path = NULL;
    int fd = wanted == WANT_CODE ? library->find_executable(client, id->bytes, id->size, &path)
             : wanted == WANT_DEBUG_DATA
                 ? library->find_debuginfo(client, id->bytes, id->size, &path)
                 : library->find_source(client, id->bytes, id->size, source, &path);
    library->end(client);
    object_set_origin(object, &object->origins.activity, activity_before);
    if (fd >= 0)
        close(fd);
    else if (fd != -ENOENT && !object->store->is_cancelled)
        object_note(&object->public, "download-failed",
                    "check DEBUGINFOD_URLS and the network, or unset it", "debuginfod failed: %s",
                    strerror(-fd));
    return fd >= 0 ? path : NULL;
}

/* What was said about the file being missing is no longer so. */
static void forget_missing_file(struct object_private *object)
{
    pthread_mutex_lock(&object->lock);
    object->notes.count = 0;
    pthread_mutex_unlock(&object->lock);
}

struct elf_file *download_code(struct object_private *object)
{
    const struct build_id *id = &object->key.build_id;
    if (object->key.kind != OBJECT_FILE)
        return NULL;
    struct elf_file *file = elf_file_try_build(fetch(object, WANT_CODE, id, NULL), id);
    if (file)
        forget_missing_file(object);
    return object_own_file(object, file);
}

struct elf_file *download_debug_file(struct object_private *object, const struct build_id *id)
{
    return object_own_file(object,
                           elf_file_try_build(fetch(object, WANT_DEBUG_DATA, id, NULL), id));
}

static bool lacks_debug_data(struct object_private *object)
{
    return !elf_file_section(object_debug_file(&object->public), ".debug_info");
}

static void complete(struct object_private *object)
{
    bool in_background = object->store->options.download_in_background;
    struct build_id id = object_build_id(&object->public);
    struct elf_file *code =
        in_background && !object_file(&object->public) ? download_code(object) : NULL;
    if (code) {
        lazy_set(&object->file, code);
        lazy_forget(&object->debug_file);
    }
    struct elf_file *debug = lacks_debug_data(object) ? download_debug_file(object, &id) : NULL;
    if (debug && kernel_relocate(object, debug)) {
        lazy_set(&object->debug_file, debug);
        if (object_is_kernel(&object->public))
            forget_missing_file(object);
    }
    if (code || debug) {
        lazy_forget(&object->symbols);
        lazy_forget(&object->dwarf);
        object->generation += in_background;
    }
}

static void *work_through_queue(void *argument)
{
    struct downloader *downloader = argument;
    pthread_mutex_lock(&downloader->lock);
    while (downloader->queue.count) {
        struct object_private *object = downloader->queue.items[0];
        vec_remove(&downloader->queue, 0);
        pthread_mutex_unlock(&downloader->lock);
        complete(object);
        object_set_origin(object, &object->origins.activity, NULL);
        pthread_mutex_lock(&downloader->lock);
    }
    downloader->is_working = false;
    pthread_mutex_unlock(&downloader->lock);
    return NULL;
}

static void *start_download(void *argument)
{
    struct object_private *object = argument;
    struct downloader *downloader = object->store->downloader;
    if (!object_build_id(&object->public).size ||
        (object_file(&object->public) && !lacks_debug_data(object)))
        return NULL;
    if (!object->store->options.download_in_background) {
        complete(object);
        return NULL;
    }
    object_set_origin(object, &object->origins.activity, intern(WAITING));
    pthread_mutex_lock(&downloader->lock);
    vec_push(&downloader->queue, object);
    if (!downloader->is_working) {
        if (downloader->has_thread)
            pthread_join(downloader->thread, NULL);
        downloader->thread = thread_start("hotline-fetch", work_through_queue, downloader);
        downloader->has_thread = downloader->is_working = true;
    }
    pthread_mutex_unlock(&downloader->lock);
    return NULL;
}

void download_what_is_missing(struct object *object)
{
    if (object_inside(object)->store->downloader)
        lazy_get(&object_inside(object)->download, start_download, object);
}

const char *object_fetch_source(struct object *object, const char *path)
{
    struct build_id id = object_build_id(object);
    char *copy = path[0] == '/' ? fetch(object_inside(object), WANT_SOURCE, &id, path) : NULL;
    const char *interned = copy ? intern(copy) : NULL;
    free(copy);
    return interned;
}
