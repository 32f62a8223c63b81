ACLOCAL_AMFLAGS = -I m4

# As system headers, the libraries stay out of our warnings.
library_includes = $(patsubst -I%,-isystem %,$(MPI_CFLAGS) $(HDF5_CFLAGS) $(LIBRARIES_CFLAGS) \
	$(ON_DEMAND_CFLAGS))
AM_CPPFLAGS = -D_GNU_SOURCE -I$(srcdir)/src $(library_includes) $(CUDA_CFLAGS)
AM_CFLAGS = -std=c17 -pthread $(OPENMP_CFLAGS) -fno-math-errno -ffp-contract=fast \
	-Wall -Wextra -Wconversion -Wshadow -Wstrict-prototypes -Wmissing-prototypes
if WERROR
AM_CFLAGS += -Werror
endif
if SANITIZERS
AM_CFLAGS += -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
endif
LDADD = libraysum.a $(HDF5_LIBS) $(MPI_LIBS) $(LIBRARIES_LIBS) $(CUDA_LIBS)

bin_PROGRAMS = raysum
raysum_SOURCES = src/cli/main.c
dist_bin_SCRIPTS = slurm/raysum-srun
slurmdir = $(pkgdatadir)/slurm
dist_slurm_DATA = slurm/array.sbatch slurm/many-nodes.sbatch slurm/one-node.sbatch \
	slurm/self-test.sbatch

noinst_LIBRARIES = libraysum.a
libraysum_a_SOURCES =
CLEANFILES =
.DELETE_ON_ERROR:

# The build finds headers, scripts and the tests' helpers without a list, so the tarball does too.
# Sources and tests must be listed to be built and run; scripts/check-install names any that is not.
EXTRA_DIST = .clang-format .clang-tidy mypy.ini ruff.toml \
	$(shell cd $(srcdir) && find cuda src tests -name '*.h' -o -name '*.cuh') \
	$(shell cd $(srcdir) && find scripts tests/system -name __pycache__ -prune -o \
		-type f ! -name 'test_*' ! -name '*~' -print)

include src/sources.am
include cuda/cuda.am
include share/share.am
include tests/tests.am
include tests/fuzz/fuzz.am
