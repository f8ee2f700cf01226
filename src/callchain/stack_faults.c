#include "callchain/stack_faults.h"

#include "symbols/jit/runtime.h"

enum {
    SAMPLES_TO_JUDGE = 500,
    NOTED_PERCENT = 3,
    /* Every loader lacks frame pointers, and every libc has a few instructions without tables,
     * which a very short run may happen on. */
    STRAY_SAMPLES = 3,
};

static const struct {
    const char *problem, *cause, *advice;
} wording[FAULT_KINDS] = {
    [FAULT_NO_FRAME_POINTERS] = {"no-frame-pointers",
                                 "it has no frame pointers, so stacks lose their callers there",
                                 "record with --call-graph dwarf, or build it with "
                                 "-fno-omit-frame-pointer"},
    [FAULT_NO_CFI] =
        {"no-unwind-info",
         "it has code with neither unwind tables nor frame pointers, so stacks end there",
         "build it with -fasynchronous-unwind-tables or -fno-omit-frame-pointer, and give its "
         "assembly .cfi directives"},
    [FAULT_NO_FILE] = {"no-unwind-info", "it has no file to unwind by, so stacks end there",
                       "give a copy of the file that ran with --symfs"},
    [FAULT_GENERATED] =
        {"no-unwind-info",
         "its generated code keeps no frame pointers, so stacks end there, or skip callers", NULL},
};

void stack_faults_blame(struct stack_faults *faults, struct object *object, enum stack_fault fault,
                        uint32_t samples)
{
    fault_map_insert(&faults->by_object, object, NULL)->samples[fault] += samples;
}

static bool matters(const struct stack_faults *faults, uint64_t samples)
{
    return samples && 100 * samples >= NOTED_PERCENT * faults->samples;
}

static int compare_notes(const void *left, const void *right)
{
    const struct note *a = left, *b = right;
    return strcmp(a->cause, b->cause) ?: strcmp(a->object ?: "", b->object ?: "");
}

void stack_faults_add_notes(const struct stack_faults *faults, bool is_final, note_vec *notes)
{
    if (!is_final && faults->samples < SAMPLES_TO_JUDGE)
        return;
    size_t first = notes->count;
    if (matters(faults, faults->frameless_leaves))
        notes_add(notes, "frameless-leaves", NULL,
                  "record with hotline, or with perf's --call-graph dwarf",
                  "these frame-pointer chains skip the caller of each leaf function that has no "
                  "frame of its own");
    if (matters(faults, faults->foreign_stacks))
        notes_add(notes, "cannot-unwind", NULL, "record with --call-graph fp",
                  "stack copies are unwound only for 64-bit x86 and Arm code, so some samples "
                  "have no callers");
    map_each (slot, &faults->by_object)
        for (size_t kind = 0; kind < FAULT_KINDS; kind++)
            if (matters(faults, slot->value.samples[kind]) &&
                (kind == FAULT_NO_FILE || slot->value.samples[kind] > STRAY_SAMPLES))
                notes_add(notes, wording[kind].problem, slot->key->name,
                          wording[kind].advice ?: runtime_advice_on_frames(slot->key), "%s",
                          wording[kind].cause);
    if (notes->count > first)
        qsort(notes->items + first, notes->count - first, sizeof *notes->items, compare_notes);
}

void stack_faults_free(struct stack_faults *faults)
{
    fault_map_free(&faults->by_object);
}
