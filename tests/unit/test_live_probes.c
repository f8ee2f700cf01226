#include "unit.h"

#include <math.h>

#include "base/clock.h"
#include "callchain/bursts.h"
#include "probe/backends/tracefs/event_files.h"
#include "probe/backends/tracefs/kernel_version.h"
#include "probe/backends/tracefs/payload.h"
#include "probe/hits/condition.h"
#include "probe/hits/hit_log.h"
#include "probe/watch/budget.h"

enum { N, KEY, RATIO, BIG, VALUES };

static struct probe_value names[VALUES] = {
    {.key = "p->n"}, {.key = "key"}, {.key = "ratio"}, {.key = "big"}};
#define FETCH(...)                                                                                 \
    {                                                                                              \
        .type = {__VA_ARGS__}, .shape = &(const struct shape)                                      \
        {                                                                                          \
            .type = { __VA_ARGS__ }                                                                \
        }                                                                                          \
    }
static const struct fetch fetches[VALUES] = {
    FETCH(.kind = VALUE_INTEGER, .size = 4, .is_signed = true),
    FETCH(.kind = VALUE_STRING),
    FETCH(.kind = VALUE_FLOAT, .size = 4),
    FETCH(.kind = VALUE_INTEGER, .size = 8),
};
static struct probe_site site = {.fetches = fetches};
static const struct probe probe = {.sites = {&site, 1, 1}, .values = {names, VALUES, VALUES}};

static struct hit *make_hit(uint64_t time, int n, const char *key)
{
    float ratio = 0.1f;
    struct hit *hit = hit_new(&probe, &site);
    hit->time = time;
    hit->values[N].bits = (uint64_t)n;
    hit->values[BIG].bits = UINT64_MAX;
    memcpy(&hit->values[RATIO].bits, &ratio, sizeof ratio);
    if (key)
        value_set_text(&hit->values[KEY], key, strlen(key));
    else
        hit->values[KEY].missing = "null pointer";
    return hit;
}

/* 1 if it passes, 0 if not, and -1 if the condition is refused. */
static int outcome(const char *text, int n, const char *key)
{
    const struct probe *probes[] = {&probe};
    struct condition *condition;
    struct error *error = condition_parse(text, &(probe_vec){probes, 1, 1}, &condition);
    if (error) {
        error_free(error);
        return -1;
    }
    struct hit *hit = make_hit(0, n, key);
    bool passes = condition_passes(condition, hit);
    hit_free(hit);
    condition_free(condition);
    return passes;
}

static void conditions_follow_c(void **state)
{
    (void)state;
    for (int n = -3; n <= 3; n++) {
        assert_int_equal(outcome("p->n>1||p->n<-1&&p->n!=-3", n, ""), n > 1 || (n < -1 && n != -3));
        assert_int_equal(outcome("!(p->n >= 0) || !p->n", n, ""), n <= 0);
        assert_int_equal(outcome("0.5 < p->n && p->n < big", n, ""), n > 0);
    }
    assert_int_equal(outcome("ratio == 0.1", 0, ""), 1);
    assert_int_equal(outcome("big > 18446744073709551614", 0, ""), 1);
    assert_int_equal(outcome("key == \"a\\x41\\\"\" && key > 'a'", 0, "aA\""), 1);
}

static void a_missing_value_passes_neither_a_test_nor_its_opposite(void **state)
{
    (void)state;
    assert_int_equal(outcome("key == \"\"", 1, NULL), 0);
    assert_int_equal(outcome("!(key == \"\")", 1, NULL), 0);
    assert_int_equal(outcome("key == \"\" || p->n", 1, NULL), 1);
}

static void malformed_conditions_are_refused(void **state)
{
    (void)state;
    static const char *const bad[] = {"",    "p->n >",     "p->nn",    "1 < 2",
                                      "key", "key == \"a", "p->n & 1", "()"};
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_int_equal(outcome(bad[i], 0, ""), -1);
    struct buf deep = {0};
    buf_repeat(&deep, '(', 1000000);
    assert_int_equal(outcome(deep.data, 0, ""), -1);
    buf_free(&deep);
}

static void the_budget_spares_rare_lines_and_rests_hot_ones(void **state)
{
    (void)state;
    struct budget budget = budget_make(0);
    uint64_t now = 0, taken = 1, shortest = UINT64_MAX, longest = 0;
    for (int i = 0; i < 100000; i++)
        assert_true(budget_spend(&budget, now += NS_PER_SECOND / BUDGET_HITS_PER_SECOND, 0));
    for (int burst = 0; burst < 100; burst++) {
        for (taken = 1; budget_spend(&budget, now += NS_PER_US, 0);)
            taken++;
        uint64_t rest = budget_rest(&budget, now, NS_PER_MS) - now;
        shortest = MIN(shortest, rest);
        longest = MAX(longest, rest);
        budget_begin_burst(&budget, now += rest, 50);
    }
    assert_int_equal(taken, 50);
    assert_true(shortest >= TICK_NS / 2 && longest - shortest > TICK_NS / 2);
    assert_true(budget_rest(&budget, now, NS_PER_SECOND) - now >=
                BUDGET_REST_FACTOR * NS_PER_SECOND);
    assert_true(budget.is_sampling);
    budget_refill(&budget, now + NS_PER_SECOND);
    assert_false(budget.is_sampling);
}

/* The opening hits are spent at once, and then each burst is one hit. */
static void short_bursts_fall_one_in_each_slot_and_cost_a_bounded_share(void **state)
{
    (void)state;
    for (uint64_t cost = 10 * NS_PER_US; cost <= NS_PER_MS; cost *= 100) {
        struct budget budget = budget_make(0);
        uint64_t now = 0, thirds[3] = {0}, bursts = 0;
        for (; now < 30 * NS_PER_SECOND; bursts++) {
            while (budget_spend(&budget, now, 0))
                continue;
            thirds[now / (5 * NS_PER_MS) % 3]++;
            uint64_t next = budget_rest_briefly(&budget, now, cost);
            budget_begin_burst(&budget, now = MAX(now, next), 1);
        }
        assert_true(bursts * cost < now / 20 && bursts > (cost < NS_PER_MS ? 4900 : 1000));
        for (size_t i = 0; i < 3; i++)
            assert_true(fabs((double)thirds[i] / (double)bursts - 1.0 / 3) < 0.05);
    }
}

static void time_in_our_own_traps_earns_no_hits(void **state)
{
    (void)state;
    struct budget budget = budget_make(0);
    uint64_t now = 0, taken = 1;
    while (taken < 1000 && budget_spend(&budget, now += 2 * NS_PER_MS, 2 * NS_PER_MS))
        taken++;
    assert_int_equal(taken, BUDGET_SAVINGS);
}

static void summaries_decay_by_seven_eighths_a_tick(void **state)
{
    (void)state;
    struct hit_log log = {0};
    hit_vec hits = {0};
    vec_push(&hits, make_hit(0, 1000, "gone"));
    vec_push(&hits, make_hit(100 * TICK_NS, -1, "old"));
    vec_push(&hits, make_hit(101 * TICK_NS, 1, "new"));
    hit_log_add(&log, &hits);

    struct value_summary keys = hit_log_summarise(&log, KEY), numbers = hit_log_summarise(&log, N);
    assert_int_equal(keys.distinct, 2);
    assert_string_equal(keys.common[0].value->text, "new");
    assert_true(fabs(keys.common[0].share - 8.0 / 15) < 1e-9);
    assert_false(keys.has_histogram);
    assert_int_equal(numbers.bin_count, 3);
    assert_true(fabs(numbers.bins[0] - 7.0 / 15) < 1e-9 && numbers.bins[1] == 0);

    for (int i = 0; i < HITS_KEPT; i++)
        vec_push(&hits, make_hit(102 * TICK_NS, i, ""));
    hit_log_add(&log, &hits);
    assert_int_equal(log.dropped, 3);
    assert_int_equal(log.hits.items[0]->values[N].bits, 0);
    hit_log_clear(&log);
    vec_free(&hits);
}

static void a_summary_is_sampled_until_those_hits_have_decayed(void **state)
{
    (void)state;
    struct hit_log log = {0};
    hit_vec hits = {0};
    vec_push(&hits, make_hit(0, 1, ""));
    hits.items[0]->is_sampled = true;
    vec_push(&hits, make_hit(TICK_NS, 2, ""));
    hit_log_add(&log, &hits);
    assert_true(hit_log_summarise(&log, N).is_sampled);

    vec_push(&hits, make_hit(50 * TICK_NS, 2, ""));
    hit_log_add(&log, &hits);
    assert_false(hit_log_summarise(&log, N).is_sampled);
    hit_log_clear(&log);
    vec_free(&hits);
}

static struct value_summary summary_of(struct hit_log *log, int (*number)(int))
{
    hit_vec hits = {0};
    hit_log_clear(log);
    for (int i = 1; i <= 1000; i++)
        vec_push(&hits, make_hit(0, number(i), ""));
    hit_log_add(log, &hits);
    vec_free(&hits);
    return hit_log_summarise(log, N);
}

static int evenly(int i)
{
    return i;
}

static int by_powers(int i)
{
    return 1 << 3 * (i % HISTOGRAM_BINS);
}

static void a_histogram_is_logarithmic_only_where_the_range_asks_for_it(void **state)
{
    (void)state;
    struct hit_log log = {0};
    struct value_summary even = summary_of(&log, evenly);
    assert_false(even.is_logarithmic);
    assert_int_equal(even.median->bits, 500);
    assert_int_equal(even.p99->bits, 990);
    struct value_summary powers = summary_of(&log, by_powers);
    assert_true(powers.is_logarithmic);
    for (size_t i = 0; i < HISTOGRAM_BINS; i++)
        assert_true(fabs(powers.bins[i] - 1.0 / HISTOGRAM_BINS) < 1e-9);
    hit_log_clear(&log);
}

static void formats_are_parsed_and_records_checked(void **state)
{
    (void)state;
    const char *format = "name: e0\nformat:\n"
                         "\tfield:unsigned long __probe_ip;\toffset:8;\tsize:8;\tsigned:0;\n"
                         "\tfield:u32 a0;\toffset:16;\tsize:4;\tsigned:0;\n"
                         "\tfield:u64 a1[];\toffset:20;\tsize:256;\tsigned:0;\n"
                         "\tfield:__data_loc char[] a2;\toffset:276;\tsize:4;\tsigned:1;\n";
    payload_layout layout = {0};
    assert_true(payload_layout_parse(format, 3, &layout));
    assert_int_equal(layout.items[1].size, 256);
    assert_int_equal(layout.items[2].offset, 276);
    uint8_t record[20] = {[16] = 5};
    assert_int_equal(payload_site(&layout, (struct bytes){record, 20}), 5);
    assert_int_equal(payload_site(&layout, (struct bytes){record, 19}), SIZE_MAX);
    assert_false(payload_layout_parse(format, 4, &layout));
    vec_free(&layout);
}

static void only_our_own_groups_count_as_watches(void **state)
{
    (void)state;
    assert_true(event_file_is_watch("hotline_41_0badf00d/e000000"));
    assert_false(event_file_is_watch("probe_hotline/main"));
    assert_false(event_file_is_watch("hotline_41_f/mine"));
    assert_false(event_file_is_watch("hotline_41_0badf00d_x/mine"));
}

static void strings_are_fetched_only_where_the_kernel_bounds_them(void **state)
{
    (void)state;
    static const char *const safe[] = {"6.1.118", "6.6.59-x", "6.11.6", "6.12.0", "7.0"};
    static const char *const unsafe[] = {"5.15.200", "6.1.117", "6.6.58", "6.8.0-60", "6.11.5", ""};
    for (size_t i = 0; i < COUNT_OF(safe); i++)
        assert_true(release_bounds_uprobe_strings(safe[i], "#1 SMP"));
    for (size_t i = 0; i < COUNT_OF(unsafe); i++)
        assert_false(release_bounds_uprobe_strings(unsafe[i], "#1 SMP"));
    assert_true(release_bounds_uprobe_strings("6.1.0-28-amd64", "#1 SMP Debian 6.1.119-1"));
    assert_false(release_bounds_uprobe_strings("6.1.0-27-amd64", "#1 SMP Debian 6.1.115-1"));
}

static void a_hit_out_of_order_does_not_cut_a_summary_short(void **state)
{
    (void)state;
    struct hit_log log = {0};
    hit_vec hits = {0};
    vec_push(&hits, make_hit(10, 1, "first"));
    vec_push(&hits, make_hit(30, 2, "early"));
    vec_push(&hits, make_hit(20, 3, "late"));
    hit_log_add(&log, &hits);
    assert_int_equal(hit_log_summarise(&log, KEY).distinct, 3);
    hit_log_clear(&log);
    vec_free(&hits);
}

static void a_burst_covers_all_later_time_until_it_is_closed(void **state)
{
    (void)state;
    struct bursts bursts = {0};
    assert_false(bursts_cover(&bursts, 0));
    bursts_add(&bursts, (struct burst){100, BURST_OPEN});
    bursts_add(&bursts, (struct burst){10, 20});
    assert_true(bursts_cover(&bursts, 10) && bursts_cover(&bursts, NS_PER_SECOND));
    assert_false(bursts_cover(&bursts, 20) || bursts_cover(&bursts, 99));
    bursts_add(&bursts, (struct burst){100, 200});
    assert_true(bursts_cover(&bursts, 199));
    assert_false(bursts_cover(&bursts, 200));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(conditions_follow_c),
        cmocka_unit_test(a_missing_value_passes_neither_a_test_nor_its_opposite),
        cmocka_unit_test(malformed_conditions_are_refused),
        cmocka_unit_test(the_budget_spares_rare_lines_and_rests_hot_ones),
        cmocka_unit_test(short_bursts_fall_one_in_each_slot_and_cost_a_bounded_share),
        cmocka_unit_test(time_in_our_own_traps_earns_no_hits),
        cmocka_unit_test(summaries_decay_by_seven_eighths_a_tick),
        cmocka_unit_test(a_summary_is_sampled_until_those_hits_have_decayed),
        cmocka_unit_test(a_histogram_is_logarithmic_only_where_the_range_asks_for_it),
        cmocka_unit_test(formats_are_parsed_and_records_checked),
        cmocka_unit_test(a_burst_covers_all_later_time_until_it_is_closed),
        cmocka_unit_test(only_our_own_groups_count_as_watches),
        cmocka_unit_test(strings_are_fetched_only_where_the_kernel_bounds_them),
        cmocka_unit_test(a_hit_out_of_order_does_not_cut_a_summary_short),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
