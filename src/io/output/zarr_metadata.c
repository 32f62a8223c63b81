/* The JSON files of an OME-Zarr. json_pack fails on a NULL part, so failures reach the top. */
#include "io/output/zarr.h"

#include "config.h"

#include <endian.h>
#include <fcntl.h>
#include <float.h>
#include <jansson.h>
#include <math.h>
#include <string.h>
#include <sys/stat.h>

/* Gives up the array if the item cannot be added. */
static json_t *append(json_t *array, json_t *item)
{
    if (json_array_append_new(array, item) == 0)
        return array;
    json_decref(array);
    return NULL;
}

static json_t *set(json_t *object, const char *key, json_t *value)
{
    if (json_object_set_new(object, key, value) == 0)
        return object;
    json_decref(object);
    return NULL;
}

static json_t *numbers_json(const double *numbers, size_t count)
{
    json_t *array = json_array();
    for (size_t i = 0; i < count; i++)
        array = append(array, isfinite(numbers[i]) ? json_real(numbers[i]) : json_null());
    return array;
}

static json_t *sizes_json(const size_t sizes[ZARR_AXES])
{
    return json_pack("[III]", (json_int_t)sizes[0], (json_int_t)sizes[1], (json_int_t)sizes[2]);
}

/* JSON holds only UTF-8, which a path need not be. The .ini file has the exact bytes. */
static json_t *text_json(const char *text)
{
    json_t *string = json_string(text);
    if (string)
        return string;
    struct name ascii = name_printf("%s", text);
    for (char *letter = ascii.text; *letter; letter++)
        if (*letter & 0x80)
            *letter = '?';
    return json_string(ascii.text);
}

static json_t *parameter_json(const struct parameter *parameter)
{
    if (parameter->text)
        return text_json(parameter->text);
    json_t *value = parameter->count == 1 ? json_real(parameter->numbers[0])
                                          : numbers_json(parameter->numbers, parameter->count);
    return parameter->units ? json_pack("{so ss}", "value", value, "units", parameter->units)
                            : value;
}

static json_t *run_json(const struct stored_volume *stored)
{
    const struct volume_description *volume = stored->volume;
    json_t *parameters = json_object();
    for (size_t i = 0; i < volume->parameter_count; i++)
        parameters =
            set(parameters, volume->parameters[i].name, parameter_json(&volume->parameters[i]));
    json_t *run =
        json_pack("{ss ss ss so}", "version", PACKAGE_VERSION, "quantity", volume_quantity(volume),
                  "units", volume_units(volume), "parameters", parameters);
    run = set(run, "scan", text_json(volume->scan));
    run = set(run, "date", json_string(stored->provenance.date));
    run = set(run, "identity", json_string(stored->provenance.identity.text));
    if (encoding_is_scaled(&stored->encoding)) {
        run = set(run, "scale_factor", json_real(encoding_step(&stored->encoding)));
        run = set(run, "add_offset", json_real(stored->encoding.range.low));
    }
    if (volume->residual_count)
        run = set(run, "residuals", numbers_json(volume->residuals, volume->residual_count));
    return run;
}

static json_t *space_axis(const struct volume_description *volume, const char *name)
{
    return json_pack("{ss ss ss*}", "name", name, "type", "space", "unit",
                     volume->in_millimetres ? "millimeter" : NULL);
}

/* Viewers take a scale to be positive, so y has the opposite sign to ours. */
static json_t *dataset_json(const struct volume_description *volume, const struct zarr_level *level)
{
    const double firsts[] = {volume->first_z, -volume->first_y, volume->first_x};
    double scale[ZARR_AXES] = {1}, translation[ZARR_AXES] = {0};
    for (int axis = volume->series ? ZARR_Y : ZARR_Z; axis < ZARR_AXES; axis++) {
        scale[axis] = volume->voxel * (double)level->joined[axis];
        translation[axis] = firsts[axis] + (scale[axis] - volume->voxel) / 2;
    }
    return json_pack("{ss s[{ss so} {ss so}]}", "path", name_printf("%zu", level->number).text,
                     "coordinateTransformations", "type", "scale", "scale",
                     numbers_json(scale, ZARR_AXES), "type", "translation", "translation",
                     numbers_json(translation, ZARR_AXES));
}

static json_t *attributes_json(const struct zarr *zarr)
{
    const struct volume_description *volume = zarr->stored->volume;
    json_t *datasets = json_array();
    for (size_t number = 0; number < zarr->level_count; number++)
        datasets = append(datasets, dataset_json(volume, &zarr->levels[number]));
    json_t *first_axis =
        volume->series ? json_pack("{ss}", "name", volume->series->name) : space_axis(volume, "z");
    return json_pack("{s[{ss ss ss s[ooo] so}] so}", "multiscales", "version", "0.4", "name",
                     volume_quantity(volume), "type", "mean", "axes", first_axis,
                     space_axis(volume, "y"), space_axis(volume, "x"), "datasets", datasets,
                     CREATOR, run_json(zarr->stored));
}

static json_t *array_json(const struct zarr *zarr, const struct zarr_level *level)
{
    const enum sample_type type = zarr->stored->encoding.type;
    const char *order = BYTE_ORDER == LITTLE_ENDIAN ? "<" : ">";
    const struct name dtype = name_printf("%s%c%zu", type == SAMPLE_UINT8 ? "|" : order,
                                          type == SAMPLE_FLOAT32 ? 'f' : 'u', sample_size(type));
    return json_pack("{si so so ss sn sn si ss ss}", "zarr_format", 2, "shape",
                     sizes_json(level->sides), "chunks", sizes_json(level->chunk), "dtype",
                     dtype.text, "compressor", "filters", "fill_value", 0, "order", "C",
                     "dimension_separator", "/");
}

/* Releases the JSON. */
static bool write_json(const struct zarr *zarr, const char *name, json_t *json, struct error *error)
{
    if (!json)
        return FAILURE(error, "out of host memory");
    const struct staging *staging = zarr->stored->staging;
    const int descriptor =
        openat(zarr->folder, name, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, DEFFILEMODE);
    const bool ok = (descriptor >= 0 && json_dumpfd(json, descriptor,
                                                    JSON_INDENT(2) | JSON_ENSURE_ASCII |
                                                        JSON_REAL_PRECISION(DBL_DIG)) == 0) ||
                    staging_write_failure(staging, error);
    json_decref(json);
    return staging_close(staging, descriptor, ok, error);
}

bool zarr_write_metadata(const struct zarr *zarr, struct error *error)
{
    bool ok = write_json(zarr, ".zgroup", json_pack("{si}", "zarr_format", 2), error) &&
              write_json(zarr, ".zattrs", attributes_json(zarr), error);
    for (size_t number = 0; ok && number < zarr->level_count; number++)
        ok = write_json(zarr, name_printf("%zu/.zarray", number).text,
                        array_json(zarr, &zarr->levels[number]), error);
    return ok;
}

/* NULL if there are none. */
static json_t *load_attributes(const char *folder)
{
    const struct name path = name_printf("%s/.zattrs", folder);
    struct stat status;
    return lstat(path.text, &status) == 0 && S_ISREG(status.st_mode)
               ? json_load_file(path.text, 0, NULL)
               : NULL;
}

bool zarr_is_ours(const char *folder)
{
    json_t *attributes = load_attributes(folder);
    const bool ours = json_is_object(json_object_get(attributes, CREATOR));
    json_decref(attributes);
    return ours;
}

bool zarr_has_identity(const struct stored_volume *stored, const char *folder)
{
    json_t *attributes = load_attributes(folder);
    const char *identity;
    const bool has = json_unpack(attributes, "{s{ss}}", CREATOR, "identity", &identity) == 0 &&
                     strcmp(identity, stored->provenance.identity.text) == 0;
    json_decref(attributes);
    return has;
}
