# RAYSUM_MPI
# Sets MPI_CFLAGS and MPI_LIBS, and mpi_family to openmpi or mpich. Cray's and Intel's MPI derive
# from MPICH. A compiler that brings its own MPI, such as mpicc or Cray's cc, needs no flags.
AC_DEFUN([RAYSUM_MPI], [
  AC_ARG_WITH([mpi],
    [AS_HELP_STRING([--with-mpi=NAME],
      [the MPI's name in pkg-config (default: the compiler's own, ompi-c, mpich or impi)])],
    [], [with_mpi=yes])
  AS_CASE([$with_mpi],
    [no], [AC_MSG_ERROR([raysum needs MPI])],
    [yes], [AC_CHECK_FUNC([MPI_Init], [mpi_names=], [mpi_names="ompi-c mpich impi"])],
    [mpi_names=$with_mpi])
  for mpi_name in $mpi_names; do
    PKG_CHECK_EXISTS([$mpi_name], [break])
  done
  AS_IF([test -n "$mpi_names"],
    [PKG_CHECK_MODULES([MPI], [$mpi_name], [],
      [AC_MSG_ERROR([pkg-config finds none of: $mpi_names; load an MPI, or give CC=mpicc])])])

  saved_CPPFLAGS=$CPPFLAGS
  CPPFLAGS="$CPPFLAGS $MPI_CFLAGS"
  AC_CHECK_HEADER([mpi.h], [], [AC_MSG_ERROR([mpi.h is missing; check MPI_CFLAGS])])
  AC_CHECK_DECL([OPEN_MPI], [mpi_family=openmpi], [mpi_family=mpich], [#include <mpi.h>])
  CPPFLAGS=$saved_CPPFLAGS
])
