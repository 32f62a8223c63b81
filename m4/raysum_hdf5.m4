# RAYSUM_PARALLEL_HDF5
# Sets HDF5_CFLAGS and HDF5_LIBS. Debian names a parallel build after the family of its MPI.
AC_DEFUN([RAYSUM_PARALLEL_HDF5], [
  AC_REQUIRE([RAYSUM_MPI])
  PKG_CHECK_EXISTS([hdf5-$mpi_family], [hdf5_module=hdf5-$mpi_family], [hdf5_module=hdf5])
  PKG_CHECK_MODULES([HDF5], [$hdf5_module >= 1.10.8])
  saved_CPPFLAGS=$CPPFLAGS
  CPPFLAGS="$CPPFLAGS $HDF5_CFLAGS $MPI_CFLAGS"
  AC_CHECK_DECL([H5_HAVE_PARALLEL], [],
    [AC_MSG_ERROR([this HDF5 is serial; point PKG_CONFIG_PATH at a parallel build])],
    [#include <H5pubconf.h>])
  CPPFLAGS=$saved_CPPFLAGS
])
