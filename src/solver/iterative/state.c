#include "solver/iterative/state.h"

#include "base/checksum.h"
#include "base/file.h"
#include "base/memory.h"
#include "solver/iterative/driver.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define PIECE_BYTES (4 * MIB)

_Static_assert(PIECE_BYTES >= sizeof(float) * 3 * MAX_COLUMNS, "adopt_plane holds three rows");

/* One walk through the file serves both ways. */
struct passage {
    const struct workspace *workspace;
    struct saved_state state;
    bool saves;
    struct name path;
    struct shared_file file;
    size_t offset;       /* of the section in hand */
    struct range planes; /* that this rank moves, counted in its slab */
    /* The rows that each slab before this rank's saves. The checksum counts a byte once. */
    const struct range *saved_rows;
    size_t slabs_before;
    uint64_t checksum; /* of what this rank has saved */
    void *buffer;
};

static bool read_bytes(const struct passage *passage, size_t bytes, size_t offset,
                       struct error *error)
{
    return file_read_at(passage->file.descriptor, passage->path.text, passage->buffer, bytes,
                        passage->offset + offset, error);
}

static bool move_bytes(struct passage *passage, size_t bytes, size_t offset, struct error *error)
{
    if (!passage->saves)
        return read_bytes(passage, bytes, offset, error);
    offset += passage->offset;
    passage->checksum += checksum_of(passage->buffer, bytes, offset);
    return shared_file_write(&passage->file, passage->path.text, passage->buffer, bytes, offset,
                             error);
}

static bool move_floats(struct passage *passage, float *values, size_t count, size_t first,
                        struct error *error)
{
    struct backend *backend = passage->workspace->problem.backend;
    bool ok = true;
    for (size_t done = 0; ok && done < count; done += PIECE_BYTES / sizeof(float)) {
        const size_t bytes = size_min((count - done) * sizeof(float), PIECE_BYTES);
        ok = (!passage->saves ||
              backend->ops->copy(backend, passage->buffer, values + done, bytes, error)) &&
             move_bytes(passage, bytes, (first + done) * sizeof(float), error) &&
             (passage->saves ||
              backend->ops->copy(backend, values + done, passage->buffer, bytes, error));
    }
    return ok;
}

static size_t place_in_state(const struct passage *passage, size_t slice)
{
    return workspace_planes(passage->workspace).begin + slice - passage->state.planes.begin;
}

static size_t numbers_bytes(const struct passage *passage)
{
    return (STATE_FIXED_NUMBERS + passage->state.iterations) * sizeof(double);
}

static double *number_of(const struct problem *problem, size_t slice, size_t index)
{
    if (index >= STATE_FIXED_NUMBERS)
        return problem_history(problem, index - STATE_FIXED_NUMBERS) + slice;
    return (index == STATE_LIVE ? problem->live : problem->sums[0]) + slice;
}

static bool move_numbers(struct passage *passage, struct error *error)
{
    const struct problem *problem = &passage->workspace->problem;
    const size_t bytes = numbers_bytes(passage);
    double *numbers = passage->buffer;
    for (size_t slice = passage->planes.begin; slice < passage->planes.end; slice++) {
        for (size_t i = 0; passage->saves && i < bytes / sizeof(double); i++)
            numbers[i] = *number_of(problem, slice, i);
        if (!move_bytes(passage, bytes, place_in_state(passage, slice) * bytes, error))
            return false;
        for (size_t i = 0; i < bytes / sizeof(double); i++)
            *number_of(problem, slice, i) = numbers[i];
    }
    passage->offset += range_length(passage->state.planes) * bytes;
    return true;
}

static bool move_volume(struct passage *passage, struct vector vector, struct error *error)
{
    const size_t plane = vector.extent.rows * vector.extent.columns;
    const bool ok = move_floats(passage, vector.at.values + passage->planes.begin * plane,
                                range_length(passage->planes) * plane,
                                place_in_state(passage, passage->planes.begin) * plane, error);
    passage->offset += range_length(passage->state.planes) * plane * sizeof(float);
    return ok;
}

/* The rows on which the planes fall, if the grid is that of the state. */
static struct range rows_of(const struct workspace *workspace, const struct saved_state *state)
{
    struct xray_setup setup = workspace->request->setup;
    setup.grid.nx = state->nx;
    setup.grid.ny = state->ny;
    setup.grid.nz = setup.planar ? setup.grid.nz : state->planes.end;
    struct box box = grid_box(&setup.grid);
    box.z = iterative_box(workspace->request, state->planes).z;
    return xray_shadow(&setup, &box, (struct range){0, workspace->problem.scan_views});
}

static bool is_saved_elsewhere(const struct passage *passage, size_t row)
{
    for (size_t slab = 0; slab < passage->slabs_before; slab++)
        if (passage->saved_rows[slab].begin <= row && row < passage->saved_rows[slab].end)
            return true;
    return false;
}

/* The first run of these rows that this rank is to move. */
static struct range next_rows(const struct passage *passage, struct range rows)
{
    while (rows.begin < rows.end && is_saved_elsewhere(passage, rows.begin))
        rows.begin++;
    size_t end = rows.begin;
    while (end < rows.end && !is_saved_elsewhere(passage, end))
        end++;
    return (struct range){rows.begin, end};
}

/* The views lie in the scan's order, each with all rows on which the state's planes fall. */
static bool move_data(struct passage *passage, struct vector vector, struct error *error)
{
    const struct workspace *workspace = passage->workspace;
    const struct range all = rows_of(workspace, &passage->state);
    const struct range own = system_rows(workspace->problem.system);
    const size_t columns = vector.extent.columns;
    bool ok = true;
    for (struct range rows = next_rows(passage, own); range_length(rows) > 0;
         rows = next_rows(passage, (struct range){rows.end, own.end}))
        for (size_t view = workspace->frames.begin; ok && view < workspace->frames.end; view++) {
            const size_t place = workspace_place(workspace, view);
            ok = move_floats(passage,
                             vector.at.values +
                                 (place * range_length(own) + rows.begin - own.begin) * columns,
                             range_length(rows) * columns,
                             (view * range_length(all) + rows.begin - all.begin) * columns, error);
        }
    passage->offset += workspace->problem.scan_views * range_length(all) * columns * sizeof(float);
    return ok;
}

static struct carried carried_by(const struct problem *problem)
{
    const struct solver *solver = driver_solver(problem->recipe->algorithm);
    return solver->carried ? solver->carried(problem) : (struct carried){0};
}

static bool move_all(struct passage *passage, struct error *error)
{
    const struct problem *problem = &passage->workspace->problem;
    const struct carried carried = carried_by(problem);
    bool ok = move_numbers(passage, error) && move_volume(passage, problem->x, error);
    for (size_t i = 0; ok && i < carried.volume_count; i++)
        ok = move_volume(passage, carried.volumes[i], error);
    return ok && (!carried.has_data || move_data(passage, carried.data, error));
}

static bool refuse_file(const struct passage *passage, struct error *error)
{
    return FAILURE(error, "cannot %s %s: %s", passage->saves ? "write" : "read", passage->path.text,
                   file_failure_cause(name_parent(passage->path.text).text));
}

/* End the passage even on failure. */
static bool begin(struct passage *passage, struct error *error)
{
    const struct workspace *workspace = passage->workspace;
    struct backend *backend = workspace->problem.backend;
    const size_t writers = passage->saves ? team_together(workspace->team)->ranks : 1;
    passage->offset = saved_state_header_bytes(&passage->state);
    file_refresh_folder(name_parent(passage->path.text).text);
    if (!shared_file_open(&passage->file, passage->path.text,
                          passage->saves ? O_WRONLY | O_CREAT : O_RDONLY, writers))
        return refuse_file(passage, error);
    passage->buffer = memory_alloc_aligned(size_max(PIECE_BYTES, numbers_bytes(passage)), error);
    return passage->buffer && backend->ops->finish(backend, error);
}

static void end(struct passage *passage)
{
    free(passage->buffer);
    shared_file_close(&passage->file);
}

/* Collective. The first rank puts the header before the ranks' parts and the checksum after them.
 */
static bool seal(struct passage *passage, struct error *error)
{
    const struct comm *together = team_together(passage->workspace->team);
    const struct shared_file *file = &passage->file;
    const char *path = passage->path.text;
    passage->state.bytes = passage->offset + sizeof passage->checksum;
    const struct state_header header = saved_state_header(&passage->state);
    comm_sum(together, &passage->checksum, 1);
    const uint64_t checksum = passage->checksum + checksum_of(&header, sizeof header, 0);
    return (together->rank != 0 ||
            (shared_file_write(file, path, &header, sizeof header, 0, error) &&
             shared_file_write(file, path, &checksum, sizeof checksum, passage->offset, error))) &&
           (shared_file_sync(file) || refuse_file(passage, error));
}

/* Collective; the ranks agree on the result. */
static bool write_draft(struct passage passage, struct error *error)
{
    const struct team *team = passage.workspace->team;
    const bool coupled = passage.workspace->problem.coupled;
    struct range rows[team->slabs.ranks];
    if (coupled) {
        memset(rows, 0, sizeof rows);
        rows[team->slabs.rank] = system_rows(passage.workspace->problem.system);
        comm_sum(&team->slabs, (uint64_t *)rows, 2 * team->slabs.ranks);
        passage.saved_rows = rows;
        passage.slabs_before = team->slabs.rank;
    }
    const bool ok = team_agree(team, begin(&passage, error) && move_all(&passage, error), error) &&
                    team_agree(team, seal(&passage, error), error);
    end(&passage);
    return ok;
}

/* What this run's state of the planes in hand is like. */
static struct saved_state own_state(const struct workspace *workspace, size_t iterations)
{
    const struct problem *problem = &workspace->problem;
    const struct range all = {0, range_length(workspace->request->domain.z)};
    return (struct saved_state){.planes = problem->coupled ? all : workspace_planes(workspace),
                                .iterations = iterations,
                                .ny = problem->x.extent.rows,
                                .nx = problem->x.extent.columns};
}

bool state_save(const struct workspace *workspace, const char *folder, size_t iterations,
                struct error *error)
{
    const struct team *team = workspace->team;
    const struct saved_state state = own_state(workspace, iterations);
    const struct passage passage = {.workspace = workspace,
                                    .state = state,
                                    .saves = true,
                                    .path = saved_state_draft(folder, state.planes),
                                    .planes = workspace_own_slices(workspace)};
    const bool leads = team_together(team)->rank == 0;
    if (leads)
        unlink(passage.path.text); /* a draft that a killed run left */
    if (!team_agree(team, true, error))
        return false;
    if (write_draft(passage, error))
        return team_agree(
            team,
            !leads ||
                file_install(passage.path.text, saved_state_path(folder, state.planes).text, error),
            error);
    unlink(passage.path.text);
    if (error->message[0])
        error_prefix(error,
                     "saving the solver's state, which a longer --checkpoint-interval puts off");
    return false;
}

/* Of a state that belongs to another problem, only the volume is of use. */

static bool refuse_damaged(const struct passage *passage, struct error *error)
{
    return BAD_INPUT(error, "%s is damaged; to start afresh, give --overwrite without --resume",
                     passage->path.text);
}

/* Format 1 does not give the size of its planes, but only one size gives the file's length. */
static bool infer_sides(struct passage *passage, struct error *error)
{
    const struct problem *problem = &passage->workspace->problem;
    const struct carried carried = carried_by(problem);
    const size_t shorter = size_min(problem->x.extent.rows, problem->x.extent.columns);
    struct saved_state *state = &passage->state;
    const size_t planes = range_length(state->planes);
    size_t bytes = 0;
    for (size_t side = 1; bytes < state->bytes; side++) {
        state->ny = problem->x.extent.rows - shorter + side;
        state->nx = problem->x.extent.columns - shorter + side;
        const size_t rows = carried.has_data ? range_length(rows_of(passage->workspace, state)) : 0;
        const size_t floats = (1 + carried.volume_count) * planes * state->ny * state->nx +
                              problem->scan_views * rows * state->measured_columns;
        bytes = passage->offset + planes * numbers_bytes(passage) + floats * sizeof(float);
    }
    return bytes == state->bytes || refuse_damaged(passage, error);
}

/* Every slab of a coupled problem reads the same plane's, so that no damage can divide the ranks.
 */
static bool adopt_history(struct passage *passage, struct error *error)
{
    const struct problem *problem = &passage->workspace->problem;
    const size_t bytes = numbers_bytes(passage);
    const double *misfits = (double *)passage->buffer + STATE_FIXED_NUMBERS;
    for (size_t slice = 0; slice < passage->planes.end; slice++) {
        const size_t place = problem->coupled ? 0 : place_in_state(passage, slice);
        if (!read_bytes(passage, bytes, place * bytes, error))
            return false;
        for (size_t i = 0; i < passage->state.iterations; i++) {
            if (!isfinite(misfits[i]) || misfits[i] < 0)
                return refuse_damaged(passage, error);
            problem_history(problem, i)[slice] = misfits[i];
        }
    }
    passage->offset += range_length(passage->state.planes) * bytes;
    return true;
}

/* The part of an axis that lies between the ends of a centred axis of another length. */
static struct range centred_part(size_t length, size_t other_length)
{
    const size_t begin = size_divide_up(length - size_min(length, other_length), 2);
    return (struct range){begin, length - begin};
}

/* The places of the other axis on either side of one in that part. They are one and the same if
 * both lengths are even or both odd. */
static size_t place_beside(size_t place, size_t side, size_t length, size_t other_length)
{
    return (2 * place + other_length - length + side) / 2;
}

static bool adopt_plane(const struct passage *passage, size_t place, struct vector plane,
                        struct error *error)
{
    struct backend *backend = passage->workspace->problem.backend;
    const size_t ny = passage->state.ny, nx = passage->state.nx;
    const struct range rows = centred_part(plane.extent.rows, ny);
    const struct range columns = centred_part(plane.extent.columns, nx);
    float *above = passage->buffer, *values = above + 2 * nx;
    for (size_t row = rows.begin; row < rows.end; row++) {
        const size_t first = place_beside(row, 0, plane.extent.rows, ny);
        const size_t last = place_beside(row, 1, plane.extent.rows, ny);
        const float *below = above + (last - first) * nx;
        if (!read_bytes(passage, (last - first + 1) * nx * sizeof(float),
                        (place * ny + first) * nx * sizeof(float), error))
            return false;
        for (size_t column = columns.begin; column < columns.end; column++) {
            const size_t left = place_beside(column, 0, plane.extent.columns, nx);
            const size_t right = place_beside(column, 1, plane.extent.columns, nx);
            values[column] = ((above[left] + above[right]) + (below[left] + below[right])) / 4;
            if (!isfinite(values[column]))
                return refuse_damaged(passage, error);
        }
        if (!backend->ops->copy(backend, strided_from(plane.at, 0, row, columns.begin).values,
                                values + columns.begin, range_length(columns) * sizeof(float),
                                error))
            return false;
    }
    return true;
}

/* Grids differ only in their margins. What the saved one does not cover keeps the solver's start.
 */
static bool adopt_volume(const struct passage *passage, struct error *error)
{
    const struct workspace *workspace = passage->workspace;
    const struct range slab = workspace_planes(workspace);
    struct range covered = passage->state.planes;
    size_t first_place = 0;
    if (workspace->problem.coupled) {
        const size_t planes = range_length(workspace->request->domain.z);
        first_place = centred_part(range_length(covered), planes).begin;
        covered = centred_part(planes, range_length(covered));
    }
    const struct range own = range_overlap(slab, covered);
    bool ok = true;
    for (size_t plane = own.begin; ok && plane < own.end; plane++) {
        const struct range slice = {plane - slab.begin, plane - slab.begin + 1};
        ok = adopt_plane(passage, first_place + plane - covered.begin,
                         vector_planes(workspace->problem.x, slice), error);
    }
    return ok;
}

static bool adopt(struct passage *passage, struct error *error)
{
    return (!saved_state_is_format_1(&passage->state) || infer_sides(passage, error)) &&
           adopt_history(passage, error) && adopt_volume(passage, error);
}

/* Collective. The last misfit decides whether the tolerance is met, so it must be this problem's.
 */
static bool restart(struct problem *problem, size_t iterations, struct error *error)
{
    const struct solver *solver = driver_solver(problem->recipe->algorithm);
    if (!problem_residual(problem, problem_all(problem->data), problem->x, error) ||
        !problem_sum_misfits(problem, error))
        return false;
    memcpy(problem_history(problem, iterations - 1), problem->misfits,
           problem->x.extent.planes * sizeof(double));
    return !solver->carried || solver->start(problem, error);
}

/* Another version may correct the scan otherwise, and choose another margin around the grid. */
static bool is_of_this_problem(const struct workspace *workspace, const struct saved_state *state)
{
    const struct saved_state own = own_state(workspace, state->iterations);
    return state->is_of_this_version && state->ny == own.ny && state->nx == own.nx &&
           (!workspace->problem.coupled || state->planes.end == own.planes.end);
}

bool state_load(struct workspace *workspace, const char *folder, struct saved_state state,
                struct error *error)
{
    struct passage passage = {.workspace = workspace,
                              .state = state,
                              .path = saved_state_path(folder, state.planes),
                              .planes = problem_all(workspace->problem.x)};
    const bool fits = is_of_this_problem(workspace, &state);
    const bool ok = begin(&passage, error) && (fits ? move_all : adopt)(&passage, error);
    end(&passage);
    return team_agree(workspace->team, ok, error) &&
           (fits || restart(&workspace->problem, state.iterations, error));
}
