// Seeds that read, write and control open files.
#include "seed.h"

#include <linux/falloc.h>
#include <linux/fiemap.h>
#include <linux/fs.h>
#include <sys/file.h>

static int empty_pipe(void) {
  int fd = pipe_reader();
  must(read(fd, buffer, PAGE));
  return fd;
}

static int full_pipe(void) {
  int fd = pipe_writer();
  must(write(fd, buffer, sizeof buffer));
  return fd;
}

static int broken_pipe(void) {
  int fd = pipe_writer();
  close(fd - 1);
  return fd;
}

static int direct_file(void) { return opened(path_of(disk_file()), O_RDWR | O_DIRECT); }
static int appended_file(void) { return opened("file", O_RDWR | O_APPEND); }
static int immutable_file(void) { return with_attribute(disk_file(), FS_IMMUTABLE_FL); }
static int append_only_file(void) { return with_attribute(disk_file(), FS_APPEND_FL); }
static int small_disk_file(void) { return opened("/", O_RDWR | O_TMPFILE); }

// The guest has the kernel's files on a disk that cannot be written.
static int block_device(void) { return opened("/dev/nvme0n2", O_RDONLY); }

SEED(close, close, "c") { CALL(file()); }
SEED(close_range, close_range, "l l f3") { CALL(50, 60, 0); }
SEED(dup, dup, "c L") { CALL(file()); }
SEED(dup2, dup2, "c n L") {
  if (spoiled("same and closed")) CALL(CLOSED, CLOSED);
  CALL(file(), 100);
}
SEED(dup3, dup3, "c n f") {
  if (spoiled("same")) CALL(1, 1, 0);
  CALL(file(), 100, O_CLOEXEC);
}

SEED(read, read, "d p n") { CALL(file(), buffer, 64); }
SEED(read_pipe, read, "- p") { CALL(spoiled("empty") ? empty_pipe() : pipe_reader(), buffer, 64); }
SEED(read_disk, read, "- p") { CALL(disk_file(), buffer, 64); }
SEED(read_direct, pread64, "- a l l") { CALL(direct_file(), buffer, PAGE, 0); }
SEED(read_device, pread64, "- a l l") { CALL(opened("/dev/nvme0n2", O_DIRECT), buffer, PAGE, 0); }
SEED(read_sequence, read, "- p") { CALL(opened("/proc/version", O_RDONLY), buffer, 64); }
SEED(read_sysctl, read, "- p n") { CALL(opened("/proc/sys/kernel/ostype", O_RDONLY), buffer, 64); }
SEED(read_page_map, pread64, "- p l l") { CALL(opened("/proc/self/pagemap", O_RDONLY), buffer, 64, 0); }
SEED(read_page_flags, pread64, "- p l") { CALL(opened("/proc/kpageflags", O_RDONLY), buffer, 64, 0); }
SEED(read_page_counts, pread64, "- p l") { CALL(opened("/proc/kpagecount", O_RDONLY), buffer, 64, 0); }
SEED(read_memory, pread64, "- p - p") { CALL(opened("/proc/self/mem", O_RDONLY), buffer, 64, pages(1)); }
SEED(read_arguments, read, "- p") { CALL(opened("/proc/self/cmdline", O_RDONLY), buffer, 64); }
SEED(read_status, read, "-") {
  char path[32];
  int pid = zombie();
  snprintf(path, sizeof path, "/proc/%d/stat", pid);
  int fd = opened(path, O_RDONLY);
  if (spoiled("process gone")) must(waitpid(pid, NULL, 0));
  CALL(fd, buffer, 64);
}
SEED(pread, pread64, "d - - n") { CALL(file(), buffer, 64, 0); }
SEED(readv, readv, "d q2 l") { CALL(file(), VECTOR(buffer, 64), 1); }
SEED(readv_several, readv, "- q4") { CALL(file(), LONGS((long)buffer, 8, (long)buffer, 8), 2); }
SEED(preadv, preadv, "d - - l") { CALL(file(), VECTOR(buffer, 64), 1, 0); }
SEED(preadv2, preadv2, "- - - - - f8") { CALL(file(), VECTOR(buffer, 64), 1, 0, 0, 0); }
SEED(preadv2_old_style, preadv2, "- - - - - f1") {
  CALL(opened("/proc/self/cmdline", O_RDONLY), VECTOR(buffer, 64), 1, 0, 0, 0);
}

SEED(write, write, "d p n L") {
  int fd = file();
  if (spoiled("sealed")) fd = sealed_file(F_SEAL_WRITE);
  if (spoiled("may not grow")) fd = sealed_file(F_SEAL_GROW), must(lseek(fd, 0, SEEK_END));
  if (spoiled("full")) must(mount(NULL, ".", NULL, MS_REMOUNT, "size=8k")), must(lseek(fd, 0, SEEK_END));
  CALL(fd, buffer, 64);
}
SEED(write_pipe, write, "- p") {
  if (spoiled("full")) CALL(full_pipe(), buffer, PAGE);
  CALL(spoiled("broken") ? broken_pipe() : pipe_writer(), buffer, PAGE);
}
SEED(write_disk, pwrite64, "d p - n") {
  if (spoiled("too far")) CALL(disk_file(), buffer, 64, 1L << 60);
  CALL(spoiled("immutable") ? immutable_file() : disk_file(), buffer, 64, 0);
}
SEED(writev, writev, "d q2") { CALL(file(), VECTOR(buffer, 64), 1); }
SEED(pwritev, pwritev, "d - - l") { CALL(file(), VECTOR(buffer, 64), 1, 0); }
SEED(pwritev2, pwritev2, "- - - - - f8") { CALL(disk_file(), VECTOR(buffer, 64), 1, 0, 0, RWF_APPEND); }

SEED(lseek, lseek, "d l e5") { CALL(file(), 4 * PAGE, SEEK_SET); }
SEED(lseek_disk, lseek, "- n e5") { CALL(disk_file(), 8 * PAGE, SEEK_SET); }
SEED(lseek_folder, lseek, "- l e5") { CALL(folder(), 0, SEEK_SET); }
SEED(lseek_sequence, lseek, "- l e3") { CALL(opened("/proc/version", O_RDONLY), 0, SEEK_SET); }
SEED(lseek_memory, lseek, "- - e3") { CALL(opened("/proc/self/mem", O_RDONLY), 0, SEEK_SET); }
SEED(lseek_device, lseek, "- n e4") { CALL(block_device(), 0, SEEK_SET); }
SEED(getdents, getdents, "c p l") { CALL(folder(), buffer, PAGE); }
SEED(getdents64, getdents64, "c p l") {
  int fd = opened("folder", O_RDONLY);
  if (spoiled("removed")) must(rmdir("folder"));
  CALL(fd, buffer, PAGE);
}

SEED(ftruncate, ftruncate, "d l L") {
  if (spoiled("may not grow")) CALL(sealed_file(F_SEAL_GROW), 4 * PAGE);
  if (spoiled("may not shrink")) CALL(sealed_file(F_SEAL_SHRINK), 0);
  if (spoiled("append only")) CALL(append_only_file(), 0);
  if (spoiled("too large")) CALL(disk_file(), 1L << 60);
  CALL(file(), 4 * PAGE);
}
SEED(fallocate, fallocate, "d f8 n n L") {
  if (spoiled("may not grow")) CALL(sealed_file(F_SEAL_GROW), 0, 0, 4 * PAGE);
  CALL(file(), 0, 0, 4 * PAGE);
}
SEED(punch_hole, fallocate, "- f4") {
  int fd = disk_file();
  if (spoiled("sealed")) fd = sealed_file(F_SEAL_WRITE);
  if (spoiled("append only")) fd = append_only_file();
  if (spoiled("immutable")) fd = immutable_file();
  CALL(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, PAGE);
}
SEED(collapse_range, fallocate, "- f1 l l") {
  CALL(disk_file(), FALLOC_FL_COLLAPSE_RANGE, spoiled("past the end") ? 8 * PAGE : 0, PAGE);
}
SEED(insert_range, fallocate, "- - l l") {
  if (spoiled("too large")) CALL(disk_file(), FALLOC_FL_INSERT_RANGE, 0, (1L << 44) - 2 * PAGE);
  CALL(disk_file(), FALLOC_FL_INSERT_RANGE, spoiled("past the end") ? 8 * PAGE : 0, PAGE);
}
SEED(fsync, fsync, "d") { CALL(file()); }
SEED(fdatasync, fdatasync, "c") { CALL(file()); }
SEED(syncfs, syncfs, "c") { CALL(file()); }
SEED(sync_file_range, sync_file_range, "d n n f") { CALL(file(), 1, PAGE, 0); }
SEED(fadvise, fadvise64, "d - l e1") { CALL(disk_file(), 0, PAGE, POSIX_FADV_NORMAL); }
SEED(fadvise_in_memory, fadvise64, "- - - e1") { CALL(file(), 0, PAGE, POSIX_FADV_NORMAL); }
SEED(readahead, readahead, "d") { CALL(disk_file(), 0, PAGE); }
SEED(pipe, pipe, "p L") { CALL(buffer); }
SEED(pipe2, pipe2, "p f8") {
  if (spoiled("room for one")) set_limit(RLIMIT_NOFILE, 4);
  CALL(buffer, 0);
}

SEED(sendfile, sendfile, "d d q1 l L") {
  if (spoiled("appending")) CALL(appended_file(), file(), LONG(0), 64);
  if (spoiled("too far")) CALL(disk_file(), file(), LONG(1L << 50), 64);
  if (spoiled("from proc")) CALL(file(), opened("/proc/self/cmdline", O_RDONLY), NULL, 64);
  CALL(opened("new", O_CREAT | O_WRONLY), file(), LONG(0), 64);
}
SEED(splice_to_pipe, splice, "d q1 d - l f") {
  if (spoiled("offset in pipe")) CALL(file(), NULL, pipe_writer(), LONG(0), 64, 0);
  int out = spoiled("full") ? full_pipe() : spoiled("broken") ? broken_pipe() : pipe_writer();
  CALL(file(), LONG(0), out, NULL, 64, SPLICE_F_NONBLOCK);
}
SEED(splice_from_pipe, splice, "c - d q1") {
  int in = spoiled("empty") ? empty_pipe() : pipe_reader(), out = file();
  if (spoiled("offset in pipe")) CALL(in, LONG(0), out, NULL, 64, 0);
  if (spoiled("appending")) out = appended_file();
  if (spoiled("unsupported")) CALL(in, NULL, opened("/proc/self/comm", O_WRONLY), NULL, 4, 0);
  CALL(in, NULL, out, LONG(0), 64, SPLICE_F_NONBLOCK);
}
SEED(splice_pipes, splice, "-") {
  int in = spoiled("empty") ? empty_pipe() : pipe_reader();
  int out = spoiled("same")     ? in + 1
            : spoiled("full")   ? full_pipe()
            : spoiled("broken") ? broken_pipe()
                                : pipe_writer();
  CALL(in, NULL, out, NULL, 64, SPLICE_F_NONBLOCK);
}
SEED(tee, tee, "d d - f") {
  int in = spoiled("empty") ? empty_pipe() : pipe_reader();
  int out = spoiled("same")     ? in + 1
            : spoiled("full")   ? full_pipe()
            : spoiled("broken") ? broken_pipe()
                                : pipe_writer();
  CALL(in, out, 64, SPLICE_F_NONBLOCK);
}
SEED(vmsplice, vmsplice, "d q2 l f") {
  int out = spoiled("full") ? full_pipe() : spoiled("broken") ? broken_pipe() : pipe_writer();
  CALL(out, VECTOR(buffer, 64), 1, SPLICE_F_NONBLOCK);
}
SEED(vmsplice_out, vmsplice, "- q1") { CALL(pipe_reader(), VECTOR(buffer, 64), 1, SPLICE_F_NONBLOCK); }
SEED(copy_file_range, copy_file_range, "d q1 d q1 l f L") {
  int in = file(), out = opened("new", O_CREAT | O_WRONLY);
  if (spoiled("overlapping")) out = in;
  if (spoiled("other file system")) out = disk_file();
  if (spoiled("appending")) out = appended_file();
  if (spoiled("immutable")) in = disk_file(), out = immutable_file();
  CALL(in, LONG(8), out, LONG(16), 64, 0);
}

SEED(flock, flock, "d e4") {
  if (spoiled("held")) must(flock(file(), LOCK_EX));
  if (spoiled("no access")) CALL(opened("file", O_ACCMODE), LOCK_EX);
  CALL(file(), LOCK_EX | LOCK_NB);
}
SEED(fcntl, fcntl, "c e1") { CALL(spoiled("path only") ? opened("file", O_PATH) : file(), F_GETOWN); }
SEED(duplicate, fcntl, "- - n L") {
  if (spoiled("no room")) set_limit(RLIMIT_NOFILE, 3), CALL(1, F_DUPFD, 1);
  CALL(file(), F_DUPFD, 100);
}
SEED(set_status, fcntl, "d") {
  if (spoiled("append only")) CALL(opened(path_of(append_only_file()), O_WRONLY | O_APPEND), F_SETFL, 0);
  CALL(disk_file(), F_SETFL, O_DIRECT | O_NOATIME);
}
SEED(set_lock, fcntl, "d - w6") {
  struct flock lock = {.l_type = F_WRLCK, .l_start = 2, .l_len = 8};
  if (spoiled("held")) must(fcntl(file(), F_OFD_SETLK, &lock));
  if (spoiled("bad type")) lock.l_type = 9;
  if (spoiled("long")) lock.l_len = LONG_MAX;
  if (spoiled("far from the end")) lock.l_whence = SEEK_END, lock.l_start = LONG_MAX;
  if (spoiled("read lock without reading")) lock.l_type = F_RDLCK, CALL(opened("file", O_WRONLY), F_SETLK, &lock);
  CALL(file(), F_SETLK, &lock);
}
SEED(get_lock, fcntl, "- - h2") { CALL(file(), F_GETLK, &(struct flock){.l_type = F_WRLCK}); }
SEED(set_file_lock, fcntl, "-") { CALL(file(), F_OFD_SETLK, &(struct flock){.l_pid = spoiled("with pid")}); }
SEED(get_file_lock, fcntl, "-") { CALL(file(), F_OFD_GETLK, &(struct flock){.l_pid = spoiled("with pid")}); }
SEED(set_lease, fcntl, "d - e3") {
  if (spoiled("open for writing")) file();
  if (spoiled("open elsewhere")) opened("file", O_RDONLY), CALL(file(), F_SETLEASE, F_WRLCK);
  CALL(opened("file", O_RDONLY), F_SETLEASE, F_RDLCK);
}
SEED(set_owner, fcntl, "- - i") { CALL(file(), F_SETOWN, spoiled("lowest") ? INT_MIN : getpid()); }
SEED(set_owner_thread, fcntl, "- - w2") { CALL(file(), F_SETOWN_EX, INTS(F_OWNER_PID, getpid())); }
SEED(get_owner_thread, fcntl, "- - p") { CALL(file(), F_GETOWN_EX, buffer); }
SEED(set_signal, fcntl, "- - l") { CALL(file(), F_SETSIG, SIGUSR1); }
SEED(set_pipe_size, fcntl, "c - n") {
  if (spoiled("too much in it")) CALL(full_pipe(), F_SETPIPE_SZ, PAGE);
  CALL(pipe_reader(), F_SETPIPE_SZ, 2 << 20);
}
SEED(add_seals, fcntl, "d - f") {
  int fd = sealed_file(spoiled("sealed") ? F_SEAL_SEAL : 0);
  if (spoiled("mapped")) file_pages(fd, PROT_WRITE, MAP_SHARED);
  CALL(fd, F_ADD_SEALS, F_SEAL_WRITE);
}
SEED(get_seals, fcntl, "c") { CALL(sealed_file(0), F_GET_SEALS); }
SEED(set_write_hint, fcntl, "- - q1") { CALL(file(), F_SET_RW_HINT, LONG(1)); }
SEED(get_write_hint, fcntl, "- - p") { CALL(file(), F_GET_RW_HINT, buffer); }

SEED(bytes_to_read, ioctl, "d e1 p") { CALL(pipe_reader(), FIONREAD, buffer); }
SEED(set_nonblocking, ioctl, "- - p") { CALL(file(), FIONBIO, INT(1)); }
SEED(set_asynchronous, ioctl, "c - p") { CALL(pipe_reader(), FIOASYNC, INT(1)); }
SEED(get_size, ioctl, "c - p") { CALL(file(), FIOQSIZE, buffer); }
SEED(map_block, ioctl, "d - w1") { CALL(disk_file(), FIBMAP, INT(0)); }
SEED(map_extents, ioctl, "c - w7") {
  CALL(disk_file(), FS_IOC_FIEMAP, memcpy(buffer, &(struct fiemap){.fm_length = PAGE}, sizeof(struct fiemap)));
}
SEED(get_attributes, ioctl, "c - p") { CALL(disk_file(), FS_IOC_GETFLAGS, buffer); }
SEED(set_attributes, ioctl, "c - w1") {
  int attributes = FS_EXTENT_FL | FS_IMMUTABLE_FL;
  if (spoiled("for folders")) attributes |= FS_TOPDIR_FL;
  if (spoiled("compressed")) attributes |= FS_COMPR_FL | FS_NOCOW_FL;
  if (spoiled("while immutable")) CALL(immutable_file(), FS_IOC_SETFLAGS, INT(attributes | FS_SYNC_FL));
  int fd = disk_file();
  if (spoiled("owner without the capability")) must(fchown(fd, USER, USER)), become_user();
  CALL(fd, FS_IOC_SETFLAGS, &attributes);
}
SEED(set_folder_attributes, ioctl, "-") {
  enter_disk_folder();
  CALL(folder(), FS_IOC_SETFLAGS, INT(FS_EXTENT_FL | (spoiled("case folding") ? FS_CASEFOLD_FL : 0)));
}
SEED(get_extended_attributes, ioctl, "c - p") { CALL(disk_file(), FS_IOC_FSGETXATTR, buffer); }
SEED(set_extended_attributes, ioctl, "- - w4") {
  struct fsxattr attributes = {};
  if (spoiled("inherited size")) attributes.fsx_xflags = FS_XFLAG_EXTSZINHERIT;
  if (spoiled("project in a namespace")) attributes.fsx_projid = 5;
  int fd = disk_file();
  if (spoiled("project in a namespace")) must(unshare(CLONE_NEWUSER));
  CALL(fd, FS_IOC_FSSETXATTR, &attributes);
}
SEED(set_version, ioctl, "-") { CALL(disk_file(), spoiled("setting") ? FS_IOC_SETVERSION : FS_IOC_GETVERSION, buffer); }
SEED(get_label, ioctl, "- e1 p") { CALL(disk_file(), FS_IOC_GETFSLABEL, buffer); }
SEED(reserve_space, ioctl, "- - w5") { CALL(disk_file(), _IOW('X', 40, char[48]), LONGS(0, 0, PAGE, 0, 0, 0)); }

// No file system of the guest shares extents or may be changed whole, so a harmless request is the valid call here.
SEED(file_system_request, ioctl, "-") {
  int fd = disk_file();
  if (spoiled("clone")) CALL(fd, FICLONE, disk_file());
  if (spoiled("clone closed")) CALL(fd, FICLONE, CLOSED);
  if (spoiled("clone from elsewhere")) CALL(fd, FICLONE, file());
  if (spoiled("clone folder")) CALL(file(), FICLONE, folder());
  if (spoiled("clone unreadable")) CALL(file(), FICLONE, opened("file", O_WRONLY));
  if (spoiled("clone pipe")) CALL(pipe_writer(), FICLONE, pipe_reader());
  if (spoiled("clone unmapped range")) CALL(fd, FICLONERANGE, UNMAPPED);
  if (spoiled("dedupe unmapped")) CALL(fd, FIDEDUPERANGE, UNMAPPED);
  if (spoiled("dedupe")) CALL(fd, FIDEDUPERANGE, LONGS(0, 8, 0));
  if (spoiled("dedupe too many")) CALL(fd, FIDEDUPERANGE, LONGS(0, 8, 60000));
  if (spoiled("dedupe reserved")) CALL(fd, FIDEDUPERANGE, LONGS(0, 8, 1L << 32));
  if (spoiled("dedupe folder")) CALL(folder(), FIDEDUPERANGE, LONGS(0, 8, 0));
  if (spoiled("dedupe unreadable")) CALL(opened("file", O_WRONLY), FIDEDUPERANGE, LONGS(0, 8, 0));
  if (spoiled("freeze tmpfs")) CALL(file(), FIFREEZE);
  if (spoiled("freeze as user")) become_user(), CALL(fd, FIFREEZE);
  if (spoiled("thaw")) CALL(fd, FITHAW);
  if (spoiled("thaw as user")) become_user(), CALL(fd, FITHAW);
  if (spoiled("trim as user")) become_user(), CALL(fd, FITRIM, buffer);
  if (spoiled("label as user")) become_user(), CALL(fd, FS_IOC_SETFSLABEL, buffer);
  if (spoiled("label unmapped")) CALL(fd, FS_IOC_SETFSLABEL, UNMAPPED);
  CALL(fd, FIGETBSZ, buffer);
}

// An ext4 request has the same layout as `struct move_extent` of the kernel.
SEED(move_extents, ioctl, "d - q4") {
  long fd = disk_file(), donor = spoiled("same file") ? fd : disk_file();
  if (spoiled("other file system")) donor = file();
  if (spoiled("immutable donor")) donor = immutable_file();
  if (spoiled("empty donor")) donor = small_disk_file();
  if (spoiled("unwritable donor")) donor = opened("file", O_RDONLY);
  if (spoiled("set-id donor")) must(fchmod(donor, 04755));
  must(fsync(fd));
  must(fsync(donor));
  CALL(fd, _IOWR('f', 15, long[5]), LONGS(donor << 32, 0, 0, 1, 0));
}

SEED(device_size, ioctl, "- e1 p") { CALL(block_device(), BLKGETSIZE64, buffer); }
SEED(device_request, ioctl, "-") {
  int fd = block_device();
  if (spoiled("discard")) CALL(fd, BLKDISCARD, LONGS(0, 0));
  if (spoiled("secure discard")) CALL(fd, BLKSECDISCARD, LONGS(0, 0));
  if (spoiled("zero")) CALL(fd, BLKZEROOUT, LONGS(0, 0));
  if (spoiled("flush as user")) become_user(), CALL(fd, BLKFLSBUF);
  if (spoiled("odd block size")) CALL(fd, BLKBSZSET, INT(3));
  if (spoiled("no block size")) CALL(fd, BLKBSZSET, NULL);
  if (spoiled("unmapped block size")) CALL(fd, BLKBSZSET, UNMAPPED);
  if (spoiled("block size as user")) become_user(), CALL(fd, BLKBSZSET, NULL);
  if (spoiled("protect as user")) become_user(), CALL(fd, BLKROSET, INT(1));
  if (spoiled("protect unmapped")) CALL(fd, BLKROSET, UNMAPPED);
  if (spoiled("read ahead as user")) become_user(), CALL(fd, BLKRASET, 8);
  if (spoiled("read ahead to null")) CALL(fd, BLKRAGET, NULL);
  if (spoiled("rescan as user")) become_user(), CALL(fd, BLKRRPART);
  if (spoiled("partition unmapped")) CALL(fd, _IO(0x12, 105), UNMAPPED);
  if (spoiled("partition without data")) CALL(fd, _IO(0x12, 105), buffer);
  if (spoiled("partition zero")) CALL(fd, _IO(0x12, 105), LONGS(2, 0, (long)buffer));
  if (spoiled("partition missing")) buffer[16] = 9, CALL(fd, _IO(0x12, 105), LONGS(2, 0, (long)buffer));
  if (spoiled("partition as user")) become_user(), CALL(fd, _IO(0x12, 105), buffer);
  if (spoiled("geometry to null")) CALL(fd, 0x301, NULL);
  if (spoiled("geometry unmapped")) CALL(fd, 0x301, UNMAPPED);
  CALL(fd, BLKSSZGET, buffer);
}
