#include "probe/backends/tracefs/lasting.h"

#include <errno.h>
#include <fnmatch.h>
#include <inttypes.h>

#include "base/intern.h"
#include "probe/backends/probed_code.h"
#include "probe/tracefs_syntax.h"

static void add_listed(enum probe_space space, const char *line, lasting_site_vec *out)
{
    const char *name = event_file_name_in(line), *place = strchr(line, ' ');
    if (!name || !place || !strchr(name, '/') || event_file_is_watch(name))
        return;
    size_t length = strcspn(++place, " ");
    vec_push(out, (struct lasting_site){space, name, line[0] == 'r', intern_n(place, length),
                                        intern(place + length + (place[length] == ' '))});
}

struct error *lasting_list(lasting_site_vec *out)
{
    struct error *refusal = NULL;
    bool any_listed = false;
    for (enum probe_space space = 0; space < SPACES; space++) {
        struct buf listing = {0};
        struct error *error = event_file_open(space) ?: event_file_read(space, &listing);
        for (char *rest = listing.data, *line; (line = strsep(&rest, "\n"));)
            add_listed(space, line, out);
        buf_free(&listing);
        any_listed |= !error;
        if (refusal)
            error_free(error);
        else
            refusal = error;
    }
    if (!any_listed)
        return refusal;
    error_free(refusal); /* a kernel may have only one kind */
    return NULL;
}

bool lasting_matches(const char *name, const char *glob)
{
    char *pattern = strpbrk(glob, ":/") ? xstrdup(glob) : xasprintf("*/%s", glob);
    pattern[strcspn(pattern, ":/")] = '/';
    bool matches = fnmatch(pattern, name, FNM_PATHNAME) == 0;
    free(pattern);
    return matches;
}

static struct error *add_site(const struct probe *probe, const struct probe_site *site,
                              const char *path, string_vec *added)
{
    struct buf line = {0};
    struct error *error = tracefs_add_definition(probe, site, path, &line);
    if (!error && (error = event_file_define(probe_space_of(probe->is_kernel), line.data)))
        error_wrap(error, "%s+%" PRIu64, site->symbol, site->symbol_offset);
    const char *name = error ? NULL : event_file_name_in(line.data);
    buf_free(&line);
    vec_each (known, added)
        name = *known == name ? NULL : name;
    if (name)
        vec_push(added, name);
    return error;
}

struct error *lasting_add(const struct probe *probe, string_vec *added)
{
    char *path = NULL;
    struct error *error = event_file_open(probe_space_of(probe->is_kernel));
    if (!error && probe->is_kernel)
        error = probed_kernel_check(probe);
    else if (!error && !(path = realpath(probe->object->path, NULL)))
        error = error_errno(errno, "cannot find %s", probe->object->path);
    vec_each (site, &probe->sites)
        error = error ?: add_site(probe, site, path, added);
    free(path);
    return error;
}

struct error *lasting_remove(enum probe_space space, const char *name)
{
    int code = event_file_remove(space, name);
    if (code == EBUSY)
        return error_new("%s is in use; end whatever is recording it, and try again", name);
    return code ? error_errno(code, "cannot remove %s", name) : NULL;
}
