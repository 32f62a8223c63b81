/* The texts and numbers that describe a scan. */
#pragma once

#include "io/hdf5_input/objects.h"

/* Both give "" where there is no text. Blanks around it go, and a list is joined with colons. */
struct name metadata_attribute(hid_t place, const char *path, const char *attribute);
struct name metadata_text(hid_t place, const char *path);

/* False unless the attribute holds exactly this many. */
bool metadata_attribute_numbers(hid_t place, const char *path, const char *attribute,
                                double *numbers, size_t count);

/* A dataset of one number or a list of them, for the caller to free. */
double *metadata_numbers(hid_t place, const char *path, size_t *count, struct error *error);

/* The same of a table with a line of doubles for each view. */
void *metadata_table(hid_t place, const char *path, size_t views, size_t columns,
                     struct error *error);

/* NaN unless the dataset holds one number, once or repeated. */
double metadata_number(hid_t place, const char *path);

/* The size of the dataset's unit in mm, keV, seconds or amperes; 0 if it has none of that kind. */
enum quantity { QUANTITY_LENGTH, QUANTITY_ENERGY, QUANTITY_TIME, QUANTITY_CURRENT };
double metadata_unit(hid_t place, const char *path, enum quantity quantity);

/* 0 unless the dataset holds a positive length, or energy, with its unit. */
double metadata_millimetres(hid_t place, const char *path);
double metadata_kev(hid_t place, const char *path);

/* The degrees in one of the dataset's units; 0 if it names none. */
bool metadata_angle_unit(hid_t place, const char *path, double *degrees, struct error *error);

/* Turns a scan's angles into degrees. Without a unit they must speak for themselves. */
bool metadata_to_degrees(double *angles, size_t count, double unit, const char *path,
                         struct error *error);
