#include "backend/backend.h"

#include "base/sizes.h"

#include <stdio.h>
#include <string.h>

void *backend_alloc(struct backend *backend, size_t count, size_t size, struct error *error)
{
    return backend->ops->alloc(backend, MEMORY_DEVICE, count * size, error);
}

void backend_release(struct backend *backend, const void *memory)
{
    if (memory)
        backend->ops->release(backend, MEMORY_DEVICE, (void *)memory);
}

static bool transforms_fast(size_t length)
{
    static const size_t radices[] = {2, 3, 5};
    for (size_t i = 0; i < LENGTH_OF(radices); i++)
        while (length % radices[i] == 0)
            length /= radices[i];
    return length == 1;
}

size_t fft_fast_length(size_t needed, size_t multiple)
{
    size_t length = size_round_up(needed, multiple);
    while (!transforms_fast(length))
        length += multiple;
    return length;
}

size_t backend_batch(const struct backend *backend, size_t count, size_t size)
{
    return size_divide_up(count, size_divide_up(count * size, backend->cache_bytes));
}

void *backend_upload(struct backend *backend, const void *data, size_t bytes, struct error *error)
{
    void *memory = backend_alloc(backend, bytes, 1, error);
    if (memory && backend->ops->copy(backend, memory, data, bytes, error))
        return memory;
    backend_release(backend, memory);
    return NULL;
}

bool backend_check_kernel(const char *kernel, const char *const *kernels, const char *device,
                          struct error *error)
{
    char names[128] = "";
    for (const char *const *name = kernels; *name; name++) {
        if (!kernel || strcmp(kernel, *name) == 0)
            return true;
        const size_t used = strlen(names);
        snprintf(names + used, sizeof names - used, "%s%s", used ? ", " : "", *name);
    }
    return BAD_INPUT(error, "--kernel %s does not run on %s, which has: %s", kernel, device, names);
}
