#include "io/output/picture.h"

#include "base/memory.h"
#include "base/order.h"
#include "base/sizes.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { CONTRAST_SAMPLES = 1 << 14 };

/* The share of the samples that may be too dark for the grey scale, and again too bright. */
static const double CLIPPED_SHARE = 0.002;

static const char LETTERS[] = "0123456789.-+em";
static const char *const FONT[] = {
    " ###    #    ###  ####     #  #####  ###  #####  ###   ###                                ",
    "#   #  ##   #   #     #   ##  #     #         # #   # #   #               #               ",
    "#   # # #       #     #  # #  ####  #        #  #   # #   #               #    ###  ## #  ",
    "#   #   #      #   ###  #  #      # ####     #   ###   ####        ###  ##### #   # # # # ",
    "#   #   #     #       # #####     # #   #   #   #   #     #               #   ##### # # # ",
    "#   #   #    #        #    #  #   # #   #   #   #   #     #  ##           #   #     # # # ",
    " ###  ##### ##### ####     #   ###   ###    #    ###   ###   ##                ###  # # # ",
};

struct contrast {
    float black, white;
};

/* Zeros are left out: they are the mask around the circle, and the picture's empty parts. */
static struct contrast find_contrast(const float *values, size_t pixels)
{
    /* Steps of the golden ratio spread evenly, and fall in with no period of the picture. */
    const double golden = 0.6180339887498949;
    float samples[CONTRAST_SAMPLES];
    size_t count = 0;
    for (size_t i = 0; i < CONTRAST_SAMPLES; i++) {
        const float value = values[(size_t)(fmod((double)i * golden, 1) * (double)pixels)];
        if (isfinite(value) && value != 0)
            samples[count++] = value;
    }
    if (count == 0)
        return (struct contrast){0, 1};
    order_floats(samples, count);
    const size_t clipped = (size_t)(CLIPPED_SHARE * (double)count);
    const float low = samples[clipped], high = samples[count - 1 - clipped];
    return low < high ? (struct contrast){low, high}
                      : (struct contrast){fminf(low, 0), fmaxf(high, 0)};
}

static void shade(const float *restrict values, size_t count, struct contrast contrast,
                  unsigned char *restrict greys)
{
    const float scale = PICTURE_WHITE / (contrast.white - contrast.black);
    for (size_t i = 0; i < count; i++) {
        const float grey = (values[i] - contrast.black) * scale + 0.5F;
        const float lit = grey > 0 ? grey : 0; /* and NaN is black */
        greys[i] = (unsigned char)(lit < PICTURE_WHITE ? lit : PICTURE_WHITE);
    }
}

bool picture_shade(struct picture *picture, const float *values, size_t width, size_t height,
                   struct error *error)
{
    *picture = (struct picture){width, height, memory_alloc_aligned(width * height, error), false};
    if (picture->greys)
        shade(values, width * height, find_contrast(values, width * height), picture->greys);
    return picture->greys;
}

void picture_fill(const struct picture *picture, struct rectangle area, unsigned char grey)
{
    for (size_t row = area.top; row < area.top + area.height; row++)
        memset(picture->greys + row * picture->width + area.left, grey, area.width);
}

void picture_write(const struct picture *picture, struct rectangle area, const char *text)
{
    const size_t dot = area.height / LETTER_HEIGHT, top = area.top + dot;
    size_t left = area.left + (area.width - strlen(text) * LETTER_WIDTH * dot) / 2;
    for (; *text; text++, left += LETTER_WIDTH * dot) {
        const char *letter = strchr(LETTERS, *text);
        for (size_t y = 0; letter && y < LENGTH_OF(FONT); y++)
            for (size_t x = 0; x < LETTER_WIDTH; x++)
                if (FONT[y][(size_t)(letter - LETTERS) * LETTER_WIDTH + x] == '#')
                    picture_fill(picture,
                                 (struct rectangle){left + x * dot, top + y * dot, dot, dot}, 0);
    }
}
