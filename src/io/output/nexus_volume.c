/* A volume as one NeXus file. docs/output.md shows the tree. */
#include "base/memory.h"
#include "config.h"
#include "io/output/hdf5_writer.h"
#include "io/output/nexus.h"
#include "io/output/volume_format.h"

#include <stdlib.h>

#define DATA "/entry/data"
#define PROCESS "/entry/reconstruction"

/* Goes up when a reader of earlier files would misread the new ones. */
static const int FORMAT_VERSION = 1;

struct nexus_writer {
    const struct stored_volume *stored;
    struct hdf5_writer file;
    size_t offset, residuals_offset;
    double coordinates[]; /* room for the longest axis */
};

static void put_axes(struct hdf5_layout *layout, struct nexus_writer *writer)
{
    const struct volume_description *volume = writer->stored->volume;
    const struct series *series = volume->series;
    const char *const names[] = {series ? series->name : "z", "y", "x"};
    const size_t counts[] = {volume->nz, volume->ny, volume->nx};
    const double firsts[] = {volume->first_z, volume->first_y, volume->first_x};
    const double steps[] = {volume->voxel, -volume->voxel, volume->voxel};

    hdf5_put_text_attribute(layout, DATA, "axes", names, LENGTH_OF(names));
    for (int axis = 0; axis < (int)LENGTH_OF(names); axis++) {
        const struct name path = name_printf(DATA "/%s", names[axis]);
        for (size_t i = 0; i < counts[axis]; i++)
            writer->coordinates[i] = firsts[axis] + (double)i * steps[axis];
        if (series && axis == 0)
            hdf5_put_numbers(layout, path.text, series->values, counts[axis], series->units);
        else
            hdf5_put_numbers(layout, path.text, writer->coordinates, counts[axis],
                             volume->in_millimetres ? "mm" : "pixel");
        hdf5_put_typed_attribute(layout, DATA, name_printf("%s_indices", names[axis]).text,
                                 H5T_NATIVE_INT, &axis, 1);
    }
}

static void put_data(struct hdf5_layout *layout, struct nexus_writer *writer)
{
    const struct volume_description *volume = writer->stored->volume;
    const struct encoding *encoding = &writer->stored->encoding;
    hdf5_put_group(layout, DATA, "NXdata");
    hdf5_put_attribute(layout, DATA, "signal", "data");
    put_axes(layout, writer);
    if (encoding_is_scaled(encoding)) {
        /* NeXus adds the offset first, and then scales. */
        const double step = encoding_step(encoding);
        hdf5_put_number(layout, DATA "/data_scaling_factor", step, NULL);
        hdf5_put_number(layout, DATA "/data_offset", encoding->range.low / step, NULL);
    }

    writer->offset =
        hdf5_put_stack(layout, DATA "/data", encoding->type, volume->nz, volume->ny, volume->nx);
    hdf5_put_attribute(layout, DATA "/data", "units", volume_units(volume));
    hdf5_put_attribute(layout, DATA "/data", "long_name", volume_quantity(volume));
    hdf5_put_attribute(layout, DATA "/data", "interpretation", "image");
    if (volume->in_millimetres) {
        const float microns = (float)(volume->voxel * 1000);
        hdf5_put_typed_attribute(layout, DATA "/data", "element_size_um", H5T_NATIVE_FLOAT,
                                 (float[]){microns, microns, microns}, 3);
    }
}

static void put_parameter(struct hdf5_layout *layout, const char *process,
                          const struct parameter *parameter)
{
    const struct name path = name_printf("%s/parameters/%s", process, parameter->name);
    if (parameter->text)
        hdf5_put_text(layout, path.text, parameter->text);
    else if (parameter->count == 1)
        hdf5_put_number(layout, path.text, parameter->numbers[0], parameter->units);
    else
        hdf5_put_numbers(layout, path.text, parameter->numbers, parameter->count, parameter->units);
}

void nexus_put_entry(struct hdf5_layout *layout, const char *process,
                     const struct parameter *parameters, size_t count)
{
    hdf5_put_attribute(layout, "/", "NX_class", "NXroot");
    hdf5_put_attribute(layout, "/", "default", "entry");
    hdf5_put_typed_attribute(layout, "/", "format_version", H5T_NATIVE_INT, &FORMAT_VERSION, 1);
    hdf5_put_group(layout, "/entry", "NXentry");
    hdf5_put_attribute(layout, "/entry", "default", "data");

    hdf5_put_group(layout, process, "NXprocess");
    hdf5_put_text(layout, name_printf("%s/program", process).text, CREATOR);
    hdf5_put_text(layout, name_printf("%s/version", process).text, PACKAGE_VERSION);
    hdf5_put_group(layout, name_printf("%s/parameters", process).text, "NXparameters");
    for (size_t i = 0; i < count; i++)
        put_parameter(layout, process, &parameters[i]);
}

/* The first two have the names of NXtomoproc. */
static void put_provenance(struct hdf5_layout *layout, const struct stored_volume *stored)
{
    hdf5_put_text(layout, PROCESS "/date", stored->provenance.date);
    hdf5_put_text(layout, PROCESS "/parameters/raw_file", stored->volume->scan);
    hdf5_put_attribute(layout, "/", "identity", stored->provenance.identity.text);
}

static void lay_out(struct hdf5_layout *layout, void *context)
{
    struct nexus_writer *writer = context;
    const struct volume_description *volume = writer->stored->volume;
    nexus_put_entry(layout, PROCESS, volume->parameters, volume->parameter_count);
    put_provenance(layout, writer->stored);
    if (volume->residual_count)
        writer->residuals_offset =
            hdf5_put_blank_numbers(layout, PROCESS "/residuals", volume->residual_count);
    put_data(layout, writer);
}

static void *open_writer(const struct stored_volume *stored, struct error *error)
{
    const struct volume_description *volume = stored->volume;
    const size_t longest = size_max(volume->nz, size_max(volume->ny, volume->nx));
    struct nexus_writer *writer = memory_alloc(1, sizeof *writer + longest * sizeof(double), error);
    if (comm_agree(stored->staging->comm, writer, error) && writer) {
        writer->stored = stored;
        if (stored->reopens
                ? hdf5_writer_reopen(&writer->file, stored->staging, error)
                : hdf5_writer_open(&writer->file, stored->staging,
                                   volume->nz * stored_slice_bytes(stored), lay_out, writer, error))
            return writer;
    }
    free(writer);
    return NULL;
}

struct nexus_slice {
    const struct nexus_writer *writer;
    size_t offset;
};

static bool put_piece(void *context, struct range rows, const void *samples, struct error *error)
{
    const struct nexus_slice *slice = context;
    const size_t row_bytes = stored_row_bytes(slice->writer->stored);
    return hdf5_writer_write(&slice->writer->file, samples, range_length(rows) * row_bytes,
                             slice->offset + rows.begin * row_bytes, error);
}

static bool write_slice(void *context, size_t slice, const struct sample_source *source,
                        struct error *error)
{
    const struct nexus_writer *writer = context;
    struct nexus_slice place = {writer,
                                writer->offset + slice * stored_slice_bytes(writer->stored)};
    return sample_source_pour(source, writer->stored->volume->ny, put_piece, &place, error);
}

static void remember(void *context, struct ledger *ledger)
{
    struct nexus_writer *writer = context;
    writer->offset = (size_t)ledger_peak(ledger, (double)writer->offset);
    writer->residuals_offset = (size_t)ledger_peak(ledger, (double)writer->residuals_offset);
}

static bool check_slice(const struct stored_volume *stored, const char *path, size_t slice,
                        struct error *error)
{
    /* HDF5 opens no file that is shorter than its superblock says. */
    (void)stored, (void)slice;
    return hdf5_product.is_ours(path) || stored_refuse_lost(path, error);
}

static bool has_identity(const struct stored_volume *stored, const char *path)
{
    return hdf5_has_mark(path, "identity", stored->provenance.identity.text);
}

static bool complete(void *context, struct error *error)
{
    const struct nexus_writer *writer = context;
    const struct volume_description *volume = writer->stored->volume;
    return writer->stored->staging->comm->rank != 0 ||
           hdf5_writer_write(&writer->file, volume->residuals,
                             volume->residual_count * sizeof(double), writer->residuals_offset,
                             error);
}

static bool close_writer(void *context, bool ok, struct error *error)
{
    struct nexus_writer *writer = context;
    ok = hdf5_writer_close(&writer->file, ok, error);
    free(writer);
    return ok;
}

const struct volume_format nexus_volume_format = {.product = &hdf5_product,
                                                  .accepts = hdf5_writer_accepts,
                                                  .open = open_writer,
                                                  .write_slice = write_slice,
                                                  .remember = remember,
                                                  .check_slice = check_slice,
                                                  .has_identity = has_identity,
                                                  .complete = complete,
                                                  .close = close_writer};
