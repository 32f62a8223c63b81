/* What parallel HDF5 and other users of MPI-IO need. */
#pragma once

#include "base/name.h"
#include "comm/comm.h"

#include <mpi.h>

MPI_Comm comm_communicator(const struct comm *comm);

/* A path as MPI_File_open must be given it. */
struct name comm_file_name(const char *path);
