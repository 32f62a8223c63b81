#include "pipeline/job.h"

#include "io/volume_file.h"
#include "pipeline/correcting.h"
#include "pipeline/framing.h"
#include "pipeline/methods.h"

#include <stdlib.h>
#include <string.h>

static bool open_frames(struct job *job, const struct scan_request *request, struct error *error)
{
    job->scan = scan_open(request, error);
    if (job->scan)
        job->shape = stack_shape(job->scan->stacks[STACK_PROJECTIONS]);
    job->row_bin = size_min(job->bin, job->shape.rows);
    return job->scan;
}

static bool open_arrays(struct job *job, struct error *error)
{
    const struct solver_settings *solver = &job->settings->solver;
    bool ok = true;
    for (enum array_role role = 0; ok && role < ARRAY_ROLES; role++)
        ok =
            array_file_open(&job->arrays[role], job, role,
                            role == ARRAY_START ? solver->start.path : solver->arrays[role], error);
    return ok;
}

static bool acquire(struct job *job, struct error *error)
{
    const struct settings *settings = job->settings;
    if (!acquisition_open(&job->acquisition, settings, job->scan, job->row_bin, error))
        return false;
    return settings->volume.voxel_mm == 0 || job->acquisition.in_millimetres ||
           BAD_INPUT(error, "--voxel needs the size of a pixel, and %s has none; give --pixel",
                     settings->input.path);
}

static bool open_scan(struct job *job, struct error *error)
{
    struct scan_request request = job->settings->input;
    if (job->settings->simulation.detector[0])
        request.blank = job->settings->simulation.detector;
    request.no_angles = job->settings->geometry.vectors;
    if (!open_frames(job, &request, error))
        return false;
    if (job->bin > job->shape.columns)
        return BAD_INPUT(error, "--bin %zu leaves nothing of a detector of %zu columns", job->bin,
                         job->shape.columns);
    return acquire(job, error) && open_arrays(job, error);
}

static bool open_volume(struct job *job, struct error *error)
{
    const struct scan_request request = {.path = job->settings->input.path,
                                         .values = VALUES_ATTENUATION,
                                         .no_angles = true,
                                         .is_volume = true};
    return open_frames(job, &request, error) && volume_file_check(request.path, error) &&
           framing_face_volume(job, error);
}

bool job_open(struct job *job, const struct comm *comm, enum task task,
              const struct settings *settings, struct error *error)
{
    *job =
        (struct job){.task = task, .settings = settings, .bin = size_max(settings->volume.bin, 1)};
    return comm_agree(comm, task == TASK_PROJECT ? open_volume(job, error) : open_scan(job, error),
                      error);
}

bool job_iterates(const struct job *job)
{
    const enum algorithm algorithm = job->settings->algorithm;
    return algorithm != ALGORITHM_FBP && algorithm != ALGORITHM_FOURIER;
}

bool job_define(struct job *job, const struct comm *comm, const struct machine *machine,
                struct error *error)
{
    if (!framing_settle(job, comm, machine, error) ||
        !comm_agree(comm, correcting_settle(job, error), error) ||
        (job_iterates(job) && !survey_scan(job, comm, machine, error)))
        return false;
    job->method = methods_create(job, error);
    return comm_agree(comm, job->method, error);
}

/* All but the open files. */
static void release_definition(struct job *job)
{
    if (job->method)
        job->method->destroy(job->method);
    free(job->sample);
    free(job->gains.values);
    free(job->order);
    free(job->finished);
    free(job->states);
    trajectory_destroy(&job->trajectory);
    geometry_destroy(&job->layered);
    geometry_destroy(&job->geometry);
    acquisition_close(&job->acquisition);
}

bool job_vary(struct job *job, const struct settings *settings, struct error *error)
{
    release_definition(job);
    struct job varied = {.task = job->task,
                         .settings = settings,
                         .scan = job->scan,
                         .shape = job->shape,
                         .bin = job->bin,
                         .row_bin = job->row_bin,
                         .overhang = job->overhang,
                         .one_slice = true};
    const size_t *air = job->settings->corrections.air;
    if (air[0] != settings->corrections.air[0] || air[1] != settings->corrections.air[1])
        varied.overhang = (struct overhang){0};
    memcpy(varied.arrays, job->arrays, sizeof varied.arrays);
    *job = varied;
    return acquire(job, error);
}

void job_close(struct job *job)
{
    release_definition(job);
    for (enum array_role role = 0; role < ARRAY_ROLES; role++)
        scan_close(job->arrays[role].file);
    scan_close(job->scan);
}

size_t job_plane_bytes(const struct job *job)
{
    return job->method->ny * job->method->nx * sizeof(float);
}

struct range job_file_rows(const struct job *job, struct range rows)
{
    const size_t binned = job->shape.rows / job->row_bin;
    if (job->flip_rows && job->task != TASK_PROJECT)
        rows = (struct range){binned - rows.end, binned - rows.begin};
    return (struct range){rows.begin * job->row_bin, rows.end * job->row_bin};
}

struct attenuation_spec job_attenuation(const struct job *job, size_t views, size_t max_rows,
                                        size_t bin)
{
    return (struct attenuation_spec){.values = job->scan->values,
                                     .white = job->scan->white,
                                     .axis_column = job->acquisition.orbit.center,
                                     .views = views,
                                     .max_rows = max_rows,
                                     .columns = job->shape.columns,
                                     .bin = bin,
                                     .row_bin = size_min(bin, job->shape.rows)};
}

struct margins job_margins(const struct job *job)
{
    const struct attenuation_spec spec = job_attenuation(job, 0, 0, job->bin);
    return attenuation_margins(&spec);
}

struct stack_shape job_stack_shape(const struct job *job, enum stack_role role)
{
    const struct stack *stack = job->scan->stacks[role];
    return stack ? stack_shape(stack) : (struct stack_shape){0};
}

static struct frames frames_of(const struct job *job, void *const samples[STACK_ROLES],
                               enum stack_role role)
{
    const struct stack_shape shape = job_stack_shape(job, role);
    return (struct frames){samples[role], shape.type, shape.frames};
}

struct raw_block job_raw_block(const struct job *job, void *const samples[STACK_ROLES], size_t rows)
{
    return (struct raw_block){.projections = frames_of(job, samples, STACK_PROJECTIONS),
                              .flats = frames_of(job, samples, STACK_FLATS),
                              .darks = frames_of(job, samples, STACK_DARKS),
                              .height = rows,
                              .views = {0, job->shape.frames},
                              .rows = {0, rows}};
}
