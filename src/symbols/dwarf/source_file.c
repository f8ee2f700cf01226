#include "symbols/dwarf/source_file.h"

#include "base/text.h"
#include "symbols/dwarf/lines.h"
#include "symbols/object_private.h"

const char *path_normal(const char *path)
{
    struct buf out = {0};
    buf_puts(&out, path[0] == '/' ? "/" : "");
    size_t fixed = out.length; /* what no ".." can take away */
    while (*(path += strspn(path, "/"))) {
        size_t length = strcspn(path, "/");
        bool goes_up = length == 2 && path[0] == '.' && path[1] == '.';
        if (goes_up && out.length > fixed) {
            const char *slash = strrchr(out.data, '/');
            buf_truncate(&out, MAX(fixed, slash ? (size_t)(slash - out.data) : 0));
        } else if (length != 1 || path[0] != '.') {
            if (out.length && out.data[out.length - 1] != '/')
                buf_putc(&out, '/');
            buf_add(&out, path, length);
            fixed = goes_up ? out.length : fixed;
        }
        path += length;
    }
    const char *interned = intern(out.length ? out.data : ".");
    buf_free(&out);
    return interned;
}

bool path_has_tail(const char *path, const char *tail)
{
    if (!text_ends_with(path, tail))
        return false;
    size_t start = strlen(path) - strlen(tail);
    return !start || path[start - 1] == '/';
}

static const char *remember_source(struct object_private *object, const struct dw_source *source)
{
    char *written = dw_source_path(source);
    const char *path = path_normal(written);
    struct source_origin origin = {
        .compile_dir = source->compile_dir ? intern_n(source->compile_dir, PATH_MAX) : NULL,
        .as_written = intern(written),
        .root = *object->root ? object->root : NULL,
        .has_md5 = source->md5 != NULL,
    };
    free(written);
    if (source->md5)
        memcpy(origin.md5, source->md5, sizeof origin.md5);
    pthread_mutex_lock(&object->lock);
    struct source_origin *held = source_map_insert(&object->sources, path, NULL);
    if (!held->as_written || (origin.has_md5 && !held->has_md5))
        *held = origin;
    pthread_mutex_unlock(&object->lock);
    return path;
}

const char *source_path(struct object_private *object, struct dw_unit *unit, uint64_t number)
{
    struct dw_source *source = dw_source_number(unit, number);
    if (source && !source->path)
        source->path = remember_source(object, source);
    return source ? source->path : NULL;
}

bool object_source_file(struct object *object, const char *path, struct source_origin *out)
{
    struct object_private *inside = object_inside(object);
    path = intern(path);
    pthread_mutex_lock(&inside->lock);
    const struct source_origin *held = source_map_find(&inside->sources, path);
    if (held)
        *out = *held;
    pthread_mutex_unlock(&inside->lock);
    return held != NULL;
}
