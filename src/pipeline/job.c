#include "pipeline/job.h"

#include "io/volume_file.h"
#include "pipeline/correcting.h"
#include "pipeline/extending.h"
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

bool job_has_measurements(const struct job *job)
{
    return job->task != TASK_PROJECT && !job->settings->simulation.detector[0];
}

double job_noise(const struct job *job)
{
    return job->digest.noise / sqrt((double)(job->bin * job->row_bin));
}

bool job_survey(struct job *job, const struct comm *comm, const struct machine *machine,
                struct error *error)
{
    if (!job->calibration.views &&
        !comm_agree(comm, calibrating_settle(job, machine, error), error))
        return false;
    if (job->task != TASK_RECONSTRUCT || !job_has_measurements(job) || job->survey.views)
        return true;
    return (job->digest.strips.values || digest_read(&job->digest, job, comm, machine, error)) &&
           comm_agree(comm, survey_scan(job, error), error);
}

bool job_define(struct job *job, const struct comm *comm, struct error *error)
{
    return comm_agree(comm,
                      framing_settle(job, error) && correcting_settle(job, error) &&
                          extending_settle(job, error) &&
                          (job->method = methods_create(job, error)),
                      error);
}

void job_release(struct job *job)
{
    if (job->method)
        job->method->destroy(job->method);
    survey_destroy(&job->survey);
    free(job->gains.values);
    free(job->order);
    free(job->finished);
    free(job->states);
    trajectory_destroy(&job->trajectory);
    geometry_destroy(&job->extended_trajectory.orbit.level);
    geometry_destroy(&job->extended);
    geometry_destroy(&job->layered);
    geometry_destroy(&job->geometry);
    acquisition_close(&job->acquisition);
}

bool job_borrow(struct job *job, const struct job *lender, const struct settings *settings,
                struct error *error)
{
    *job = (struct job){.task = lender->task,
                        .settings = settings,
                        .scan = lender->scan,
                        .shape = lender->shape,
                        .bin = lender->bin,
                        .row_bin = lender->row_bin,
                        .calibrating = lender->calibrating,
                        .calibration = lender->calibration,
                        .frame_cache = lender->frame_cache,
                        .digest = lender->digest};
    job->calibration.views = job->calibrating.exposures[STACK_PROJECTIONS];
    return acquire(job, error);
}

bool job_vary(struct job *job, const struct settings *settings, struct error *error)
{
    job_release(job);
    const struct job earlier = *job;
    const bool ok = job_borrow(job, &earlier, settings, error);
    memcpy(job->arrays, earlier.arrays, sizeof job->arrays);
    job->one_slice = true;
    return ok;
}

void job_close(struct job *job)
{
    job_release(job);
    for (enum array_role role = 0; role < ARRAY_ROLES; role++)
        scan_close(job->arrays[role].file);
    digest_destroy(&job->digest);
    calibrating_destroy(&job->calibrating);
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
