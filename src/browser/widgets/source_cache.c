#include "browser/widgets/source_cache.h"

enum { FILES_MAX = 512 }; /* lines of further files are shown without their text */

struct source_request {
    struct object *object;
    const char *name;
    const struct source_options *options;
    struct source_file *file;
    bool is_loaded; /* until then it belongs to its job */
    bool is_wanted;
};

static void free_request(struct source_request *request)
{
    source_file_free(request->file);
    free(request);
}

static void load(void *argument)
{
    struct source_request *request = argument;
    request->file = source_file_load(request->object, request->name, request->options);
}

static void loaded(struct view *view, void *argument)
{
    struct source_request *request = argument;
    (void)view;
    request->is_loaded = true;
    if (!request->is_wanted)
        free_request(request);
}

const char *source_cache_line(struct source_cache *cache, struct view *view,
                              const struct frame *frame)
{
    const struct source_options *options = &view->browser->code_style->options.source;
    if (cache->folder_count != options->directories.count)
        source_cache_free(cache);
    cache->folder_count = options->directories.count;
    struct source_request **found = source_cache_files_find(&cache->files, (uintptr_t)frame->file);
    if (!found && frame->file && cache->files.count < FILES_MAX) {
        struct source_request *request =
            NEW(struct source_request, .object = frame->function->object, .name = frame->file,
                .options = options, .is_wanted = true);
        *source_cache_files_insert(&cache->files, (uintptr_t)frame->file, NULL) = request;
        view_submit(view, load, loaded, request);
    }
    if (!found || !(*found)->is_loaded || (*found)->file->state != SOURCE_FOUND)
        return NULL;
    const char *text = source_file_line((*found)->file, frame->line);
    return text ? text + strspn(text, " ") : NULL;
}

void source_cache_free(struct source_cache *cache)
{
    map_each (slot, &cache->files) {
        slot->value->is_wanted = false;
        if (slot->value->is_loaded)
            free_request(slot->value);
    }
    source_cache_files_free(&cache->files);
}
