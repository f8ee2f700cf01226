#include "base/table.h"

#include <sys/mman.h>

#include "base/alloc.h"

enum { HUGE_PAGE = 2 << 20 };

void *table_alloc(size_t size)
{
    void *table;
    if (size < HUGE_PAGE || posix_memalign(&table, HUGE_PAGE, size))
        return xcalloc(1, size);
    madvise(table, size, MADV_HUGEPAGE);
    return memset(table, 0, size);
}
