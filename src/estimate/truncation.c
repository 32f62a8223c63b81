#include "estimate/truncation.h"

#include "base/memory.h"

#include <stdlib.h>

/* An edge holds the sample if it has this share of the view's mean attenuation. */
static const double EDGE_SHARE = 0.15;

/* So small a share of the views or lines may be outliers. */
static const double STRAY_SHARE = 0.02;

/* The longer the fit, the less do grains matter. So it takes the outer half of a row, unless a
 * dense core bends that away from a parabola by more than this share, and else the outer fifth. */
static const double GREATEST_MISFIT = 0.035;

/* The slope is smoothed over so many degrees to either side, as grains pass. */
static const double SMOOTHING_DEGREES = 12;

enum { FEWEST_STRIPS = 3 };

bool truncation_holds_sample(double part, double whole, double noise)
{
    return part > fmax(EDGE_SHARE * whole, NOISE_SIGMAS * noise);
}

struct truncation truncation_detect(const struct sinogram *sinogram, size_t side, double uneven)
{
    const struct samples strips = sinogram->strips;
    const size_t middle = strips.columns / 2;
    double likely = 0, certain = 0, ratio = 0;
    for (size_t view = 0; view < strips.frames; view++) {
        double edge = 0, inside = 0, rows = 0;
        for (size_t row = 0; row < strips.rows; row++) {
            const double rim = samples_line(sinogram->rims, view, row)[side];
            edge += isnan(rim) ? 0 : rim;
            inside += isnan(rim) ? 0 : fmax(samples_line(strips, view, row)[middle], 0);
            rows += !isnan(rim);
        }
        const double noise = sinogram->rim_noise / sqrt(rows);
        if (truncation_holds_sample(edge / rows, samples_frame_mean(strips, view), noise)) {
            likely++;
            certain += edge / rows > uneven + NOISE_SIGMAS * noise;
            ratio += edge / fmax(inside, edge);
        }
    }
    const double strays = STRAY_SHARE * (double)strips.frames;
    return (struct truncation){.likely = likely > strays,
                               .certain = certain > strays,
                               .width = 1 / sqrt(1 - pow(ratio / fmax(likely, 1), 2))};
}

/* Fills the squares of up to `most` strips from the edge inwards, as far as they hold the sample.
 */
static size_t read_squares(const struct sinogram *sinogram, size_t view, size_t row, size_t side,
                           size_t most, double *squares)
{
    size_t count = 0;
    for (; count < size_min(most, sinogram->strips.columns); count++) {
        const double value = sinogram_from_edge(sinogram, view, row, side, count);
        if (!(value > UNEVEN_BEAM + NOISE_SIGMAS / 3 * sinogram->noise))
            break;
        squares[count] = value * value;
    }
    return count;
}

/* Against the strips outwards from their middle. The misfit is a share of the mean. */
struct quadratic {
    double slope, curvature, misfit;
};

/* About the middle of even steps, 1, x, and x^2 less its mean are orthogonal. */
static struct quadratic fit_quadratic(const double *values, size_t count)
{
    const double n = (double)count, mean_square = (n * n - 1) / 12;
    double sum = 0, squares = 0, first = 0, second = 0, second_norm = 0;
    for (size_t i = 0; i < count; i++) {
        const double x = (n - 1) / 2 - (double)i;
        sum += values[i];
        squares += values[i] * values[i];
        first += values[i] * x;
        second += values[i] * (x * x - mean_square);
        second_norm += pow(x * x - mean_square, 2);
    }
    const double left =
        squares - sum * sum / n - first * first / (n * mean_square) - second * second / second_norm;
    return (struct quadratic){first / (n * mean_square), second / second_norm,
                              sqrt(fmax(left, 0) * n) / sum};
}

/* Sums the squares of the lines that hold the sample over so many strips. */
static void sum_squares(const struct sinogram *sinogram, size_t side, size_t count, double *sums)
{
    const struct samples strips = sinogram->strips;
    double squares[SINOGRAM_STRIPS];
    for (size_t line = 0; line < strips.frames * strips.rows; line++)
        if (read_squares(sinogram, line / strips.rows, line % strips.rows, side, count, squares) ==
            count)
            for (size_t i = 0; i < count; i++)
                sums[i] += squares[i];
}

/* 0 if the rows are flatter at the edge than further in, as in a tank, which no cylinder's are. */
static size_t strips_to_fit(const struct sinogram *sinogram, size_t side)
{
    const size_t half = size_max(sinogram->strips.columns / 2, FEWEST_STRIPS);
    const size_t fifth = size_max(sinogram->strips.columns / 5, FEWEST_STRIPS);
    double of_half[SINOGRAM_STRIPS] = {0}, of_fifth[SINOGRAM_STRIPS] = {0};
    sum_squares(sinogram, side, half, of_half);
    if (fit_quadratic(of_half, half).misfit < GREATEST_MISFIT)
        return half;
    sum_squares(sinogram, side, fifth, of_fifth);
    const double outer_rise = of_fifth[fifth / 2] - of_fifth[0];
    return outer_rise > EDGE_SHARE * (of_fifth[fifth - 1] - of_fifth[0]) ? fifth : 0;
}

/* In columns. The slope is the one `depth` columns inside the edge. All are NaN without the sample,
 * and the curvature also where the sample is too narrow to tell. */
struct line_fit {
    float edge, slope, depth, curvature;
};

static struct line_fit fit_line(const struct sinogram *sinogram, size_t view, size_t row,
                                size_t side, size_t strips)
{
    double squares[SINOGRAM_STRIPS];
    const size_t count = read_squares(sinogram, view, row, side, strips, squares);
    if (count < FEWEST_STRIPS)
        return (struct line_fit){NAN, NAN, NAN, NAN};
    const double width = (double)sinogram->columns / (double)sinogram->strips.columns;
    const struct quadratic fit = fit_quadratic(squares, count);
    return (struct line_fit){(float)sqrt(squares[0]), (float)(fit.slope / width),
                             (float)(width * (double)count / 2 - 0.5),
                             count == strips ? (float)(fit.curvature / (width * width)) : NAN};
}

struct side_fit {
    const struct sinogram *sinogram;
    struct line_fit *lines; /* [row][the views by their angles] */
    float *scratch;
};

static float slope_at_edge(struct line_fit line, float curvature)
{
    return line.slope + 2 * curvature * line.depth;
}

/* The mean over some lines. Its slope is NaN if none holds the sample. */
static struct parabola usual_parabola(const struct side_fit *fit, struct range lines)
{
    for (size_t line = lines.begin; line < lines.end; line++)
        fit->scratch[line - lines.begin] = fit->lines[line].curvature;
    const float curvature = (float)fmin(mean_of_values(fit->scratch, range_length(lines)), 0);
    for (size_t line = lines.begin; line < lines.end; line++)
        fit->scratch[line - lines.begin] = slope_at_edge(fit->lines[line], curvature);
    return (struct parabola){(float)mean_of_values(fit->scratch, range_length(lines)), curvature};
}

/* `parabolas` points to those of the row and side. */
static void smooth_slopes(const struct side_fit *fit, size_t row, struct parabola usual,
                          struct parabola *parabolas)
{
    const struct sinogram *sinogram = fit->sinogram;
    const size_t views = sinogram->strips.frames, *order = sinogram->order;
    const struct line_fit *lines = fit->lines + row * views;
    double sum = 0, count = 0;
    struct range window = {0, 0};
    for (size_t place = 0; place < views; place++) {
        const double degrees = sinogram->degrees[order[place]];
        for (;;) {
            const bool enters = window.end < views &&
                                sinogram->degrees[order[window.end]] <= degrees + SMOOTHING_DEGREES;
            if (!enters && sinogram->degrees[order[window.begin]] >= degrees - SMOOTHING_DEGREES)
                break;
            const double sign = enters ? 1 : -1;
            const float slope =
                slope_at_edge(lines[enters ? window.end++ : window.begin++], usual.curvature);
            sum += isnan(slope) ? 0 : sign * slope;
            count += isnan(slope) ? 0 : sign;
        }
        parabolas[order[place] * sinogram->strips.rows * 2] = (struct parabola){
            (float)fmin(count > 0 ? sum / count : usual.slope, 0), usual.curvature};
    }
}

/* Where a parabola comes down to zero. */
static float reach_of(float edge, struct parabola parabola)
{
    const float square = edge * edge;
    return 2 * square /
           (sqrtf(parabola.slope * parabola.slope - 4 * parabola.curvature * square) +
            fabsf(parabola.slope));
}

bool truncation_fit(const struct sinogram *sinogram, size_t side, struct truncation *truncation,
                    struct parabola *parabolas, struct error *error)
{
    const size_t views = sinogram->strips.frames, rows = sinogram->strips.rows,
                 lines = views * rows;
    const struct side_fit fit = {sinogram, memory_alloc(lines, sizeof *fit.lines, error),
                                 memory_alloc(lines, sizeof *fit.scratch, error)};
    const size_t strips = strips_to_fit(sinogram, side);
    const bool ok = fit.lines && fit.scratch;
    for (size_t line = 0; ok && line < lines; line++)
        fit.lines[line] =
            fit_line(sinogram, sinogram->order[line % views], line / views, side, strips);
    if (ok) {
        /* The rows between those that were fitted may be truncated where these are not. */
        const struct parabola of_all = usual_parabola(&fit, (struct range){0, lines});
        for (size_t row = 0; row < rows; row++) {
            const struct parabola own =
                usual_parabola(&fit, range_piece((struct range){0, lines}, row, views));
            smooth_slopes(&fit, row, isnan(own.slope) ? of_all : own, parabolas + row * 2 + side);
        }
        for (size_t row = 0; row < rows; row++)
            for (size_t place = 0; place < views; place++)
                fit.scratch[row * views + place] =
                    reach_of(fit.lines[row * views + place].edge,
                             parabolas[(sinogram->order[place] * rows + row) * 2 + side]);
        truncation->usual_reach = fminf(quantile_of(fit.scratch, lines, 0.5), INFINITY);
        truncation->reach =
            fmin(quantile_of(fit.scratch, lines, 1 - STRAY_SHARE), 3 * truncation->usual_reach);
    }
    free(fit.lines);
    free(fit.scratch);
    return ok;
}
