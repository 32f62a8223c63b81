#include "io/output/sidecars.h"

#include "config.h"

#include <fcntl.h>
#include <math.h>
#include <png.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define SOFTWARE_KEY "Software"

enum { MARK_WITHIN_BYTES = 128 };

struct name sidecar_start(const char *path)
{
    struct name start = {""};
    const int descriptor = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (descriptor < 0)
        return start;
    if (read(descriptor, start.text, sizeof start.text - 1) < 0)
        start.text[0] = '\0';
    close(descriptor);
    return start;
}

static bool begins_with_mark(const char *path, const char *mark, size_t mark_bytes)
{
    return memmem(sidecar_start(path).text, MARK_WITHIN_BYTES, mark, mark_bytes);
}

bool sidecar_is_our_picture(const char *path)
{
    static const char text_chunk[] = "tEXt" SOFTWARE_KEY "\0" CREATOR " ";
    return begins_with_mark(path, text_chunk, sizeof text_chunk - 1);
}

static bool is_our_record(const char *path)
{
    return begins_with_mark(path, RECORD_MARK, strlen(RECORD_MARK));
}

const struct product picture_product = {.suffix = ".png", .is_ours = sidecar_is_our_picture};
const struct product record_product = {
    .suffix = ".ini", .is_ours = is_our_record, .may_be_config = true};

static void leave_png(png_structp png, const char *message)
{
    (void)message;
    png_longjmp(png, 1);
}

static bool encode(png_structp png, png_infop info, const struct picture *picture)
{
    if (setjmp(png_jmpbuf(png)))
        return false;
    png_set_IHDR(png, info, (png_uint_32)picture->width, (png_uint_32)picture->height, 8,
                 picture->is_rgb ? PNG_COLOR_TYPE_RGB : PNG_COLOR_TYPE_GRAY, PNG_INTERLACE_NONE,
                 PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
    const png_text software = {.compression = PNG_TEXT_COMPRESSION_NONE,
                               .key = SOFTWARE_KEY,
                               .text = CREATOR " " PACKAGE_VERSION};
    png_set_text(png, info, &software, 1);

    /* A noisy picture hardly shrinks, and deflating it would hold up every rank at the very end. */
    png_set_filter(png, PNG_FILTER_TYPE_BASE, PNG_FILTER_NONE);
    png_set_compression_level(png, 0);
    png_write_info(png, info);
    for (size_t row = 0; row < picture->height; row++)
        png_write_row(png, picture->greys + row * png_get_rowbytes(png, info));
    png_write_end(png, NULL);
    return true;
}

bool sidecar_put_picture(FILE *file, const void *picture)
{
    png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, NULL, leave_png, NULL);
    png_infop info = png_create_info_struct(png);
    png_init_io(png, file);
    const bool ok = info && encode(png, info, picture);
    png_destroy_write_struct(&png, &info);
    return ok;
}

static bool put_record(FILE *file, const void *content)
{
    const struct stored_volume *stored = content;
    const struct volume_description *volume = stored->volume;
    const struct encoding *encoding = &stored->encoding;
    size_t run = volume->residual_count;
    while (run > 0 && isnan(volume->residuals[run - 1]))
        run--;
    fputs(stored->record, file);
    if (encoding_is_scaled(encoding))
        fprintf(file, "; range = %.15g,%.15g\n; value = %.15g + stored * %.15g, in %s\n",
                encoding->range.low, encoding->range.high, encoding->range.low,
                encoding_step(encoding), volume_units(volume));
    if (run > 0)
        fprintf(file, "; residual = %.6g\n", volume->residuals[run - 1]);
    return !ferror(file);
}

bool sidecar_write(const struct staging *staging, const struct product *product,
                   bool (*put)(FILE *, const void *), const void *content, struct error *error)
{
    const struct name path = staging_path(staging, product);
    FILE *file = fopen(path.text, "wbe");
    const bool ok = file && put(file, content) && fflush(file) == 0 && fsync(fileno(file)) == 0;
    const char *cause = file_failure_cause(name_parent(path.text).text);
    if (file)
        fclose(file);
    return ok || FAILURE(error, "cannot write %s: %s",
                         destination_path(&staging->destination, product->suffix).text, cause);
}

static bool put_text(FILE *file, const void *text)
{
    return fputs(text, file) >= 0;
}

bool sidecar_write_text(const struct staging *staging, const struct product *product,
                        const char *text, struct error *error)
{
    return sidecar_write(staging, product, put_text, text, error);
}

bool sidecar_write_picture(const struct staging *staging, const struct picture *picture,
                           struct error *error)
{
    return sidecar_write(staging, &picture_product, sidecar_put_picture, picture, error);
}

bool sidecar_write_record(const struct stored_volume *stored, struct error *error)
{
    return sidecar_write(stored->staging, &record_product, put_record, stored, error);
}
