/* A volume as PyHST writes it: bare float32 in NAME.vol, and its sizes in NAME.vol.info. */
#include "base/file.h"
#include "base/memory.h"
#include "config.h"
#include "io/output/extremes.h"
#include "io/output/sidecars.h"
#include "io/output/volume_format.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define INFO_SUFFIX ".info"
#define INFO_MARK "\nSoftware = " CREATOR " "

struct raw_writer {
    const struct stored_volume *stored;
    struct shared_file file;
    struct extremes extremes;
};

static size_t side_in(const char *info, const char *key)
{
    const char *line = strstr(info, key);
    return line ? strtoul(line + strlen(key), NULL, 10) : 0;
}

static bool is_our_info(const char *path)
{
    return strstr(sidecar_start(path).text, INFO_MARK);
}

/* Bare values can carry no mark, so their description must be ours, and must fit them. */
static bool is_ours(const char *path)
{
    const struct name info = sidecar_start(name_printf("%s" INFO_SUFFIX, path).text);
    const size_t values = side_in(info.text, "NUM_X =") * side_in(info.text, "NUM_Y =") *
                          side_in(info.text, "NUM_Z =");
    struct stat status;
    return strstr(info.text, INFO_MARK) && stat(path, &status) == 0 &&
           (size_t)status.st_size == values * sizeof(float);
}

static const struct product raw_product = {.suffix = "", .is_ours = is_ours};
static const struct product info_product = {.suffix = INFO_SUFFIX, .is_ours = is_our_info};

static bool accepts(const char *path)
{
    return name_ends_in(path, ".vol");
}

/* `complete` has synced the file. */
static bool close_writer(void *context, bool ok, struct error *error)
{
    (void)error;
    struct raw_writer *writer = context;
    shared_file_close(&writer->file);
    free(writer);
    return ok;
}

static size_t file_bytes(const struct stored_volume *stored)
{
    return stored->volume->nz * stored_slice_bytes(stored);
}

/* If the file grew with its slices, a later one would hide a cut behind a hole. */
static bool set_length(const struct raw_writer *writer, struct error *error)
{
    const struct staging *staging = writer->stored->staging;
    return staging->comm->rank != 0 ||
           ftruncate(writer->file.descriptor, (off_t)file_bytes(writer->stored)) == 0 ||
           staging_write_failure(staging, error);
}

static void *open_writer(const struct stored_volume *stored, struct error *error)
{
    struct raw_writer *writer = memory_alloc(1, sizeof *writer, error);
    if (writer)
        *writer = (struct raw_writer){stored, NO_SHARED_FILE, NO_EXTREMES};
    const bool ok = writer &&
                    staging_open_file(stored->staging, &raw_product, &writer->file, error) &&
                    set_length(writer, error);
    if (comm_agree(stored->staging->comm, ok, error))
        return writer;
    if (writer)
        close_writer(writer, false, error);
    return NULL;
}

struct raw_slice {
    struct raw_writer *writer;
    size_t offset;
};

static bool put_piece(void *context, struct range rows, const void *floats, struct error *error)
{
    const struct raw_slice *slice = context;
    const struct stored_volume *stored = slice->writer->stored;
    const size_t row_bytes = stored_row_bytes(stored);
    extremes_take(&slice->writer->extremes, floats, range_length(rows) * stored->volume->nx);
    return shared_file_fill(&slice->writer->file, staging_name(stored->staging), floats,
                            range_length(rows) * row_bytes, slice->offset + rows.begin * row_bytes,
                            error);
}

static bool write_slice(void *context, size_t slice, const struct sample_source *source,
                        struct error *error)
{
    struct raw_writer *writer = context;
    struct raw_slice place = {writer, slice * stored_slice_bytes(writer->stored)};
    return sample_source_pour(source, writer->stored->volume->ny, put_piece, &place, error);
}

static void remember(void *context, struct ledger *ledger)
{
    extremes_remember(&((struct raw_writer *)context)->extremes, ledger);
}

static bool check_slice(const struct stored_volume *stored, const char *path, size_t slice,
                        struct error *error)
{
    (void)slice;
    return stored_check_length(path, file_bytes(stored), error);
}

/* Bare values can hold no identity, so theirs in the .info file goes with a digest of them. */
static struct name identity_lines(const struct stored_volume *stored, const char *path)
{
    return name_printf("\nIdentity = %s\nSamples = %s\n", stored->provenance.identity.text,
                       identity_digest_samples(path).text);
}

static bool has_identity(const struct stored_volume *stored, const char *path)
{
    return strstr(sidecar_start(name_printf("%s" INFO_SUFFIX, path).text).text,
                  identity_lines(stored, path).text);
}

/* Readers cut the file at each line's end and at each equals sign. */
static struct name as_value(const char *text)
{
    struct name value = name_printf("%s", text);
    for (char *letter = value.text; *letter; letter++)
        if (*letter == '=' || !isascii(*letter) || !isprint(*letter))
            *letter = '?';
    return value;
}

struct info {
    const struct stored_volume *stored;
    struct value_range values;
};

static bool put_info(FILE *file, const void *content)
{
    const struct info *info = content;
    const struct stored_volume *stored = info->stored;
    const struct volume_description *volume = stored->volume;
    fprintf(file, "! PyHST_SLAVE VOLUME INFO FILE\nNUM_X = %zu\nNUM_Y = %zu\nNUM_Z = %zu\n",
            volume->nx, volume->ny, volume->nz);
    if (volume->in_millimetres)
        fprintf(file, "voxelSize = %.12g\n", volume->voxel * 1000);
    fprintf(file,
            "BYTEORDER = %s\nValMin = %.9g\nValMax = %.9g\nValUnit = %s" INFO_MARK PACKAGE_VERSION,
            BYTE_ORDER == LITTLE_ENDIAN ? "LOWBYTEFIRST" : "HIGHBYTEFIRST", info->values.low,
            info->values.high, volume_units(volume));
    fprintf(file, "%sDate = %s\nScan = %s\n",
            identity_lines(stored, staging_path(stored->staging, &raw_product).text).text,
            stored->provenance.date, as_value(volume->scan).text);
    return !ferror(file);
}

static bool complete(void *context, struct error *error)
{
    const struct raw_writer *writer = context;
    const struct staging *staging = writer->stored->staging;
    /* Rank 0 is about to read samples of what all ranks wrote. */
    const bool synced = shared_file_sync(&writer->file) || staging_write_failure(staging, error);
    if (!comm_agree(staging->comm, synced, error))
        return false;
    const struct info info = {writer->stored, extremes_join(&writer->extremes, staging->comm)};
    return staging->comm->rank != 0 ||
           sidecar_write(staging, &info_product, put_info, &info, error);
}

const struct volume_format raw_volume_format = {.product = &raw_product,
                                                .companion = &info_product,
                                                .floats_only = true,
                                                .accepts = accepts,
                                                .open = open_writer,
                                                .write_slice = write_slice,
                                                .remember = remember,
                                                .check_slice = check_slice,
                                                .has_identity = has_identity,
                                                .complete = complete,
                                                .close = close_writer};
