/* Event encodings that no machine without a PMU can try. The numbers are those of
 * perf_event_open(2) and of the kernel's sysfs format files. */

#include <ftw.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "capture/events/events.h"
#include "capture/events/pmu.h"
#include "capture/perf/governor.h"
#include "capture/samplers.h"
#include "unit.h"

static struct perf_event_attr parse_one(const char *text)
{
    parsed_event_vec events = {0};
    assert_null(events_parse(text, &events));
    assert_int_equal(events.count, 1);
    struct perf_event_attr attr = events.items[0].event.attr;
    vec_free(&events);
    return attr;
}

static void test_generic_names(void **state)
{
    (void)state;
    static const struct {
        const char *name;
        uint32_t type;
        uint64_t config;
    } cases[] = {
        {"cpu-cycles", 0, 0},
        {"branch-misses", 0, 5},
        {"cs", 1, 3},
        {"L1-dcache-load-misses", 3, 0x10000},
        {"LLC-stores", 3, 0x102},
        {"dTLB-prefetch-misses", 3, 0x10203},
        {"r1a8", 4, 0x1a8},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct perf_event_attr attr = parse_one(cases[i].name);
        assert_int_equal(attr.type, cases[i].type);
        assert_int_equal(attr.config, cases[i].config);
    }
}

static void test_modifiers(void **state)
{
    (void)state;
    struct perf_event_attr attr = parse_one("cycles:upp");
    assert_true(attr.exclude_kernel && attr.exclude_hv && !attr.exclude_user);
    assert_int_equal(attr.precise_ip, 2);
    attr = parse_one("cycles:p");
    assert_false(attr.exclude_kernel || attr.exclude_user);
}

static void put(const char *root, const char *name, const char *text)
{
    char *path = xasprintf("%s/%s", root, name);
    FILE *file = text ? fopen(path, "w") : NULL;
    assert_true(text ? fputs(text, file) >= 0 && fclose(file) == 0 : mkdir(path, 0700) == 0);
    free(path);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

static void assert_refused(const char *terms, const char *message)
{
    const char *name;
    struct error *error = pmu_encode("cpu", terms, &(struct perf_event_attr){0}, &name);
    assert_non_null(error);
    assert_non_null(strstr(error->message, message));
    error_free(error);
}

static void test_pmu_terms(void **state)
{
    (void)state;
    char sysfs[] = "/tmp/hotline-pmu-XXXXXX";
    assert_non_null(mkdtemp(sysfs));
    setenv("SYSFS_PATH", sysfs, 1);
    put(sysfs, "bus", NULL);
    put(sysfs, "bus/event_source", NULL);
    put(sysfs, "bus/event_source/devices", NULL);
    char *root = xasprintf("%s/bus/event_source/devices", sysfs);
    put(root, "cpu", NULL);
    put(root, "cpu/format", NULL);
    put(root, "cpu/events", NULL);
    put(root, "cpu/type", "4\n");
    put(root, "cpu/format/event", "config:0-7,32-35\n");
    put(root, "cpu/format/edge", "config:18\n");
    put(root, "cpu/format/ldlat", "config1:0-15\n");
    put(root, "cpu/events/mem-loads", "event=0x1cd,ldlat=3\n");

    struct perf_event_attr attr = {0};
    const char *name = NULL;
    assert_null(pmu_encode("cpu", "mem-loads,edge,ldlat=4,name=slow", &attr, &name));
    assert_int_equal(attr.type, 4);
    assert_int_equal(attr.config, 0x1000400cd);
    assert_int_equal(attr.config1, 4);
    assert_string_equal(name, "slow");
    assert_refused("event=0x1000", "too large");
    assert_refused("mem-load", "did you mean mem-loads");
    assert_refused("event=x", "needs a number");
    attr = parse_one("cpu/branch-misses/");
    assert_int_equal(attr.type, PERF_TYPE_HARDWARE);
    assert_int_equal(attr.config, 5);
    nftw(sysfs, remove_entry, 4, FTW_DEPTH);
    free(root);
}

static void test_lbr_asks_for_a_user_call_stack(void **state)
{
    (void)state;
    struct perf_event_attr attr = {0};
    sampling_request_stacks(&(struct sampling_options){.call_graph = CALL_GRAPH_LBR}, &attr);
    assert_int_equal(attr.sample_type, PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_BRANCH_STACK);
    assert_true(attr.branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK);
    assert_int_equal(attr.branch_sample_type & PERF_SAMPLE_BRANCH_PLM_ALL, PERF_SAMPLE_BRANCH_USER);
}

static void test_the_rate_follows_the_load(void **state)
{
    (void)state;
    assert_int_equal(governor_make(16000, 16 * 999, 0).gears, 1);
    struct governor governor = governor_make(16000, 128 * 999, 0);
    static const struct {
        uint64_t busy_cpus, frequency;
    } seconds[] = {{4, 999}, {128, 62}, {128, 62}, {30, 249}, {15, 249}, {1, 999}};
    for (size_t i = 0; i < COUNT_OF(seconds); i++) {
        uint64_t samples = seconds[i].busy_cpus * governor_frequency(999, governor.gear);
        governor_update(&governor, samples, (i + 1) * NS_PER_SECOND);
        assert_int_equal(governor_frequency(999, governor.gear), seconds[i].frequency);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_generic_names),
        cmocka_unit_test(test_modifiers),
        cmocka_unit_test(test_pmu_terms),
        cmocka_unit_test(test_lbr_asks_for_a_user_call_stack),
        cmocka_unit_test(test_the_rate_follows_the_load),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
