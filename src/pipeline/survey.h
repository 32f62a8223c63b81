/* Applies the estimates to a job's digest: air, views that leap, truncation and stripes. None of
 * them needs the centre. */
#pragma once

#include "correct/attenuation.h"
#include "estimate/air.h"
#include "estimate/truncation.h"

struct job;

struct survey {
    struct samples strips;  /* the digest's, with air at 0 and without the views that leap */
    double noise;           /* of a strip */
    struct exposure *views; /* for the calibration, with air and masked views */
    struct air air;         /* if it is off, the views are corrected for it */
    char *masked_views;     /* their numbers in the file; NULL if there are none */
    bool doubts_flats;      /* they may all hold the sample */
    bool on_its_side;       /* the sample's sides face the first and the last row */
    struct truncation truncation[2];
    struct parabola *parabolas; /* NULL unless a side is truncated and was fitted */
    double stripes;             /* their height, if they would show */
    size_t travel;              /* the columns that a feature moves from one view to the next */
};

/* Refuses views that are blocked, and a transmission that cannot be. Every rank gets the same, on
 * its own. Destroy it even on failure. */
bool survey_scan(struct job *job, struct error *error);
void survey_destroy(struct survey *survey);

/* Refuses a gap among these rows of the file. */
bool survey_check_rows(const struct job *job, struct range rows, struct error *error);
