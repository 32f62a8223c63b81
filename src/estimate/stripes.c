#include "estimate/stripes.h"

#include "formula/calibrate.h"

#include <string.h>

enum { HALF = WIDEST_DEFECT + 1, WINDOW = 2 * HALF + 1 };

/* Where there is no noise to hide a ring, its stripe must have this share of the sample's peak. */
static const double FAINTEST_SHARE = 0.01;

double stripes_height(struct samples mean_view, size_t views, double noise)
{
    double peak = 0, highest = 0;
    for (size_t row = 0; row < mean_view.rows; row++) {
        const float *line = samples_line(mean_view, 0, row);
        for (size_t first = 0; first + WINDOW <= mean_view.columns; first++) {
            float window[WINDOW];
            memcpy(window, line + first, sizeof window);
            const double smooth = quantile_of(window, WINDOW, 0.5);
            peak = fmax(peak, fabs(smooth));
            const float *at = line + first + HALF;
            const double height = fabs(*at - smooth);
            /* The slope is the same on both sides of a stripe, but not of a centred tube's wall. */
            const double bend = at[HALF] - at[HALF - 1] - at[1 - HALF] + at[-HALF];
            const double step =
                at[HALF - 1] - at[1 - HALF] - 2 * (HALF - 1) * (at[HALF] - at[HALF - 1] - bend / 2);
            if (fabs(bend) < height / 2 && fabs(step) < height)
                highest = fmax(highest, height);
        }
    }
    /* A stripe of height h makes a ring of about 0.2 h / sqrt(radius), in a slice whose noise is
     * about noise / sqrt(views). This is where the two are equal, halfway out. */
    const double hidden = 2.5 * noise * sqrt((double)mean_view.columns / (double)views);
    return highest > fmax(hidden, FAINTEST_SHARE * peak) ? highest : 0;
}
