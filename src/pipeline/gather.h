/* Reads scattered rows of scattered frames. */
#pragma once

#include "correct/center.h"
#include "io/stack.h"

/* Returns samples[frame][row][column], which the caller frees. Each grain is decoded once. Without
 * frames, the stack may be NULL. */
void *gather_rows(struct stack *stack, struct index_list frames, struct index_list rows,
                  size_t threads, struct error *error);
