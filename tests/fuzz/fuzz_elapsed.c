/* A recording with switches, wakings, perf's off-CPU samples or hotline's own spans and labels,
 * through the accounting of elapsed time and out again. */
#include "capture/perfdata/format.h"
#include "harness.h"

enum { COMPRESSED_MAGIC = 0xfd2fb528 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    /* A few compressed bytes can hold millions of honest records, which would read as a hang. */
    if (size < 8 || word_at(data, 0) != PERFDATA_MAGIC ||
        memmem(data, size, &(uint32_t){COMPRESSED_MAGIC}, sizeof(uint32_t)))
        return 0;
    const char *path = input_as_file(data, size);
    struct session_options options = {.symbols = {.symfs = "/nonexistent"},
                                      .elapsed_events = (1U << ELAPSED_EVENTS) - 1,
                                      .interactive = size % 2};
    struct session *session;
    if (!succeeded(session_open_files((string_vec){&path, 1, 1}, &options, &session)))
        return 0;
    session_finish(session);
    struct report_options report = {.sort = {{KEY_TID, KEY_STATE, KEY_WAKER, KEY_CMDLINE}}};
    for (uint32_t event = 0; event < MIN(session->profile->events.count, 6); event++)
        export_to_nowhere(session, event % 2 ? FORMAT_JSON : FORMAT_TEXT, event, &report);
    session_close(session);
    return 0;
}
