#include "capture/events/tracefs.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <linux/magic.h>
#include <mntent.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/file.h"
#include "base/intern.h"

#define USUAL_ROOT "/sys/kernel/tracing"

static const char *find_mounted(void)
{
    struct statfs system;
    if (statfs(USUAL_ROOT, &system) == 0 && system.f_type == TRACEFS_MAGIC)
        return intern(USUAL_ROOT);
    FILE *mounts = setmntent("/proc/self/mounts", "re");
    if (!mounts)
        return NULL;
    const char *root = NULL;
    struct mntent entry;
    char line[4096];
    while (!root && getmntent_r(mounts, &entry, line, sizeof line))
        if (!strcmp(entry.mnt_type, "tracefs"))
            root = intern(entry.mnt_dir);
    endmntent(mounts);
    return root;
}

struct error *tracefs_locate(const char **root)
{
    *root = find_mounted();
    if (!*root) {
        /* EBUSY: someone else has just done the same. */
        if (mount("tracefs", USUAL_ROOT, "tracefs", MS_NOSUID | MS_NODEV | MS_NOEXEC, NULL) &&
            errno != EBUSY) {
            int code = errno;
            return error_advise(error_errno(code, "cannot mount tracefs on " USUAL_ROOT), "%s",
                                code == EPERM || code == EACCES
                                    ? "run with sudo, or in a privileged container"
                                    : "this needs a kernel with CONFIG_TRACING");
        }
        *root = intern(USUAL_ROOT);
    }
    AUTO_FREE char *events = xasprintf("%s/events", *root);
    int code = faccessat(AT_FDCWD, events, R_OK | X_OK, AT_EACCESS) ? errno : 0;
    return code ? error_advise(error_errno(code, "cannot read %s", *root), "run with sudo") : NULL;
}

void tracefs_list_events(const char *root, const char *group_glob, const char *name_glob,
                         string_vec *out)
{
    if (strchr(group_glob, '/') || strchr(name_glob, '/'))
        return;
    AUTO_FREE char *pattern = xasprintf("%s/events/%s/%s/id", root, group_glob, name_glob);
    glob_t found;
    if (glob(pattern, 0, NULL, &found) == 0) {
        for (size_t i = 0; i < found.gl_pathc; i++) {
            char *event = found.gl_pathv[i] + strlen(root) + strlen("/events/");
            *strrchr(event, '/') = '\0';
            *strchr(event, '/') = ':';
            vec_push(out, intern(event));
        }
        globfree(&found);
    }
}

struct error *tracefs_event_id(const char *root, const char *group, const char *name, uint64_t *id)
{
    AUTO_FREE char *path = xasprintf("%s/events/%s/%s/id", root, group, name);
    AUTO_FREE struct buf text = {0};
    struct error *error = file_read(path, 64, &text);
    if (!error)
        *id = strtoull(buf_text(&text), NULL, 10);
    else
        error_wrap(error, "tracepoint %s:%s", group, name);
    return error;
}
