#include "pipeline/probe.h"

#include "base/memory.h"
#include "base/workers.h"
#include "cpu/backend.h"
#include "pipeline/gather.h"
#include "pipeline/job.h"

#include <stdlib.h>
#include <string.h>

/* Small enough for a cache. */
enum { BATCH_PIXELS = 1 << 17 };

/* Of the flats, and of the darks, where a probe need not be exact. */
enum { MOST_REFERENCE_FRAMES = 12 };

struct index_list probe_spread(size_t count, size_t most, size_t *indices)
{
    const size_t picked = size_min(count, most);
    for (size_t i = 0; i < picked; i++)
        indices[i] = (2 * i + 1) * count / (2 * picked);
    return (struct index_list){indices, picked};
}

static size_t gather_threads(const struct probe *probe, enum stack_role role)
{
    const struct stack *stack = probe->job->scan->stacks[role];
    if (!stack)
        return 1;
    const struct stack_shape shape = stack_shape(stack);
    const size_t grain_bytes =
        stack_grain_end(stack, 0) * shape.grain_rows * stack_row_bytes(shape);
    const size_t affordable = probe->machine->host_bytes / (grain_bytes + shape.reader_bytes);
    return size_max(size_min(probe->machine->threads, affordable), 1);
}

static struct index_list part_of(struct index_list list, struct range part)
{
    return (struct index_list){list.items + part.begin, range_length(part)};
}

bool probe_samples(const struct probe *probe, enum stack_role role, struct index_list frames,
                   struct index_list rows, size_t most_columns, struct samples *samples,
                   struct error *error)
{
    const struct stack_shape shape = job_stack_shape(probe->job, role);
    const size_t all_columns = probe->job->shape.columns;
    const size_t columns = size_min(all_columns, most_columns);
    bool ok = samples_create(samples, frames.count, rows.count, columns, error);
    const size_t at_once =
        size_round_up(size_divide_up(probe->machine->threads * BATCH_PIXELS, all_columns),
                      size_max(shape.grain_rows, 1));
    for (size_t piece = 0; ok && frames.count && piece * at_once < rows.count; piece++) {
        const struct range part = range_piece((struct range){0, rows.count}, piece, at_once);
        void *raw = gather_rows(probe->job->scan->stacks[role], frames, part_of(rows, part),
                                gather_threads(probe, role), error);
        const size_t height = range_length(part);
        for (size_t line = 0; raw && line < frames.count * height; line++) {
            float *values = samples_line(*samples, line / height, part.begin + line % height);
            for (size_t i = 0; i < columns; i++) {
                const size_t column = columns == all_columns ? i : i * all_columns / columns;
                const float value = sample_load(raw, shape.type, line * all_columns + column);
                values[i] = isfinite(value) ? value : NAN;
            }
        }
        ok = raw;
        free(raw);
    }
    return ok;
}

/* A scan that has only the probe's rows, views and references. */
struct subscan {
    struct attenuation_spec spec;
    struct raw_block block;
    struct exposure *exposures[STACK_DARKS];
    unsigned char *bad_pixels;
    void *references[STACK_ROLES];
};

static struct exposure *pick_exposures(const struct exposure *all, struct index_list picked,
                                       struct error *error)
{
    struct exposure *exposures = memory_alloc(picked.count, sizeof *exposures, error);
    for (size_t i = 0; exposures && i < picked.count; i++)
        exposures[i] = all[picked.items[i]];
    return exposures;
}

static bool pick_references(struct subscan *subscan, const struct probe *probe,
                            enum stack_role role, struct index_list rows, struct error *error)
{
    const struct stack_shape shape = job_stack_shape(probe->job, role);
    size_t *indices = memory_alloc(shape.frames, sizeof *indices, error);
    if (!indices)
        return false;
    const struct index_list frames =
        probe_spread(shape.frames, probe->is_exact ? shape.frames : MOST_REFERENCE_FRAMES, indices);
    subscan->references[role] = gather_rows(probe->job->scan->stacks[role], frames, rows,
                                            gather_threads(probe, role), error);
    *(role == STACK_FLATS ? &subscan->block.flats : &subscan->block.darks) =
        (struct frames){subscan->references[role], shape.type, frames.count};
    const bool ok =
        subscan->references[role] &&
        (role == STACK_DARKS ||
         (subscan->exposures[role] = pick_exposures(probe->job->calibration.flats, frames, error)));
    free(indices);
    return ok;
}

static bool pick_subscan(struct subscan *subscan, const struct probe *probe,
                         struct index_list views, struct index_list rows, struct error *error)
{
    struct calibration calibration = probe->job->calibration;
    const size_t columns = calibration.columns;
    if (!pick_references(subscan, probe, STACK_FLATS, rows, error) ||
        !pick_references(subscan, probe, STACK_DARKS, rows, error) ||
        !(subscan->exposures[STACK_PROJECTIONS] =
              pick_exposures(calibration.views, views, error)) ||
        (calibration.bad_pixels &&
         !(subscan->bad_pixels = memory_alloc(rows.count, columns, error))))
        return false;
    for (size_t i = 0; calibration.bad_pixels && i < rows.count; i++)
        memcpy(subscan->bad_pixels + i * columns, calibration.bad_pixels + rows.items[i] * columns,
               columns);
    calibration.rows = subscan->block.height = subscan->block.rows.end = rows.count;
    calibration.bad_pixels = subscan->bad_pixels;
    calibration.flats = subscan->exposures[STACK_FLATS];
    calibration.flat_count = subscan->block.flats.count;
    calibration.views = subscan->exposures[STACK_PROJECTIONS];
    calibration.view_count = views.count;
    subscan->spec = (struct attenuation_spec){
        .calibration = calibration,
        .views =
            size_min(size_divide_up(BATCH_PIXELS, size_max(rows.count * columns, 1)), views.count),
        .max_rows = rows.count,
        .bin = 1,
        .row_bin = 1,
        .keeps_mask = probe->is_exact};
    return true;
}

struct batches {
    const struct probe *probe;
    struct subscan subscan;
    struct index_list views, rows;
    size_t *starts, count;
    size_t threads; /* of each worker */
    struct backend *one_core;
    struct attenuation *attenuation;
    probe_consumer *consume;
    void *context;
};

/* A batch goes on to the end of its last grain, which would else be decoded twice. */
static void cut_batches(struct batches *batches)
{
    const struct stack *stack = batches->probe->job->scan->stacks[STACK_PROJECTIONS];
    const struct index_list views = batches->views;
    for (size_t end = 0; end < views.count; batches->starts[++batches->count] = end) {
        end = size_min(end + batches->subscan.spec.views, views.count);
        const size_t grain_end = stack_grain_end(stack, views.items[end - 1]);
        while (end < views.count && views.items[end] < grain_end)
            end++;
    }
}

static bool correct_batch(void *context, size_t index, size_t worker, struct error *error)
{
    const struct batches *batches = context;
    const struct job *job = batches->probe->job;
    const struct attenuation_spec *spec = &batches->subscan.spec;
    const struct range batch = {batches->starts[index], batches->starts[index + 1]};
    struct raw_block block = batches->subscan.block;
    struct samples result = {spec->views, block.height, job->shape.columns, NULL};
    result.values = memory_alloc_aligned(samples_count(result) * sizeof(float), error);
    void *raw = gather_rows(job->scan->stacks[STACK_PROJECTIONS], part_of(batches->views, batch),
                            batches->rows, batches->threads, error);
    block.projections = (struct frames){raw, job->shape.type, range_length(batch)};
    block.first_view = batch.begin;
    bool ok = raw && result.values;
    for (size_t piece = 0; ok && piece * spec->views < range_length(batch); piece++) {
        block.views = range_piece((struct range){0, range_length(batch)}, piece, spec->views);
        result.frames = range_length(block.views);
        if ((ok = attenuation_convert(batches->attenuation, batches->one_core, &block,
                                      result.values, error)))
            batches->consume(batches->context, batch.begin + block.views.begin, worker, result);
    }
    free(raw);
    free(result.values);
    return ok;
}

bool probe_correct(const struct probe *probe, struct index_list views, struct index_list rows,
                   probe_consumer *consume, void *context, struct error *error)
{
    const size_t threads = gather_threads(probe, STACK_PROJECTIONS);
    struct backend *all_cores =
        cpu_backend_create(&(struct backend_request){.threads = probe->machine->threads}, error);
    struct batches batches = {
        .probe = probe,
        .views = views,
        .rows = rows,
        .starts = memory_alloc(views.count + 1, sizeof(size_t), error),
        .one_core = cpu_backend_create(&(struct backend_request){.threads = 1}, error),
        .consume = consume,
        .context = context};
    struct subscan *subscan = &batches.subscan;
    bool ok = all_cores && batches.starts && batches.one_core &&
              pick_subscan(subscan, probe, views, rows, error) &&
              (batches.attenuation = attenuation_create(all_cores, &subscan->spec, error)) &&
              attenuation_calibrate(batches.attenuation, &subscan->block, error);
    if (ok) {
        cut_batches(&batches);
        batches.threads = size_max(threads / size_max(batches.count, 1), 1);
        ok = workers_run(threads, batches.count, correct_batch, &batches, error);
    }
    attenuation_destroy(batches.attenuation);
    struct backend *backends[] = {all_cores, batches.one_core};
    for (size_t i = 0; i < LENGTH_OF(backends); i++)
        if (backends[i])
            backends[i]->ops->destroy(backends[i]);
    void *arrays[] = {batches.starts,
                      subscan->exposures[STACK_PROJECTIONS],
                      subscan->exposures[STACK_FLATS],
                      subscan->bad_pixels,
                      subscan->references[STACK_FLATS],
                      subscan->references[STACK_DARKS]};
    for (size_t i = 0; i < LENGTH_OF(arrays); i++)
        free(arrays[i]);
    return ok;
}

static void copy_out(void *result, size_t first, size_t worker, struct samples attenuation)
{
    (void)worker;
    memcpy((float *)result + first * attenuation.rows * attenuation.columns, attenuation.values,
           samples_count(attenuation) * sizeof(float));
}

bool probe_read(void *context, struct index_list views, struct index_list rows, float *result,
                struct error *error)
{
    return probe_correct(context, views, rows, copy_out, result, error);
}
