#include "pipeline/outline.h"

#include "operator/xray.h"

enum { VIEWS = 12 };

static bool holds_sample(const struct survey *survey, size_t view, struct range rows,
                         struct range strips)
{
    double sum = 0, count = 0;
    for (size_t row = rows.begin; row < rows.end; row++) {
        const double mean = mean_of_values(samples_line(survey->strips, view, row) + strips.begin,
                                           range_length(strips));
        sum += isnan(mean) ? 0 : mean;
        count += !isnan(mean);
    }
    return truncation_holds_sample(sum / count, samples_frame_mean(survey->strips, view),
                                   survey->noise / sqrt(count * (double)range_length(strips)));
}

static double distance_from_axis(const struct job *job, size_t view, size_t strip)
{
    const struct range columns =
        range_share((struct range){0, job->shape.columns}, strip, job->survey.strips.columns);
    const struct detector_point at = {(double)(columns.begin + columns.end - 1) / 2 /
                                          (double)job->bin,
                                      (double)job->geometry.rows / 2};
    const struct line ray = geometry_ray(&job->geometry, view, at);
    return fabs(vec3_cross(ray.point, ray.direction).z) / hypot(ray.direction.x, ray.direction.y);
}

struct outline outline_measure(const struct job *job)
{
    const struct survey *survey = &job->survey;
    const struct range rows = {0, survey->strips.rows}, strips = {0, survey->strips.columns};
    const struct xray_setup setup =
        xray_setup(&job->geometry, job->grid, job->settings->method.samples);
    const struct box whole = grid_box(&job->grid);
    const struct range shadow = job_file_rows(
        job, xray_shadow(&setup, &whole, (struct range){0, job->geometry.view_count}));
    /* Binning may leave the last rows unused. */
    const size_t used_rows = job->geometry.rows * job->row_bin;

    struct outline outline = {0};
    size_t picked[VIEWS];
    const struct index_list views = probe_spread(survey->strips.frames, VIEWS, picked);
    for (const size_t *view = views.items; view < views.items + views.count; view++) {
        for (size_t strip = 0; strip < strips.end; strip++)
            if (holds_sample(survey, *view, rows, (struct range){strip, strip + 1}))
                outline.reach = fmax(outline.reach, distance_from_axis(job, *view, strip));
        for (size_t row = 0; row < rows.end; row++) {
            const size_t number = job->calibrating.rows[row];
            if (!holds_sample(survey, *view, (struct range){row, row + 1}, strips))
                continue;
            outline.too_tall |= row == 0 || row + 1 == rows.end;
            outline.beyond_grid |=
                number < used_rows && (number < shadow.begin || number >= shadow.end);
        }
    }
    return outline;
}
