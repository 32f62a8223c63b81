#include "estimate/metal.h"

#include "base/memory.h"
#include "estimate/sinogram.h"

#include <stdlib.h>

static const float METAL_FACTOR = 4;

/* As if the sample were as deep as it is wide. */
static float usual_attenuation(const float *line, size_t strips, double strip_width)
{
    float held[SINOGRAM_STRIPS];
    size_t count = 0;
    for (size_t strip = 0; strip < strips; strip++)
        if (line[strip] > UNEVEN_BEAM)
            held[count++] = line[strip];
    return quantile_of(held, count, 0.5) / (float)((double)count * strip_width);
}

bool metal_least_attenuation(struct samples strips, double strip_width, float *least,
                             struct error *error)
{
    const size_t lines = strips.frames * strips.rows;
    float *usual = memory_alloc(lines, sizeof *usual, error);
    if (!usual)
        return false;
    for (size_t line = 0; line < lines; line++)
        usual[line] = usual_attenuation(samples_line(strips, 0, line), strips.columns, strip_width);
    *least = METAL_FACTOR * fmaxf(quantile_of(usual, lines, 0.5), 0);
    free(usual);
    return true;
}
