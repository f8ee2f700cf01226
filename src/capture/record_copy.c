#include "capture/record_copy.h"

#include "base/vec.h"

struct kept_sample *sample_keep(const struct record *record)
{
    struct kept_sample head = {.record = *record};
    struct sample_record *sample = &head.record.sample;
    if (sample->details)
        head.details = *sample->details;
    const struct {
        const uint8_t **data;
        size_t size;
    } parts[] = {
        {&sample->chain.data, 8 * sample->chain.count},
        {&sample->branches.data, 8 * sample->branches.count},
        {&sample->regs.data, 8 * sample->regs.count},
        {&head.details.waker_chain.data, 8 * head.details.waker_chain.count},
        {&sample->stack.data, sample->stack.size},
        {&sample->raw.data, sample->raw.size},
    };
    head.size = sizeof head;
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        head.size += parts[i].size;
    struct kept_sample *kept = xmalloc(head.size);
    uint8_t *room = kept->copies;
    for (size_t i = 0; i < COUNT_OF(parts); room += parts[i++].size)
        *parts[i].data = parts[i].size ? memcpy(room, *parts[i].data, parts[i].size) : NULL;
    if (sample->details)
        sample->details = &kept->details;
    memcpy(kept, &head, sizeof head);
    return kept;
}
