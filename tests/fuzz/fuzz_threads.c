/* What the kernel says of a thread: its files in /proc, and the payload of a waking. */
#include "capture/waits/reading.h"
#include "capture/waits/thread_files.h"
#include "harness.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FREE char *text = input_as_text(data, size);
    struct thread_call call;
    struct thread_standing standing;
    thread_times_parse(text, &(struct thread_times){0});
    if (thread_call_parse(text, &call) && call.is_blocked) {
        call_name(call.number);
        require(state_of_call(call.number) <= STATE_UNKNOWN, "a call has a state");
    }
    if (thread_standing_parse(text, &standing))
        require(!strchr(standing.name, '\n'), "a name ends with its line");

    struct sample_record sample = {.raw = {data, size}, .regs = {data, size / 8}};
    struct perf_event_attr attr = {.sample_regs_user = size ? data[size - 1] : 0};
    waking_decode(&sample, &attr, size % 2 ? ARCH_X86_64 : ARCH_AARCH64, &(struct waking){0});
    return 0;
}
