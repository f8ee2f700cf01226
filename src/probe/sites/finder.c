#include "probe/sites/finder.h"

#include "base/intern.h"

struct error *finder_open(struct finder *finder, struct object *object,
                          const struct source_options *source)
{
    if (!object_is_kernel(object) && (object->kind != OBJECT_FILE || !object_image(object).size))
        return error_new("%s has no ELF file here, so it cannot be probed", object->name);
    *finder =
        (struct finder){object, .source_options = source ? *source : (struct source_options){0}};
    reader_open(&finder->code, object);
    if (finder->code.registers)
        return NULL;
    struct error *error = error_new("%s, so it cannot be probed", finder->code.no_info->message);
    reader_close(&finder->code);
    return error;
}

void finder_close(struct finder *finder)
{
    reader_close(&finder->code);
    vec_free(&finder->warnings);
    source_file_free(finder->source);
    pointer_map_free(&finder->neighbours);
    buf_free(&finder->running_symbols);
}

void finder_warn(struct finder *finder, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    const char *warning = intern_vprintf(format, args);
    va_end(args);
    if (!vec_has(&finder->warnings, warning))
        vec_push(&finder->warnings, warning);
}

const struct source_file *finder_source(struct finder *finder, const char *file)
{
    if (!finder->source || finder->source->name != file) {
        source_file_free(finder->source);
        finder->source = source_file_load(finder->object, file, &finder->source_options);
    }
    return finder->source;
}
