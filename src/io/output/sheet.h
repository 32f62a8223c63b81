/* The slices of a series side by side, each under its label. */
#pragma once

#include "io/output.h"
#include "io/output/picture.h"

/* Release it with free(). */
struct sheet;

/* The volume must outlast it. */
struct sheet *sheet_create(const struct volume_description *volume, struct error *error);

/* Many threads may call it at a time, for different slices. */
void sheet_take(struct sheet *sheet, size_t slice, struct range rows, const float *values);

/* Collective. Joins what the ranks took, on rank 0. */
void sheet_join(struct sheet *sheet, const struct comm *comm);

bool sheet_draw(const struct sheet *sheet, struct picture *picture, struct error *error);
