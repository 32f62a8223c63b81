/* The stages of center_find. docs/center.md explains the method. */
#pragma once

#include "correct/center.h"
#include "correct/seam.h"

enum { MAX_EXCERPT_ROWS = 32 };
enum { FEW_SEAMS = 4 }; /* with fewer, parts of a sample can mirror each other by chance */

/* The standard deviations of a correlation that count for nothing. */
#define CHANCE 2.0

/* The part of a scan from which the centre is found. */
struct excerpt {
    struct seams seams;
    size_t rows, columns;
    double depth;  /* the assumed deviation of the sample along the rays, in detector widths */
    float *values; /* [slot][row][column], scaled to 1 at most */
    double scale;  /* what an attenuation of 1 has become */
    float *means, *stripes; /* [row][column]: the mean view as read, and what was taken from it */
};

/* The mean over all sides of all seams is a row's still part, and the rest its moving part. Each is
 * symmetric by itself, and the detector's fixed pattern lies in the still part alone. */
enum part { PART_MOVING, PART_STILL, PARTS };

struct center_match {
    bool found;
    bool moving; /* the moving part alone shows it */
    double center;
};

struct center_fit {
    double center, uncertainty; /* a standard error, in pixels */
};

static inline float *excerpt_line(const struct excerpt *excerpt, size_t slot, size_t row)
{
    return excerpt->values + (slot * excerpt->rows + row) * excerpt->columns;
}

static inline double excerpt_depth(const struct excerpt *excerpt)
{
    return excerpt->depth * (double)excerpt->columns;
}

/* Reads the views of excerpt->seams in the rows that show the most. The caller destroys the
 * excerpt, after a failure too. */
bool excerpt_read(struct excerpt *excerpt, const struct center_source *source, size_t threads,
                  struct error *error);

void excerpt_destroy(struct excerpt *excerpt);

/* Takes from a row its spikes, and the narrow stripes that stand still in all views. */
bool defects_remove(const struct excerpt *excerpt, size_t row, struct error *error);

/* Puts back the stripes that have a mirror image about the centre. Tells whether there were any. */
bool defects_restore_mirrored(const struct excerpt *excerpt, double center);

/* The mean magnitude of a line's second differences, which is mostly its noise. */
double excerpt_line_noise(const float *line, size_t count);

/* One side of one seam in one row, up to a constant. */
void excerpt_blend(const struct excerpt *excerpt, const struct blend *blend, size_t row,
                   size_t seam_index, enum side side, float *line);

/* Looks over the whole detector for one column about which the sides of the seams mirror each other
 * clearly better than about any other. */
bool center_search(const struct excerpt *excerpt, size_t threads, struct center_match *match,
                   struct error *error);

/* Takes a match to a fraction of a pixel. */
bool center_refine(const struct excerpt *excerpt, size_t threads, struct center_match match,
                   struct center_fit *fit, struct error *error);

/* Whether evidence that had no part in finding a centre bears it out. */
bool center_confirm(const struct excerpt *excerpt, double center, bool *confirmed,
                    struct error *error);
