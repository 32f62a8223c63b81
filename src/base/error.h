/* Errors are values. A function that can fail returns false or NULL, and fills its last argument.
 */
#pragma once

#include <stdbool.h>

/* These are also the program's exit statuses. */
enum status {
    STATUS_DONE = 0,
    STATUS_FAILED = 1,
    STATUS_BAD_INPUT = 2,
    STATUS_INTERRUPTED = 75,
};

struct error {
    enum status status;
    char message[4096]; /* one line for the user: the cause and, where there is one, the remedy */
};

void error_set(struct error *error, enum status status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Puts "CONTEXT: " before the message. */
void error_prefix(struct error *error, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* For `return BAD_INPUT(error, ...)`. As macros, they let static analysis see the false. */
#define BAD_INPUT(error, ...) (error_set(error, STATUS_BAD_INPUT, __VA_ARGS__), false)
#define FAILURE(error, ...) (error_set(error, STATUS_FAILED, __VA_ARGS__), false)
