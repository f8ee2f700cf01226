#include "base/note.h"

#include "base/buf.h"
#include "base/intern.h"

void notes_add(note_vec *notes, const char *problem, const char *object, const char *advice,
               const char *cause_format, ...)
{
    AUTO_FREE struct buf cause = {0};
    va_list args;
    va_start(args, cause_format);
    buf_vprintf(&cause, cause_format, args);
    va_end(args);
    struct note note = {intern(problem), object ? intern(object) : NULL, intern(buf_text(&cause)),
                        intern(advice)};
    vec_each (held, notes)
        if (!memcmp(held, &note, sizeof note))
            return;
    vec_push(notes, note);
}
