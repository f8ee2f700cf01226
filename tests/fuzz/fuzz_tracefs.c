/* What tracefs says: an event's format, then after a NUL a hit's payload; or a list of probes. */
#include "harness.h"
#include "probe/backends/tracefs/event_files.h"
#include "probe/backends/tracefs/payload.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = input_as_text(data, size);
    event_file_name_in(text);
    size_t format_size = MIN(strlen(text) + 1, size);
    struct bytes raw = {data + format_size, size - format_size};

    const struct probe *probe = example_probe();
    struct payload_plan plan;
    payload_plan_make(&plan, probe, 0);
    payload_layout layout = {0};
    if (payload_layout_parse(text, plan.arguments.count, &layout)) {
        payload_site(&layout, raw);
        struct hit *hit = hit_new(probe, plan.site);
        payload_decode(&plan, &layout, raw, hit);
        struct buf shown = {0};
        hit_format_values(&shown, hit);
        require(!strchr(buf_text(&shown), '\033'), "values cannot act on a terminal");
        buf_free(&shown);
        hit_free(hit);
    }
    vec_free(&layout);
    payload_plan_free(&plan);
    free(text);
    return 0;
}
