/* The small files beside an output, such as NAME.png and NAME.ini. One rank writes and syncs each.
 */
#pragma once

#include "io/output/picture.h"
#include "io/output/volume_format.h"

#include <stdio.h>

extern const struct product picture_product, record_product;

bool sidecar_write(const struct staging *staging, const struct product *product,
                   bool (*put)(FILE *, const void *), const void *content, struct error *error);
bool sidecar_write_text(const struct staging *staging, const struct product *product,
                        const char *text, struct error *error);
bool sidecar_write_picture(const struct staging *staging, const struct picture *picture,
                           struct error *error);
bool sidecar_write_record(const struct stored_volume *stored, struct error *error);

/* For pictures under other names. */
bool sidecar_is_our_picture(const char *path);
bool sidecar_put_picture(FILE *file, const void *picture);

/* The first bytes of a file, and then zeros. */
struct name sidecar_start(const char *path);
