/* The names that a run will take, and the rules that keep it from harming what has them now. */
#pragma once

#include "base/name.h"
#include "io/output.h"

/* Every output is marked with the program's name, and so it is known again. */
#define CREATOR "raysum"

/* The folder in which a run writes. */
#define PARTIAL_SUFFIX ".partial"

/* Marks the folder NAME.partial as ours. The job that writes there holds a lock on it. */
#define LOCK_NAME "raysum.lock"

/* An output, or a file that goes beside it. */
struct product {
    const char *suffix; /* after the output's name */
    bool is_folder;
    bool (*is_ours)(const char *path); /* asked of the regular file, or of each in the folder */
    /* If set, the folder may hold folders, and this is asked of it once it holds anything. */
    bool (*is_our_tree)(const char *folder);
    bool may_be_config; /* the run may have read its options from it */
};

struct destination {
    const struct output_target *target;
    const struct product *products[5]; /* the output comes first */
    size_t product_count;
};

/* The output's name, less any slashes at its end, and then `suffix`. */
struct name destination_path(const struct destination *destination, const char *suffix);

/* The folder in which the products lie. */
struct name destination_parent(const struct destination *destination);

/* Refuses names that may not be taken, NAME.partial among them. Touches nothing. */
bool destination_check(const struct destination *destination, struct error *error);

/* Tells of errno, as bad input if the place is closed to us, and returns false. */
bool destination_refuse_creation(const char *path, struct error *error);
