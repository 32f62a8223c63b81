/* What is known of a detector's noise and of the values with which it marks a failed pixel. */
#pragma once

#include "formula/sample.h"

/* In the samples' own unit. A sample's variance is read_noise^2 + photon x its counts, which are
 * what it reads over the dark. */
struct detector_model {
    float read_noise, photon;
    float floor;    /* the fewest counts that can be told from none */
    float faint;    /* so few beside the open beam that they count as none, whatever the noise */
    float opaque;   /* a pixel with no more counts may have seen no beam at all */
    float marks[2]; /* the tops of the number type and of the camera, or NaN */
};

/* Noise never reaches so many standard deviations. */
#define NOISE_SIGMAS 6.0F

/* An outlier must be off by this share as well, as noise may be absent or misjudged. */
#define OUTLIER_SHARE 0.1F

FORMULA bool exceeds_noise(struct detector_model detector, float excess, float counts)
{
    const float variance =
        detector.read_noise * detector.read_noise + detector.photon * fabsf(counts);
    return excess * excess > NOISE_SIGMAS * NOISE_SIGMAS * variance;
}

/* Even with no beam a pixel reads the camera's offset, so one that reads far less has failed. */
FORMULA bool is_marked(struct detector_model detector, float sample, float dark)
{
    return (sample == detector.marks[0]) | (sample == detector.marks[1]) |
           ((sample < dark / 2) & (dark / 2 > NOISE_SIGMAS * detector.floor));
}
