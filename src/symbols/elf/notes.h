/* The notes of an ELF section or segment. The bytes are borrowed. */
#pragma once

#include <sys/param.h>

#include "base/cursor.h"

struct elf_note {
    uint32_t type;
    struct bytes owner, contents;
};

/* False at the end, and at a note that is cut short. */
static inline bool elf_note_next(struct cursor *notes, struct elf_note *out)
{
    out->owner.size = cursor_u32(notes);
    out->contents.size = cursor_u32(notes);
    out->type = cursor_u32(notes);
    out->owner.data = cursor_take(notes, roundup(out->owner.size, 4), 1);
    out->contents.data = cursor_take(notes, out->contents.size, 1);
    cursor_take(notes, -out->contents.size % 4, 1);
    return out->contents.data;
}

static inline bool elf_note_is(const struct elf_note *note, const char *owner, uint32_t type)
{
    return note->type == type && note->owner.size == strlen(owner) + 1 &&
           !memcmp(note->owner.data, owner, note->owner.size);
}
