#include "callchain/guess/paths.h"

static struct path_value new_value(struct paths *paths, struct path_value loaded_from)
{
    vec_push(&paths->loaded_from, loaded_from);
    return (struct path_value){paths->loaded_from.count - 1, 0};
}

static void spoil(struct paths *paths, struct path *path, uint64_t registers)
{
    for (; registers; registers &= registers - 1)
        path->registers[__builtin_ctzll(registers)] =
            new_value(paths, (struct path_value){NOT_LOADED, 0});
}

static size_t find_store(const struct path *path, struct path_value address)
{
    size_t at = 0;
    while (at < path->store_count && !path_values_equal(path->stores[at].address, address))
        at++;
    return at;
}

struct path_value paths_load(struct paths *paths, struct path_value address)
{
    const struct path *path = &paths->current;
    size_t at = find_store(path, address);
    return at < path->store_count ? path->stores[at].value : new_value(paths, address);
}

/* Only the stack is kept, and of that the first slots, which is where a prologue saves. */
static void store(struct paths *paths, struct path_value address, struct path_value value)
{
    struct path *path = &paths->current;
    size_t at = find_store(path, address);
    if (at == PATH_STORES_MAX || address.base != path->registers[paths->arch->sp].base)
        return;
    path->stores[at].address = address;
    path->stores[at].value = value;
    path->store_count += at == path->store_count;
}

static void apply(struct paths *paths, const struct moves *moves)
{
    struct path_value *registers = paths->current.registers;
    for (const struct move *move = moves->items; move < moves->items + moves->count; move++) {
        struct path_value value = registers[move->base];
        value.offset += (uint64_t)move->offset;
        if (move->kind == MOVE_STORE)
            store(paths, value, registers[move->subject]);
        else
            registers[move->subject] = move->kind == MOVE_LOAD ? paths_load(paths, value) : value;
    }
    spoil(paths, &paths->current, moves->spoilt);
}

static void pass_call(struct paths *paths, struct path *path, elf_addr callee)
{
    const struct cfi_arch *arch = paths->arch;
    struct path_value sp = path->registers[arch->sp];
    if (!path->has_called ||
        (sp.base == path->call_sp.base && (int64_t)(sp.offset - path->call_sp.offset) > 0)) {
        path->call_sp = sp;
        path->callee = callee;
    }
    path->has_called = path->was_call_last = true;
    spoil(paths, path, ((UINT64_C(1) << arch->pc) - 1) & ~(arch->preserved | 1u << arch->sp));
}

static bool decode_next(struct paths *paths, struct moves *out)
{
    elf_addr address = paths->current.address;
    if (address.v - paths->window_start.v >= paths->window.size) {
        paths->window_start = address;
        paths->window = object_code(paths->object, (struct elf_range){address, {UINT64_MAX}});
    }
    size_t at = address.v - paths->window_start.v;
    return at < paths->window.size &&
           moves_decode(paths->arch->id,
                        (struct bytes){paths->window.data + at, paths->window.size - at}, address,
                        out);
}

/* PATH_NONE_LEFT if the path leads nowhere new. */
static enum path_end follow(struct paths *paths)
{
    struct path *path = &paths->current;
    for (struct moves moves; paths->visited.count < PATH_INSTRUCTIONS_MAX;) {
        if (path->address.v == paths->goal.v)
            return PATH_ARRIVES;
        const struct instruction *instruction = &moves.instruction;
        if (!set_add(&paths->visited, path->address.v) || !decode_next(paths, &moves) ||
            instruction->flow == FLOW_TRAP)
            return PATH_NONE_LEFT;
        /* This may be the end of a function whose last callee never returns. */
        if (paths->goal.v && path->was_call_last && instruction->is_padding)
            return PATH_NONE_LEFT;
        apply(paths, &moves);
        path->was_call_last = false;
        path->address.v += instruction->size;
        if (instruction->flow == FLOW_RETURN)
            return PATH_RETURNS;
        if (instruction->flow == FLOW_JUMP && !instruction->has_target)
            return instruction->has_data ? PATH_LEAVES : PATH_JUMPS;
        if (instruction->flow == FLOW_CALL) {
            pass_call(paths, vec_push(&paths->after_calls, *path), instruction->target);
            return PATH_NONE_LEFT;
        }
        if (instruction->flow == FLOW_JUMP)
            path->address = instruction->target;
        else if (instruction->flow == FLOW_BRANCH &&
                 !index_map_find(&paths->visited, instruction->target.v))
            vec_push(&paths->waiting, *path)->address = instruction->target;
    }
    return PATH_TOO_LONG;
}

enum path_end paths_next(struct paths *paths)
{
    enum path_end end = PATH_NONE_LEFT;
    while (end == PATH_NONE_LEFT && paths->waiting.count + paths->after_calls.count) {
        for (bool is_empty = !paths->waiting.count; is_empty && paths->after_calls.count;)
            vec_push(&paths->waiting, paths->after_calls.items[--paths->after_calls.count]);
        paths->current = paths->waiting.items[--paths->waiting.count];
        end = follow(paths);
    }
    return end;
}

void paths_start(struct paths *paths, struct object *object, const struct cfi_arch *arch,
                 elf_addr address)
{
    *paths = (struct paths){.object = object, .arch = arch};
    struct path *first = vec_push(&paths->waiting, (struct path){.address = address});
    spoil(paths, first, (UINT64_C(1) << CFI_REGISTERS) - 1);
}

void paths_start_after_call(struct paths *paths, elf_addr callee)
{
    pass_call(paths, paths->waiting.items, callee);
}

void paths_free(struct paths *paths)
{
    vec_free(&paths->waiting);
    vec_free(&paths->after_calls);
    vec_free(&paths->loaded_from);
    index_map_free(&paths->visited);
}
