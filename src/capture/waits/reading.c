#include "capture/waits/reading.h"

/* The payload has common fields, the woken thread's name, and its id. Real-time kernels have one
 * more common field, which is a small number where others have the name's first letter. */
bool waking_decode(const struct sample_record *sample, const struct perf_event_attr *attr,
                   enum arch arch, struct waking *out)
{
    enum { FLAGS_AT = 2, NAME_AT = 8, NAME_BYTES = 16, IN_HARD_OR_SOFT_INTERRUPT = 0x08 | 0x10 };
    struct cursor raw = cursor_over(sample->raw.data, sample->raw.size, false);
    const uint8_t *start = cursor_take(&raw, NAME_AT + NAME_BYTES, 1);
    if (start && start[NAME_AT] < ' ')
        cursor_u32(&raw);
    *out = (struct waking){.woken = (pid_t)cursor_u32(&raw),
                           .in_interrupt = start && start[FLAGS_AT] & IN_HARD_OR_SOFT_INTERRUPT};
    uint64_t bit = arch == ARCH_X86_64 ? 1 << 5 : 1; /* rdi or x0 */
    size_t index = (size_t)__builtin_popcountll(attr->sample_regs_user & (bit - 1));
    if (attr->sample_regs_user & bit && index < sample->regs.count)
        out->argument = word_at(sample->regs.data, index);
    return !raw.failed;
}
