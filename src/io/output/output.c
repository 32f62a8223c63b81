#include "io/output.h"

#include "base/memory.h"
#include "io/output/hdf5_writer.h"
#include "io/output/output_state.h"
#include "io/output/sidecars.h"

#include <stdlib.h>

const struct volume_format *output_format(const struct output_target *target)
{
    static const struct volume_format *const formats[] = {&zarr_volume_format, &tiff_volume_format,
                                                          &nexus_volume_format, &raw_volume_format};
    for (size_t i = 0; !target->picture_only && i < LENGTH_OF(formats); i++)
        if (formats[i]->accepts(target->path))
            return formats[i];
    return NULL;
}

static bool has_range(const struct output_target *target)
{
    return target->storage.range.low < target->storage.range.high;
}

static bool needs_spool(const struct output_target *target)
{
    return target->storage.depth != DEPTH_FLOAT && !has_range(target);
}

static bool check_format(const struct output_target *target, struct error *error)
{
    const struct volume_format *format = output_format(target);
    if (!format)
        return target->picture_only ||
               BAD_INPUT(error,
                         "cannot tell a format from the output's name '%s': end it in " HDF5_ENDINGS
                         " for a NeXus file, in .zarr or .vol, or in / for a folder of TIFF slices",
                         target->path);
    if (target->storage.depth == DEPTH_FLOAT)
        return !has_range(target) || BAD_INPUT(error, "--range needs --bits 8 or --bits 16");
    return !format->floats_only ||
           BAD_INPUT(error, "%s can hold only float32; leave out --bits, or choose another format",
                     target->path);
}

struct destination output_destination(const struct output_target *target)
{
    const struct volume_format *format = output_format(target);
    if (!format)
        return (struct destination){target, {&picture_product}, 1};
    return (struct destination){
        target,
        {format->product, &picture_product, &record_product, format->companion},
        format->companion ? 4 : 3};
}

bool output_check(const struct output_target *target, struct error *error)
{
    const struct destination destination = output_destination(target);
    return check_format(target, error) && staging_check(&destination, error);
}

size_t output_bytes(const struct output_target *target, const struct volume_description *volume)
{
    if (target->picture_only)
        return 0;
    const struct volume_format *format = target->path ? output_format(target) : NULL;
    const struct stored_volume stored = {.volume = volume, .encoding = encoding_of(target)};
    const size_t spooled = needs_spool(target) ? volume->nz * volume->ny * volume->nx : 0;
    return spooled * sizeof(float) + (format && format->bytes
                                          ? format->bytes(&stored)
                                          : volume->nz * stored_slice_bytes(&stored));
}

static void output_destroy(struct output *output)
{
    if (!output)
        return;
    preview_destroy(output->preview);
    free(output->sheet);
    free(output->spool);
    free(output->identity);
    free(output->written);
    free(output->ledger.values);
    free(output);
}

static bool set_up(struct output *output, const struct output_target *target,
                   const struct volume_description *volume, struct error *error)
{
    output->format = output_format(target);
    output->stored = (struct stored_volume){.staging = &output->staging,
                                            .volume = volume,
                                            .encoding = encoding_of(target),
                                            .record = volume->record,
                                            .provenance = provenance_now()};
    if (volume->series)
        output->sheet = sheet_create(volume, error);
    else
        output->preview = preview_create(volume->nx, volume->ny, volume->nz, error);
    return (output->sheet || output->preview) &&
           (output->written = memory_alloc(volume->nz, sizeof(bool), error)) &&
           (!needs_spool(target) ||
            (output->spool = spool_create(&output->staging, volume, error)));
}

/* Collective; the ranks agree on the result. */
static bool open_writer(struct output *output, struct error *error)
{
    output->writer = output->format->open(&output->stored, error);
    return output->writer;
}

static bool begin(struct output *output, const struct comm *comm,
                  const struct output_target *target, struct error *error)
{
    const struct destination destination = output_destination(target);
    if (!staging_begin(&output->staging, comm, &destination,
                       output_bytes(target, output->stored.volume), error))
        return false;
    if (output->stored.volume->tallies && !saving_begin(output, error))
        return staging_finish(&output->staging, false, error);
    comm_broadcast(comm, &output->stored.provenance, sizeof output->stored.provenance);
    if (output->format && !output->spool && !open_writer(output, error))
        return staging_finish(&output->staging, false, error);
    saving_restore(output);
    return true;
}

struct output *output_create(const struct comm *comm, const struct output_target *target,
                             const struct volume_description *volume, struct error *error)
{
    struct output *output =
        check_format(target, error) ? memory_alloc(1, sizeof *output, error) : NULL;
    const bool ready = output && set_up(output, target, volume, error);
    if (comm_agree(comm, ready, error) && ready && begin(output, comm, target, error))
        return output;
    output_destroy(output);
    return NULL;
}

/* A slice on its way to the writer or the spool. */
struct passage {
    const struct output *output;
    size_t slice;
    const struct slice_source *source;
    bool shows;    /* to the picture */
    void *samples; /* room for a piece, if the floats are to be encoded */
};

static const void *pass_piece(void *context, struct range rows, struct error *error)
{
    const struct passage *passage = context;
    const struct output *output = passage->output;
    const float *values = passage->source->fetch(passage->source->context, rows, error);
    if (values && passage->shows && output->sheet)
        sheet_take(output->sheet, passage->slice, rows, values);
    if (values && passage->shows && output->preview)
        preview_take(output->preview, passage->slice, rows, values);
    if (!values || !passage->samples)
        return values;
    encoding_apply(&output->stored.encoding, values, range_length(rows) * output->stored.volume->nx,
                   passage->samples);
    return passage->samples;
}

static bool drop_piece(void *context, struct range rows, const void *samples, struct error *error)
{
    (void)context, (void)rows, (void)samples, (void)error;
    return true;
}

static bool pass_to_writer(struct passage passage, struct error *error)
{
    const struct output *output = passage.output;
    const struct sample_source source = {passage.source->piece_rows, pass_piece, &passage};
    if (encoding_is_scaled(&output->stored.encoding) &&
        !(passage.samples =
              memory_alloc_aligned(source.piece_rows * stored_row_bytes(&output->stored), error)))
        return false;
    const bool ok = output->format->write_slice(output->writer, passage.slice, &source, error);
    free(passage.samples);
    return ok;
}

bool output_write_slice(struct output *output, size_t slice, const struct slice_source *source,
                        struct error *error)
{
    struct passage passage = {output, slice, source, true, NULL};
    const struct sample_source floats = {source->piece_rows, pass_piece, &passage};
    bool ok;
    if (output->writer)
        ok = pass_to_writer(passage, error);
    else if (output->spool)
        ok = spool_put(output->spool, slice, &floats, error);
    else
        ok = sample_source_pour(&floats, output->stored.volume->ny, drop_piece, NULL, error);
    output->written[slice] = ok;
    output->slices_written += ok;
    return ok;
}

/* Collective. A slice that nobody wrote would read as zeros. */
static bool check_whole(const struct output *output, struct error *error)
{
    const size_t nz = output->stored.volume->nz;
    uint64_t written = output->slices_written;
    comm_sum(output->staging.comm, &written, 1);
    return written == nz || FAILURE(error, "%zu slices were written, not %zu", (size_t)written, nz);
}

static bool write_spooled(void *output, size_t slice, const struct slice_source *source,
                          struct error *error)
{
    return pass_to_writer((struct passage){output, slice, source, false, NULL}, error);
}

/* Collective; the ranks agree on the result. */
static bool empty_spool(struct output *output, struct error *error)
{
    output->stored.encoding.range = spool_range(output->spool);
    return open_writer(output, error) &&
           comm_agree(output->staging.comm,
                      spool_drain(output->spool, write_spooled, output, error), error);
}

/* Collective. */
static bool write_picture(struct output *output, struct error *error)
{
    const struct comm *comm = output->staging.comm;
    if (output->sheet)
        sheet_join(output->sheet, comm);
    else
        preview_join(output->preview, comm);
    if (comm->rank != 0)
        return true;
    struct picture picture;
    const bool ok = (output->sheet ? sheet_draw(output->sheet, &picture, error)
                                   : preview_draw(output->preview, &picture, error)) &&
                    sidecar_write_picture(&output->staging, &picture, error);
    free(picture.greys);
    return ok;
}

/* Collective. */
static bool complete_volume(struct output *output, struct error *error)
{
    const struct volume_format *format = output->format;
    return (!output->spool || empty_spool(output, error)) &&
           (!format->complete || format->complete(output->writer, error)) &&
           (output->staging.comm->rank != 0 || sidecar_write_record(&output->stored, error));
}

bool output_finish(struct output *output, bool ok, struct error *error)
{
    /* Agreeing first spares the ranks a long sync of what will be removed. */
    const struct comm *comm = output->staging.comm;
    ok = comm_agree(comm, ok, error) && check_whole(output, error) &&
         comm_agree(comm, write_picture(output, error), error) &&
         (!output->format || complete_volume(output, error));
    if (output->format && output->writer)
        ok = output->format->close(output->writer, ok, error);
    ok = staging_finish(&output->staging, ok, error);
    output_destroy(output);
    return ok;
}
