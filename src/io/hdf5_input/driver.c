/* HDF5 2 adds an argument, unless it is asked for the call that every version has. */
#define H5Dread_chunk_vers 1

#include "io/hdf5_input/driver.h"

#include "io/hdf5_input/filters.h"
#include "io/scan_format.h"

#include <errno.h>
#include <sys/file.h>

static H5FD_class_t standard;
static hid_t access_list = H5I_INVALID_HID;
static struct scan *noting_scan;
static struct stamped_files *stamping;
static struct chunk_place *wanted_place;
static int last_failure;

static H5FD_t *open_and_note(const char *name, unsigned flags, hid_t list, haddr_t most)
{
    const struct file_stamp stamp = file_stamp_of_path(name);
    errno = 0;
    H5FD_t *file = standard.open(name, flags, list, most);
    if (!file && (errno == EMFILE || errno == ENFILE))
        last_failure = errno;
    struct error error;
    if (file && ((noting_scan && !scan_add_stamped_file(noting_scan, name, stamp, &error)) ||
                 (stamping && !stamped_files_add(stamping, name, stamp, &error)))) {
        standard.close(file);
        return NULL;
    }
    return file;
}

static herr_t read_or_locate(H5FD_t *file, H5FD_mem_t kind, hid_t list, haddr_t offset,
                             size_t bytes, void *data)
{
    if (!wanted_place || kind != H5FD_MEM_DRAW)
        return standard.read(file, kind, list, offset, bytes, data);
    wanted_place->offset = offset;
    wanted_place->bytes = (uint32_t)bytes;
    return 0;
}

/* A writer's lock is respected, but a file system without locks is no obstacle. */
static herr_t lock_if_possible(H5FD_t *file, hbool_t writing)
{
    (void)writing;
    void *descriptor;
    if (standard.get_handle(file, H5P_DEFAULT, &descriptor) < 0)
        return -1;
    if (flock(*(int *)descriptor, LOCK_SH | LOCK_NB) == 0 || errno != EWOULDBLOCK)
        return 0;
    last_failure = errno;
    return -1;
}

/* HDF5 shows a driver's table of calls only through an open file. */
static bool register_driver(void)
{
    const hid_t list = H5Pcreate(H5P_FILE_ACCESS);
    H5Pset_fapl_sec2(list);
    H5FD_t *sample = H5FDopen("/dev/null", H5F_ACC_RDONLY, list, HADDR_UNDEF);
    if (sample) {
        H5FD_class_t wrapped = standard = *sample->cls;
        H5FDclose(sample);
        wrapped.open = open_and_note;
        wrapped.read = read_or_locate;
        wrapped.lock = lock_if_possible;
        if (H5Pset_driver(list, H5FDregister(&wrapped), NULL) >= 0) {
            access_list = list;
            return true;
        }
    }
    H5Pclose(list);
    return false;
}

hid_t driver_open(const char *path)
{
    if (access_list < 0 && !(filters_register() && register_driver()))
        return H5I_INVALID_HID;
    return H5Fopen(path, H5F_ACC_RDONLY, access_list);
}

void driver_note_files(struct scan *scan)
{
    noting_scan = scan;
}

void driver_note_bytes(size_t bytes)
{
    if (noting_scan)
        noting_scan->library_bytes += bytes;
}

void driver_stamp_files(struct stamped_files *files)
{
    stamping = files;
}

int driver_take_failure(void)
{
    const int failure = last_failure;
    last_failure = 0;
    return failure;
}

bool driver_serves(hid_t object)
{
    const hid_t file = H5Iget_file_id(object), list = H5Fget_access_plist(file);
    const bool served = H5Pget_driver(list) == H5Pget_driver(access_list);
    H5Pclose(list);
    H5Fclose(file);
    return served;
}

struct chunk_place driver_locate_chunk(hid_t dataset, const hsize_t *corner)
{
    struct chunk_place place = {0};
    char untouched;
    wanted_place = &place;
    H5Dread_chunk(dataset, H5P_DEFAULT, corner, &place.skipped_filters, &untouched);
    wanted_place = NULL;
    return place;
}
