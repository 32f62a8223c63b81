/* Runs the registered tests whose names hold the first argument, and reports in TAP. */
#include "harness.h"

#include "gpu/backend.h"

#include <CUnit/TestRun.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static CU_pSuite suite;
static const char *skip_reason;
static struct comm comm;

void harness_add(const char *name, void (*test)(void))
{
    if (!suite && CU_initialize_registry() == CUE_SUCCESS)
        suite = CU_add_suite("raysum", NULL, NULL);
    if (!CU_add_test(suite, name, test))
        abort();
}

void harness_assert_below(double value, double limit, const char *text, const char *file,
                          unsigned line)
{
    char message[256];
    snprintf(message, sizeof message, "%s is %g, not below %g", text, value, limit);
    CU_assertImplementation(value < limit, line, message, file, "", CU_FALSE);
}

bool harness_has_gpu(void)
{
    struct error error;
    struct backend *backend = gpu_backend_create(&(struct backend_request){.threads = 1}, &error);
    const char *required = getenv("RAYSUM_TEST_GPU");
    if (backend)
        backend->ops->destroy(backend);
    else if ((required && *required) || error.status != STATUS_BAD_INPUT)
        CU_assertImplementation(CU_FALSE, __LINE__, error.message, __FILE__, "", CU_FALSE);
    return backend;
}

void harness_skip(const char *reason)
{
    const char prefix[] = "gpu_";
    if (strncmp(CU_get_current_test()->pName, prefix, strlen(prefix)) == 0)
        harness_has_gpu();
    skip_reason = reason;
}

const struct comm *harness_comm(void)
{
    return &comm;
}

static bool run(CU_pTest test)
{
    skip_reason = NULL;
    CU_run_test(suite, test);
    const bool passed = CU_get_number_of_failures() == 0;
    if (!passed)
        skip_reason = NULL;
    printf("%s - %s%s%s\n", passed ? "ok" : "not ok", test->pName, skip_reason ? " # SKIP " : "",
           skip_reason ? skip_reason : "");
    for (CU_pFailureRecord failure = CU_get_failure_list(); failure; failure = failure->pNext)
        printf("# %s:%u: %s\n", failure->strFileName, failure->uiLineNumber, failure->strCondition);
    fflush(stdout);
    return passed;
}

int main(int argc, char **argv)
{
    comm = comm_start();
    size_t count = 0, failed = 0;
    for (CU_pTest test = suite->pTest; test; test = test->pNext) {
        if (argc > 1 && !strstr(test->pName, argv[1]))
            continue;
        count++;
        failed += !run(test);
    }
    printf("1..%zu\n", count);
    CU_cleanup_registry();
    comm_stop();
    return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
