#include "symbols/jit/runtime.h"

#include <fnmatch.h>

#include "symbols/jit/jit_map.h"
#include "symbols/object_private.h"

enum runtime runtime_of_file(const struct object *object)
{
    static const struct {
        const char *pattern;
        enum runtime runtime;
    } known[] = {
        {"libjvm.so", RUNTIME_JAVA},       {"node", RUNTIME_NODE},
        {"nodejs", RUNTIME_NODE},          {"libnode.so*", RUNTIME_NODE},
        {"python[23]*", RUNTIME_PYTHON},   {"libpython[23].*.so*", RUNTIME_PYTHON},
        {"libcoreclr.so", RUNTIME_DOTNET},
    };
    for (size_t i = 0; object->kind == OBJECT_FILE && i < COUNT_OF(known); i++)
        if (!fnmatch(known[i].pattern, object->name, 0))
            return known[i].runtime;
    return RUNTIME_NONE;
}

void runtime_link(struct object *file, struct object *generated)
{
    object_inside(generated)->runtime = runtime_of_file(file);
    object_inside(file)->generated = generated;
}

enum runtime object_runtime(struct object *object)
{
    return object_inside(object)->runtime;
}

static const char *advice_for_java(struct object_private *generated)
{
    static const char flags[] = "-XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit";
    if (!generated->key.is_live)
        return intern_printf("put the map there if Java wrote one, or else record with java %s",
                             flags);
    const char *now =
        intern_printf("while it runs, type `jcmd %d Compiler.perfmap`", (int)generated->key.pid);
    return jit_map_comes_at_exit(generated->jit)
               ? intern_printf("%s; or let it exit normally", now)
               : intern_printf("%s; or start it with %s", now, flags);
}

const char *runtime_advice_on_names(struct object *generated)
{
    static const char *const switches[] = {
        [RUNTIME_NONE] = "have the program write it, with a line START SIZE NAME for each function",
        [RUNTIME_NODE] = "start it with node --perf-basic-prof",
        [RUNTIME_PYTHON] =
            "have what generates the code write it; for Python's own functions, -X perf",
        [RUNTIME_DOTNET] = "start it with DOTNET_PerfMapEnabled=1",
    };
    struct object_private *inside = object_inside(generated);
    enum runtime runtime = inside->runtime;
    if (runtime == RUNTIME_JAVA)
        return advice_for_java(inside);
    return intern_printf(
        "%s%s", inside->key.is_live ? "" : "put the map there if one was written, or else ",
        switches[runtime]);
}

const char *runtime_advice_on_frames(struct object *generated)
{
    return object_runtime(generated) == RUNTIME_JAVA
               ? intern("start it with java -XX:+PreserveFramePointer")
               : intern("have the program keep frame pointers in the code that it generates");
}

void runtime_add_notes(struct object *file, note_vec *notes)
{
    struct object_private *inside = object_inside(file);
    struct object *generated = inside->generated;
    if (!inside->is_interpreter || (generated && (object_inside(generated)->dump ||
                                                  jit_map_is_open(object_jit_map(generated)))))
        return;
    char *end;
    long major = strtol(file->name + strcspn(file->name, "23"), &end, 10);
    long minor = *end == '.' ? strtol(end + 1, NULL, 10) : 0;
    notes_add(
        notes, "no-python-frames", file->name,
        major == 3 && minor >= 12 ? "start it with python -X perf, or set PYTHONPERFSUPPORT=1"
                                  : "run it on Python 3.12 or later, with -X perf",
        "stacks show the interpreter's C functions, but not the Python functions that it runs");
}

const char *runtime_advice_on_code(struct object *generated)
{
    if (object_inside(generated)->dump)
        return intern("let the runtime finish writing its jitdump file");
    return intern(object_runtime(generated) == RUNTIME_NODE
                      ? "start it with node --perf-prof"
                      : "have the runtime write a jitdump file");
}
