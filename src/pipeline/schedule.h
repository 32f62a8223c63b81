/* A rank's share of a job, as a list of steps: its planes in blocks, and for each block its frames
 * in chunks. Where the corrector keeps rows, steps that only add bands of rows to it come before
 * the chunks that need them. */
#pragma once

#include "pipeline/job.h"
#include "pipeline/row_store.h"

struct cuts {
    struct rank_grid ranks;
    size_t block_planes, chunk_frames;
    size_t band_rows, kept_frames; /* count only where rows are kept */
};

struct share {
    struct range planes, frames; /* both empty on an idle rank */
};

struct step {
    struct tile band; /* that it reads and corrects, in the method's rows; may be empty */
    struct chunk chunk;
    bool prepares; /* it keeps the band for the chunk's frames, and gives the method nothing */
    size_t block;
    bool last;         /* of its block */
    bool same_rows;    /* as the step before */
    size_t free_after; /* the steps to be written before this one's block has a place */
};

struct schedule {
    struct step *steps; /* NULL if they were only counted */
    size_t count, blocks;
    size_t most_rows;                         /* of a chunk */
    size_t kept_rows, band_rows, band_frames; /* the most */
    struct tile bands;                        /* the hull of them all */
    size_t rows_of_frames;                    /* read in all */
};

struct share schedule_share(const struct job *job, struct rank_grid ranks, size_t rank);

/* Sums up a rank's steps without listing them. */
struct schedule schedule_count(const struct job *job, const struct cuts *cuts, size_t rank);

/* The caller frees the steps. The result has places for `slots` blocks. */
bool schedule_list(struct schedule *schedule, const struct job *job, const struct cuts *cuts,
                   size_t rank, size_t slots, struct error *error);

/* The part of a stack that a band comes from, with the halo that its bad samples need. */
struct tile schedule_source(const struct job *job, enum stack_role role, struct tile band);

/* The samples of that source as a block for the corrector. */
struct raw_block schedule_block(const struct job *job, const struct step *step,
                                void *const samples[STACK_ROLES]);
