#include "io/output/identity.h"

#include "base/memory.h"
#include "base/name.h"
#include "base/random.h"
#include "io/text_file.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define INPUT_KEY "input"
#define MOST_RECORD_BYTES (16 * MIB)

enum { MOST_ENTRIES = 512 };

/* The samples are shared among all the inputs, so that many files take no longer than one. */
enum { SAMPLES = 16, SAMPLE_BYTES = 1024 };

/* Its multiples spread evenly over a file, yet fall in step with no frame's length. */
static const double GOLDEN_SECTION = 0.6180339887498949;

static struct random stamp_text(struct random stamp, const char *text)
{
    for (const char *letter = text; *letter; letter++)
        stamp = random_branch(stamp, (unsigned char)*letter);
    return stamp;
}

static struct digest digest_of(uint64_t number)
{
    struct digest digest;
    snprintf(digest.text, sizeof digest.text, "%016" PRIx64, number);
    return digest;
}

/* The folder is left out, so that a scan may be mounted elsewhere or copied with its times. */
static struct random stamp_file(struct random stamp, const char *path, const struct stat *status)
{
    stamp = stamp_text(stamp, name_last(path));
    stamp = random_branch(stamp, (uint64_t)status->st_size);
    stamp = random_branch(stamp, (uint64_t)status->st_mtim.tv_sec);
    return random_branch(stamp, (uint64_t)status->st_mtim.tv_nsec);
}

/* Adds the block that begins at `share` of the file's length. A pipe is left unopened. */
static struct random stamp_sample(struct random stamp, const char *path, double share)
{
    struct stat status;
    const int descriptor =
        stat(path, &status) == 0 && S_ISREG(status.st_mode) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (descriptor < 0)
        return stamp;
    unsigned char block[SAMPLE_BYTES];
    const ssize_t bytes =
        pread(descriptor, block, sizeof block, (off_t)(share * (double)status.st_size));
    close(descriptor);
    for (ssize_t i = 0; i < bytes; i++)
        stamp = random_branch(stamp, block[i]);
    return stamp;
}

static struct random stamp_samples(struct random stamp, const char *const *paths, size_t count)
{
    for (size_t i = 0; count > 0 && i < SAMPLES; i++)
        stamp = stamp_sample(stamp, paths[i * count / SAMPLES],
                             fmod((double)(i + 1) * GOLDEN_SECTION, 1));
    return stamp;
}

struct digest identity_digest_samples(const char *path)
{
    return digest_of(stamp_samples((struct random){0}, &path, 1).state);
}

char *identity_create(const struct output_target *target, const struct volume_description *volume,
                      struct error *error)
{
    struct random stamp = {0};
    struct stat status;
    for (size_t i = 0; i < target->input_count; i++)
        if (stat(target->inputs[i], &status) == 0 && !S_ISDIR(status.st_mode))
            stamp = stamp_file(stamp, target->inputs[i], &status);
    stamp = stamp_samples(stamp, target->inputs, target->input_count);
    return memory_printf(error, "%s; " INPUT_KEY " = %s\n", volume->record,
                         digest_of(stamp.state).text);
}

/* What a run found replaces what it was asked as the value used: so `auto` equals the centre found.
 */
struct entry {
    const char *name, *asked, *used;
};

struct entries {
    const char *version, *command; /* from the first two lines; NULL if the text is no record */
    struct entry items[MOST_ENTRIES];
    size_t count;
};

static size_t find(const struct entries *entries, const char *name)
{
    size_t place = 0;
    while (place < entries->count && strcmp(entries->items[place].name, name) != 0)
        place++;
    return place;
}

static struct entry entry_of(const struct entries *entries, const char *name)
{
    const size_t place = find(entries, name);
    return place < entries->count ? entries->items[place]
                                  : (struct entry){name, "not given", "not given"};
}

/* Cuts the word after the program's name out of a line, which may be NULL. */
static const char *word_after_program(char *line)
{
    char *word = line ? strstr(line, "raysum ") : NULL;
    if (!word)
        return NULL;
    word += strlen("raysum ");
    return strsep(&word, " ");
}

static void parse(struct entries *entries, char *text)
{
    entries->version = word_after_program(text_next_line(&text));
    entries->command = word_after_program(text_next_line(&text));
    entries->count = 0;
    for (char *line; entries->count < MOST_ENTRIES && (line = text_next_line(&text));) {
        char *name = line + strspn(line, "; "), *equals = strstr(name, " = ");
        if (!equals)
            continue;
        *equals = '\0';
        for (char *underscore = name; (underscore = strchr(underscore, '_'));)
            *underscore = '-';
        const bool is_input = strcmp(name, INPUT_KEY) == 0;
        struct entry entry = entry_of(entries, name);
        entry.used = equals + strlen(" = ");
        if (name == line || is_input)
            entry.asked = entry.used;
        const size_t place = find(entries, name);
        entries->items[place] = entry;
        entries->count = size_max(entries->count, place + 1);
        if (is_input)
            return;
    }
}

bool identity_digest(const char *identity, const struct volume_description *volume,
                     struct digest *digest, struct error *error)
{
    char *text = memory_printf(error, "%s", identity);
    if (!text)
        return false;
    struct entries entries;
    parse(&entries, text);
    const struct random job =
        stamp_text(stamp_text((struct random){0}, entries.version), entries.command);
    /* A sum, as an entry's place depends on whether it was asked for or found. */
    uint64_t sum = 0;
    for (const struct entry *entry = entries.items; entry < entries.items + entries.count; entry++)
        if (!volume->is_of_machine(entry->name))
            sum += stamp_text(random_branch(stamp_text(job, entry->name), '='), entry->used).state;
    *digest = digest_of(sum);
    free(text);
    return true;
}

static struct name add_difference(struct name list, struct entry was, struct entry is)
{
    const char *separator = *list.text ? "; " : "";
    if (strcmp(is.name, INPUT_KEY) == 0)
        return name_printf("%s%sthe input files differ in name, size, time of change or content",
                           list.text, separator);
    return name_printf("%s%s--%s was %.200s and is %.200s", list.text, separator, is.name, was.used,
                       is.used);
}

/* Asked the same, another version may find other values. And 0.1.0 did not escape the folder before
 * a pattern of files, so its text matches ours as a pattern. */
static bool is_same(struct entry was, struct entry is, bool same_version)
{
    return strcmp(was.used, is.used) == 0 ||
           (!same_version &&
            (strcmp(was.asked, is.asked) == 0 || fnmatch(is.asked, was.asked, 0) == 0));
}

/* A version that reads more of a scan's metadata may mirror or scale the volume. */
static bool has_same_geometry(const struct entries *then, const struct entries *now)
{
    static const char *const names[] = {"beam", "flip", "reverse", "voxel", "source-axis", "pitch"};
    for (size_t i = 0; i < LENGTH_OF(names); i++)
        if (strcmp(entry_of(then, names[i]).used, entry_of(now, names[i]).used) != 0)
            return false;
    return true;
}

static bool compare(const struct entries *then, const struct entries *now,
                    const struct volume_description *volume, struct other_version *version,
                    struct error *error)
{
    const bool same_version = strcmp(then->version, now->version) == 0;
    snprintf(version->number, sizeof version->number, "%s", same_version ? "" : then->version);
    version->has_same_geometry = has_same_geometry(then, now);
    if (strcmp(then->command, now->command) != 0)
        return BAD_INPUT(error, "raysum %.20s made it, and not raysum %s", then->command,
                         now->command);
    struct name list = {""};
    for (size_t i = 0; i < now->count + then->count; i++) {
        const char *name = i < now->count ? now->items[i].name : then->items[i - now->count].name;
        const struct entry was = entry_of(then, name), is = entry_of(now, name);
        const bool listed = i >= now->count && find(now, name) < now->count;
        if (!listed && !is_same(was, is, same_version) && !volume->is_of_machine(name))
            list = add_difference(list, was, is);
    }
    return !*list.text || BAD_INPUT(error, "%.600s", list.text);
}

bool identity_check(const char *identity, const struct volume_description *volume, const char *path,
                    struct other_version *version, struct error *error)
{
    char *earlier = text_file_read(path, MOST_RECORD_BYTES, error);
    char *current = earlier ? memory_printf(error, "%s", identity) : NULL;
    bool ok = current;
    if (ok) {
        struct entries then, now;
        parse(&then, earlier);
        parse(&now, current);
        ok = then.version && then.command ? compare(&then, &now, volume, version, error)
                                          : BAD_INPUT(error, "%s is damaged", path);
    }
    free(current);
    free(earlier);
    return ok;
}
