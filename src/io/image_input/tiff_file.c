/* TIFF and BigTIFF. libtiff reads the directories and inflates; plain pixels are read past it. */
#include "io/image_input/image_file.h"

#include "base/memory.h"
#include "io/image_input/tiff_reader.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define CODEC_BYTES MIB /* the tables of libtiff's codecs, generously */

struct survey {
    struct tiff_reader reader;
    struct tiff_page first;
    size_t promised; /* pages, by the first one's description */
    size_t *directories, pages, capacity;
    struct raw_pages raw;
    bool encoded; /* or the pages are cut up in different ways */
    size_t stored_bytes, reader_bytes;
};

struct decoding_source {
    struct frame_source base;
    struct input_file *file;
    struct stack_shape shape;
    size_t *directories;
};

/* The number after the key; 1 if there is none. */
static size_t count_after(const char *description, const char *key)
{
    const char *entry = strstr(description, key);
    return entry ? strtoull(entry + strlen(key), NULL, 10) : 1;
}

static bool has_several_axes(const char *description, const char *channels, const char *slices,
                             const char *times)
{
    return (count_after(description, channels) > 1) + (count_after(description, slices) > 1) +
               (count_after(description, times) > 1) >
           1;
}

/* `sizes` is a list such as "1, 60, 8, 64]". */
static size_t pages_of_shape(const char *sizes, struct stack_shape page)
{
    double pixels = 1;
    for (char *end; *sizes >= '0' && *sizes <= '9'; sizes = end + strspn(end, ", "))
        pixels *= (double)strtoull(sizes, &end, 10);
    return (size_t)fmin(pixels / (double)(page.rows * page.columns), UINT32_MAX);
}

static bool read_imagej(const char *description, size_t *pages, struct error *error)
{
    *pages = count_after(description, "\nimages=");
    if (has_several_axes(description, "\nchannels=", "\nslices=", "\nframes="))
        return BAD_INPUT(error, "it is an ImageJ hyperstack; save one stack of it");
    /* Signed 16-bit pixels, for one, are stored with 32768 added. */
    return !strstr(description, "\ncf=") ||
           BAD_INPUT(error, "it holds scaled whole numbers; convert it to 32-bit in ImageJ");
}

/* ImageJ and tifffile may write the first page's directory alone, and the other pages after it. */
static bool read_promise(struct survey *survey, struct error *error)
{
    static const char imagej[] = "ImageJ=", shape[] = "\"shape\": [";
    const char *description = "";
    TIFFGetField(survey->reader.tiff, TIFFTAG_IMAGEDESCRIPTION, &description);
    const char *sizes = strstr(description, shape);
    if (sizes && strstr(description, "\"truncated\": true"))
        survey->promised = pages_of_shape(sizes + strlen(shape), survey->first.shape);
    if (has_several_axes(description, " SizeC=\"", " SizeZ=\"", " SizeT=\""))
        return BAD_INPUT(error,
                         "it is an OME-TIFF of several channels or stacks; save one of them");
    return strncmp(description, imagej, strlen(imagej)) != 0 ||
           read_imagej(description, &survey->promised, error);
}

static bool start_survey(struct survey *survey, const struct tiff_page *page, struct error *error)
{
    survey->first = *page;
    survey->raw =
        (struct raw_pages){page->shape, page->contiguous ? page->shape.rows : page->piece_rows,
                           page->piece_columns, .swapped = TIFFIsByteSwapped(survey->reader.tiff)};
    return read_promise(survey, error);
}

/* Strips that follow each other count as one, which one call reads. */
static bool note_pieces(struct survey *survey, const struct tiff_page *page, struct error *error)
{
    const struct tiff_page *first = &survey->first;
    survey->encoded |=
        page->encoded || (first->contiguous ? !page->contiguous
                                            : page->piece_rows != first->piece_rows ||
                                                  page->piece_columns != first->piece_columns);
    const size_t pieces = size_divide_up(page->shape.rows, survey->raw.piece_rows) *
                          size_divide_up(page->shape.columns, survey->raw.piece_columns);
    for (uint32_t piece = 0; !survey->encoded && piece < pieces; piece++)
        if (!raw_pages_add(&survey->raw, TIFFGetStrileOffset(survey->reader.tiff, piece), error))
            return false;
    return true;
}

static bool note_page(struct survey *survey, struct error *error)
{
    uint32_t kind = 0;
    TIFFGetField(survey->reader.tiff, TIFFTAG_SUBFILETYPE, &kind);
    if (survey->pages > 0 && kind & FILETYPE_REDUCEDIMAGE) /* a thumbnail */
        return true;
    struct tiff_page page;
    if (!tiff_reader_page(&survey->reader, &page, error) ||
        (survey->pages == 0 && !start_survey(survey, &page, error)) ||
        !image_check_alike(page.shape, "it", survey->first.shape, "page 0", error))
        return false;
    survey->stored_bytes += page.stored_bytes;
    if (survey->stored_bytes > survey->reader.file->bytes)
        return BAD_INPUT(error, "it is damaged: the pages take more bytes than the file has");
    survey->reader_bytes =
        size_max(survey->reader_bytes, tiff_piece_bytes(&page) + page.largest_piece + CODEC_BYTES);
    size_t *directories = memory_grow(survey->directories, &survey->capacity, survey->pages + 1,
                                      sizeof *directories, error);
    if (!directories)
        return false;
    survey->directories = directories;
    directories[survey->pages++] = TIFFCurrentDirOffset(survey->reader.tiff);
    return note_pieces(survey, &page, error);
}

static bool note_pages(struct survey *survey, struct error *error)
{
    struct tiff_reader *reader = &survey->reader;
    while (note_page(survey, error)) {
        const bool last = TIFFLastDirectory(reader->tiff);
        if (last && !reader->hit_end_in_link)
            return true;
        if (last || !TIFFReadDirectory(reader->tiff)) {
            tiff_reader_explain(reader, error);
            break;
        }
    }
    if (survey->pages > 0)
        error_prefix(error, "page %zu", survey->pages);
    return false;
}

static bool keep_promise(struct survey *survey, struct error *error)
{
    if (survey->promised <= survey->pages)
        return true;
    const size_t bytes = survey->first.shape.rows * stack_row_bytes(survey->first.shape);
    const bool follow = survey->pages == 1 && !survey->encoded && survey->first.contiguous;
    const size_t start = follow ? survey->raw.places[0].offset : 0;
    const size_t held = follow ? (survey->reader.file->bytes - start) / bytes : survey->pages;
    if (held < survey->promised)
        return BAD_INPUT(error, "it is cut off: it holds %zu of its %zu images", held,
                         survey->promised);
    if (survey->promised > MAX_VIEWS)
        return BAD_INPUT(error, "it has %zu images; the limit is %zu", survey->promised, MAX_VIEWS);
    for (; survey->pages < survey->promised; survey->pages++)
        if (!raw_pages_add(&survey->raw, start + survey->pages * bytes, error))
            return false;
    return true;
}

static bool decode_frames(struct frame_source *base, const size_t *frames, size_t count,
                          struct range rows, void *samples, struct error *error)
{
    const struct decoding_source *source = (const struct decoding_source *)base;
    const size_t frame_bytes = range_length(rows) * stack_row_bytes(source->shape);
    bool ok = true;
    for (size_t item = 0; ok && item < count; item++) {
        struct tiff_reader reader;
        struct tiff_page page;
        ok = tiff_reader_open(&reader, source->file, source->directories[frames[item]], error) &&
             tiff_reader_page(&reader, &page, error) &&
             image_check_alike(page.shape, "it now", source->shape, "the stack", error) &&
             tiff_reader_decode(&reader, &page, rows, (char *)samples + item * frame_bytes, error);
        tiff_reader_close(&reader);
        if (!ok)
            error_prefix(error, "%s: page %zu", source->file->path, frames[item]);
    }
    return input_file_check(source->file, error) && ok;
}

static void destroy(struct frame_source *base)
{
    struct decoding_source *source = (struct decoding_source *)base;
    input_file_close(source->file);
    free(source->directories);
    free(source);
}

/* Takes over the file and the directories. */
static struct stack *decoding_stack(struct survey *survey, struct input_file *file,
                                    struct error *error)
{
    static const struct frame_source_methods methods = {.read = decode_frames, .destroy = destroy};
    struct decoding_source *source = memory_alloc(1, sizeof *source, error);
    if (!source) {
        input_file_close(file);
        return NULL;
    }
    *source = (struct decoding_source){frame_source_start(&methods), file, survey->raw.shape,
                                       survey->directories};
    survey->directories = NULL;
    frame_source_set_grain(&source->base, 1, survey->first.piece_rows);
    source->base.reader_bytes = survey->reader_bytes;
    return stack_of_source(&source->base, source->shape, error);
}

struct stack *tiff_file_open(struct input_file *file, struct error *error)
{
    struct survey survey = {0};
    const bool ok = tiff_reader_open(&survey.reader, file, 0, error) &&
                    note_pages(&survey, error) && keep_promise(&survey, error);
    tiff_reader_close(&survey.reader);
    survey.raw.shape.frames = survey.pages;
    struct stack *stack = NULL;
    if (!ok)
        input_file_close(file);
    else if (survey.encoded)
        stack = decoding_stack(&survey, file, error);
    else
        stack = raw_pages_stack(&survey.raw, file, error);
    if (!ok || survey.encoded)
        free(survey.raw.places);
    free(survey.directories);
    return stack;
}
