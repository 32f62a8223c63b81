/* Products are written in the folder NAME.partial, under a lock, and get their names together once
 * all are whole. */
#pragma once

#include "base/file.h"
#include "io/output/destination.h"

/* While this folder holds anything, NAME.partial outlasts its job. */
#define SAVED_SUFFIX PARTIAL_SUFFIX "/saved"

struct staging {
    const struct comm *comm;
    struct destination destination;
    int lock;     /* rank 0's descriptor; -1 elsewhere */
    bool resumed; /* it holds the work of an earlier run */
    bool has_saved_slices;
};

/* Refuses, without touching anything, a destination that is unsafe, that another job holds, or
 * whose saved work would be lost unasked. */
bool staging_check(const struct destination *destination, struct error *error);

bool staging_has_saved_work(const struct destination *destination);

/* Whether a job ended while its whole products got their names, and the completion of that. */
bool staging_is_half_named(const struct destination *destination);
bool staging_recover(const struct destination *destination, struct error *error);

/* Collective; the ranks agree on the result. Takes over what a killed job left, sees that `bytes`
 * can fit, and makes each product as an empty file or folder, unless it resumes. Success needs a
 * staging_finish. */
bool staging_begin(struct staging *staging, const struct comm *comm,
                   const struct destination *destination, size_t bytes, struct error *error);

/* On rank 0: replaces each product with an empty one. */
bool staging_renew_products(const struct staging *staging, struct error *error);

/* Where a product lies until it is whole. */
struct name staging_path(const struct staging *staging, const struct product *product);

/* Makes this rank see what rank 0 has just staged, perhaps where an earlier run had other files. */
void staging_refresh(const struct staging *staging);

/* These open a product on this rank. A failure leaves -1, or NO_SHARED_FILE. */
bool staging_open_folder(const struct staging *staging, const struct product *product, int *folder,
                         struct error *error);
bool staging_open_file(const struct staging *staging, const struct product *product,
                       struct shared_file *file, struct error *error);

/* The output's name, for messages. */
static inline const char *staging_name(const struct staging *staging)
{
    return staging->destination.target->path;
}

/* Syncs all that this node has staged. */
bool staging_sync(const struct staging *staging, struct error *error);

/* For long work after the last slice: obeys SIGUSR1 if the slices are saved. */
bool staging_may_go_on(const struct staging *staging, struct error *error);

/* Tells of errno, and returns false. */
bool staging_write_failure(const struct staging *staging, struct error *error);

/* These close what was written to, and take -1 too. If not `ok`, they leave the error as it is. The
 * second first syncs all that the folder holds. */
bool staging_close(const struct staging *staging, int descriptor, bool ok, struct error *error);
bool staging_close_folder(const struct staging *staging, int folder, bool ok, struct error *error);

/* Collective; the ranks agree on the result. If `ok` on every rank, the products, which their
 * writers have synced, get their names. If not, NAME.partial stays only if it holds saved work. */
bool staging_finish(struct staging *staging, bool ok, struct error *error);

/* On rank 0, for a job that must end without a staging_finish: removes NAME.partial, unless it
 * holds saved work. */
void staging_abandon(const struct staging *staging);
