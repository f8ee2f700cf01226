#include "capture/events/pmu.h"

#include <glob.h>

#include "base/intern.h"
#include "base/nearest.h"
#include "base/text.h"
#include "capture/events/generic_events.h"
#include "capture/target/procfs.h"

struct encoding {
    const char *pmu;
    struct perf_event_attr *attr;
    const char **name;
};

/* Interned. */
static const char *find_root(void)
{
    AUTO_FREE char *path = xasprintf("%s/bus/event_source/devices", getenv("SYSFS_PATH") ?: "/sys");
    return intern(path);
}

/* Appends the paths under the root that match, without the root; interned. */
static void list_paths(const char *pattern, string_vec *out)
{
    const char *root = find_root();
    AUTO_FREE char *whole = xasprintf("%s/%s", root, pattern);
    glob_t found;
    if (glob(whole, 0, NULL, &found) == 0) {
        for (size_t i = 0; i < found.gl_pathc; i++)
            vec_push(out, intern(found.gl_pathv[i] + strlen(root) + 1));
        globfree(&found);
    }
}

static struct error *suggest(struct error *error, const char *wanted, const char *pattern)
{
    AUTO_FREE string_vec paths = {0};
    list_paths(pattern, &paths);
    struct nearest nearest = {.wanted = wanted};
    vec_each (path, &paths)
        nearest_offer(&nearest, path_base_name(*path));
    AUTO_FREE char *otherwise = xasprintf("see %s/%s", find_root(), pattern);
    nearest_advise(&nearest, error, otherwise);
    return error;
}

static __u64 *config_word(struct perf_event_attr *attr, const char *name)
{
    if (!strcmp(name, "config"))
        return &attr->config;
    if (!strcmp(name, "config1"))
        return &attr->config1;
    return strcmp(name, "config2") ? NULL : &attr->config2;
}

/* `format` is as "config:0-7,32-35": where the value's bits go, lowest first. */
static bool place_bits(struct perf_event_attr *attr, char *format, uint64_t value)
{
    __u64 *word = config_word(attr, strsep(&format, ":"));
    AUTO_FREE u32_vec bits = {0};
    bool fits = word && format && cpus_parse(format, &bits) && vec_last(&bits) < 64;
    for (size_t i = 0; fits && i < bits.count; i++, value >>= 1)
        *word = (*word & ~(1ULL << bits.items[i])) | (value & 1) << bits.items[i];
    return fits && !value;
}

/* The PMU of a core also takes the names of hardware events that sysfs does not list. */
static bool apply_generic_name(const struct encoding *encoding, const char *name)
{
    struct buf cpus = {0};
    bool is_core = !strcmp(encoding->pmu, "cpu") ||
                   procfs_read(&cpus, "%s/%s/cpus", find_root(), encoding->pmu);
    buf_free(&cpus);
    struct perf_event_attr generic;
    if (!is_core || !generic_event_encode(name, &generic) || generic.type == PERF_TYPE_SOFTWARE)
        return false;
    if (generic.type != PERF_TYPE_RAW)
        encoding->attr->type = generic.type;
    encoding->attr->config = generic.config;
    return true;
}

static struct error *apply_terms(const struct encoding *encoding, const char *terms, bool in_alias);

static struct error *apply_term(const struct encoding *encoding, const char *key, const char *text,
                                bool in_alias)
{
    struct perf_event_attr *attr = encoding->attr;
    uint64_t value = 1;
    if (text && !strcmp(key, "name")) {
        *encoding->name = intern(text);
        return NULL;
    }
    if (text && !text_to_u64(text, &value))
        return error_usage("the term '%s' needs a number, not '%s'", key, text);
    if (!strcmp(key, "period") || !strcmp(key, "freq")) {
        attr->freq = *key == 'f';
        attr->sample_period = value;
        return NULL;
    }
    if (config_word(attr, key)) {
        *config_word(attr, key) = value;
        return NULL;
    }

    struct error *error = NULL;
    AUTO_FREE struct buf file = {0};
    const char *root = find_root(), *pmu = encoding->pmu;
    if (procfs_read(&file, "%s/%s/format/%s", root, pmu, key) && file.length) {
        if (!place_bits(attr, file.data, value))
            error = error_usage("%s is too large for the term '%s'", text ? text : "1", key);
    } else if (!in_alias && !text && procfs_read(&file, "%s/%s/events/%s", root, pmu, key)) {
        error = apply_terms(encoding, buf_text(&file), true);
    } else if (text || !apply_generic_name(encoding, key)) {
        AUTO_FREE char *pattern = xasprintf("%s/[ef]*[st]/*", pmu);
        error = suggest(error_usage("%s has no event or term '%s'", pmu, key), key, pattern);
    }
    return error;
}

static struct error *apply_terms(const struct encoding *encoding, const char *terms, bool in_alias)
{
    struct error *error = NULL;
    char *copy = xstrdup(terms), *rest = copy;
    for (char *term; !error && (term = strsep(&rest, ",\n"));) {
        const char *key = strsep(&term, "=");
        bool is_left_to_user = in_alias && term && !strcmp(term, "?");
        if (*key && !is_left_to_user)
            error = apply_term(encoding, key, term, in_alias);
    }
    free(copy);
    return error;
}

bool pmu_read_type(const char *pmu, uint32_t *type)
{
    AUTO_FREE struct buf text = {0};
    bool exists = procfs_read(&text, "%s/%s/type", find_root(), pmu);
    *type = (uint32_t)strtoul(buf_text(&text), NULL, 10);
    return exists;
}

struct error *pmu_encode(const char *pmu, const char *terms, struct perf_event_attr *attr,
                         const char **name)
{
    if (!pmu_read_type(pmu, &attr->type))
        return suggest(error_usage("this machine has no PMU named '%s'", pmu), pmu, "*");
    return apply_terms(&(struct encoding){pmu, attr, name}, terms, false);
}

void pmu_list_cpus(const char *pmu, u32_vec *out)
{
    AUTO_FREE struct buf text = {0};
    if (procfs_read(&text, "%s/%s/cpus", find_root(), pmu))
        cpus_parse(buf_text(&text), out);
}

void pmu_list_cores(string_vec *out)
{
    AUTO_FREE string_vec paths = {0};
    list_paths("*/cpus", &paths);
    vec_each (path, &paths)
        vec_push(out, intern_n(*path, strcspn(*path, "/")));
}

void pmu_list_events(string_vec *out)
{
    AUTO_FREE string_vec paths = {0};
    list_paths("*/events/*", &paths);
    vec_each (path, &paths) {
        const char *event = path_base_name(*path);
        if (strchr(event, '.')) /* its unit or scale */
            continue;
        AUTO_FREE char *name = xasprintf("%.*s/%s/", (int)strcspn(*path, "/"), *path, event);
        vec_push(out, intern(name));
    }
}
