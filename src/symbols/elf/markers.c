#include "symbols/elf/markers.h"

#include "base/intern.h"
#include "symbols/dwarf/encoding.h"
#include "symbols/elf/notes.h"
#include "symbols/object_data.h"

enum { NOTE_OF_MARKER = 3 };

static void add_marker(struct cursor note, const struct elf_section *base, marker_vec *out)
{
    uint64_t address = cursor_u64(&note), linked_base = cursor_u64(&note);
    uint64_t semaphore = cursor_u64(&note);
    const char *provider = read_string(&note), *name = read_string(&note);
    const char *arguments = read_string(&note);
    /* Tools that move a linked file leave the notes as they were. */
    uint64_t shift = base && linked_base ? base->address - linked_base : 0;
    if (!note.failed)
        vec_push(out, (struct marker){intern_printf("sdt_%s:%s", provider, name),
                                      {address + shift},
                                      {semaphore ? semaphore + shift : 0},
                                      intern(arguments)});
}

void markers_list(struct object *object, marker_vec *out)
{
    const struct elf_file *file = object_file(object);
    if (!file || !file->is_64)
        return;
    const struct elf_section *base = elf_file_section(file, ".stapsdt.base");
    struct cursor notes = cursor_into(elf_file_contents(file, ".note.stapsdt"), 0, file->swap);
    for (struct elf_note note; elf_note_next(&notes, &note);)
        if (elf_note_is(&note, "stapsdt", NOTE_OF_MARKER))
            add_marker(cursor_into(note.contents, 0, file->swap), base, out);
}
