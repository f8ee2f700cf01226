/* What people type about probes: definitions, line ranges, conditions and what --by takes. */
#include "harness.h"
#include "probe/by_value/subject.h"
#include "probe/hits/condition.h"

static void check_definition(const char *text)
{
    struct probe_definition first, second;
    if (!succeeded(probe_definition_parse(text, &first)))
        return;
    struct buf printed = {0}, reprinted = {0};
    probe_definition_print(&first, &printed);
    require_success(probe_definition_parse(buf_text(&printed), &second));
    probe_definition_print(&second, &reprinted);
    require(!strcmp(buf_text(&printed), buf_text(&reprinted)), "a definition survives printing");
    buf_free(&printed);
    buf_free(&reprinted);
    probe_definition_free(&first);
    probe_definition_free(&second);
}

static void check_condition(const char *text)
{
    const struct probe *probe = example_probe();
    struct condition *condition;
    if (!succeeded(condition_parse(text, &(probe_vec){&probe, 1, 1}, &condition)))
        return;
    struct hit *hit = hit_new(probe, probe->sites.items);
    condition_passes(condition, hit);
    hit_free(hit);
    condition_free(condition);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    enum { TEXT_MAX = 1000 }; /* printing may lengthen a definition, and so pass its limit */
    char *text = input_as_text(data, MIN(size, TEXT_MAX));
    check_definition(text);
    check_condition(text);
    succeeded(subject_check(text));
    struct line_range range;
    if (succeeded(line_range_parse(text, &range)))
        probe_definition_free(&range.start);
    free(text);
    return 0;
}
