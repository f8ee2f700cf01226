/* An argument's expression, then after a NUL the registers and memory of a hostile target. It is
 * read at places that have every kind of value, in the program that $FUZZ_VALUES names. */
#include <stdlib.h>

#include "export/probes/hits.h"
#include "harness.h"
#include "probe/values/source.h"

enum { EXPRESSION_MAX = 200, READS_MAX = 1 << 16 };

struct hostile_target {
    struct bytes noise;
    size_t reads;
};

static void fill(const struct hostile_target *target, uint64_t address, void *out, size_t size)
{
    for (size_t i = 0; i < size; i++)
        ((uint8_t *)out)[i] =
            target->noise.size ? target->noise.data[(address + i) % target->noise.size] : 0;
}

static const char *read_register(void *context, unsigned number, uint64_t *out)
{
    fill(context, 8 * (uint64_t)number, out, sizeof *out);
    return NULL;
}

static const char *read_vector(void *context, unsigned number, uint8_t out[VECTOR_BYTES])
{
    fill(context, number, out, VECTOR_BYTES);
    return NULL;
}

static const char *read_memory(void *context, uint64_t address, void *out, size_t *size)
{
    struct hostile_target *target = context;
    require(++target->reads < READS_MAX && *size <= 4096, "a hit reads a bounded amount");
    *size = MIN(*size, 4096 - address % 4096);
    fill(target, address, out, *size);
    return address >> 12 & 1 && address >> 13 & 1 ? "fault" : NULL;
}

static struct object *program(void)
{
    static struct object_store *store;
    static struct object *object;
    if (!store) {
        require(getenv("FUZZ_VALUES"), "FUZZ_VALUES is set, as `make fuzz` sets it");
        store = object_store_new(&(struct symbol_options){0});
        require_success(object_store_open(store, getenv("FUZZ_VALUES"), &object));
    }
    return object;
}

static void read_hit(const struct probe *probe, struct bytes noise)
{
    struct hostile_target target = {noise, 0};
    struct value_source source = {.context = &target,
                                  .read_register = read_register,
                                  .read_vector = read_vector,
                                  .read_memory = read_memory,
                                  .lacking = "lacking",
                                  .is_remote = noise.size % 2};
    struct hit *hit = hit_read(probe, probe->sites.items, &source);
    AUTO_FREE struct buf shown = {0};
    hit->comm = "";
    hit_format_values(&shown, hit);
    hit_write_json(&shown, hit, 0);
    require(!strchr(buf_text(&shown), '\033') && strlen(shown.data) == shown.length,
            "values cannot act on a terminal");
    for (size_t i = 0; i < probe->values.count; i++)
        value_hash(&hit->values[i]);
    hit_free(hit);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const points[] = {"seven", "texts", "sequences", "owners", "damaged"};
    AUTO_FREE char *expression = input_as_text(data, MIN(size, EXPRESSION_MAX));
    size_t used = MIN(strlen(expression) + 1, size);
    for (size_t i = 0; i < COUNT_OF(points); i++) {
        AUTO_FREE char *text = xasprintf("%s %s", points[i], expression);
        struct probe_definition definition;
        struct probe *probe;
        if (!succeeded(probe_definition_parse(text, &definition)))
            return 0;
        if (succeeded(probe_resolve(program(), &definition,
                                    &(struct probe_options){.return_instructions = true},
                                    &probe))) {
            probe_needs(probe);
            read_hit(probe, (struct bytes){data + used, size - used});
            probe_free(probe);
        }
        probe_definition_free(&definition);
    }
    return 0;
}
