/* A detector's noise, its mark for a failed pixel, and the rows that the beam reaches. */
#pragma once

#include "estimate/samples.h"

/* The greatest count of a number type. Floats hold a 16-bit camera's counts. */
float detector_top(enum sample_type type);

struct brightness {
    float usual;   /* the median of the pixels that are lit */
    float ceiling; /* a little over what nearly all of them reach */
    bool is_noisy;
};

/* From a few raw frames of flats or views. Pixels that are stuck, as counting detectors mark their
 * gaps, do not count. Without noise to tell them by, those at the top do not, unless most are. */
struct brightness detector_brightness(struct samples frames, float top);

/* The deviation of samples of up to so many counts, from the differences between consecutive
 * frames. 0 if there are none. */
double detector_read_noise(struct samples frames, float most_counts);

/* The counts that one photon gives, from frames of counts over the dark. */
double detector_photon(struct samples frames, double read_noise);

/* From each row's mean counts. Returns the hull of the rows with beam, and marks the gaps in it
 * that are too tall to be filled. */
struct range detector_lit_rows(const float *row_counts, size_t rows, bool *is_gap);

/* Of the counts over the dark, the share that is far under it, in the frame with the fewest. */
double detector_negative_share(struct samples frames, double noise);
