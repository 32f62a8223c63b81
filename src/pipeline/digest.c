#include "pipeline/digest.h"

#include "base/memory.h"
#include "estimate/sinogram.h"
#include "pipeline/job.h"

#include <stdlib.h>

enum { RIMS_IN_A_ROW = 512, NOISE_VIEWS = 12, NOISE_SAMPLES = 2048 };

struct reader {
    struct digest *digest;
    size_t first_view, views;
    float *sums; /* for each worker: of each pixel over the views, then as many counts */
    double noises[NOISE_VIEWS];
};

/* From second differences along the rows, whose variance is 6 times a pixel's. */
static double noise_of(struct samples attenuation, size_t frame)
{
    float bends[NOISE_SAMPLES];
    const size_t triples = attenuation.columns / 3, all = attenuation.rows * triples;
    const size_t count = size_min(all, NOISE_SAMPLES);
    for (size_t i = 0; i < count; i++) {
        const size_t pick = i * all / count;
        const float *at = samples_line(attenuation, frame, pick / triples) + pick % triples * 3;
        bends[i] = fabsf(at[0] - 2 * at[1] + at[2]);
    }
    return quantile_of(bends, count, 0.5) / (MEDIAN_DEVIATION * sqrt(6));
}

/* Returns how many of its samples are bad. */
static size_t boil_down(const float *line, size_t columns, float *strips, size_t count, float *sums,
                        float *counts)
{
    size_t bad = 0;
    for (size_t strip = 0; strip < count; strip++) {
        const struct range part = range_share((struct range){0, columns}, strip, count);
        float sum = 0, good = 0;
#pragma omp simd reduction(+ : sum, good)
        for (size_t column = part.begin; column < part.end; column++) {
            const float value = isnan(line[column]) ? 0 : line[column];
            const float weight = isnan(line[column]) ? 0.0F : 1.0F;
            sum += value;
            good += weight;
            sums[column] += value;
            counts[column] += weight;
        }
        strips[strip] = sum / good;
        bad += range_length(part) - (size_t)good;
    }
    return bad;
}

static void consume(void *context, size_t first, size_t worker, struct samples attenuation)
{
    struct reader *reader = context;
    const struct samples strips = reader->digest->strips;
    const size_t columns = attenuation.columns, pixels = attenuation.rows * columns;
    float *sums = reader->sums + 2 * pixels * worker;
    for (size_t frame = 0; frame < attenuation.frames; frame++) {
        const size_t view = reader->first_view + first + frame;
        size_t bad = 0;
        for (size_t row = 0; row < strips.rows; row++)
            bad += boil_down(samples_line(attenuation, frame, row), columns,
                             samples_line(strips, view, row), strips.columns, sums + row * columns,
                             sums + pixels + row * columns);
        for (size_t end = 0, width = reader->digest->rim_columns; end < 2 * strips.rows; end++)
            samples_line(reader->digest->rims, view, 0)[end] = (float)mean_of_values(
                samples_line(attenuation, frame, end / 2) + end % 2 * (columns - width), width);
        reader->digest->bad_shares[view] = (float)bad / (float)pixels;
        for (size_t i = 0; i < NOISE_VIEWS; i++)
            if (view == (2 * i + 1) * reader->views / (2 * NOISE_VIEWS))
                reader->noises[i] = noise_of(attenuation, frame);
    }
}

/* Each float is zero on all ranks but one, so a sum of their bits gathers them. The array has an
 * even length. */
static void gather_floats(const struct comm *comm, float *values, size_t count)
{
    comm_sum(comm, (uint64_t *)values, size_divide_up(count, 2));
}

static void join_ranks(struct reader *reader, const struct comm *comm, size_t workers, double *sums)
{
    struct digest *digest = reader->digest;
    const size_t pixels = samples_count(digest->mean_view);
    gather_floats(comm, digest->strips.values, samples_count(digest->strips));
    gather_floats(comm, digest->rims.values, samples_count(digest->rims));
    gather_floats(comm, digest->bad_shares, reader->views);
    for (size_t worker = 0; worker < workers; worker++)
        for (size_t i = 0; i < 2 * pixels; i++)
            sums[i] += reader->sums[2 * pixels * worker + i];
    comm_sum_doubles(comm, sums, 2 * pixels);
    comm_sum_doubles(comm, reader->noises, NOISE_VIEWS);
    for (size_t pixel = 0; pixel < pixels; pixel++)
        digest->mean_view.values[pixel] = (float)(sums[pixel] / sums[pixels + pixel]);
    float noises[NOISE_VIEWS];
    for (size_t i = 0; i < NOISE_VIEWS; i++)
        noises[i] = (float)reader->noises[i];
    digest->noise = fmax(quantile_of(noises, NOISE_VIEWS, 0.5), 0);
}

bool digest_read(struct digest *digest, const struct job *job, const struct comm *comm,
                 const struct machine *machine, struct error *error)
{
    const struct index_list rows = {job->calibrating.rows, job->calibrating.row_count};
    const size_t views = job->shape.frames, columns = job->shape.columns;
    const struct range share = range_share((struct range){0, views}, comm->rank, comm->ranks);
    digest->strips = (struct samples){views, rows.count, size_min(columns, SINOGRAM_STRIPS), NULL};
    const size_t strips = samples_count(digest->strips);
    digest->strips.values = memory_alloc(size_round_up(strips, 2), sizeof(float), error);
    digest->bad_shares = memory_alloc(size_round_up(views, 2), sizeof(float), error);
    digest->rim_columns = size_divide_up(columns, RIMS_IN_A_ROW);
    const size_t totals = 2 * rows.count * columns;
    struct reader reader = {digest,
                            share.begin,
                            views,
                            memory_alloc(machine->threads * totals, sizeof(float), error),
                            {0}};
    double *sums = memory_alloc(totals, sizeof *sums, error);
    size_t *own = memory_alloc(range_length(share), sizeof *own, error);
    bool ok = digest->strips.values && digest->bad_shares && reader.sums && sums && own &&
              samples_create(&digest->rims, views, rows.count, 2, error) &&
              samples_create(&digest->mean_view, 1, rows.count, columns, error);
    if (ok && range_length(share)) {
        for (size_t view = share.begin; view < share.end; view++)
            own[view - share.begin] = view;
        ok = probe_correct(&(struct probe){job, machine, true},
                           (struct index_list){own, range_length(share)}, rows, consume, &reader,
                           error);
    }
    if ((ok = comm_agree(comm, ok, error) && ok))
        join_ranks(&reader, comm, machine->threads, sums);
    free(reader.sums);
    free(sums);
    free(own);
    return ok;
}

void digest_destroy(struct digest *digest)
{
    free(digest->strips.values);
    free(digest->rims.values);
    free(digest->mean_view.values);
    free(digest->bad_shares);
}
