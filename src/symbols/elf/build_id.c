#include "symbols/elf/build_id.h"

#include <elf.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/intern.h"
#include "symbols/dwarf/encoding.h"
#include "symbols/elf/notes.h"

struct build_id build_id_from_bytes(const uint8_t *bytes, size_t size)
{
    struct build_id id = {.size = MIN(size, BUILD_ID_MAX)};
    memcpy(id.bytes, bytes, id.size);
    return id;
}

const char *build_id_text(const struct build_id *id)
{
    char text[2 * BUILD_ID_MAX + 1] = "";
    for (size_t i = 0; i < id->size; i++)
        snprintf(text + 2 * i, 3, "%02x", id->bytes[i]);
    return intern(text);
}

char *build_id_path(const char *root, const char *folder, const struct build_id *id,
                    const char *ending)
{
    const char *hex = build_id_text(id);
    return id->size ? xasprintf("%s%s/.build-id/%.2s/%s%s", root, folder, hex, hex + 2, ending)
                    : NULL;
}

const uint8_t *build_id_from_notes(struct bytes notes, bool swap, struct build_id *out)
{
    struct cursor cursor = cursor_into(notes, 0, swap);
    for (struct elf_note note; elf_note_next(&cursor, &note);)
        if (elf_note_is(&note, "GNU", NT_GNU_BUILD_ID)) {
            *out = build_id_from_bytes(note.contents.data, note.contents.size);
            return note.contents.data;
        }
    return NULL;
}
