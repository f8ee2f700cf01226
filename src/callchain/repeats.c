#include "callchain/repeats.h"

static inline uint64_t mix_two(uint64_t hash, uint64_t first, uint64_t second)
{
    unsigned __int128 product =
        (unsigned __int128)(first ^ 0x9e3779b97f4a7c15) * (second ^ hash ^ 0xd6e8feb86659fd93);
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

/* A new mapping either raises the count or displaces another, which changes the serial. */
static uint64_t version_of(const struct address_space *space)
{
    return space ? (uint64_t)space->serial << 32 | space->mapping_count : 0;
}

static bool has_only_chain(const struct sample_record *sample)
{
    return !(sample->regs.count | sample->stack.size | sample->branches.count) &&
           !(sample->details && sample->details->span.samples);
}

uint64_t repeats_hash(const struct processes *processes, const struct process *process,
                      const struct record *record)
{
    if (!has_only_chain(&record->sample) || processes_have_jit_dump(processes))
        return 0;
    struct words chain = record->sample.chain;
    uint64_t hash = mix_two(0, version_of(process->space), version_of(process->before_exec));
    hash = mix_two(hash, (uint64_t)processes_kernel_serial(processes) << 32 | record->event,
                   chain.count << 8 | record->cpumode);
    size_t at = chain.count % 2;
    hash = mix_two(hash, record->sample.ip.v, at ? word_at(chain.data, 0) : 0);
    for (; at < chain.count; at += 2)
        hash = mix_two(hash, word_at(chain.data, at), word_at(chain.data, at + 1));
    hash = hash_mix(hash, 0);
    /* The top bit keeps it from matching a place that is empty. */
    return (hash + (repeat_place(hash) == NO_REPEAT)) | UINT64_C(1) << 63;
}

void repeats_judge(struct repeats *repeats, uint64_t hash, uint32_t displaced,
                   struct stack_verdict verdict, struct unwinder *counter)
{
    struct stack_verdict *held = &repeats->verdicts[repeat_place(hash)];
    if (displaced)
        unwinder_count(counter, held, displaced);
    *held = verdict;
}

void repeats_count_rest(struct repeats *repeats, struct unwinder *counter)
{
    for (size_t place = 0; place < REPEAT_PLACES; place++) {
        uint32_t count = repeats->chains[place] % REPEAT_PLACES;
        if (count) {
            unwinder_count(counter, &repeats->verdicts[place], count);
            repeats->chains[place] -= count;
        }
    }
}
