/* Whole transfers at an offset, safe from many threads at once. `name` is for messages. */
#pragma once

#include "base/error.h"

#include <stddef.h>

/* A file that ends too soon is bad input. */
bool file_read_at(int descriptor, const char *name, void *data, size_t bytes, size_t offset,
                  struct error *error);

bool file_write_at(int descriptor, const char *name, const void *data, size_t bytes, size_t offset,
                   struct error *error);

/* The same within a file that has its full length, and that many threads fill at once. */
bool file_fill_at(int descriptor, const char *name, const void *data, size_t bytes, size_t offset,
                  struct error *error);

/* Gives a synced file its name, in place of any other, so that the name outlasts a crash. */
bool file_install(const char *draft, const char *path, struct error *error);
