/* Takes the GPU back end's place in a build without CUDA. */
#include "gpu/backend.h"

bool gpu_present(struct error *error)
{
    return BAD_INPUT(error, "this raysum was built without CUDA");
}

uint64_t gpu_first_identity(void)
{
    return 0;
}

struct backend *gpu_backend_create(const struct backend_request *request, struct error *error)
{
    (void)request;
    gpu_present(error);
    return NULL;
}
