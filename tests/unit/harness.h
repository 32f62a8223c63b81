/* `TEST(name) { ... }` declares a CUnit test and registers it. */
#pragma once

#include "base/error.h"
#include "comm/comm.h"
#include "formula/noise.h"

#include <CUnit/CUnit.h>

#define TEST(name)                                                                                 \
    static void name(void);                                                                        \
    __attribute__((constructor)) static void register_##name(void)                                 \
    {                                                                                              \
        harness_add(#name, name);                                                                  \
    }                                                                                              \
    static void name(void)

/* Ends the test unless the call succeeds, and shows the message in `error`. */
#define REQUIRE(call)                                                                              \
    do {                                                                                           \
        if (!(call)) {                                                                             \
            CU_assertImplementation(CU_FALSE, __LINE__, error.message, __FILE__, "", CU_FALSE);    \
            return;                                                                                \
        }                                                                                          \
    } while (0)

/* Shows both numbers on failure. NaN fails. */
#define ASSERT_BELOW(value, limit) harness_assert_below(value, limit, #value, __FILE__, __LINE__)

void harness_add(const char *name, void (*test)(void));
void harness_assert_below(double value, double limit, const char *text, const char *file,
                          unsigned line);

/* Whether a GPU can be used. If not, and RAYSUM_TEST_GPU is set, the running test fails. */
bool harness_has_gpu(void);

/* Marks the running test as skipped; the caller returns. One named gpu_... is also held to
 * harness_has_gpu. */
void harness_skip(const char *reason);

/* The ranks of the test program: one, unless it runs under mpirun. */
const struct comm *harness_comm(void);
