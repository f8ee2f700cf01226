/* A function's name or a source's path, through all that reads a meaning into one. */
#include "capture/waits/states.h"
#include "harness.h"
#include "profile/library_code.h"
#include "symbols/jit/generated.h"
#include "symbols/names/demangle.h"
#include "symbols/names/simplify.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FREE char *name = input_as_text(data, size);
    AUTO_FREE struct buf simple = {0}, stem = {0};
    require(name_length_without_suffix(name) <= strlen(name), "a suffix is part of its name");
    require(strlen(demangle_symbol(name)) <= NAME_LENGTH_MAX, "a name is of bounded length");
    if (name_simplify(name, &simple))
        demangle(buf_text(&simple), simple.length, false);
    name_add_stem(&stem, name);

    struct frame place;
    if (generated_name_has_place(name, &place))
        require(place.line && strstr(name, place.file), "a place is part of its name");
    state_of_function(name);
    start_up_of_name(name);
    struct function function = {.name = name, .full_name = name, .linkage_name = name};
    frame_has_library_source(&(struct frame){.function = &function});
    frame_has_library_source(&(struct frame){.function = &function, .file = name});
    return 0;
}
