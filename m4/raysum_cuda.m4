# RAYSUM_CUDA
# Finds nvcc, cuFFT and NCCL. Sets NVCC, CUDA_CFLAGS, CUDA_LIBS, CUDA_GENCODE, HAVE_CUDA and
# HAVE_NCCL.
AC_DEFUN([RAYSUM_CUDA], [
  AC_ARG_WITH([cuda],
    [AS_HELP_STRING([--with-cuda@<:@=DIR@:>@], [use the CUDA toolkit (default: if nvcc is found)])],
    [], [with_cuda=check])
  AC_ARG_WITH([cuda-arch],
    [AS_HELP_STRING([--with-cuda-arch=LIST],
                    [compute capabilities to build for (default: 70,75,80,90 as nvcc allows)])])
  AC_ARG_VAR([NVCC], [the CUDA compiler])
  AC_ARG_VAR([NVCCFLAGS], [flags for the CUDA compiler])

  AS_CASE([$with_cuda],
    [no], [NVCC=],
    [yes|check], [AC_PATH_PROG([NVCC], [nvcc], [], [$PATH:/usr/local/cuda/bin])],
    [AC_PATH_PROG([NVCC], [nvcc], [], [$with_cuda/bin])])
  AS_IF([test -n "$NVCC"], [_RAYSUM_CUDA_LIBRARIES])
  AS_IF([test -n "$NVCC"],
    [_RAYSUM_CUDA_ARCHITECTURES
     AC_DEFINE([HAVE_CUDA], [1], [Define if the CUDA back end is built.])],
    [test "x$with_cuda" = xno || test "x$with_cuda" = xcheck],
    [AC_MSG_NOTICE([building for the CPU only])],
    [AC_MSG_ERROR([--with-cuda needs nvcc and cuFFT])])
  AM_CONDITIONAL([HAVE_CUDA], [test -n "$NVCC"])
  _RAYSUM_NCCL
])

# NCCL is optional. 2.14 brought the calls that do not block.
AC_DEFUN([_RAYSUM_NCCL], [
  AC_ARG_WITH([nccl],
    [AS_HELP_STRING([--with-nccl@<:@=DIR@:>@], [sum over GPUs with NCCL (default: if it is found)])],
    [], [with_nccl=check])
  nccl_cflags= nccl_libs=-lnccl have_nccl=no
  AS_CASE([$with_nccl], [yes|no|check], [],
    [nccl_cflags="-isystem $with_nccl/include"
     nccl_libs="-L$with_nccl/lib -Wl,-rpath,$with_nccl/lib $nccl_libs"])
  AS_IF([test -n "$NVCC" && test "x$with_nccl" != xno],
    [saved_CPPFLAGS=$CPPFLAGS saved_LIBS=$LIBS
     CPPFLAGS="$nccl_cflags $CUDA_CFLAGS $CPPFLAGS" LIBS="$nccl_libs $CUDA_LIBS $LIBS"
     AC_CHECK_HEADER([nccl.h], [AC_CHECK_FUNC([ncclCommInitRankConfig], [have_nccl=yes])])
     CPPFLAGS=$saved_CPPFLAGS LIBS=$saved_LIBS])
  AS_IF([test "$have_nccl" = yes],
    [CUDA_CFLAGS="$nccl_cflags $CUDA_CFLAGS" CUDA_LIBS="$nccl_libs $CUDA_LIBS"
     AC_DEFINE([HAVE_NCCL], [1], [Define if the NCCL transport is built.])],
    [test "x$with_nccl" != xno && test "x$with_nccl" != xcheck],
    [AC_MSG_ERROR([--with-nccl needs CUDA, and NCCL 2.14 or later])])
  AM_CONDITIONAL([HAVE_NCCL], [test "$have_nccl" = yes])
])

# Clears NVCC if its toolkit's libraries do not link.
AC_DEFUN([_RAYSUM_CUDA_LIBRARIES], [
  cuda_home=$(dirname "$(dirname "$NVCC")")
  AS_IF([test -f "$cuda_home/lib64/libcudart_static.a"],
    [CUDA_CFLAGS="-isystem $cuda_home/include"
     CUDA_LIBS="-L$cuda_home/lib64 -Wl,-rpath,$cuda_home/lib64"])
  CUDA_LIBS="$CUDA_LIBS -lcufft -lcudart_static -lstdc++ -ldl -lrt -lpthread"
  saved_LIBS=$LIBS
  LIBS="$CUDA_LIBS $LIBS"
  AC_CHECK_FUNC([cufftPlanMany], [], [NVCC= CUDA_CFLAGS= CUDA_LIBS=])
  LIBS=$saved_LIBS
  AC_SUBST([CUDA_CFLAGS])
  AC_SUBST([CUDA_LIBS])
])

# Hopper's own instructions need the target 90a. The last entry also goes in as PTX, which the
# driver compiles for later GPUs.
AC_DEFUN([_RAYSUM_CUDA_ARCHITECTURES], [
  AS_IF([test -z "$with_cuda_arch"],
    [with_cuda_arch=$("$NVCC" --list-gpu-code | sed -nE 's/^sm_(70|75|80|90)$/\1/p' | paste -sd,)])
  AS_CASE([,$with_cuda_arch,], [*,90,*], [_RAYSUM_CUDA_HOPPER])
  for arch in $(echo "$with_cuda_arch" | tr , ' '); do
    target=$arch
    AS_IF([test "$arch" = 90], [target=90a])
    CUDA_GENCODE="$CUDA_GENCODE -gencode=arch=compute_$target,code=sm_$target"
  done
  CUDA_GENCODE="$CUDA_GENCODE -gencode=arch=compute_$arch,code=compute_$arch"
  AC_SUBST([CUDA_GENCODE])
  AC_DEFINE_UNQUOTED([CUDA_ARCHITECTURES], ["$with_cuda_arch"], [Compute capabilities built for.])
  AC_MSG_NOTICE([building for CUDA compute capabilities $with_cuda_arch])
])

# Puts 80 in the place of 90 if nvcc cannot assemble Hopper's sparse product, as before CUDA 12.2.
# The plain target 90 is no way out, since the assembler of those versions crashes on maps.cu.
AC_DEFUN([_RAYSUM_CUDA_HOPPER], [
  AC_MSG_CHECKING([whether $NVCC builds the kernels for Hopper])
  cat >conftest.cu <<'END'
#include "hopper.cuh"
__global__ void multiply(float (*sums)@<:@1@:>@@<:@32@:>@)
{
    multiply_add_sparse(*sums, {}, 0, 0);
}
END
  AS_IF([AC_RUN_LOG(["$NVCC" -std=c++17 -arch=sm_90a -I"$srcdir/cuda" -I"$srcdir/src" $NVCCFLAGS \
                       -cubin -o conftest.cubin conftest.cu])],
    [AC_MSG_RESULT([yes])],
    [AC_MSG_RESULT([no])
     with_cuda_arch=$(echo "$with_cuda_arch" | tr , '\n' | sed 's/^90$/80/' | sort -nu | paste -sd,)
     AC_MSG_WARN([this nvcc cannot build the kernels for Hopper, which need CUDA 12.2 or later.
An H100 will run the code for compute capability 80, which its driver compiles at the first start.
That lacks the wgmma kernel, so parallel and fan beams will be slower.])])
  rm -f conftest.cu conftest.cubin
])
