#include "io/image_input/file_names.h"

#include "base/name.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static const char *const role_words[STACK_ROLES] = {
    [STACK_PROJECTIONS] = "",
    [STACK_FLATS] = "_flat_flats_flatfield_flatfields_white_whites_whitefield_ref_refs_refhst_ob_"
                    "openbeam_flatframe_flatframes_",
    [STACK_DARKS] = "_dark_darks_darkfield_darkfields_darkcurrent_darkframe_darkframes_darkend_"
                    "dc_df_di_drk_",
};

/* They say nothing of which scan a flat belongs to. */
static const char filler_words[] = "_field_fields_current_image_images_img_data_before_after_pre_"
                                   "frame_frames_post_start_end_mean_median_average_avg_";

bool file_name_is_image(const char *path)
{
    return name_ends_in(path, ".tif") || name_ends_in(path, ".tiff") || name_ends_in(path, ".edf");
}

enum kind { MARK, DIGIT, LETTER };

static enum kind kind_of(char character)
{
    const unsigned char byte = (unsigned char)character;
    return isdigit(byte) ? DIGIT : isalpha(byte) || !isascii(byte) ? LETTER : MARK;
}

bool file_name_is_mark(char character)
{
    return kind_of(character) == MARK;
}

/* "Scan2-Flat.TIF" gives "_scan_2_flat_", or with its numbers masked "_scan_#_flat_". */
static struct name words_of(const char *path, bool mask_numbers)
{
    const char *name = name_last(path);
    const size_t length =
        file_name_is_image(name) ? (size_t)(strrchr(name, '.') - name) : strlen(name);
    struct name words;
    char *to = words.text;
    *to++ = '_';
    for (size_t at = 0; at < size_min(length, NAME_MAX); at++) {
        const enum kind kind = kind_of(name[at]);
        const bool ends = at + 1 == length || kind_of(name[at + 1]) != kind;
        if (kind == MARK || (kind == DIGIT && mask_numbers && !ends))
            continue;
        *to++ = (char)(kind == DIGIT && mask_numbers ? '#' : tolower((unsigned char)name[at]));
        if (ends)
            *to++ = '_';
    }
    *to = 0;
    return words;
}

bool file_name_has_number(const char *path)
{
    return strpbrk(name_last(path), DIGITS);
}

size_t file_name_last_number(const char *path)
{
    size_t number = 0;
    for (char *digits = strpbrk(name_last(path), DIGITS); digits; digits = strpbrk(digits, DIGITS))
        number = strtoull(digits, &digits, 10);
    return number;
}

struct name file_name_first_part(const char *path)
{
    static const char ome[] = "_1.ome.tif", pco[] = "@0001.tif";
    const char *ending = name_ends_in(path, ome) ? ome : name_ends_in(path, pco) ? pco : NULL;
    if (!ending)
        return (struct name){""};
    const size_t stem = strlen(path) - strlen(ending);
    return name_printf("%.*s%s", (int)stem, path, strchr(path + stem, '.'));
}

bool file_names_match(const char *path, const char *other)
{
    return strcmp(words_of(path, true).text, words_of(other, true).text) == 0;
}

bool file_name_starts(const char *path, const char *other)
{
    const struct name start = words_of(path, false);
    return strncmp(start.text, words_of(other, false).text, strlen(start.text)) == 0;
}

/* A word starts at its underscore, and ends with the next. */
static size_t word_length(const char *word)
{
    return strcspn(word + 1, "_") + 2;
}

static bool has_word(const char *words, const char *word)
{
    return memmem(words, strlen(words), word, word_length(word));
}

bool file_name_has_any(const char *path, const char *words)
{
    const struct name own = words_of(path, false);
    for (const char *word = words; word && word[1]; word = strchr(word + 1, '_'))
        if (has_word(own.text, word))
            return true;
    return false;
}

static enum stack_role role_of_word(const char *word)
{
    return has_word(role_words[STACK_FLATS], word)   ? STACK_FLATS
           : has_word(role_words[STACK_DARKS], word) ? STACK_DARKS
                                                     : STACK_PROJECTIONS;
}

size_t file_name_role_words(const char *path)
{
    const struct name words = words_of(path, false);
    size_t count = 0;
    for (const char *word = words.text; word && word[1]; word = strchr(word + 1, '_'))
        count += role_of_word(word) != STACK_PROJECTIONS;
    return count;
}

/* Whether a number follows `start` in `words`, and is not their last if `more` is set. */
static bool is_numbered_in(const char *words, const char *start, bool more)
{
    const char *found = start[1] ? strstr(words, start) : NULL;
    const char *next = found ? found + strlen(start) - 1 : NULL;
    return next && kind_of(next[1]) == DIGIT && (!more || word_length(next) < strlen(next));
}

/* Without its role, fillers and counters, the name must be a part of the projections' or of their
 * folder's: scan2_flat_001 goes with scan2_0001, and not with scan1_0001. */
struct named_role file_name_role(const char *path, const char *projection)
{
    const struct name words = words_of(path, false), own = words_of(projection, false);
    const struct name folder = words_of(name_parent(projection).text, false);
    struct named_role named = {STACK_PROJECTIONS, true, ""};
    struct name rest = {"_"};
    bool counts = false;
    for (const char *word = words.text; word && word[1]; word = strchr(word + 1, '_')) {
        const enum stack_role role =
            has_word(own.text, word) ? STACK_PROJECTIONS : role_of_word(word);
        /* The 2 of flat_scan2 is no counter where the projections are scan1_0000. */
        const bool last = word_length(word) >= strlen(word) &&
                          !is_numbered_in(own.text, rest.text, true) &&
                          !is_numbered_in(folder.text, rest.text, false);
        if (role != STACK_PROJECTIONS) {
            if (named.role != STACK_DARKS) { /* "dark_ref" is a dark */
                named.role = role;
                memcpy(named.stem, word + 1, sizeof named.stem - 1);
            }
            counts = true;
        } else if (!has_word(filler_words, word) &&
                   !(kind_of(word[1]) == DIGIT && (counts || last))) {
            strncat(rest.text, word + 1, word_length(word) - 1);
            counts = false;
        }
    }
    named.is_sure = strstr(own.text, rest.text) || strstr(folder.text, rest.text);
    return named;
}
