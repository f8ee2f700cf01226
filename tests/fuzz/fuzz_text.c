/* Folded stacks and the text of perf script, in and out again through each export. */
#include "harness.h"
#include "session/text/input.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const enum format formats[] = {FORMAT_FOLDED, FORMAT_PPROF, FORMAT_SVG, FORMAT_TEXT};
    const char *path = input_as_file(data, size);
    struct session *session;
    if (!text_input_detect(path) ||
        !succeeded(
            session_open_files((string_vec){&path, 1, 1}, &(struct session_options){0}, &session)))
        return 0;
    session_finish(session);
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        export_to_nowhere(session, formats[i], 0, &(struct report_options){0});
    session_close(session);
    return 0;
}
