AC_INIT([raysum], [0.2.0])
AC_CONFIG_SRCDIR([src/cli/main.c])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([m4])
AC_CONFIG_HEADERS([config.h])
AC_REQUIRE_AUX_FILE([tap-driver.sh])
AM_INIT_AUTOMAKE([foreign subdir-objects -Wall -Wno-portability])
AM_SILENT_RULES([yes])

: "${CFLAGS=-O3 -g}"
AC_PROG_CC
AC_PROG_AWK
AC_PROG_RANLIB
AM_PROG_AR
: "${ARFLAGS=cr}"
AC_SUBST([ARFLAGS])
AC_OPENMP
AC_SEARCH_LIBS([cos], [m])
# The headers of RHEL 8 lack this flag of Linux 5.8, though the kernel at run time may know it.
AC_CHECK_DECL([STATX_ATTR_MOUNT_ROOT], [], [CPPFLAGS="$CPPFLAGS -DSTATX_ATTR_MOUNT_ROOT=0x2000"],
  [#define _GNU_SOURCE
   #include <sys/stat.h>])

PKG_PROG_PKG_CONFIG
RAYSUM_MPI
RAYSUM_PARALLEL_HDF5
PKG_CHECK_MODULES([LIBRARIES],
  [fftw3 fftw3f libtiff-4 libpng libdeflate liblzf liblz4 blosc libzstd inih popt jansson])
# These are loaded on demand, so only their headers are used here.
PKG_CHECK_MODULES([ON_DEMAND], [openblas libxml-2.0])
AC_SEARCH_LIBS([dlopen], [dl])
RAYSUM_CUDA

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat warnings as errors])])
AM_CONDITIONAL([WERROR], [test "x$enable_werror" = xyes])

AC_ARG_ENABLE([sanitizers],
  [AS_HELP_STRING([--enable-sanitizers], [build the C code with AddressSanitizer and UBSan])])
AM_CONDITIONAL([SANITIZERS], [test "x$enable_sanitizers" = xyes])

# Only `make check` needs these two.
PKG_CHECK_MODULES([CUNIT], [cunit], [], [AC_MSG_NOTICE([make check needs CUnit])])
AC_ARG_VAR([PYTHON], [Python 3 with pytest, NumPy, h5py, tifffile, zarr and Pillow, for make check])
AC_PATH_PROGS_FEATURE_CHECK([PYTHON], [python3],
  [AS_IF(["$ac_path_PYTHON" -c 'import pytest, h5py, tifffile, zarr, PIL' 2>/dev/null],
         [ac_cv_path_PYTHON=$ac_path_PYTHON ac_path_PYTHON_found=:])],
  [ac_cv_path_PYTHON=python3
   AC_MSG_NOTICE([make check needs Python 3 with the modules that configure --help names])])
PYTHON=$ac_cv_path_PYTHON

AC_ARG_VAR([REQUIRED_MODULES], [environment modules that the installed module file loads first])

AC_CONFIG_FILES([Makefile share/]AC_PACKAGE_VERSION[:share/modulefile.in])
AC_OUTPUT
