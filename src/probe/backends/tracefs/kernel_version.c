#include "probe/backends/tracefs/kernel_version.h"

#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>

#include "base/alloc.h"

struct version {
    unsigned long major, minor, patch;
};

static struct version parse_version(const char *text)
{
    char *end;
    struct version version = {.major = strtoul(text, &end, 10)};
    if (*end == '.')
        version.minor = strtoul(end + 1, &end, 10);
    if (*end == '.')
        version.patch = strtoul(end + 1, &end, 10);
    return version;
}

static struct version version_of(const char *release, const char *build)
{
    struct version version = parse_version(release);
    /* Debian's release is always N.N.0, and the real one is in the description of the build. */
    const char *debian = strstr(build, "Debian ");
    struct version real = debian ? parse_version(debian + strlen("Debian ")) : version;
    return real.major == version.major && real.minor == version.minor ? real : version;
}

bool release_bounds_uprobe_strings(const char *release, const char *build)
{
    /* From the CVE's record, which lists no fix for a series before 6.1. */
    static const struct version fixed[] = {{6, 1, 118}, {6, 6, 59}, {6, 11, 6}};
    struct version version = version_of(release, build);
    for (size_t i = 0; i < COUNT_OF(fixed); i++)
        if (version.major == fixed[i].major && version.minor == fixed[i].minor)
            return version.patch >= fixed[i].patch;
    return version.major > 6 || (version.major == 6 && version.minor >= 12);
}

bool kernel_bounds_uprobe_strings(void)
{
    struct utsname names;
    return !uname(&names) && release_bounds_uprobe_strings(names.release, names.version);
}
