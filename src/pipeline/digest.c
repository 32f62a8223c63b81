#include "pipeline/digest.h"

#include "base/memory.h"
#include "estimate/sinogram.h"
#include "pipeline/job.h"

#include <stdlib.h>

enum { NOISE_VIEWS = 12, NOISE_SAMPLES = 2048 };

struct reader {
    struct digest *digest;
    size_t first_view, views, threads;
    double *sums; /* of each pixel over the views, then as many counts */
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

static void boil_down(struct reader *reader, struct samples attenuation, size_t frame, size_t view)
{
    const struct samples strips = reader->digest->strips;
    size_t bad = 0;
    for (size_t row = 0; row < strips.rows; row++) {
        const float *line = samples_line(attenuation, frame, row);
        for (size_t strip = 0; strip < strips.columns; strip++) {
            const struct range columns =
                range_share((struct range){0, attenuation.columns}, strip, strips.columns);
            samples_line(strips, view, row)[strip] =
                (float)mean_of_values(line + columns.begin, range_length(columns));
        }
        for (size_t column = 0; column < attenuation.columns; column++)
            bad += isnan(line[column]) != 0;
    }
    reader->digest->bad_shares[view] = (float)bad / (float)(attenuation.rows * attenuation.columns);
    for (size_t i = 0; i < NOISE_VIEWS; i++)
        if (view == (2 * i + 1) * reader->views / (2 * NOISE_VIEWS))
            reader->noises[i] = noise_of(attenuation, frame);
}

static void consume(void *context, size_t first, struct samples attenuation)
{
    struct reader *reader = context;
    const size_t pixels = attenuation.rows * attenuation.columns;
#pragma omp parallel num_threads((int)reader->threads)
    {
#pragma omp for nowait
        for (size_t frame = 0; frame < attenuation.frames; frame++)
            boil_down(reader, attenuation, frame, reader->first_view + first + frame);
#pragma omp for
        for (size_t row = 0; row < attenuation.rows; row++) {
            double *sums = reader->sums + row * attenuation.columns;
            for (size_t frame = 0; frame < attenuation.frames; frame++) {
                const float *line = samples_line(attenuation, frame, row);
                for (size_t column = 0; column < attenuation.columns; column++) {
                    sums[column] += isnan(line[column]) ? 0 : line[column];
                    sums[pixels + column] += !isnan(line[column]);
                }
            }
        }
    }
}

/* Each float is zero on all ranks but one, so a sum of their bits gathers them. The array has an
 * even length. */
static void gather_floats(const struct comm *comm, float *values, size_t count)
{
    comm_sum(comm, (uint64_t *)values, size_divide_up(count, 2));
}

static void join_ranks(struct reader *reader, const struct comm *comm)
{
    struct digest *digest = reader->digest;
    const size_t pixels = samples_count(digest->mean_view);
    gather_floats(comm, digest->strips.values, samples_count(digest->strips));
    gather_floats(comm, digest->bad_shares, reader->views);
    comm_sum_doubles(comm, reader->sums, 2 * pixels);
    comm_sum_doubles(comm, reader->noises, NOISE_VIEWS);
    for (size_t pixel = 0; pixel < pixels; pixel++)
        digest->mean_view.values[pixel] =
            (float)(reader->sums[pixel] / reader->sums[pixels + pixel]);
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
    struct reader reader = {digest,
                            share.begin,
                            views,
                            machine->threads,
                            memory_alloc(2 * rows.count * columns, sizeof(double), error),
                            {0}};
    size_t *own = memory_alloc(range_length(share), sizeof *own, error);
    bool ok = digest->strips.values && digest->bad_shares && reader.sums && own &&
              samples_create(&digest->mean_view, 1, rows.count, columns, error);
    if (ok && range_length(share)) {
        for (size_t view = share.begin; view < share.end; view++)
            own[view - share.begin] = view;
        ok = probe_correct(&(struct probe){job, machine, true},
                           (struct index_list){own, range_length(share)}, rows, consume, &reader,
                           error);
    }
    if ((ok = comm_agree(comm, ok, error) && ok))
        join_ranks(&reader, comm);
    free(reader.sums);
    free(own);
    return ok;
}

void digest_destroy(struct digest *digest)
{
    free(digest->strips.values);
    free(digest->mean_view.values);
    free(digest->bad_shares);
}
