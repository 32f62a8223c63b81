/* What is known of a detector's noise and of the values with which it marks a failed pixel. */
#pragma once

#include "formula/sample.h"

/* In the samples' own unit. A sample's variance is read_noise^2 + photon x its counts, which are
 * what it reads over the dark. */
struct detector_model {
    float read_noise, photon;
    float floor;   /* the fewest counts that can be told from none */
    float faint;   /* a flat with no more is dead, whatever the noise */
    float ceiling; /* the beam reaches no sample over this; infinite if that is unknown */
    float mark;    /* the top of the number type, or NaN if the beam may reach it */
};

/* Noise never reaches so many standard deviations. */
#define NOISE_SIGMAS 6.0F

/* An outlier must be off by this share as well, as noise may be absent or misjudged. */
#define OUTLIER_SHARE 0.1F

FORMULA float noise_variance(struct detector_model detector, float counts)
{
    return detector.read_noise * detector.read_noise + detector.photon * fabsf(counts);
}

FORMULA bool exceeds_noise(struct detector_model detector, float excess, float counts)
{
    return excess * excess > NOISE_SIGMAS * NOISE_SIGMAS * noise_variance(detector, counts);
}

/* A pixel with no more counts than this may have seen no beam at all. */
FORMULA float opaque_counts(struct detector_model detector)
{
    return NOISE_SIGMAS * detector.floor;
}

/* Even with no beam a pixel reads the camera's offset, so one that reads far less has failed. */
FORMULA bool is_marked(struct detector_model detector, float sample, float dark)
{
    const float impossible = 100 * detector.ceiling;
    return (sample == detector.mark) | (sample > impossible) |
           ((sample < dark / 2) & (dark / 2 > opaque_counts(detector)));
}
