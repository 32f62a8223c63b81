/* A checksum for files that many ranks write: the sum of the 32-bit words, each times an odd number
 * that grows with its place, as in Fletcher's second sum. Unlike a CRC it is the plain sum of its
 * pieces' checksums, in any order, and a hole adds nothing. A change of any one word changes it. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* Of the piece at `offset` in its file. Both sizes are multiples of 4. */
static inline uint64_t checksum_of(const void *data, size_t bytes, size_t offset)
{
    uint64_t sum = 0;
    for (size_t done = 0; done < bytes; done += sizeof(uint32_t)) {
        uint32_t word;
        memcpy(&word, (const char *)data + done, sizeof word);
        sum += word * (2 * (uint64_t)((offset + done) / sizeof word) + 1);
    }
    return sum;
}
