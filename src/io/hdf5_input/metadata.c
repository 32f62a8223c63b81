#include "io/hdf5_input/metadata.h"

#include "base/memory.h"
#include "io/angles.h"
#include "io/hdf5_input/storage.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_TEXTS = 8 };

/* The micro sign and the Greek letter are different characters. */
static const struct {
    enum quantity quantity;
    const char *spellings; /* each between bars */
    double size;
} known_units[] = {
    {QUANTITY_LENGTH, "|m|meter|meters|metre|metres|", 1e3},
    {QUANTITY_LENGTH, "|cm|centimeter|centimeters|centimetre|centimetres|", 10},
    {QUANTITY_LENGTH, "|mm|millimeter|millimeters|millimetre|millimetres|", 1},
    {QUANTITY_LENGTH,
     "|um|\u00B5m|\u03BCm|micron|microns|micrometer|micrometers|micrometre|micrometres|", 1e-3},
    {QUANTITY_LENGTH, "|nm|nanometer|nanometers|nanometre|nanometres|", 1e-6},
    {QUANTITY_ENERGY, "|keV|kiloelectron_volt|", 1},
    {QUANTITY_ENERGY, "|eV|electron_volt|", 1e-3},
    {QUANTITY_ENERGY, "|J|joule|", 1 / 1.602176634e-16},
    {QUANTITY_TIME, "|s|sec|second|seconds|", 1},
    {QUANTITY_TIME, "|ms|millisecond|milliseconds|", 1e-3},
    {QUANTITY_TIME, "|us|\u00B5s|\u03BCs|microsecond|microseconds|", 1e-6},
    {QUANTITY_CURRENT, "|A|ampere|amperes|", 1},
    {QUANTITY_CURRENT, "|mA|milliampere|milliamperes|", 1e-3},
};

static void append_text(struct name *joined, const char *text, size_t most)
{
    size_t length = strnlen(text, most);
    for (; length > 0 && *text == ' '; length--)
        text++;
    while (length > 0 && text[length - 1] == ' ')
        length--;
    *joined = name_printf("%s%s%.*s", joined->text, *joined->text ? ":" : "", (int)length, text);
}

/* Of an attribute or a dataset. */
static struct name read_text(hid_t object)
{
    const bool attribute = H5Iget_type(object) == H5I_ATTR;
    SCOPED const hid_t type = attribute ? H5Aget_type(object) : H5Dget_type(object);
    SCOPED const hid_t space = attribute ? H5Aget_space(object) : H5Dget_space(object);
    const size_t count = (size_t)H5Sget_simple_extent_npoints(space), size = H5Tget_size(type);
    struct name joined = {""};
    union {
        char fixed[MOST_TEXTS * sizeof joined];
        char *variable[MOST_TEXTS];
    } texts;
    if (H5Tget_class(type) != H5T_STRING || count > MOST_TEXTS || size > sizeof joined ||
        (attribute ? H5Aread(object, type, &texts)
                   : H5Dread(object, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, &texts)) < 0)
        return joined;
    for (size_t item = 0; item < count; item++) {
        if (H5Tis_variable_str(type) <= 0) {
            append_text(&joined, texts.fixed + item * size, size);
        } else if (texts.variable[item]) {
            append_text(&joined, texts.variable[item], sizeof joined);
            H5free_memory(texts.variable[item]);
        }
    }
    return joined;
}

struct name metadata_attribute(hid_t place, const char *path, const char *attribute)
{
    SCOPED const hid_t holder = H5Aopen_by_name(place, path, attribute, H5P_DEFAULT, H5P_DEFAULT);
    return read_text(holder);
}

bool metadata_attribute_numbers(hid_t place, const char *path, const char *attribute,
                                double *numbers, size_t count)
{
    SCOPED const hid_t holder = H5Aopen_by_name(place, path, attribute, H5P_DEFAULT, H5P_DEFAULT);
    SCOPED const hid_t space = H5Aget_space(holder);
    return H5Sget_simple_extent_npoints(space) == (hssize_t)count &&
           H5Aread(holder, H5T_NATIVE_DOUBLE, numbers) >= 0;
}

struct name metadata_text(hid_t place, const char *path)
{
    SCOPED const hid_t dataset = H5Dopen2(place, path, H5P_DEFAULT);
    return read_text(dataset);
}

static bool check_list(hid_t dataset, size_t *count, struct error *error)
{
    SCOPED const hid_t space = H5Dget_space(dataset), type = H5Dget_type(dataset);
    const struct dataset_extent extent = extent_of_space(space);
    *count = (size_t)H5Sget_simple_extent_npoints(space);
    int long_axes = 0;
    for (int axis = 0; axis < extent.rank; axis++)
        long_axes += extent.sizes[axis] > 1;
    const H5T_class_t kind = H5Tget_class(type);
    if (long_axes > 1 || (kind != H5T_INTEGER && kind != H5T_FLOAT && kind != H5T_ENUM))
        return BAD_INPUT(error, "%s is not a list of numbers", object_title(dataset).text);
    if (*count > MAX_VIEWS)
        return BAD_INPUT(error, "%s has %zu values; the limit is %zu", object_title(dataset).text,
                         *count, MAX_VIEWS);
    return true;
}

static double *read_numbers(hid_t dataset, const char *path, size_t count, struct error *error)
{
    struct packing packing;
    if (count > 0 && !storage_check_whole(dataset, &packing, error))
        return NULL;
    double *numbers = memory_alloc(count, sizeof *numbers, error);
    if (!numbers)
        return NULL;
    driver_take_failure();
    const bool read =
        H5Dread(dataset, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, numbers) >= 0;
    const int failure = driver_take_failure();
    if (read && !failure)
        return numbers;
    error_set(error, STATUS_BAD_INPUT, "cannot read %s: %s", path,
              failure ? strerror(failure) : object_failure().text);
    free(numbers);
    return NULL;
}

double *metadata_numbers(hid_t place, const char *path, size_t *count, struct error *error)
{
    SCOPED const hid_t dataset = object_open_dataset(place, path, error);
    if (dataset < 0 || !check_list(dataset, count, error))
        return NULL;
    return read_numbers(dataset, path, *count, error);
}

void *metadata_table(hid_t place, const char *path, size_t views, size_t columns,
                     struct error *error)
{
    SCOPED const hid_t dataset = object_open_dataset(place, path, error);
    if (dataset < 0)
        return NULL;
    const struct dataset_extent extent = extent_of_dataset(dataset);
    if (extent.rank == 2 && extent.sizes[0] == views && extent.sizes[1] == columns)
        return read_numbers(dataset, path, views * columns, error);
    error_set(error, STATUS_BAD_INPUT, "%s must have %zu numbers for each of the %zu projections",
              path, columns, views);
    return NULL;
}

double metadata_number(hid_t place, const char *path)
{
    struct error ignored;
    size_t count;
    double *numbers = metadata_numbers(place, path, &count, &ignored);
    double number = numbers && count > 0 ? numbers[0] : NAN;
    for (size_t item = 1; numbers && item < count; item++)
        if (numbers[item] != number)
            number = NAN;
    free(numbers);
    return number;
}

static struct name unit_name(hid_t place, const char *path)
{
    const struct name units = metadata_attribute(place, path, "units");
    return *units.text ? units : metadata_attribute(place, path, "unit");
}

double metadata_unit(hid_t place, const char *path, enum quantity quantity)
{
    const struct name name = unit_name(place, path);
    for (size_t item = 0; item < LENGTH_OF(known_units); item++)
        if (known_units[item].quantity == quantity &&
            name_is_among(name.text, known_units[item].spellings))
            return known_units[item].size;
    return 0;
}

static double positive_amount(hid_t place, const char *path, enum quantity quantity)
{
    const double amount = metadata_number(place, path) * metadata_unit(place, path, quantity);
    return isfinite(amount) && amount > 0 ? amount : 0;
}

double metadata_millimetres(hid_t place, const char *path)
{
    return positive_amount(place, path, QUANTITY_LENGTH);
}

double metadata_kev(hid_t place, const char *path)
{
    return positive_amount(place, path, QUANTITY_ENERGY);
}

bool metadata_angle_unit(hid_t place, const char *path, double *degrees, struct error *error)
{
    const struct name name = unit_name(place, path);
    *degrees = angles_unit(name.text);
    return *degrees > 0 || !*name.text ||
           BAD_INPUT(error, "the unit of %s is \"%s\", not degrees or radians; give --angles", path,
                     name.text);
}

bool metadata_to_degrees(double *angles, size_t count, double unit, const char *path,
                         struct error *error)
{
    if (angles_span(angles, count) == 0)
        return BAD_INPUT(error, "every angle from %s is %g; give --angles", path,
                         fmin(angles[0], angles[count - 1]));
    return angles_to_degrees(angles, count, unit, path, "set its units attribute, or give --angles",
                             error);
}
