/* A volume as a folder with one TIFF a slice. */
#include "base/memory.h"
#include "config.h"
#include "io/output/volume_format.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <tiffio.h>
#include <unistd.h>

#define SLICE_PREFIX "slice_"
#define SLICE_NAME SLICE_PREFIX "%05zu.tiff"
#define IDENTITY_LINE "identity=%s\n"

/* A classic TIFF ends at 4 GiB, and its table of strips takes up to 2 MiB. */
#define MOST_CLASSIC_BYTES (4 * GIB - 4 * MIB)

struct tiff_writer {
    const struct stored_volume *stored;
    int folder;
};

static int keep_quiet(TIFF *tiff, void *complained, const char *module, const char *format,
                      va_list arguments)
{
    (void)tiff, (void)module, (void)format, (void)arguments;
    if (complained)
        *(bool *)complained = true;
    return 1;
}

/* The descriptor stays the caller's: end with TIFFCleanup, as TIFFClose hides a failed close. */
static TIFF *open_quietly(int descriptor, const char *mode, bool *complained)
{
    TIFFOpenOptions *options = descriptor < 0 ? NULL : TIFFOpenOptionsAlloc();
    if (!options)
        return NULL;
    TIFFOpenOptionsSetErrorHandlerExtR(options, keep_quiet, complained);
    TIFFOpenOptionsSetWarningHandlerExtR(options, keep_quiet, complained);
    TIFF *tiff = TIFFFdOpenExt(descriptor, "slice", mode, options);
    TIFFOpenOptionsFree(options);
    return tiff;
}

static bool has_slice_name(const char *path)
{
    const char *name = basename(path);
    const size_t slice = strtoul(name + strnlen(name, strlen(SLICE_PREFIX)), NULL, 10);
    return strcmp(name, name_printf(SLICE_NAME, slice).text) == 0;
}

struct slice_tags {
    bool is_ours;
    bool are_damaged;
    struct name description;
};

/* All zeros if the file is no slice. */
static struct slice_tags read_tags(const char *path)
{
    struct slice_tags tags = {0};
    const int descriptor = has_slice_name(path) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    TIFF *tiff = open_quietly(descriptor, "rm", &tags.are_damaged);
    const char *text;
    tags.is_ours = tiff && TIFFGetField(tiff, TIFFTAG_SOFTWARE, &text) &&
                   strncmp(text, CREATOR " ", strlen(CREATOR " ")) == 0;
    if (tiff && TIFFGetField(tiff, TIFFTAG_IMAGEDESCRIPTION, &text))
        tags.description = name_printf("%s", text);
    if (tiff)
        TIFFCleanup(tiff);
    if (descriptor >= 0)
        close(descriptor);
    return tags;
}

static bool is_ours(const char *path)
{
    return read_tags(path).is_ours;
}

static bool accepts(const char *path)
{
    return *path && path[strlen(path) - 1] == '/';
}

static bool close_writer(void *context, bool ok, struct error *error)
{
    struct tiff_writer *writer = context;
    ok = staging_close_folder(writer->stored->staging, writer->folder, ok, error);
    free(writer);
    return ok;
}

static void *open_writer(const struct stored_volume *stored, struct error *error)
{
    struct tiff_writer *writer = memory_alloc(1, sizeof *writer, error);
    bool ok = writer;
    if (writer) {
        writer->stored = stored;
        ok = staging_open_folder(stored->staging, tiff_volume_format.product, &writer->folder,
                                 error);
    }
    if (comm_agree(stored->staging->comm, ok, error) && writer)
        return writer;
    if (writer)
        close_writer(writer, false, error);
    return NULL;
}

/* ImageJ takes its calibration from a description in its own form, where cf=0 is a straight line.
 * The unit is that of the resolution tags, so that other readers agree. */
static struct name description_of(const struct stored_volume *stored, size_t slice)
{
    const struct volume_description *volume = stored->volume;
    const struct encoding *encoding = &stored->encoding;
    struct name text = name_printf("ImageJ=1.11a\nvunit=%s\n", volume_units(volume));
    if (volume->in_millimetres)
        text = name_printf("%sunit=cm\nspacing=%.12g\n", text.text, volume->voxel / 10);
    if (encoding_is_scaled(encoding))
        text = name_printf("%scf=0\nc0=%.15g\nc1=%.15g\n", text.text, encoding->range.low,
                           encoding_step(encoding));
    if (*stored->provenance.identity.text)
        text = name_printf("%s" IDENTITY_LINE, text.text, stored->provenance.identity.text);
    if (volume->series)
        text = name_printf("%slabel=--%s %s\n", text.text, volume->series->option,
                           volume->series->labels[slice]);
    return text;
}

/* TIFF writes 2000-01-02T03:04:05Z as 2000:01:02 03:04:05. */
static struct name tiff_date(const char *date)
{
    return name_printf("%.4s:%.2s:%.2s %.8s", date, date + 5, date + 8, date + 11);
}

static bool describe(TIFF *tiff, const struct stored_volume *stored, size_t slice,
                     size_t strip_rows)
{
    const struct volume_description *volume = stored->volume;
    const double per_centimetre = 10 / volume->voxel;
    const int format =
        encoding_is_scaled(&stored->encoding) ? SAMPLEFORMAT_UINT : SAMPLEFORMAT_IEEEFP;
    return TIFFSetField(tiff, TIFFTAG_IMAGEWIDTH, (uint32_t)volume->nx) &&
           TIFFSetField(tiff, TIFFTAG_IMAGELENGTH, (uint32_t)volume->ny) &&
           TIFFSetField(tiff, TIFFTAG_ROWSPERSTRIP, (uint32_t)strip_rows) &&
           TIFFSetField(tiff, TIFFTAG_SAMPLESPERPIXEL, 1) &&
           TIFFSetField(tiff, TIFFTAG_BITSPERSAMPLE,
                        (int)(CHAR_BIT * sample_size(stored->encoding.type))) &&
           TIFFSetField(tiff, TIFFTAG_SAMPLEFORMAT, format) &&
           TIFFSetField(tiff, TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK) &&
           TIFFSetField(tiff, TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG) &&
           TIFFSetField(tiff, TIFFTAG_SOFTWARE, CREATOR " " PACKAGE_VERSION) &&
           TIFFSetField(tiff, TIFFTAG_DOCUMENTNAME, volume->scan) &&
           TIFFSetField(tiff, TIFFTAG_DATETIME, tiff_date(stored->provenance.date).text) &&
           TIFFSetField(tiff, TIFFTAG_IMAGEDESCRIPTION, description_of(stored, slice).text) &&
           (!volume->in_millimetres ||
            (TIFFSetField(tiff, TIFFTAG_RESOLUTIONUNIT, RESUNIT_CENTIMETER) &&
             TIFFSetField(tiff, TIFFTAG_XRESOLUTION, per_centimetre) &&
             TIFFSetField(tiff, TIFFTAG_YRESOLUTION, per_centimetre)));
}

struct tiff_slice {
    const struct stored_volume *stored;
    TIFF *tiff;
    uint32_t strips;
};

/* A piece is a strip. libtiff hands a raw strip to write() as it is, with no copy. */
static bool put_strip(void *context, struct range rows, const void *samples, struct error *error)
{
    struct tiff_slice *slice = context;
    const tmsize_t bytes = (tmsize_t)(range_length(rows) * stored_row_bytes(slice->stored));
    return TIFFWriteRawStrip(slice->tiff, slice->strips++, (void *)samples, bytes) == bytes ||
           staging_write_failure(slice->stored->staging, error);
}

static bool write_image(const struct stored_volume *stored, TIFF *tiff, size_t number,
                        const struct sample_source *source, struct error *error)
{
    const size_t ny = stored->volume->ny;
    if (!tiff || !describe(tiff, stored, number, size_min(source->piece_rows, ny)))
        return staging_write_failure(stored->staging, error);
    struct tiff_slice slice = {stored, tiff, 0};
    return sample_source_pour(source, ny, put_strip, &slice, error) &&
           (TIFFFlush(tiff) || staging_write_failure(stored->staging, error));
}

static bool write_slice(void *context, size_t slice, const struct sample_source *source,
                        struct error *error)
{
    const struct tiff_writer *writer = context;
    const int descriptor = openat(writer->folder, name_printf(SLICE_NAME, slice).text,
                                  O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, DEFFILEMODE);
    if (descriptor < 0)
        return staging_write_failure(writer->stored->staging, error);
    const bool big = stored_slice_bytes(writer->stored) > MOST_CLASSIC_BYTES;
    TIFF *tiff = open_quietly(descriptor, big ? "w8" : "w", NULL);
    const bool ok = write_image(writer->stored, tiff, slice, source, error);
    if (tiff)
        TIFFCleanup(tiff);
    return staging_close(writer->stored->staging, descriptor, ok, error);
}

static bool check_slice(const struct stored_volume *stored, const char *path, size_t slice,
                        struct error *error)
{
    /* The tags follow the samples, so only reading them shows a cut near the end. */
    const struct name file = name_printf("%s/" SLICE_NAME, path, slice);
    const struct slice_tags tags = read_tags(file.text);
    return stored_check_length(file.text, stored_slice_bytes(stored), error) &&
           ((tags.is_ours && !tags.are_damaged) || stored_refuse_lost(file.text, error));
}

/* A slice that cannot be read is left to check_slice, which names it. */
static bool has_identity(const struct stored_volume *stored, const char *path)
{
    const struct name line = name_printf(IDENTITY_LINE, stored->provenance.identity.text);
    for (size_t slice = 0; slice < stored->volume->nz; slice++) {
        const struct slice_tags tags = read_tags(name_printf("%s/" SLICE_NAME, path, slice).text);
        if (tags.is_ours && !tags.are_damaged && !strstr(tags.description.text, line.text))
            return false;
    }
    return true;
}

static const struct product slice_folder = {.suffix = "", .is_folder = true, .is_ours = is_ours};

const struct volume_format tiff_volume_format = {.product = &slice_folder,
                                                 .accepts = accepts,
                                                 .open = open_writer,
                                                 .write_slice = write_slice,
                                                 .check_slice = check_slice,
                                                 .has_identity = has_identity,
                                                 .close = close_writer};
