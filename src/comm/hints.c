#include "comm/hints.h"

#include "comm/comm_mpi.h"

#include <stdio.h>

/* MPI ends the job over a longer key or value. */
_Static_assert(MPI_MAX_INFO_KEY > 32 && MPI_MAX_INFO_VAL > 200, "the widths below must fit");

static bool parse(const char *hints, MPI_Info info, struct error *error)
{
    for (const char *cursor = hints;; cursor++) {
        char key[MPI_MAX_INFO_KEY], value[MPI_MAX_INFO_VAL];
        int length = 0;
        if (sscanf(cursor, " %32[^=, ] = %200[^, ] %n", key, value, &length) != 2 ||
            (cursor[length] != ',' && cursor[length] != '\0'))
            return BAD_INPUT(error, "expected KEY=VALUE,..., as striping_factor=16, with keys of "
                                    "up to 32 characters and values of up to 200");
        if (info != MPI_INFO_NULL)
            MPI_Info_set(info, key, value);
        cursor += length;
        if (*cursor == '\0')
            return true;
    }
}

bool hints_check(const char *hints, struct error *error)
{
    return parse(hints, MPI_INFO_NULL, error);
}

static bool create(const char *path, MPI_Info info, struct error *error)
{
    MPI_File file;
    int status = MPI_File_open(MPI_COMM_SELF, comm_file_name(path).text,
                               MPI_MODE_CREATE | MPI_MODE_WRONLY, info, &file);
    if (status == MPI_SUCCESS)
        status = MPI_File_close(&file);
    if (status == MPI_SUCCESS)
        return true;
    char cause[MPI_MAX_ERROR_STRING];
    int length;
    MPI_Error_string(status, cause, &length);
    return FAILURE(error, "cannot create %s with --io-hints: %s", path, cause);
}

bool hints_create_file(const char *path, const char *hints, struct error *error)
{
    MPI_Info info;
    MPI_Info_create(&info);
    const bool ok = parse(hints, info, error) && create(path, info, error);
    MPI_Info_free(&info);
    return ok;
}
