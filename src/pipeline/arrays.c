#include "pipeline/arrays.h"

#include "base/memory.h"
#include "io/volume_file.h"
#include "pipeline/job.h"

#include <stdlib.h>

static bool is_mask(enum array_role role)
{
    return role == ARRAY_MASK || role == ARRAY_DATA_MASK;
}

bool array_file_open(struct array_file *array, const struct job *job, enum array_role role,
                     const char *path, struct error *error)
{
    *array = (struct array_file){job, role, path, NULL, 1};
    const struct scan_request request = {.path = path,
                                         .no_angles = true,
                                         .is_volume = role != ARRAY_DATA_MASK,
                                         .values = VALUES_ATTENUATION};
    return !path || ((array->file = scan_open(&request, error)) &&
                     (is_mask(role) || volume_file_check(path, error)));
}

static struct stack_shape shape_of(const struct array_file *array)
{
    return stack_shape(array->file->stacks[STACK_PROJECTIONS]);
}

/* Which of the file's rows stands for one of the solver's. */
static size_t file_row(const struct array_file *array, size_t row)
{
    const size_t rows = shape_of(array).rows;
    if (rows == 1)
        return 0;
    return array->role == ARRAY_DATA_MASK && array->job->flip_rows ? rows - 1 - row : row;
}

static bool convert_row(const struct array_file *array, const void *samples, float *values,
                        struct error *error)
{
    const struct stack_shape shape = shape_of(array);
    for (size_t column = 0; column < shape.columns; column++) {
        const float value = sample_load(samples, shape.type, column);
        if (isnan(value) || (array->role == ARRAY_START && isinf(value)))
            return BAD_INPUT(error, "%s holds a value that is not finite", array->path);
        values[column] = is_mask(array->role) ? (float)(value != 0) : array->factor * value;
    }
    return true;
}

static bool read_plane(void *context, size_t plane, struct range rows, float *values,
                       struct error *error)
{
    const struct array_file *array = context;
    const struct stack_shape shape = shape_of(array);
    if (array->role == ARRAY_DATA_MASK)
        plane = array->job->scan->view_numbers[plane];
    const size_t frame = shape.frames == 1 ? 0 : plane;
    const size_t ends[] = {file_row(array, rows.begin), file_row(array, rows.end - 1)};
    const struct range stored = {size_min(ends[0], ends[1]), size_max(ends[0], ends[1]) + 1};
    char *samples = memory_alloc_aligned(range_length(stored) * stack_row_bytes(shape), error);
    bool ok = samples && stack_read(array->file->stacks[STACK_PROJECTIONS],
                                    (struct range){frame, frame + 1}, stored, samples, error);
    for (size_t row = rows.begin; ok && row < rows.end; row++, values += shape.columns)
        ok = convert_row(array,
                         samples + (file_row(array, row) - stored.begin) * stack_row_bytes(shape),
                         values, error);
    free(samples);
    return ok;
}

/* Between 1/mm and 1/pixel, what stays the same is the attenuation across a voxel. */
static bool settle_factor(struct array_file *array, struct error *error)
{
    const struct job *job = array->job;
    const bool in_millimetres = job->acquisition.in_millimetres;
    struct volume_scale scale;
    array->factor = 1;
    if (!volume_file_scale(array->path, &scale, error))
        return false;
    if (scale.unit == UNIT_UNKNOWN || scale.unit == (in_millimetres ? UNIT_PER_MM : UNIT_PER_PIXEL))
        return true;
    if (scale.unit == UNIT_LENGTH)
        return BAD_INPUT(error,
                         "%s holds a back projection, whose unit is a length, and not attenuation",
                         array->path);
    if (scale.voxel == 0 && scale.unit == UNIT_PER_MM)
        return BAD_INPUT(error,
                         "%s is in 1/mm, but neither it nor the scan gives a size to convert that "
                         "unit by; give --pixel",
                         array->path);
    array->factor = (float)((scale.voxel > 0 ? scale.voxel : (double)job->bin) / job->grid.voxel);
    return true;
}

bool array_file_source(struct array_file *array, struct array_source *source, struct error *error)
{
    if (!array->file)
        return true;
    if (!is_mask(array->role) && !settle_factor(array, error))
        return false;
    *source = (struct array_source){read_plane, array};
    const struct job *job = array->job;
    const struct stack_shape shape = shape_of(array);
    const bool on_detector = array->role == ARRAY_DATA_MASK;
    const struct extent wanted =
        on_detector
            ? (struct extent){job->scan->file_views, job->geometry.rows, job->geometry.columns}
            : (struct extent){job->grid.nz, job->grid.ny, job->grid.nx};
    const bool fits = (shape.frames == wanted.planes || shape.frames == 1) &&
                      (shape.rows == wanted.rows || (on_detector && shape.rows == 1)) &&
                      shape.columns == wanted.columns;
    return fits || BAD_INPUT(error, "%s is %zu x %zu x %zu, but the %s %zu x %zu x %zu",
                             array->path, shape.frames, shape.rows, shape.columns,
                             on_detector ? "scan's views, rows and columns are"
                                         : "grid's slices, rows and columns are",
                             wanted.planes, wanted.rows, wanted.columns);
}
