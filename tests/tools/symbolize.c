/* Asks src/symbols about one ELF file, for tests that compare it with other tools.
 *
 *   symbolize FILE          for each hex address on stdin, a line of tab-separated frames:
 *                           id, name, linkage name, file and line, with 0x1f between them;
 *                           then a line for each health note
 *   symbolize FILE NAME...  for each function of that name: its full name, ranges and copies
 */
#include <inttypes.h>
#include <stdio.h>

#include "base/crash.h"
#include "symbols/dwarf/debug_info.h"

static void print_frames(struct object *object, elf_addr address)
{
    const struct frames *frames = object_frames_at_elf(object, address, DEPTH_DEBUG);
    for (uint32_t i = 0; i < frames->count; i++) {
        const struct frame *frame = &frames->items[i];
        const struct function *function = frame->function;
        printf("%s%" PRIu32 "\x1f%s\x1f%s\x1f%s\x1f%" PRIu32, i ? "\t" : "", function->id,
               function->name, function->linkage_name, frame->file ?: "", frame->line);
    }
    putchar('\n');
    if (frames->out_of_range)
        printf("#range-error\t%" PRIx64 "\n", address.v);
}

static void print_function(const struct function *function)
{
    elf_range_vec ranges = {0};
    function_ranges(function, &ranges);
    printf("%s\t", function->full_name);
    vec_each (range, &ranges)
        printf("%" PRIx64 "-%" PRIx64 " ", range->start.v, range->end.v);
    vec_free(&ranges);
    putchar('\t');

    struct debug_info *info;
    struct error *error = debug_info_lock(function->object, &info);
    function_instance_vec instances = {0};
    if (!error) {
        debug_info_instances(info, function, &instances);
        vec_each (instance, &instances)
            if (debug_info_function(info, &instance->die) == function)
                printf("%" PRIx64 " ", instance->entry.v);
        debug_info_unlock(info);
    }
    vec_free(&instances);
    error_free(error);
    putchar('\n');
}

static struct error *print_named(struct object *object, const char *name)
{
    function_vec functions = {0};
    struct error *error = object_find_functions(object, name, &functions);
    vec_each (function, &functions)
        print_function(*function);
    vec_free(&functions);
    return error;
}

static void print_addresses(struct object *object)
{
    for (char line[64]; fgets(line, sizeof line, stdin);)
        print_frames(object, (elf_addr){strtoull(line, NULL, 16)});
    note_vec notes = {0};
    object_health(object, &notes);
    vec_each (note, &notes)
        printf("#%s\t%s\n", note->problem, note->cause);
    vec_free(&notes);
}

int main(int count, char **arguments)
{
    crash_handlers_install();
    struct object_store *store = object_store_new(&(struct symbol_options){0});
    struct object *object;
    struct error *error = count > 1 ? object_store_open(store, arguments[1], &object)
                                    : error_usage("usage: symbolize FILE [NAME...]");
    if (!error && count == 2)
        print_addresses(object);
    for (int i = 2; i < count && !error; i++)
        error = print_named(object, arguments[i]);
    int status = error != NULL;
    if (error)
        fprintf(stderr, "%s\n", error->message);
    error_free(error);
    object_store_free(store);
    return status;
}
