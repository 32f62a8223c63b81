/* One raw sample, with its dark and its open beam. */
#pragma once

#include "formula/calibrate.h"

#include <string.h>

struct view_calibration {
    uint32_t series; /* the view's flat lies `share` of the way from this series to the next */
    float share;
    float dose;    /* its beam, as a share of the flats'; infinite if the whole view is bad */
    float dimming; /* the same as an attenuation */
};

struct readout {
    const void *samples; /* [view][row][column] */
    enum sample_type type;
    enum values values;
    size_t views, rows, columns;
    const float *dark, *open_beam; /* [row][column], and that for each series of flats */
    bool has_series;
    const struct view_calibration *calibrations;
    struct detector_model detector;
};

/* A pixel of a view. */
struct site {
    size_t view, row, column;
};

/* The quotient of the two is the sample's brightness. That is its transmission or, if the samples
 * are attenuation already, their negative, as their scale may be any. */
struct reading {
    float counts, open_beam;
};

FORMULA struct site site_moved(struct site site, ptrdiff_t views, ptrdiff_t rows, ptrdiff_t columns)
{
    site.view += (size_t)views;
    site.row += (size_t)rows;
    site.column += (size_t)columns;
    return site;
}

FORMULA bool site_exists(const struct readout *readout, struct site site)
{
    return site.view < readout->views && site.row < readout->rows && site.column < readout->columns;
}

/* Added to a value, this spoils it without the branch that would keep a CPU from using vectors. */
INLINED_FORMULA float nan_if(bool condition)
{
    const uint32_t bits = (0 - (uint32_t)condition) & 0x7fc00000;
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* A pixel that is dead in one of the two series has its open beam from the other. */
INLINED_FORMULA float read_open_beam(const struct readout *readout, size_t view, size_t pixel)
{
    if (!readout->has_series)
        return readout->open_beam[pixel];
    const struct view_calibration *calibration = &readout->calibrations[view];
    const size_t pixels = readout->rows * readout->columns;
    const float earlier = readout->open_beam[calibration->series * pixels + pixel];
    const float later = readout->open_beam[(calibration->series + 1) * pixels + pixel];
    const float between = earlier + calibration->share * (later - earlier);
    const float live = earlier < INFINITY ? earlier : later;
    return between < INFINITY ? between : live;
}

INLINED_FORMULA float read_sample(const struct readout *readout, struct site site)
{
    return sample_load(readout->samples, readout->type,
                       (site.view * readout->rows + site.row) * readout->columns + site.column);
}

/* The counts are NaN if the detector has marked the sample. */
INLINED_FORMULA struct reading read_pixel(const struct readout *readout, struct site site)
{
    const size_t pixel = site.row * readout->columns + site.column;
    const struct view_calibration *calibration = &readout->calibrations[site.view];
    const float sample = read_sample(readout, site), dark = readout->dark[pixel];
    const float open_beam = read_open_beam(readout, site.view, pixel);
    const struct reading of_attenuation = {calibration->dimming - sample, open_beam};
    const struct reading of_counts = {sample - dark +
                                          nan_if(is_marked(readout->detector, sample, dark)),
                                      open_beam * calibration->dose};
    return readout->values == VALUES_ATTENUATION ? of_attenuation : of_counts;
}

FORMULA bool is_measured(struct reading reading)
{
    return (fabsf(reading.counts) < INFINITY) & (reading.open_beam < INFINITY);
}

FORMULA bool is_opaque(const struct readout *readout, struct reading reading)
{
    return (readout->values != VALUES_ATTENUATION) &
           (reading.counts <= opaque_counts(readout->detector));
}

/* For data without noise, to which a clamp could be set. */
#define LEAST_TRANSMISSION 1e-5F

/* Counts at or under the dark are clamped to the noise. NaN where nothing was measured, or outside
 * the block. */
FORMULA float brightness_at(const struct readout *readout, struct site site)
{
    if (!site_exists(readout, site))
        return NAN;
    const struct reading reading = read_pixel(readout, site);
    if (!is_measured(reading))
        return NAN;
    if (readout->values == VALUES_ATTENUATION)
        return reading.counts;
    return fmaxf(fmaxf(reading.counts, readout->detector.floor) / reading.open_beam,
                 LEAST_TRANSMISSION);
}

FORMULA float transmission_of(const struct readout *readout, float brightness)
{
    return readout->values == VALUES_ATTENUATION ? expf(brightness) : brightness;
}

FORMULA float attenuation_of(const struct readout *readout, float brightness)
{
    return 0 - (readout->values == VALUES_ATTENUATION ? brightness : logf(brightness));
}
