/* What the names of image files say: their numbers, and whether they are flats or darks. Letter
 * case and the marks between words and numbers do not matter. */
#pragma once

#include "base/name.h"
#include "io/scan.h"

#define DIGITS "0123456789"

/* Whether a character is neither a letter nor a digit. */
bool file_name_is_mark(char character);

bool file_name_is_image(const char *path);
bool file_name_has_number(const char *path);
size_t file_name_last_number(const char *path); /* 0 if it has none */

/* `words` has each between underscores, as "_before_pre_". */
bool file_name_has_any(const char *path, const char *words);

/* Whether two names differ in their numbers only. */
bool file_names_match(const char *path, const char *other);

/* Whether the words of one name start the other, as `stack` starts `stack_1`. */
bool file_name_starts(const char *path, const char *other);

/* The file that a camera's program wrote before this one, if this is the second of a split stack:
 * scan.tif for scan@0001.tif, and scan.ome.tif for scan_1.ome.tif. Else "". */
struct name file_name_first_part(const char *path);

/* How many words such as "flat" and "dark" a name has. */
size_t file_name_role_words(const char *path);

struct named_role {
    enum stack_role role; /* STACK_PROJECTIONS if the name has no such word */
    bool is_sure;         /* nothing else in the name points to another scan */
    char stem[3];         /* how that word starts: alike for "flats" and "flatfield" */
};

/* What a file or folder is to the scan that `projection` belongs to, which may be "". */
struct named_role file_name_role(const char *path, const char *projection);
