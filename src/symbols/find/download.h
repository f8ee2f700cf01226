/* Fetching files from the debuginfod servers that DEBUGINFOD_URLS names. Without that variable,
 * nothing here does anything, and the library is not even loaded. Any thread. */
#pragma once

#include "symbols/object.h"

struct object_private;

/* NULL without the variable. */
struct downloader *downloader_new(void);
/* Waits for the work in the background; cancel the store first. */
void downloader_free(struct downloader *downloader);

/* Gets the object's code and debug data if it lacks them, once: now, or in the background if the
 * store's options say so. */
void download_what_is_missing(struct object *object);

/* These wait. The object owns the file, which is NULL if no server has it. */
struct elf_file *download_code(struct object_private *object);
struct elf_file *download_debug_file(struct object_private *object, const struct build_id *id);
