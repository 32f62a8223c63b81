#pragma once

#include "backend/backend.h"

/* False, with the reason, if this machine shows no GPU at all. */
bool gpu_present(struct error *error);

/* The identity of the first GPU that this process sees, or 0. */
uint64_t gpu_first_identity(void);

struct backend *gpu_backend_create(const struct backend_request *request, struct error *error);
