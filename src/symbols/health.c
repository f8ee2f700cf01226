/* What is missing or wrong with an object, and the cure. */
#include "base/text.h"
#include "symbols/find/live_file.h"
#include "symbols/jit/generated.h"
#include "symbols/object_private.h"

void object_set_origin(struct object_private *object, const char **field, const char *text)
{
    pthread_mutex_lock(&object->lock);
    *field = text;
    pthread_mutex_unlock(&object->lock);
}

void object_note(struct object *object, const char *problem, const char *advice, const char *format,
                 ...)
{
    struct object_private *inside = object_inside(object);
    va_list args;
    va_start(args, format);
    pthread_mutex_lock(&inside->lock);
    notes_add(&inside->notes, problem, object->name, advice, "%s", intern_vprintf(format, args));
    pthread_mutex_unlock(&inside->lock);
    va_end(args);
}

const char *object_debug_advice(const struct object *object)
{
    const struct object_private *inside = (const struct object_private *)object;
    const char *path = object->path, *name = object->name;
    if (object_is_kernel(object))
        return intern("install the kernel's debug package (on Debian, linux-image-RELEASE-dbg), or "
                      "pass -k VMLINUX");
    if (!path_is_packaged(path) && elf_file_section(inside->file.value, ".go.buildinfo"))
        return intern("build it without -s and -w in -ldflags, and do not strip it");
    if (!path_is_packaged(path))
        return intern("build it with -g and do not strip it");
    bool is_libc = text_starts_with(name, "libc.so") || text_starts_with(name, "libm.so") ||
                   text_starts_with(name, "ld-linux");
    return intern_printf("install %s%s",
                         is_libc ? "the C library's debug package (on Debian, libc6-dbg)"
                                 : "its debug package (on Debian, PACKAGE-dbgsym or PACKAGE-dbg)",
                         inside->store->downloader ? "" : ", or set DEBUGINFOD_URLS");
}

/* Returns whether the file is sound. */
static bool check_file(const struct object *object, const struct elf_file *file, note_vec *notes)
{
    if (file && elf_file_has_changed(file))
        notes_add(notes, "file-changed", object->name, "start the program and the profile again",
                  "%s was truncated or written over while it was in use", file->path);
    else if (file && file->is_damaged)
        notes_add(notes, "damaged-file", object->name, "build or install it again",
                  "%s is cut short or damaged, so names may be missing", file->path);
    else
        return true;
    return false;
}

static void check_dwarf(const struct object *object, const struct dw_data *data, note_vec *notes)
{
    const char *missing = data->missing_split;
    if (data->is_damaged)
        notes_add(notes, "damaged-debug-info", object->name, "build or install it again",
                  "some of the DWARF in %s cannot be read", data->main.elf->path);
    if (missing)
        notes_add(notes, "missing-split-dwarf", object->name,
                  "put the .dwo files, or PROGRAM.dwp, beside the program",
                  "inlined functions are not shown, because %s is missing or of another build",
                  missing);
}

static void explain_absence(const struct object_private *object, const struct symbol_table *symbols,
                            note_vec *notes)
{
    const char *name = object->public.name, *advice = object_debug_advice(&object->public);
    const char *places = object->store->downloader
                             ? "the file, /usr/lib/debug, ~/.debug or debuginfod"
                             : "the file, /usr/lib/debug or ~/.debug";
    if (!symbols->is_complete)
        notes_add(notes, "no-symbols", name, advice,
                  "it is stripped, so only exported functions have names");
    notes_add(notes, "no-debug-info", name, advice,
              "no lines or inlined functions: there is no DWARF in %s",
              object_is_kernel(&object->public) ? "any file of this kernel that was found"
                                                : places);
}

static const char *unwind_origin(const struct elf_file *file, const struct elf_file *debug_file)
{
    if (elf_file_section(file, ".eh_frame"))
        return intern(".eh_frame");
    if (elf_file_section(file, ".debug_frame") || elf_file_section(debug_file, ".debug_frame"))
        return intern(".debug_frame");
    return NULL;
}

struct object_origins object_health(struct object *object, note_vec *notes)
{
    struct object_private *inside = object_inside(object);
    if (inside->jit)
        return generated_health(object, notes);
    pthread_mutex_lock(&inside->lock);
    struct object_origins origins = inside->origins;
    vec_each (note, &inside->notes)
        notes_add(notes, note->problem, note->object, note->advice, "%s", note->cause);
    pthread_mutex_unlock(&inside->lock);

    const struct elf_file *file = inside->file.value, *debug_file = inside->debug_file.value;
    const struct symbol_table *symbols = inside->symbols.value;
    const struct dw_data *data = inside->dwarf.value;
    origins.unwind = unwind_origin(file, debug_file);
    bool is_sound = check_file(object, file, notes) && check_file(object, debug_file, notes);
    if (data && is_sound)
        check_dwarf(object, data, notes);
    if (object->kind == OBJECT_VDSO && inside->file.is_made && !file)
        notes_add(notes, "missing-file", object->name,
                  "copy ~/.debug from the machine that was profiled (perf archive)",
                  "the vDSO that ran is not the one of this machine's 64-bit programs");
    if (symbols && symbols->name_bytes > SYMBOL_NAMES_SIZE_MAX)
        notes_add(notes, "too-many-symbols", object->name, "strip the symbols that are not needed",
                  "only the first %d MiB of symbol names are read", SYMBOL_NAMES_SIZE_MAX >> 20);
    runtime_add_notes(object, notes);
    bool lacks_dwarf = inside->dwarf.is_made && !data && !origins.activity;
    if (lacks_dwarf && is_sound && symbols && (file || origins.symbols) &&
        object->kind != OBJECT_VDSO)
        explain_absence(inside, symbols, notes);
    return origins;
}
