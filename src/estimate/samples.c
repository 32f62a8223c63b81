#include "estimate/samples.h"

#include "base/memory.h"
#include "base/order.h"

bool samples_create(struct samples *samples, size_t frames, size_t rows, size_t columns,
                    struct error *error)
{
    *samples = (struct samples){frames, rows, columns,
                                memory_alloc(frames * rows * columns, sizeof(float), error)};
    return samples->values;
}

double mean_of_values(const float *values, size_t count)
{
    double sum = 0, good = 0;
#pragma omp simd reduction(+ : sum, good)
    for (size_t i = 0; i < count; i++) {
        sum += isnan(values[i]) ? 0 : values[i];
        good += !isnan(values[i]);
    }
    return sum / good;
}

double samples_frame_mean(struct samples samples, size_t frame)
{
    return mean_of_values(samples_line(samples, frame, 0), samples.rows * samples.columns);
}

float samples_frame_peak(struct samples samples, size_t frame)
{
    const float *values = samples_line(samples, frame, 0);
    float peak = -INFINITY;
    for (size_t i = 0; i < samples.rows * samples.columns; i++)
        peak = values[i] > peak ? values[i] : peak;
    return peak;
}

float quantile_of(float *values, size_t count, double share)
{
    size_t good = 0;
    for (size_t i = 0; i < count; i++) {
        const float value = values[i];
        values[i] = values[good];
        values[good] = value;
        good += isnan(value) ? 0 : 1;
    }
    order_floats(values, good);
    return good ? values[(size_t)ceil(share * (double)(good - 1) - 0.5)] : NAN;
}
