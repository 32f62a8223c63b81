#include "base/memory.h"

#include "base/sizes.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { CACHE_LINE = 64, FEWEST_HUGE_PAGES = 8 };

#define HUGE_PAGE (2 * MIB)

static void *checked(void *memory, size_t bytes, struct error *error)
{
    if (!memory)
        error_set(error, STATUS_FAILED, "out of host memory, asking for %s",
                  memory_size_text(bytes).text);
    return memory;
}

void *memory_alloc(size_t count, size_t size, struct error *error)
{
    return checked(calloc(size_max(count, 1), size), count * size, error);
}

bool memory_starts_as_nan(void)
{
    return getenv("RAYSUM_FILL_NAN");
}

void *memory_alloc_aligned(size_t bytes, struct error *error)
{
    /* Large arrays fill and free faster on huge pages. An odd end stays on small ones. */
    const bool large = bytes >= FEWEST_HUGE_PAGES * HUGE_PAGE;
    const size_t alignment = large ? HUGE_PAGE : CACHE_LINE;
    const size_t size = size_round_up(size_max(bytes, 1), alignment);
    void *memory = aligned_alloc(alignment, size);
    if (memory && large)
        madvise(memory, bytes, MADV_HUGEPAGE);
    if (memory && memory_starts_as_nan())
        memset(memory, MEMORY_NAN_BYTE, bytes);
    return checked(memory, bytes, error);
}

void *memory_copy(const void *items, size_t count, size_t size, struct error *error)
{
    void *copy = memory_alloc(count, size, error);
    return copy ? memcpy(copy, items, count * size) : NULL;
}

void *memory_grow(void *items, size_t *capacity, size_t needed, size_t size, struct error *error)
{
    if (needed <= *capacity)
        return items;
    void *grown = checked(reallocarray(items, 2 * needed, size), 2 * needed * size, error);
    if (grown)
        *capacity = 2 * needed;
    return grown;
}

char *memory_printf(struct error *error, const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    const int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length >= 0)
        return text;
    error_set(error, STATUS_FAILED, "out of host memory");
    return NULL;
}

static struct size_text size_text(size_t bytes, int more_decimals)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    double amount = (double)bytes;
    size_t unit = 0;
    for (; amount >= 1024; unit++)
        amount /= 1024;
    struct size_text size;
    snprintf(size.text, sizeof size.text, "%.*f %s", unit > 0 ? (amount < 100) + more_decimals : 0,
             amount, units[unit]);
    return size;
}

struct size_text memory_size_text(size_t bytes)
{
    return size_text(bytes, 0);
}

struct size_text memory_size_fine_text(size_t bytes)
{
    return size_text(bytes, 1);
}
