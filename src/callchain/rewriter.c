#include "callchain/rewriter.h"

#include <gelf.h>
#include <unistd.h>

#include "symbols/elf/handles.h"

/* perf prints a sample's user chain and then the frames of its copy, so it may have only one. */
static bool has_stack_copy(const struct perf_event_attr *attr)
{
    return attr->sample_type & PERF_SAMPLE_STACK_USER;
}

struct source_info rewriter_info(const struct source_info *info, bool raw_stacks)
{
    struct source_info copy = *info;
    memset(&copy.events, 0, sizeof copy.events);
    vec_each (event, &info->events) {
        struct perf_event_attr *attr = &vec_push(&copy.events, *event)->attr;
        if (raw_stacks) {
            attr->exclude_callchain_user |= has_stack_copy(attr);
        } else if (attr->sample_type & (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER) &&
                   attr->sample_max_stack != UNWOUND_BY_COPY) {
            attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
            attr->sample_max_stack = unwinds_by_copy(attr) || has_call_stack_branches(attr)
                                         ? UNWOUND_BY_COPY
                                         : UNWOUND_BY_FRAME_POINTERS;
            attr->exclude_callchain_user = false;
        }
    }
    return copy;
}

const struct record *rewriter_sample(struct rewriter *rewriter, const struct record *record,
                                     const struct unwinder *unwinder)
{
    unwinder_encode(unwinder, record, &rewriter->chain);
    rewriter->record = *record;
    rewriter->record.sample.chain =
        (struct words){(const uint8_t *)rewriter->chain.items, rewriter->chain.count};
    return &rewriter->record;
}

const struct record *rewriter_raw_sample(struct rewriter *rewriter, const struct record *record,
                                         const struct source_info *info)
{
    if (!has_stack_copy(&info->events.items[record->event].attr))
        return record;
    struct words chain = record->sample.chain;
    size_t kept = 0;
    while (kept < chain.count && word_at(chain.data, kept) != (uint64_t)PERF_CONTEXT_USER)
        kept++;
    rewriter->record = *record;
    rewriter->record.sample.chain.count = kept;
    return &rewriter->record;
}

const struct record *rewriter_mmap(struct rewriter *rewriter, const struct record *record,
                                   const struct mapping *mapping)
{
    if (!mapping || record->mmap.build_id.size || object_is_kernel(mapping->object))
        return record;
    struct object *object = mapping->object;
    rewriter->record = *record;
    /* A file was looked for as it was mapped, and opening it here would keep it open. */
    rewriter->record.mmap.build_id =
        object->kind == OBJECT_FILE ? object_build_id_at_hand(object) : object_build_id(object);
    return &rewriter->record;
}

void rewriter_table_mmaps(const struct record *record, const struct mapping *mapping,
                          record_vec *out)
{
    bool is_file = mapping->object->kind == OBJECT_FILE;
    Elf *elf = is_file ? elf_handle_open(object_image(mapping->object)) : NULL;
    if (!elf)
        return;
    uint64_t page = (uint64_t)getpagesize();
    GElf_Phdr code, segment;
    int index = 0;
    bool has_code = false;
    while (!has_code && gelf_getphdr(elf, index++, &code))
        has_code = code.p_type == PT_LOAD && (code.p_flags & PF_X) &&
                   code.p_offset - code.p_offset % page == mapping->offset.v;
    for (index = 0; has_code && gelf_getphdr(elf, index, &segment); index++) {
        if (segment.p_type != PT_LOAD || segment.p_flags != PF_R)
            continue;
        struct mmap_record *mmap = &vec_push(out, *record)->mmap;
        uint64_t slack = segment.p_vaddr % page;
        mmap->start.v =
            mapping->start.v + code.p_vaddr % page - code.p_vaddr + segment.p_vaddr - slack;
        mmap->length = roundup(segment.p_memsz + slack, page);
        mmap->offset = segment.p_offset - slack;
        mmap->executable = false;
    }
    elf_end(elf);
}

void rewriter_free(struct rewriter *rewriter)
{
    vec_free(&rewriter->chain);
}
