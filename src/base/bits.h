/* Numbers of fewer than 64 bits. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The low `bits` of a value, extended to 64. With 0 bits it stays whole. */
static inline uint64_t bits_extend(uint64_t value, uint64_t bits, bool is_signed)
{
    if (!bits || bits >= 64)
        return value;
    uint64_t sign = UINT64_C(1) << (bits - 1), low = value & (2 * sign - 1);
    return is_signed ? (low ^ sign) - sign : low;
}
