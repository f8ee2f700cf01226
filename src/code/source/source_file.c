#include "code/source/source_file.h"

#include <errno.h>

#include "base/file.h"
#include "base/intern.h"
#include "base/text.h"
#include "code/source/source_text.h"
#include "symbols/dwarf/source_file.h"

/* In libiberty, whose header for it Debian does not ship. */
void *md5_buffer(const char *bytes, size_t size, void *digest);

#define STALE_CURE "rebuild, or name the matching sources with --source-dir"

/* A checkout or a copy often writes sources and programs within moments of each other. */
enum { CLOCK_SLACK_SECONDS = 2, FOLDERS_ABOVE_OBJECT = 3 };

struct source_search {
    struct object *object;
    struct source_origin origin;
    struct source_file *file; /* holds the best candidate so far */
    struct buf text;          /* of that candidate */
    const char *refusal;      /* why a file that exists was of no use; interned */
    bool is_over;
};

static const char *staleness(const struct source_search *search, const char *path,
                             const struct buf *text)
{
    if (search->origin.has_md5) {
        uint32_t digest[4];
        md5_buffer(buf_text(text), text->length, digest);
        bool same = !memcmp(digest, search->origin.md5, sizeof digest);
        return same ? NULL : "has changed since the build (its checksum differs)";
    }
    struct stat status;
    int64_t built = object_modified_time(search->object);
    if (built && !stat(path, &status) && status.st_mtime - CLOCK_SLACK_SECONDS > built)
        return "is newer than the build, and may differ";
    return NULL;
}

static void set_problem(struct source_file *file, enum source_state state, const char *problem,
                        const char *cure)
{
    file->state = state;
    file->problem = problem;
    file->cure = problem ? intern(cure) : NULL;
}

enum lead {
    LEAD_GUESS,
    LEAD_USER,       /* an option led here; only a checksum can overrule that */
    LEAD_DEBUGINFOD, /* it was asked for by build id, so it is the right text */
};

/* A stale file is kept only until a better one turns up. */
static void try_file(struct source_search *search, const char *path, enum lead lead)
{
    if (search->is_over)
        return;
    struct buf text = {0};
    struct error *error = file_read_stored(path, SOURCE_FILE_MAX, &text);
    if (error && error->code != ENOENT && error->code != ENOTDIR && !search->refusal)
        search->refusal = intern(error->message);
    const char *stale = error || lead == LEAD_DEBUGINFOD ? NULL : staleness(search, path, &text);
    bool is_final = !stale || (lead == LEAD_USER && !search->origin.has_md5);
    if (error || (!is_final && search->file->path)) {
        error_free(error);
        buf_free(&text);
        return;
    }
    buf_free(&search->text);
    search->text = text;
    search->file->path = intern(path);
    set_problem(search->file, stale ? SOURCE_STALE : SOURCE_FOUND,
                stale ? intern_printf("%s %s", path, stale) : NULL, STALE_CURE);
    search->is_over = is_final;
}

static void try_under(struct source_search *search, const char *folder, const char *tail,
                      enum lead lead)
{
    AUTO_FREE char *path = xasprintf("%s%s%s", folder, text_ends_with(folder, "/") ? "" : "/",
                                     tail + strspn(tail, "/"));
    try_file(search, path, lead);
}

/* What follows the first folder of `path`; NULL if only the file's name is left. */
static const char *shorter_tail(const char *path)
{
    const char *slash = strchr(path + strspn(path, "/"), '/');
    return slash ? slash + 1 : NULL;
}

static void try_prefix(struct source_search *search, const struct source_options *options)
{
    const char *tail = search->file->name;
    for (uint64_t i = 0; i < options->prefix_strip && shorter_tail(tail); i++)
        tail = shorter_tail(tail);
    try_under(search, options->prefix ? options->prefix : ".", tail, LEAD_USER);
}

/* A build that maps its folder to "." leaves paths that start somewhere at or above the object. */
static void try_near_object(struct source_search *search, const char *relative)
{
    const char *image = object_image_path(search->object);
    AUTO_FREE char *folder = xstrdup(image ? image : search->object->path);
    for (int i = 0; i <= FOLDERS_ABOVE_OBJECT; i++) {
        char *slash = strrchr(folder, '/');
        if (!slash || slash == folder)
            break;
        *slash = '\0';
        try_under(search, folder, relative, LEAD_GUESS);
    }
}

static void try_relative(struct source_search *search)
{
    const char *name = search->file->name, *folder = search->origin.compile_dir;
    try_near_object(search, name);
    if (!folder || !*folder)
        return;
    folder = path_normal(folder);
    if (text_starts_with(name, folder) && name[strlen(folder)] == '/') {
        try_under(search, ".", name + strlen(folder), LEAD_GUESS);
        try_near_object(search, name + strlen(folder));
    }
}

static void find(struct source_search *search, const struct source_options *options)
{
    const char *name = search->file->name;
    if (options->prefix || options->prefix_strip)
        try_prefix(search, options);
    /* With its whole path intact a file is hardly a namesake, so that comes before any tail. */
    if (search->origin.root && name[0] == '/')
        try_under(search, search->origin.root, name, LEAD_GUESS);
    try_file(search, name, LEAD_GUESS);
    if (search->origin.as_written && strstr(search->origin.as_written, "/../"))
        try_file(search, search->origin.as_written, LEAD_GUESS);
    for (const char *tail = name; tail; tail = shorter_tail(tail))
        vec_each (folder, &options->directories)
            try_under(search, *folder, tail, LEAD_USER);
    if (name[0] != '/')
        try_relative(search);
    if (search->file->state == SOURCE_FOUND)
        return;
    const char *copy = object_fetch_source(search->object, name);
    search->is_over = false;
    if (copy)
        try_file(search, copy, LEAD_DEBUGINFOD);
}

struct source_file *source_file_load(struct object *object, const char *name,
                                     const struct source_options *options)
{
    struct source_file *file = xcalloc(1, sizeof *file);
    file->name = intern(name);
    file->state = SOURCE_MISSING;
    struct source_search search = {.object = object, .file = file};
    if (!object_source_file(object, file->name, &search.origin))
        search.origin = (struct source_origin){0};
    find(&search, options);

    if (file->path)
        source_text_split(&search.text, &file->arena, &file->lines);
    else
        set_problem(file, SOURCE_MISSING, search.refusal ?: intern_printf("%s was not found", name),
                    "name its folder with --source-dir, or move its path with --prefix");
    buf_free(&search.text);
    return file;
}

void source_file_free(struct source_file *file)
{
    if (!file)
        return;
    vec_free(&file->lines);
    arena_free(&file->arena);
    free(file);
}

void source_file_mark_short(struct source_file *file)
{
    if (file->state == SOURCE_FOUND)
        set_problem(file, SOURCE_STALE,
                    intern_printf("%s is shorter than the file that was compiled", file->path),
                    STALE_CURE);
}
