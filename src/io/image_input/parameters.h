/* The KEY = value entries of a header or a parameter file. Keys match in any letter case, and the
 * last entry of a key counts. A message names the entry; the caller adds the file. */
#pragma once

#include "base/error.h"

#include <stddef.h>

struct parameter_entry {
    const char *key, *value; /* in the caller's text */
    size_t line;             /* 0 where lines mean nothing */
};

struct parameters {
    struct parameter_entry *items; /* the caller frees them */
    size_t count, capacity;
};

bool parameters_append(struct parameters *parameters, struct parameter_entry parameter,
                       struct error *error);

/* Cuts the entry in two at its first "=". Without one it is passed over. */
bool parameters_add(struct parameters *parameters, char *entry, size_t line, struct error *error);

/* Refuses an entry whose key is spoilt by a character that may not show, such as a no-break space.
 */
bool parameters_check_key(const char *entry, size_t line, struct error *error);

/* NULL if the key is absent, or its value empty. */
const struct parameter_entry *parameters_find(const struct parameters *parameters, const char *key);

const char *parameters_text(const struct parameters *parameters, const char *key,
                            const char *fallback);
bool parameters_require(const struct parameters *parameters, const char *key, struct error *error);

/* These leave the result as it is if the key is absent. */
bool parameters_number(const struct parameters *parameters, const char *key, double *number,
                       struct error *error);
bool parameters_positive(const struct parameters *parameters, const char *key, double *number,
                         struct error *error);
bool parameters_whole(const struct parameters *parameters, const char *key, size_t least,
                      size_t most, size_t *number, struct error *error);

/* Sets "line 7: KEY = value REASON". */
void parameter_explain(const struct parameter_entry *parameter, const char *reason,
                       struct error *error);
#define BAD_PARAMETER(parameter, reason, error) (parameter_explain(parameter, reason, error), false)
