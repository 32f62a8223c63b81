#include "io/output/ledger.h"

#include "base/checksum.h"
#include "base/file.h"
#include "base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define LEDGER_PATH SAVED_SUFFIX "/slices"

enum { FORMAT_VERSION = 2 };

struct header {
    char mark[16];
    uint64_t version, count;
};

static struct header header_of(size_t count)
{
    return (struct header){"raysum slices", FORMAT_VERSION, count};
}

/* It follows the values. */
static uint64_t checksum_for(const struct header *header, const double *values)
{
    return checksum_of(header, sizeof *header, 0) +
           checksum_of(values, header->count * sizeof *values, sizeof *header);
}

bool ledger_rewind(struct ledger *ledger, enum ledger_mode mode, struct error *error)
{
    if (!ledger->values)
        ledger->values = memory_alloc(LEDGER_PEAKS + ledger->sums, sizeof(double), error);
    *ledger = (struct ledger){mode, ledger->leads, ledger->values, 0, 0};
    return ledger->values;
}

static double enter(struct ledger *ledger, size_t place, double value)
{
    if (ledger->mode == LEDGER_STORES)
        ledger->values[place] = value;
    return ledger->mode == LEDGER_RESTORES ? ledger->values[place] : value;
}

double ledger_peak(struct ledger *ledger, double value)
{
    return enter(ledger, ledger->peaks++, value);
}

double ledger_sum(struct ledger *ledger, double value)
{
    const double entered = enter(ledger, LEDGER_PEAKS + ledger->sums++, value);
    return ledger->leads ? entered : value;
}

static bool write_file(const struct ledger *ledger, const struct staging *staging,
                       struct error *error)
{
    const struct name draft = destination_path(&staging->destination, PARTIAL_SUFFIX "/slices");
    const struct name path = destination_path(&staging->destination, LEDGER_PATH);
    const struct header header = header_of(LEDGER_PEAKS + ledger->sums);
    const size_t bytes = header.count * sizeof(double);
    const uint64_t checksum = checksum_for(&header, ledger->values);
    const int file = creat(draft.text, DEFFILEMODE);
    const bool ok =
        (file >= 0 || staging_write_failure(staging, error)) &&
        file_write_at(file, path.text, &header, sizeof header, 0, error) &&
        file_write_at(file, path.text, ledger->values, bytes, sizeof header, error) &&
        file_write_at(file, path.text, &checksum, sizeof checksum, sizeof header + bytes, error) &&
        (fsync(file) == 0 || staging_write_failure(staging, error));
    return staging_close(staging, file, ok, error) && file_install(draft.text, path.text, error);
}

bool ledger_write(struct ledger *ledger, const struct staging *staging, struct error *error)
{
    const struct comm *comm = staging->comm;
    if (!comm_agree(comm, staging_sync(staging, error), error))
        return false;
    comm_max_doubles(comm, ledger->values, LEDGER_PEAKS);
    comm_sum_doubles(comm, ledger->values + LEDGER_PEAKS, ledger->sums);
    return comm_agree(comm, comm->rank != 0 || write_file(ledger, staging, error), error);
}

static bool read_file(double *values, size_t count, const char *path, struct error *error)
{
    const int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return FAILURE(error, "cannot read %s: %s", path, strerror(errno));
    const struct header wanted = header_of(count);
    const size_t bytes = count * sizeof(double);
    struct header header;
    uint64_t checksum;
    const bool ok =
        file_read_at(file, path, &header, sizeof header, 0, error) &&
        file_read_at(file, path, values, bytes, sizeof header, error) &&
        file_read_at(file, path, &checksum, sizeof checksum, sizeof header + bytes, error);
    close(file);
    return ok && ((memcmp(&header, &wanted, sizeof header) == 0 &&
                   checksum == checksum_for(&wanted, values)) ||
                  BAD_INPUT(error, "%s is damaged, or in another format", path));
}

bool ledger_read(struct ledger *ledger, const struct staging *staging, struct error *error)
{
    const struct comm *comm = staging->comm;
    const struct name path = destination_path(&staging->destination, LEDGER_PATH);
    const size_t count = LEDGER_PEAKS + ledger->sums;
    bool exists = comm->rank == 0 && (access(path.text, F_OK) == 0 || errno != ENOENT);
    comm_broadcast(comm, &exists, sizeof exists);
    if (!exists)
        return true;
    const bool ok = ledger_rewind(ledger, LEDGER_RESTORES, error) &&
                    (comm->rank != 0 || read_file(ledger->values, count, path.text, error));
    if (!comm_agree(comm, ok, error))
        return false;
    comm_broadcast(comm, ledger->values, count * sizeof(double));
    return true;
}

bool ledger_discard(const struct staging *staging, struct error *error)
{
    const struct name path = destination_path(&staging->destination, LEDGER_PATH);
    return unlink(path.text) == 0 || errno == ENOENT ||
           FAILURE(error, "cannot remove %s: %s", path.text, strerror(errno));
}
