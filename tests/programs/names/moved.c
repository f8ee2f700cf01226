/* Moves code onto anonymous memory at the same addresses, and then spins in it. The argument says
 * which: "all" of its own, or the "huge" pages of it.
 * With a second argument it says when it is ready, and spins for ever. */
#define _GNU_SOURCE
#include <link.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

enum { PAGE = 4096, HUGE_PAGE = 2 << 20 };

volatile long sink;

__asm__(".text\n.skip 0x200000");
__attribute__((noipa)) void spin(void) { for (long i = 0; i < 60000000; i++) sink = i; }
__attribute__((noipa)) void drive(void) { spin(); sink++; }
__asm__(".text\n.skip 0x200000");

static int find_code(struct dl_phdr_info *object, size_t size, void *out)
{
    for (const ElfW(Phdr) *each = object->dlpi_phdr;; each++) {
        if (each->p_type == PT_LOAD && (each->p_flags & PF_X)) {
            ((size_t *)out)[0] = object->dlpi_addr + each->p_vaddr;
            ((size_t *)out)[1] = object->dlpi_addr + each->p_vaddr + each->p_memsz;
            return 1;
        }
    }
}

int main(int count, char **arguments)
{
    size_t code[2];
    dl_iterate_phdr(find_code, code);
    size_t start = code[0] & -PAGE, size = ((code[1] + PAGE - 1) & -PAGE) - start;
    if (!strcmp(arguments[1], "huge"))
        start = (size_t)spin & -HUGE_PAGE, size = HUGE_PAGE;
    int all = PROT_READ | PROT_WRITE | PROT_EXEC;
    void *copy = memcpy(mmap(0, size, all, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), (void *)start, size);
    if (mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, start) == MAP_FAILED ||
        mprotect((void *)start, size, PROT_READ | PROT_EXEC))
        return 1;
    puts("ready");
    fflush(stdout);
    do
        drive();
    while (count > 2);
    return 0;
}
