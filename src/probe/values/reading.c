#include "probe/values/reading.h"

#include "code/registers.h"
#include "code/values/entry_values.h"
#include "code/values/term.h"

/* What one hit may cost, whatever the debug data and the target's memory say. */
enum { STEPS_MAX = 1 << 20, CALLERS_MAX = 8 };
/* An address below this may be an offset from a null pointer. */
enum { LOWEST_ADDRESS = 1 << 16 };

/* A caller's frame, in which what it passed is worked out. NULL stands for the site's own. */
struct caller_frame {
    const struct entry_value *entry;
    const struct caller_frame *callee;
    unsigned depth, stack_offset;
};

void reading_start(struct reading *reading, const struct value_source *source, elf_addr address)
{
    reading->source = source;
    reading->program_counter = address.v + source->load_bias;
    reading->steps_left = STEPS_MAX;
    reading->block_count = 0;
}

static const char *read_some(struct reading *reading, uint64_t address, void *out, size_t *size)
{
    const struct value_source *source = reading->source;
    if (!source->read_memory)
        return source->lacking;
    if (!source->is_remote)
        return source->read_memory(source->context, address, out, size);
    size_t within = address % BLOCK_BYTES, kept = MIN(reading->block_count, KEPT_BLOCKS), index = 0;
    while (index < kept && reading->blocks[index].address != address - within)
        index++;
    struct kept_block *block =
        &reading->blocks[index < kept ? index : reading->block_count++ % KEPT_BLOCKS];
    if (index == kept) {
        block->address = address - within;
        block->size = BLOCK_BYTES;
        block->missing =
            source->read_memory(source->context, block->address, block->bytes, &block->size);
    }
    if (block->missing || block->size <= within)
        return block->missing ?: "fault";
    *size = MIN(*size, block->size - within);
    memcpy(out, block->bytes + within, *size);
    return NULL;
}

const char *reading_bytes(struct reading *reading, uint64_t address, void *out, size_t *size,
                          bool to_nul)
{
    size_t wanted = *size;
    for (*size = 0; *size < wanted;) {
        char *rest = (char *)out + *size;
        size_t got = wanted - *size;
        const char *missing = read_some(reading, address + *size, rest, &got);
        if (missing || !got)
            return missing ?: "fault";
        size_t length = to_nul ? strnlen(rest, got) : got;
        *size += length;
        if (length < got)
            break;
    }
    return NULL;
}

static const char *evaluate(struct reading *reading, const struct caller_frame *frame,
                            const struct term *term, uint64_t *out);

static const char *evaluate_address(struct reading *reading, const struct caller_frame *frame,
                                    const struct term *term, uint64_t *out)
{
    uint64_t base = 0;
    const char *missing = evaluate(reading, frame, term, out);
    if (missing || *out >= LOWEST_ADDRESS)
        return missing;
    while (term->op == TERM_ADD)
        term = term->left;
    return evaluate(reading, frame, term, &base) ?: base ? NULL : "null pointer";
}

static const char *load(struct reading *reading, const struct caller_frame *frame,
                        const struct term *term, uint64_t *out)
{
    uint64_t address = 0;
    size_t size = MIN(term->number, sizeof *out);
    *out = 0;
    return evaluate_address(reading, frame, term->left, &address)
               ?: reading_bytes(reading, address, out, &size, false);
}

static const char *measure_text(struct reading *reading, const struct caller_frame *frame,
                                const struct term *term, uint64_t *out)
{
    uint64_t address = 0;
    const char *missing = evaluate_address(reading, frame, term->left, &address);
    for (*out = 0; !missing && *out < term->number;) {
        char bytes[BLOCK_BYTES];
        size_t wanted = MIN(sizeof bytes, term->number - *out), size = wanted;
        missing = reading_bytes(reading, address + *out, bytes, &size, true);
        *out += size;
        if (size < wanted)
            break;
    }
    return missing;
}

static const char *ask_caller(struct reading *reading, const struct caller_frame *frame,
                              const struct term *term, uint64_t *out)
{
    struct caller_frame caller = {term->entry_value, frame, frame ? frame->depth + 1 : 1, 0};
    const passed_vec *calls = caller.entry->calls;
    uint64_t after = 0;
    const char *missing = evaluate(reading, frame, term->left, &after);
    after -= reading->source->load_bias;
    size_t index = vec_bisect(call, calls, call->return_address < after);
    if (missing || caller.depth > CALLERS_MAX || index == calls->count ||
        calls->items[index].return_address != after)
        return missing ?: optimized_out;
    caller.stack_offset = calls->items[index].stack_offset;
    return evaluate(reading, &caller, calls->items[index].value, out);
}

static const char *read_register(struct reading *reading, const struct caller_frame *frame,
                                 uint64_t number, uint64_t *out)
{
    const struct value_source *source = reading->source;
    if (frame) {
        const struct term *saved =
            number < CALLER_REGISTERS ? frame->entry->registers[number] : NULL;
        const char *missing = saved ? evaluate(reading, frame->callee, saved, out) : optimized_out;
        if (!missing && number == register_set_of(ARCH_HOST)->stack_pointer)
            *out -= frame->stack_offset;
        return missing;
    }
    *out = reading->program_counter;
    if (number == register_set_of(ARCH_HOST)->program_counter)
        return NULL;
    return source->read_register ? source->read_register(source->context, number, out)
                                 : source->lacking;
}

static const char *read_vector(const struct value_source *source, const struct term *term,
                               uint64_t *out)
{
    uint8_t bytes[VECTOR_BYTES] = {0};
    const char *missing = source->read_vector
                              ? source->read_vector(source->context, term->number, bytes)
                              : source->lacking;
    *out = word_at(bytes, term->op == TERM_VECTOR_HIGH);
    return missing;
}

static const char *evaluate(struct reading *reading, const struct caller_frame *frame,
                            const struct term *term, uint64_t *out)
{
    const struct value_source *source = reading->source;
    uint64_t a = 0, b = 0;
    if (!reading->steps_left || term->weight >= TERM_WEIGHT_MAX)
        return "computed by too long an expression";
    reading->steps_left--;
    switch (term->op) {
    case TERM_MISSING:
        return term->text;
    case TERM_CONSTANT:
    case TERM_IMAGE:
        *out = term->number + (term->op == TERM_IMAGE ? source->load_bias : 0);
        return NULL;
    case TERM_REGISTER:
        return read_register(reading, frame, term->number, out);
    case TERM_VECTOR:
    case TERM_VECTOR_HIGH:
        return frame ? optimized_out : read_vector(source, term, out);
    case TERM_THREAD_POINTER:
        return source->read_thread_pointer ? source->read_thread_pointer(source->context, out)
                                           : source->lacking;
    case TERM_SPECIAL:
        return source->read_special ? source->read_special(source->context, term->text, out)
                                    : source->lacking;
    case TERM_PASSED:
        return ask_caller(reading, frame, term, out);
    case TERM_LOAD:
    case TERM_USER_LOAD:
        return load(reading, frame, term, out);
    case TERM_TEXT_LENGTH:
        return measure_text(reading, frame, term, out);
    case TERM_CHOICE:
        return evaluate(reading, frame, term->condition, &a)
                   ?: evaluate(reading, frame, a ? term->left : term->right, out);
    default:
        return evaluate(reading, frame, term->left, &a) ?: evaluate(reading, frame, term->right, &b)
                   ?: term_apply(term->op, a, b, out) ? NULL : "division by zero";
    }
}

const char *reading_number(struct reading *reading, const struct term *term, uint64_t *out)
{
    return evaluate(reading, NULL, term, out);
}

const char *reading_address(struct reading *reading, const struct term *term, uint64_t *out)
{
    return evaluate_address(reading, NULL, term, out);
}
