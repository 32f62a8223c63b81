#include "pipeline/simulate.h"

#include "base/memory.h"
#include "base/workers.h"
#include "correct/center.h"
#include "geometry/field.h"
#include "io/phantom_file.h"
#include "io/scan_writer.h"
#include "pipeline/acquisition.h"
#include "pipeline/camera.h"
#include "pipeline/machine.h"

#include <stdlib.h>

enum {
    DEFAULT_COLUMNS = 256,
    DEFAULT_ROWS = 128,
    DEFAULT_PHOTONS = 20000,
    FLAT_FRAMES = 20,
    DARK_FRAMES = 5,
    PIECE_PIXELS = 1 << 18, /* that a thread makes and writes at a time */
};

static const double CENTER_TOLERANCE = 0.1; /* pixels */

struct simulation {
    struct scan_description scan;
    struct acquisition acquisition;
    struct geometry geometry;
    struct phantom phantom;
    struct camera camera;
};

static bool check_settings(const struct settings *settings, struct error *error)
{
    const struct simulation_settings *wanted = &settings->simulation;
    const bool exact = settings->input.values == VALUES_ATTENUATION;
    if (settings->input.values == VALUES_TRANSMISSION)
        return BAD_INPUT(error, "simulate writes --values counts or attenuation");
    if (exact && wanted->photons != 0)
        return BAD_INPUT(error, "--values attenuation is exact, and takes no --photons");
    if ((exact || wanted->no_noise) && settings->seed != 0)
        return BAD_INPUT(error, "a scan without noise takes no --seed");
    return (wanted->photons >= 0 && wanted->photons <= CAMERA_MOST_PHOTONS) ||
           BAD_INPUT(error, "--photons can be %g at most, as the counts have 16 bits",
                     CAMERA_MOST_PHOTONS);
}

static void describe_scan(struct simulation *simulation, const struct settings *settings)
{
    struct scan_description *scan = &simulation->scan;
    *scan = scan_writer_describe(&simulation->acquisition);
    if (settings->input.values != VALUES_ATTENUATION) {
        scan->values = VALUES_COUNTS;
        scan->frames[STACK_FLATS] = FLAT_FRAMES;
        scan->frames[STACK_DARKS] = DARK_FRAMES;
    }
    const struct simulation_settings *wanted = &settings->simulation;
    simulation->camera = (struct camera){scan->rows, scan->columns,
                                         wanted->photons > 0 ? wanted->photons : DEFAULT_PHOTONS,
                                         !wanted->no_noise, settings->seed};
}

static bool fit_built_in(struct simulation *simulation, struct error *error)
{
    const struct field_of_view field =
        field_of_scan(&simulation->acquisition, &simulation->geometry);
    if (field.radius <= 0 || field.half_height <= 0)
        return BAD_INPUT(error,
                         "the built-in phantom needs the origin on the detector of %zu columns and "
                         "%zu rows; change %s, or give --phantom",
                         simulation->scan.columns, simulation->scan.rows,
                         simulation->acquisition.vectors ? "the vectors"
                                                         : "--center or --center-row");
    return phantom_create_built_in(&simulation->phantom, field.radius, field.half_height, error);
}

static bool prepare(struct simulation *simulation, const struct settings *settings,
                    struct error *error)
{
    struct acquisition *acquisition = &simulation->acquisition;
    if (!check_settings(settings, error) ||
        !acquisition_plan(acquisition, settings, DEFAULT_COLUMNS, DEFAULT_ROWS, error) ||
        !acquisition_geometry(acquisition, &simulation->geometry, error))
        return false;
    describe_scan(simulation, settings);
    const char *path = settings->simulation.phantom;
    return path ? phantom_file_read(path, &simulation->phantom, error)
                : fit_built_in(simulation, error);
}

static bool read_exact(void *context, struct index_list views, struct index_list rows,
                       float *attenuation, struct error *error)
{
    const struct simulation *simulation = context;
    const size_t columns = simulation->scan.columns;
    double *integrals = memory_alloc(columns, sizeof *integrals, error);
    if (!integrals)
        return false;
    for (size_t line = 0; line < views.count * rows.count; line++) {
        phantom_project(&simulation->phantom, &simulation->geometry, views.items[line / rows.count],
                        rows.items[line % rows.count], integrals);
        for (size_t column = 0; column < columns; column++)
            attenuation[line * columns + column] = (float)integrals[column];
    }
    free(integrals);
    return true;
}

static bool shows_its_center(struct simulation *simulation, size_t threads)
{
    const struct orbit *orbit = &simulation->acquisition.orbit;
    const struct center_source source = center_source_of(orbit, read_exact, simulation);
    struct error refusal;
    double center;
    return !simulation->acquisition.vectors &&
           center_find_in_orbit(&source, orbit, threads, &center, &refusal) &&
           fabs(center - orbit->center) <= CENTER_TOLERANCE;
}

/* As in a real scan, the centre is left for recon to find, wherever it can. */
static void withhold_center(struct simulation *simulation, const struct comm *comm, size_t threads)
{
    bool *stored = &simulation->acquisition.center_is_known;
    *stored = comm->rank == 0 && !shows_its_center(simulation, threads);
    comm_broadcast(comm, stored, sizeof *stored);
}

/* This rank's share of one stack. */
struct stack_job {
    const struct simulation *simulation;
    const struct scan_writer *writer;
    enum stack_role role;
    struct range lines;
    size_t piece_lines;
};

static void make_lines(const struct stack_job *job, struct range lines, double *integrals,
                       void *samples)
{
    const struct simulation *simulation = job->simulation;
    const size_t rows = simulation->scan.rows, columns = simulation->scan.columns;
    for (size_t line = lines.begin; line < lines.end; line++) {
        const size_t start = (line - lines.begin) * columns;
        if (job->role == STACK_PROJECTIONS)
            phantom_project(&simulation->phantom, &simulation->geometry, line / rows, line % rows,
                            integrals);
        if (simulation->scan.values == VALUES_COUNTS)
            camera_expose(&simulation->camera, job->role, line / rows, line % rows, integrals,
                          (uint16_t *)samples + start);
        else
            for (size_t column = 0; column < columns; column++)
                ((float *)samples)[start + column] = (float)integrals[column];
    }
}

static bool write_piece(void *context, size_t piece, size_t worker, struct error *error)
{
    (void)worker;
    const struct stack_job *job = context;
    const size_t columns = job->simulation->scan.columns;
    const struct range lines = range_piece(job->lines, piece, job->piece_lines);
    double *integrals = memory_alloc_aligned(columns * sizeof *integrals, error);
    void *samples = memory_alloc_aligned(range_length(lines) * columns * sizeof(float), error);
    bool ok = integrals && samples;
    if (ok) {
        make_lines(job, lines, integrals, samples);
        ok = scan_writer_write(job->writer, job->role, lines, samples, error);
    }
    free(samples);
    free(integrals);
    return ok;
}

static bool write_stacks(const struct simulation *simulation, const struct comm *comm,
                         size_t threads, const struct scan_writer *writer, struct error *error)
{
    const struct scan_description *scan = &simulation->scan;
    bool ok = true;
    for (enum stack_role role = 0; ok && role < STACK_ROLES; role++) {
        const struct range all = {0, scan->frames[role] * scan->rows};
        struct stack_job job = {simulation, writer, role, range_share(all, comm->rank, comm->ranks),
                                size_divide_up(PIECE_PIXELS, scan->columns)};
        ok = workers_run(threads, size_divide_up(range_length(job.lines), job.piece_lines),
                         write_piece, &job, error);
    }
    return ok;
}

static bool write_scan(struct simulation *simulation, const struct comm *comm,
                       const struct settings *settings, struct error *error)
{
    const char *inputs[] = {settings->simulation.phantom, settings->input.angles.path,
                            settings->geometry.vectors, settings->geometry.shifts};
    struct output_target target = {.path = settings->output,
                                   .overwrite = settings->overwrite,
                                   .inputs = inputs,
                                   .config = settings->config};
    for (size_t input = 0; input < LENGTH_OF(inputs); input++)
        if (inputs[input])
            inputs[target.input_count++] = inputs[input];

    const size_t threads = machine_threads(comm, &settings->machine);
    withhold_center(simulation, comm, threads);
    struct scan_writer *writer = scan_writer_create(comm, &target, &simulation->scan, error);
    if (!writer)
        return false;
    return scan_writer_finish(writer, write_stacks(simulation, comm, threads, writer, error),
                              error);
}

bool simulate_run(const struct comm *comm, const struct settings *settings, struct error *error)
{
    struct simulation simulation = {0};
    const bool ready = prepare(&simulation, settings, error);
    const bool ok =
        comm_agree(comm, ready, error) && ready && write_scan(&simulation, comm, settings, error);
    geometry_destroy(&simulation.geometry);
    phantom_destroy(&simulation.phantom);
    acquisition_close(&simulation.acquisition);
    return ok;
}
