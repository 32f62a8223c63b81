/* Keeps frames that are compressed whole from their first reading to their last, so that they are
 * inflated once. */
#pragma once

#include "io/stack.h"

struct frame_cache;

/* Replaces such a stack with one that keeps up to so many bytes of what is read, and owns the
 * cache. Any other stack stays, and the cache is NULL. The other functions allow that. */
bool frame_cache_wrap(struct stack **stack, size_t most_bytes, struct frame_cache **cache,
                      struct error *error);

/* From now on it keeps no more, and drops each frame that is read. */
void frame_cache_close(struct frame_cache *cache);
void frame_cache_empty(struct frame_cache *cache);
