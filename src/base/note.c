#include "base/note.h"

#include "base/intern.h"

void notes_add(note_vec *notes, const char *problem, const char *object, const char *advice,
               const char *cause_format, ...)
{
    va_list args;
    va_start(args, cause_format);
    struct note note = {intern(problem), object ? intern(object) : NULL,
                        intern_vprintf(cause_format, args), intern(advice)};
    va_end(args);
    vec_each (held, notes)
        if (!memcmp(held, &note, sizeof note))
            return;
    vec_push(notes, note);
}
