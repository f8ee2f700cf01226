#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/crash.h"
#include "base/file.h"
#include "base/file_map.h"
#include "base/intern.h"
#include "base/jobs.h"
#include "base/map.h"
#include "base/nearest.h"
#include "base/shorten.h"
#include "base/sort.h"
#include "base/text.h"
#include "base/thread.h"
#include "base/utf16.h"
#include "base/vec.h"
#include "export/json/json.h"
#include "unit.h"

static void a_map_agrees_with_an_array(void **state)
{
    (void)state;
    uint32_t model[500] = {0};
    struct index_map map = {0};
    uint64_t seed = 1;
    for (uint32_t step = 1; step < 50000; step++) {
        uint32_t key = random_below(&seed, COUNT_OF(model));
        const uint32_t *held = index_map_find(&map, key);
        assert_int_equal(held ? *held : 0, model[key]);
        model[key] = random_below(&seed, 3) ? step : 0;
        if (model[key])
            *index_map_insert(&map, key, NULL) = step;
        else
            index_map_remove(&map, key);
    }
    size_t walked = 0;
    map_each (slot, &map) {
        assert_int_equal(slot->value, model[slot->key]);
        walked++;
    }
    assert_int_equal(walked, map.count);
    index_map_free(&map);
}

static void a_vector_may_push_its_own_item(void **state)
{
    (void)state;
    u64_vec numbers = {0};
    vec_push(&numbers, 1);
    while (numbers.count < 60)
        vec_push(&numbers, 2 * vec_last(&numbers));
    vec_remove(&numbers, 0);
    vec_resize(&numbers, 61);
    assert_int_equal(numbers.items[58], UINT64_C(1) << 59);
    assert_int_equal(numbers.items[59] | numbers.items[60], 0);
    vec_free(&numbers);
}

static void a_vector_is_filtered_and_searched(void **state)
{
    (void)state;
    u32_vec numbers = {0};
    assert_false(vec_has(&numbers, 0));
    assert_int_equal(vec_bisect(number, &numbers, *number < 5), 0);
    for (uint32_t i = 0; i < 30; i++)
        vec_push(&numbers, i);
    vec_keep_if(number, &numbers, *number % 3 == 0);
    assert_int_equal(numbers.count, 10);
    for (uint32_t i = 0; i < 30; i++) {
        assert_int_equal(vec_has(&numbers, i), i % 3 == 0);
        assert_int_equal(vec_bisect(number, &numbers, *number < i), (i + 2) / 3);
    }
    vec_free(&numbers);
}

struct pair {
    uint64_t key, rest;
};

static int compare_pairs(const void *left, const void *right)
{
    const struct pair *a = left, *b = right;
    return COMPARE(a->key, b->key) ?: COMPARE(a->rest, b->rest);
}

static void sorting_by_keys_agrees_with_qsort(void **state)
{
    (void)state;
    uint64_t seed = 1;
    for (unsigned shift = 0; shift < 64; shift++) {
        AUTO_FREE VEC(struct pair) ours = {0}, theirs = {0};
        for (unsigned i = 0; i < shift * shift; i++) {
            uint64_t key = (uint64_t)random_below(&seed, 300) << shift | random_below(&seed, 4);
            vec_push(&ours, (struct pair){key, random_below(&seed, 9)});
            vec_push(&theirs, vec_last(&ours));
        }
        vec_sort_by(pair, &ours, pair->key, compare_pairs);
        vec_sort(&theirs, compare_pairs);
        assert_memory_equal(ours.items, theirs.items, ours.count * sizeof *ours.items);
    }
}

static void a_cursor_stays_failed(void **state)
{
    (void)state;
    struct cursor cursor = cursor_over("\x01\x02\x03\x04\x05", 5, true);
    assert_int_equal(cursor_u32(&cursor), 0x01020304);
    assert_null(cursor_take(&cursor, UINT64_MAX / 4 + 1, 4));
    assert_int_equal(cursor_u8(&cursor), 0);
    assert_true(cursor.failed);
}

static void equal_text_is_interned_once(void **state)
{
    (void)state;
    assert_ptr_equal(intern("main"), intern_n("main.cold", 4));
    assert_ptr_equal(intern("main"), intern_printf("m%sn", "ai"));
    assert_ptr_not_equal(intern("main"), intern("mai"));
}

static void outside_text_cannot_act(void **state)
{
    (void)state;
    struct buf out = {0};
    text_add_safe(&out, "a\x1b[2J\n\xc2\x9b\xe2\x80\xae\xc0\xaf\xed\xa0\x80日");
    assert_string_equal(out.data, "a?[2J???\ufffd\ufffd\ufffd\ufffd\ufffd日");
    assert_int_equal(text_width("a日e\xcc\x81"), 4);

    buf_truncate(&out, 0);
    text_add_shell_word(&out, "it's $(x)");
    assert_string_equal(out.data, "'it'\\''s $(x)'");

    buf_truncate(&out, 0);
    struct json json = {.out = &out};
    json_string(&json, NULL, "\"\\\n\x7f\xff");
    assert_string_equal(out.data, "\"\\\"\\\\\\u000a\\u007f\ufffd\"");
    buf_free(&out);
}

static void utf16_of_either_order_becomes_utf8(void **state)
{
    (void)state;
    /* "a", a pair for U+1F525, half a pair, "b", and half a unit. */
    static const char little[] = "\xff\xfe\x61\0\x3d\xd8\x25\xdd\x3d\xd8\x62\0\x63",
                      big[] = "\xfe\xff\0\x61\xd8\x3d\xdd\x25\xd8\x3d\0\x62\x63";
    struct buf out = {0};
    assert_true(utf16_is_marked(little, 2) && utf16_is_marked(big, 2) && !utf16_is_marked(big, 1));
    struct buf second = {0};
    buf_add(&out, little, sizeof little - 1);
    buf_add(&second, big, sizeof big - 1);
    utf16_convert(&out);
    utf16_convert(&second);
    buf_puts(&out, second.data);
    buf_free(&second);
    assert_string_equal(out.data, "a\U0001f525\ufffdba\U0001f525\ufffdb");
    buf_free(&out);
}

static void long_utf16_keeps_its_order(void **state)
{
    (void)state;
    struct buf text = {0};
    buf_add(&text, "\xfe\xff", 2);
    for (int i = 0; i < 5000; i++)
        buf_add(&text, "\x65\xe5", 2);
    utf16_convert(&text);
    assert_int_equal(text.length, 3 * 5000);
    assert_string_equal(text.data + text.length - 3, "日");
    buf_free(&text);
}

static void only_unicode_is_decoded(void **state)
{
    (void)state;
    /* The last character, one past it, a form of five bytes, and a character that is cut short. */
    const char *at = "\xf4\x8f\xbf\xbf\xf4\x90\x80\x80\xf8\x88\x80\x80\x80\xe6\x97";
    assert_int_equal(text_decode(&at), 0x10ffff);
    for (int i = 0; i < 11; i++)
        assert_int_equal(text_decode(&at), TEXT_INVALID);
    assert_string_equal(at, "");
}

static void assert_shortened(const char *name, size_t width, const char *expected)
{
    struct buf out = {0};
    shorten_name(&out, name, width, "~");
    assert_string_equal(buf_text(&out), expected);
    buf_free(&out);
}

static void template_arguments_give_way_first(void **state)
{
    (void)state;
    const char *name = "std::map<int, std::vector<char>>::operator<<";
    assert_shortened(name, 44, name);
    assert_shortened(name, 43, "std::map<int, std::vector<~>>::operator<<");
    assert_shortened(name, 30, "std::map<~>::operator<<");
    assert_shortened(name, 18, "~::operator<<");
    assert_shortened(name, 11, "~operator<<");
    assert_shortened("<geo::Grid<u32, f64> as Walk>::go", 30, "<geo::Grid<~> as Walk>::go");
    assert_shortened("日本語", 4, "~語");
    assert_shortened(name, 0, "");
}

static void the_nearest_names_come_best_first(void **state)
{
    (void)state;
    static const char *const names[] = {"do_lookup_x", "restock", "lockup", "lookup", "lookup"};
    struct nearest nearest = {.wanted = "lokoup"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        nearest_offer(&nearest, names[i]);
    struct error *error = nearest_advise(&nearest, error_new("no"), NULL);
    assert_string_equal(error->message, "no; did you mean lookup or lockup?");
    error_free(error);
}

static void a_truncated_mapping_reads_as_zeros(void **state)
{
    (void)state;
    enum { SIZE = 1 << 18 };
    crash_handlers_install();
    int fd = memfd_create("shrinks", 0);
    assert_int_equal(pwrite(fd, "x", 1, SIZE - 1), 1);
    struct file_map map;
    assert_null(file_map_open(&map, fd, SIZE));
    assert_int_equal(ftruncate(fd, 0), 0);
    assert_int_equal(((volatile uint8_t *)map.data)[SIZE - 1], 0);
    assert_true(file_map_was_truncated(&map));
    file_map_close(&map);
    close(fd);
}

static void only_regular_files_of_bounded_size_are_read(void **state)
{
    (void)state;
    struct buf text = {0};
    struct error *device = file_read("/dev/zero", 100, &text);
    struct error *large = file_read("/proc/self/maps", 10, &text);
    assert_int_equal(device->code, EINVAL);
    assert_int_equal(large->code, EFBIG);
    error_free(device);
    error_free(large);
    buf_free(&text);
}

static void an_outside_path_cannot_name_the_kernels_files(void **state)
{
    (void)state;
    struct buf text = {0};
    int fd;
    struct error *refusals[] = {file_read_stored("/proc/self/environ", 1 << 20, &text),
                                file_open_regular("/proc/self/status", 0, &fd, NULL)};
    for (size_t i = 0; i < COUNT_OF(refusals); i++) {
        assert_non_null(refusals[i]);
        assert_int_equal(refusals[i]->code, EINVAL);
        error_free(refusals[i]);
    }
    assert_int_equal(text.length, 0);
    /* What a link of /proc leads to is an ordinary file. */
    assert_null(file_open_regular("/proc/self/exe", 0, &fd, NULL));
    close(fd);
}

enum { CLEANED_UP = 42 };

static void end_as_cleaned_up(void)
{
    _exit(CLEANED_UP);
}

static void *overflow(void *depth)
{
    void *volatile frame[64] = {depth};
    return depth == MAP_FAILED || overflow((char *)frame[0] + 1) ? frame[1] : frame[2];
}

static void a_thread_that_overflows_its_stack_still_cleans_up(void **state)
{
    (void)state;
    pid_t child = fork();
    if (!child) {
        crash_handlers_install();
        crash_add_cleanup(end_as_cleaned_up);
        pthread_join(thread_start("deep", overflow, &child), NULL);
        _exit(0);
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, W_EXITCODE(CLEANED_UP, 0));
}

static void square(void *number)
{
    *(int *)number *= *(int *)number;
}

static void negate(void *number)
{
    *(int *)number *= -1;
}

static void every_job_runs_before_it_is_done(void **state)
{
    (void)state;
    int numbers[200];
    struct jobs *jobs = jobs_new(3);
    for (int i = 0; i < 200; i++) {
        numbers[i] = i;
        jobs_submit(jobs, square, negate, &numbers[i]);
    }
    jobs_free(jobs);
    for (int i = 0; i < 200; i++)
        assert_int_equal(numbers[i], -i * i);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_map_agrees_with_an_array),
        cmocka_unit_test(a_vector_may_push_its_own_item),
        cmocka_unit_test(a_vector_is_filtered_and_searched),
        cmocka_unit_test(sorting_by_keys_agrees_with_qsort),
        cmocka_unit_test(a_cursor_stays_failed),
        cmocka_unit_test(equal_text_is_interned_once),
        cmocka_unit_test(outside_text_cannot_act),
        cmocka_unit_test(utf16_of_either_order_becomes_utf8),
        cmocka_unit_test(long_utf16_keeps_its_order),
        cmocka_unit_test(only_unicode_is_decoded),
        cmocka_unit_test(template_arguments_give_way_first),
        cmocka_unit_test(the_nearest_names_come_best_first),
        cmocka_unit_test(a_truncated_mapping_reads_as_zeros),
        cmocka_unit_test(only_regular_files_of_bounded_size_are_read),
        cmocka_unit_test(an_outside_path_cannot_name_the_kernels_files),
        cmocka_unit_test(a_thread_that_overflows_its_stack_still_cleans_up),
        cmocka_unit_test(every_job_runs_before_it_is_done),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
