#include "callchain/guess/calls.h"

#include "code/disassembly/moves.h"

/* As many of the `size` bytes before `address` as can be read. */
static struct bytes code_before(struct object *object, elf_addr address, uint64_t size)
{
    for (size = MIN(size, address.v); size; size--) {
        struct bytes code = object_code(object, (struct elf_range){{address.v - size}, address});
        if (code.size == size)
            return code;
    }
    return (struct bytes){0};
}

bool call_ends_at(struct object *object, const struct cfi_arch *arch, elf_addr address,
                  elf_addr *callee)
{
    /* A call's length without its prefixes, the likeliest first. */
    static const uint8_t x86_sizes[] = {5, 2, 6, 3, 4, 7, 0}, aarch64_sizes[] = {4, 0};
    struct bytes before = code_before(object, address, 8);
    for (const uint8_t *size = arch->id == ARCH_X86_64 ? x86_sizes : aarch64_sizes; *size; size++) {
        struct moves moves;
        if (*size <= before.size &&
            moves_decode(arch->id, (struct bytes){before.data + before.size - *size, *size},
                         (elf_addr){address.v - *size}, &moves) &&
            moves.instruction.flow == FLOW_CALL && moves.instruction.size == *size) {
            *callee = moves.instruction.target;
            return true;
        }
    }
    return false;
}

bool clone_ends_near(struct object *object, const struct cfi_arch *arch, elf_addr address)
{
    enum { AFTER_CALL_MAX = 12, SETTING_UP_MAX = 64, PATTERN = 4 };
    /* The instruction that enters the kernel, and those that choose clone and clone3. */
    static const struct {
        char enter[PATTERN + 1], numbers[2][PATTERN + 1];
    } x86 = {"\x0f\x05", {"\xb8\x38\0\0", "\xb8\xb3\x01\0"}},
      aarch64 = {"\x01\0\0\xd4", {"\x88\x1b\x80\xd2", "\x68\x36\x80\xd2"}};
    bool is_x86 = arch->id == ARCH_X86_64;
    __typeof__(x86) *patterns = is_x86 ? &x86 : &aarch64;
    size_t enter_size = is_x86 ? 2 : PATTERN;
    struct bytes code = code_before(object, address, SETTING_UP_MAX);
    size_t near = AFTER_CALL_MAX + enter_size;
    return code.size >= near &&
           memmem(code.data + code.size - near, near, patterns->enter, enter_size) &&
           (memmem(code.data, code.size, patterns->numbers[0], PATTERN) ||
            memmem(code.data, code.size, patterns->numbers[1], PATTERN));
}
