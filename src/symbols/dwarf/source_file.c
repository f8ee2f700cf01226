#include "symbols/dwarf/source_file.h"

#include "base/text.h"
#include "symbols/dwarf/lines.h"
#include "symbols/function_table.h"

const char *path_normal(const char *path)
{
    AUTO_FREE struct buf out = {0};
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
    return intern(out.length ? out.data : ".");
}

bool path_has_tail(const char *path, const char *tail)
{
    if (!text_ends_with(path, tail))
        return false;
    size_t start = strlen(path) - strlen(tail);
    return !start || path[start - 1] == '/';
}

bool same_file(const char *a, const char *b)
{
    if (a == b || !a || !b)
        return a == b;
    return (*b != '/' && path_has_tail(a, b)) || (*a != '/' && path_has_tail(b, a));
}

static const char *remember_source(struct object *object, const struct dw_source *source,
                                   const char *root)
{
    struct function_table *table = object_functions(object);
    AUTO_FREE char *written = dw_source_path(source);
    const char *path = path_normal(written);
    struct source_origin origin = {
        .compile_dir = source->compile_dir ? intern_n(source->compile_dir, PATH_MAX) : NULL,
        .as_written = intern(written),
        .root = *root ? root : NULL,
        .has_md5 = source->md5 != NULL,
    };
    if (source->md5)
        memcpy(origin.md5, source->md5, sizeof origin.md5);
    pthread_mutex_lock(&table->lock);
    struct source_origin *held = source_map_insert(&table->sources, path, NULL);
    if (!held->as_written || (origin.has_md5 && !held->has_md5))
        *held = origin;
    pthread_mutex_unlock(&table->lock);
    return path;
}

const char *source_path(struct object *object, struct dw_unit *unit, uint64_t number)
{
    struct dw_source *source = dw_source_number(unit, number);
    if (source && !source->path)
        source->path = remember_source(object, source, unit->file->data->places.root);
    return source ? source->path : NULL;
}

bool object_source_file(struct object *object, const char *path, struct source_origin *out)
{
    struct function_table *table = object_functions(object);
    path = intern(path);
    pthread_mutex_lock(&table->lock);
    const struct source_origin *held = source_map_find(&table->sources, path);
    if (held)
        *out = *held;
    pthread_mutex_unlock(&table->lock);
    return held != NULL;
}
