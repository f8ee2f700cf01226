#include "unit.h"

#include <stdio.h>

#include "probe/by_value/admission.h"

/* Value n comes about once in n times, and one that begins late has a tenth of the second half. */
static void a_million_samples_make_few_labels_and_heavy_values_lose_little(void **state)
{
    (void)state;
    enum { SAMPLES = 1000000, DOUBLINGS = 20, HEAVIEST = 16 };
    struct admission admission = {0};
    uint32_t lost[HEAVIEST] = {0};
    uint64_t seed = 1;
    for (uint32_t i = 0; i < SAMPLES; i++) {
        uint32_t least = 1U << random_below(&seed, DOUBLINGS);
        uint32_t number = i > SAMPLES / 2 && i % 10 == 0 ? 0 : least + random_below(&seed, least);
        char text[16];
        snprintf(text, sizeof text, "%u", number);
        label_value label = admission_label(&admission, text, 1);
        if (label)
            assert_string_equal(interned_text(label), text);
        else if (number < HEAVIEST)
            lost[number]++;
    }
    assert_in_range(admission.admitted.count, 250, 3000);
    assert_in_range(admission.candidates.count, 0, 4096);
    for (size_t i = 0; i < HEAVIEST; i++)
        assert_in_range(lost[i], 0, SAMPLES / 250);
    admission_free(&admission);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_million_samples_make_few_labels_and_heavy_values_lose_little),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
