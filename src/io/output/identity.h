/* What a run must have in common with the one whose work it takes up: the record, less the
 * machine's settings, and the input files. */
#pragma once

#include "io/output.h"

/* The record, and then a line for the inputs as they are now. The caller frees it. */
char *identity_create(const struct output_target *target, const struct volume_description *volume,
                      struct error *error);

struct digest {
    char text[sizeof "0123456789abcdef"];
};

/* Alike for the identities of one job, whatever machine runs it. A volume holds it. */
bool identity_digest(const char *identity, const struct volume_description *volume,
                     struct digest *digest, struct error *error);

/* Of blocks that are spread over the file. */
struct digest identity_digest_samples(const char *path);

/* Another version of raysum that did the same job. */
struct other_version {
    char number[24]; /* empty if it is this version */
    bool has_same_geometry;
};

/* Refuses, as bad input, a file that begins with another job's identity, and names what differs. */
bool identity_check(const char *identity, const struct volume_description *volume, const char *path,
                    struct other_version *version, struct error *error);
