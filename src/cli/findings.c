#include "cli/findings.h"

#include "cli/describe.h"

#include <string.h>

static void add_text(struct findings *findings, const char *name, const char *text)
{
    findings->parameters[findings->count++] = (struct parameter){name, .text = text};
}

static void add_number(struct findings *findings, const char *name, double number,
                       const char *units)
{
    double *kept = findings->numbers[findings->count];
    *kept = number;
    findings->parameters[findings->count++] = (struct parameter){name, NULL, kept, 1, units};
}

static void add_unless_zero(struct findings *findings, const char *name, double number,
                            const char *units)
{
    if (number != 0)
        add_number(findings, name, number, units);
}

static void add_grid(struct findings *findings, const struct grid *grid)
{
    double *sides = findings->numbers[findings->count];
    sides[0] = (double)grid->nx;
    sides[1] = (double)grid->ny;
    sides[2] = (double)grid->nz;
    findings->parameters[findings->count++] = (struct parameter){"grid", NULL, sides, 3, NULL};
}

static void add_orbit(struct findings *findings, const struct orbit *orbit)
{
    static const char *const flips[] = {"none", "columns", "rows", "columns,rows"};
    add_number(findings, "center", orbit->center, NULL);
    add_number(findings, "center_row", orbit->center_row, NULL);
    add_unless_zero(findings, "source_axis", orbit->source_axis, "mm");
    add_unless_zero(findings, "source_detector", orbit->source_detector, "mm");
    add_unless_zero(findings, "tilt", orbit->tilt, "degrees");
    add_unless_zero(findings, "roll", orbit->roll, "degrees");
    add_unless_zero(findings, "pitch", orbit->pitch, "mm");
    if (orbit->reverse)
        add_text(findings, "reverse", "yes");
    if (orbit->flip_columns || orbit->flip_rows)
        add_text(findings, "flip", flips[orbit->flip_columns + 2 * orbit->flip_rows]);
}

void findings_list(struct findings *findings, const struct run *run)
{
    static const char *const beams[] = {[BEAM_PARALLEL] = "parallel", "fan", "cone"};
    const struct job *job = &run->job;
    findings->count = 0;
    add_text(findings, "beam", beams[job->geometry.beam]);
    if (!job->acquisition.vectors)
        add_orbit(findings, &job->acquisition.orbit);
    if (job->acquisition.in_millimetres) {
        add_number(findings, "pixel", job->acquisition.orbit.pixel, "mm");
        add_number(findings, "voxel", job->grid.voxel, "mm");
    }
    add_unless_zero(findings, "energy", job->energy_kev, "keV");
    add_unless_zero(findings, "distance", job->distance_mm, "mm");
    add_grid(findings, &job->grid);
    add_unless_zero(findings, "iterations", (double)job->recipe.iterations, NULL);
    if (job->recipe.algorithm == ALGORITHM_TV)
        add_number(findings, "lambda", job->recipe.lambda, NULL);
    add_text(findings, "device", machine_has_gpu(&run->machine) ? "cuda" : "cpu");
    add_text(findings, "precision", describe_precision(&run->machine));
}

void findings_put(struct findings *findings, struct parameter parameter)
{
    size_t place = 0;
    while (place < findings->count && strcmp(findings->parameters[place].name, parameter.name) != 0)
        place++;
    findings->parameters[place] = parameter;
    findings->count = size_max(findings->count, place + 1);
}
