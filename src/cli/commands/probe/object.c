/* Finding the object that `hotline probe` is to look in. */
#include <dirent.h>
#include <limits.h>
#include <sys/stat.h>

#include "base/intern.h"
#include "base/text.h"
#include "cli/commands/probe/probe.h"

#if defined(__x86_64__)
#define MULTIARCH "x86_64-linux-gnu"
#else
#define MULTIARCH "aarch64-linux-gnu"
#endif
#define LIBRARY_PATH "/usr/local/lib:/usr/lib/" MULTIARCH ":/lib/" MULTIARCH ":/usr/lib64:/usr/lib"

static bool is_file(const char *path)
{
    struct stat status;
    return !stat(path, &status) && S_ISREG(status.st_mode);
}

/* `name` itself, or else, for "libc", the first "libc.so.N". Interned; NULL if there is none. */
static const char *find_in_folder(const char *folder, const char *name)
{
    char *path = xasprintf("%s/%s", folder, name), *versioned = xasprintf("%s.so.", name);
    const char *found = is_file(path) ? intern(path) : NULL;
    DIR *entries = !found && text_starts_with(name, "lib") ? opendir(folder) : NULL;
    for (struct dirent *entry; entries && !found && (entry = readdir(entries));) {
        if (text_starts_with(entry->d_name, versioned)) {
            free(path);
            path = xasprintf("%s/%s", folder, entry->d_name);
            found = intern(path);
        }
    }
    if (entries)
        closedir(entries);
    free(versioned);
    free(path);
    return found;
}

static const char *find_executable(const char *name)
{
    const char *lists[] = {getenv("PATH"), getenv("LD_LIBRARY_PATH"), LIBRARY_PATH};
    if (strchr(name, '/') || is_file(name))
        return name;
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        for (const char *at = lists[i]; at && *at; at += *at == ':') {
            size_t length = strcspn(at, ":");
            const char *found = length ? find_in_folder(intern_n(at, length), name) : NULL;
            if (found)
                return found;
            at += length;
        }
    }
    return name;
}

/* tracefs needs the whole path, and perf names the group after the file that it leads to. */
static struct error *open_file(struct object_store *store, const char *path, struct object **out)
{
    char whole[PATH_MAX];
    return object_store_open(store, realpath(path, whole) ? whole : path, out);
}

static struct error *open_kernel_file(struct object_store *store, const char *path,
                                      enum object_kind kind, struct object **out)
{
    struct error *error = open_file(store, path, out);
    if (!error && (*out)->kind != kind)
        return error_new("%s is not %s; a program or library goes after -x", path,
                         kind == OBJECT_KERNEL ? "a vmlinux file" : "a kernel module");
    return error;
}

struct error *probe_open_object(const struct probe_settings *settings, struct object_store *store,
                                struct object **out)
{
    const char *module = settings->module;
    if (settings->executable)
        return open_file(store, find_executable(settings->executable), out);
    if (module && (strchr(module, '/') || strstr(module, ".ko")))
        return open_kernel_file(store, module, OBJECT_MODULE, out);
    if (!module && settings->vmlinux)
        return open_kernel_file(store, settings->vmlinux, OBJECT_KERNEL, out);
    AUTO_FREE char *path = xasprintf("[%s]", module ? module : "kernel.kallsyms");
    *out =
        object_store_get(store, &(struct object_key){.kind = module ? OBJECT_MODULE : OBJECT_KERNEL,
                                                     .path = intern(path),
                                                     .is_live = true});
    return NULL;
}
