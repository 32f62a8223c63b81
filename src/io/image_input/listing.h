/* The images and subfolders at a path. */
#pragma once

#include "base/name.h"
#include "base/path_list.h"

/* Hidden files, and those that are not named as images, are strays. It starts as zeros. */
struct listing {
    struct path_list images, folders;
    struct name parameters; /* a scanner's own file */
};

bool listing_is_folder(const char *path);

/* A pattern is a path such as p*.tif that is no file's name. */
bool listing_is_folder_or_pattern(const char *path);

/* The path is a folder, a pattern or one file. Clear the listing even on failure. */
bool listing_read(const char *path, struct listing *listing, struct error *error);
bool listing_read_folder(const char *folder, struct listing *listing, struct error *error);

/* The same, but a folder that is closed to us holds nothing. */
bool listing_search_folder(const char *folder, struct listing *listing, struct error *error);

void listing_clear(struct listing *listing);

/* Says that the path gave no image, and returns false. */
bool listing_refuse_empty(const char *path, struct error *error);
