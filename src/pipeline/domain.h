/* A solver must be able to explain every ray that it uses, or it piles what is missing onto the
 * rim. So it solves for more than is written. */
#pragma once

#include "pipeline/job.h"

/* Fills in the request's set-up, its layers and its three boxes. */
bool domain_settle(struct iterative_request *request, struct job *job, struct error *error);

/* Whether the domain is free to grow around rows that are extended. */
bool domain_may_grow(const struct job *job);
