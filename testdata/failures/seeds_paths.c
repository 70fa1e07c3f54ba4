// Seeds that look up, make, change and remove names.
#include "seed.h"

#include <linux/fs.h>
#include <linux/openat2.h>
#include <sys/sysmacros.h>
#include <sys/xattr.h>

static void make_immutable(const char* path) { with_attribute(opened(path, O_RDONLY), FS_IMMUTABLE_FL); }
static void make_append_only(const char* path) { with_attribute(opened(path, O_RDONLY), FS_APPEND_FL); }
static void remount(int flags) { must(mount(NULL, ".", NULL, MS_REMOUNT | MS_BIND | flags, NULL)); }

static void enter_removed_folder(void) {
  must(chdir(new_folder("removed")));
  must(rmdir("../removed"));
}

static const char* node(int type, dev_t device) {
  must(mknod("node", type | 0666, device));
  return "node";
}

SEED(open, open, "P f23 - L") {
  const char* path = "file";
  if (spoiled("socket")) path = node(S_IFSOCK, 0);
  if (spoiled("no character device")) path = node(S_IFCHR, makedev(4000, 0));
  if (spoiled("no block device")) path = node(S_IFBLK, makedev(4000, 0));
  if (spoiled("no terminal")) path = "/dev/tty";
  if (spoiled("devices forbidden")) remount(MS_NODEV), path = node(S_IFCHR, makedev(1, 3));
  if (spoiled("running program")) path = "/proc/self/exe";
  if (spoiled("read-only sysctl")) path = "/proc/sys/kernel/ostype";
  if (spoiled("missing sysctl")) path = "/proc/sys/kernel/missing";
  if (spoiled("missing process")) path = "/proc/4194000/stat";
  if (spoiled("missing descriptor")) path = path_of(CLOSED);
  if (spoiled("missing process file")) path = "/proc/self/missing";
  if (spoiled("read-only attribute")) path = "/sys/kernel/uevent_seqnum";
  if (spoiled("anonymous inode")) path = path_of(event());
  if (spoiled("links forbidden")) remount(MS_NOSYMFOLLOW), path = "link";
  if (spoiled("leased")) signal(SIGIO, SIG_IGN), must(fcntl(opened("file", O_RDONLY), F_SETLEASE, F_RDLCK));
  CALL(path, O_RDWR | O_NONBLOCK, 0644);
}

SEED(open_to_read, open, "- f23") {
  if (spoiled("link not followed")) CALL("link", O_NOFOLLOW);
  if (spoiled("no access time")) become_user(), CALL("file", O_NOATIME);
  if (spoiled("memory of another")) become_user(), CALL("/proc/1/mem", O_RDONLY);
  if (spoiled("maps of another")) become_user(), CALL("/proc/1/maps", O_RDONLY);
  if (spoiled("program of another")) become_user(), CALL("/proc/1/exe", O_RDONLY);
  if (spoiled("descriptors of another")) become_user(), CALL("/proc/1/fdinfo/0", O_RDONLY);
  if (spoiled("namespace of another")) become_user(), CALL("/proc/1/ns/net", O_RDONLY);
  if (spoiled("fifo without reader")) CALL(node(S_IFIFO, 0), O_WRONLY | O_NONBLOCK);
  if (spoiled("fifo without mode")) CALL(node(S_IFIFO, 0), O_ACCMODE);
  if (spoiled("direct in proc")) CALL("/proc/version", O_DIRECT);
  CALL("file", O_RDONLY);
}

SEED(open_on_disk, openat, "- P") {
  enter_disk_folder();
  if (spoiled("immutable")) make_immutable("file");
  if (spoiled("append only")) make_append_only("file");
  CALL(AT_FDCWD, "file", O_RDWR);
}

SEED(create, openat, "d P f23 - N") {
  if (spoiled("removed folder")) enter_removed_folder();
  if (spoiled("no inodes")) must(mount(NULL, ".", NULL, MS_REMOUNT, "nr_inodes=5"));
  if (spoiled("in sysfs")) must(chdir("/sys"));
  CALL(folder(), "new", O_CREAT | O_EXCL | O_WRONLY, 0644);
}

SEED(creat, creat, "P") { CALL("new", 0644); }

SEED(temporary_file, openat, "- s f2") {
  if (spoiled("unsupported")) CALL(AT_FDCWD, "/sys", O_TMPFILE | O_WRONLY, 0600);
  CALL(AT_FDCWD, "folder", O_TMPFILE | O_WRONLY, 0600);
}

SEED(openat2, openat2, "c - q3 n") {
  struct open_how* how = (void*)buffer;
  const char* path = "file";
  if (spoiled("beneath")) how->resolve = RESOLVE_BENEATH, path = "../root/file";
  if (spoiled("absolute beneath")) how->resolve = RESOLVE_BENEATH, path = "/root/file";
  if (spoiled("no links")) how->resolve = RESOLVE_NO_SYMLINKS, path = "link";
  if (spoiled("no magic links")) how->resolve = RESOLVE_NO_MAGICLINKS, path = "/proc/self/exe";
  if (spoiled("into a mount")) how->resolve = RESOLVE_NO_XDEV, path = new_mount("mounted");
  if (spoiled("out of a mount")) how->resolve = RESOLVE_NO_XDEV, path = "..";
  if (spoiled("two scopes")) how->resolve = RESOLVE_BENEATH | RESOLVE_IN_ROOT;
  if (spoiled("cached creation")) how->resolve = RESOLVE_CACHED, how->flags = O_CREAT;
  if (spoiled("not cached")) how->resolve = RESOLVE_CACHED, path = "missing";
  if (spoiled("bad mode")) how->flags = O_CREAT, how->mode = 1 << 20;
  if (spoiled("path for writing")) how->flags = O_PATH | O_RDWR;
  if (spoiled("unknown field")) buffer[sizeof *how] = 1;
  CALL(folder(), path, how, sizeof *how + 8);
}

SEED(stat, stat, "P p") { CALL("file", buffer); }
SEED(lstat, lstat, "s p") { CALL("link", buffer); }
SEED(fstat, fstat, "c p") { CALL(file(), buffer); }
SEED(newfstatat, newfstatat, "c s p f2") { CALL(folder(), "file", buffer, 0); }
SEED(statx, statx, "c s f15 f32 p") { CALL(folder(), "file", AT_STATX_FORCE_SYNC, STATX_BASIC_STATS, buffer); }
SEED(statfs, statfs, "s p") { CALL("file", buffer); }
SEED(fstatfs, fstatfs, "c p") { CALL(file(), buffer); }
SEED(ustat, ustat, "l p") {
  struct stat status;
  must(stat(".", &status));
  CALL(status.st_dev, buffer);
}

SEED(access, access, "P f4") { CALL("file", R_OK | W_OK); }
SEED(faccessat2, faccessat2, "c s f f") {
  must(chmod("file", 0700));
  if (spoiled("programs forbidden")) remount(MS_NOEXEC);
  CALL(folder(), "file", X_OK, 0);
}

SEED(chdir, chdir, "P") { CALL("folder"); }
SEED(fchdir, fchdir, "d") { CALL(opened("folder", O_RDONLY)); }
SEED(chroot, chroot, "s") { CALL("folder"); }
SEED(getcwd, getcwd, "p l") {
  if (spoiled("removed folder")) enter_removed_folder();
  if (spoiled("too deep")) {
    for (int i = 0; i < 20; i++) must(chdir(new_folder(long_text(250))));
  }
  CALL(buffer, PAGE);
}

SEED(mkdir, mkdir, "P - N") {
  if (spoiled("in sysfs")) must(chdir("/sys"));
  if (spoiled("in proc")) must(chdir("/proc"));
  if (spoiled("removed folder")) enter_removed_folder();
  CALL("new", 0755);
}

SEED(mkdirat, mkdirat, "c s") {
  enter_disk_folder();
  if (spoiled("immutable")) make_immutable(".");
  if (spoiled("long name")) CALL(folder(), long_text(300), 0755);
  CALL(folder(), "new", 0755);
}

SEED(mknod, mknod, "s f16") {
  if (spoiled("folder")) CALL("new", S_IFDIR);
  if (spoiled("in sysfs")) must(chdir("/sys"));
  CALL("new", S_IFCHR | 0644, makedev(1, 3));
}

SEED(rmdir, rmdir, "P") {
  if (spoiled("not empty")) new_file("folder/file");
  if (spoiled("parent")) CALL("folder/..");
  if (spoiled("root")) CALL("/");
  if (spoiled("in sysfs")) CALL("/sys/kernel");
  if (spoiled("in proc")) CALL("/proc/fs");
  CALL("folder");
}

SEED(rmdir_on_disk, unlinkat, "c - f") {
  enter_disk_folder();
  if (spoiled("not empty")) new_file("folder/file");
  CALL(folder(), "folder", AT_REMOVEDIR);
}

SEED(unlink, unlink, "P") {
  if (spoiled("sticky")) must(chmod(".", 01777)), become_user();
  if (spoiled("mounted on")) must(mount("standard", "file", NULL, MS_BIND, NULL));
  if (spoiled("in proc")) CALL("/proc/version");
  CALL("file");
}

SEED(unlink_on_disk, unlinkat, "- - f10") {
  enter_disk_folder();
  if (spoiled("immutable")) make_immutable("file");
  if (spoiled("append-only folder")) make_append_only(".");
  CALL(folder(), "file", 0);
}

SEED(symlink, symlink, "s P") {
  if (spoiled("in sysfs")) must(chdir("/sys"));
  CALL("file", "new");
}

SEED(readlink, readlink, "P p l") {
  if (spoiled("program of a kernel thread")) CALL("/proc/2/exe", buffer, 64);
  if (spoiled("program of another")) become_user(), CALL("/proc/1/exe", buffer, 64);
  if (spoiled("namespace of another")) become_user(), CALL("/proc/1/ns/net", buffer, 64);
  CALL("link", buffer, 64);
}

SEED(link, link, "P P N") {
  if (spoiled("in sysfs")) CALL("/sys/kernel/uevent_seqnum", "/sys/new");
  CALL("file", "new");
}

SEED(linkat, linkat, "c - c - f") {
  enter_disk_folder();
  int fd = file();
  if (spoiled("immutable")) make_immutable("file");
  if (spoiled("removed")) must(unlink("file"));
  CALL(fd, "", folder(), "new", AT_EMPTY_PATH);
}

SEED(rename, rename, "P P") { CALL("file", "new"); }
SEED(rename_folder, renameat, "c - c P") {
  const char *from = new_folder("moved"), *to = "folder";
  if (spoiled("into itself")) to = "moved/new";
  if (spoiled("onto its parent")) from = new_folder("folder/inner");
  if (spoiled("not empty")) new_file("folder/file");
  if (spoiled("in sysfs")) from = "/sys/fs", to = "/sys/new";
  if (spoiled("in proc")) from = "/proc/fs", to = "/proc/bus";
  CALL(folder(), from, folder(), to);
}

SEED(exchange, renameat2, "- - - P f4") { CALL(AT_FDCWD, "file", AT_FDCWD, "link", RENAME_EXCHANGE); }
SEED(rename_on_disk, renameat2, "- - - - f3") {
  enter_disk_folder();
  new_folder("moved");
  if (spoiled("not empty")) new_file("folder/file");
  if (spoiled("immutable")) make_immutable("moved");
  CALL(AT_FDCWD, "moved", AT_FDCWD, "folder", 0);
}

SEED(chmod, chmod, "P - N") {
  if (spoiled("process file")) CALL("/proc/self/stat", 0600);
  if (spoiled("sysctl")) CALL("/proc/sys/kernel/ostype", 0600);
  CALL("file", 0600);
}

SEED(fchmod, fchmod, "d") {
  int fd = disk_file();
  if (spoiled("immutable")) with_attribute(fd, FS_IMMUTABLE_FL);
  // F_SEAL_EXEC is newer than some C libraries.
  if (spoiled("sealed")) fd = sealed_file(0x20);
  CALL(fd, 0600);
}

SEED(fchmodat2, fchmodat2, "c s - f9") { CALL(folder(), "link", 0600, 0); }
SEED(chown, chown, "s - - N") { CALL("file", USER, -1); }
SEED(fchown, fchown, "c - - N") { CALL(file(), -1, USER); }
SEED(fchownat, fchownat, "c s - - f") { CALL(folder(), "file", USER, USER, 0); }
SEED(utime, utime, "s p") { CALL("file", LONGS(1, 1)); }
SEED(utimes, utimes, "s q4") { CALL("file", LONGS(1, 1, 1, 1)); }
SEED(utimensat, utimensat, "c s q2 f") { CALL(folder(), "file", LONGS(1, 1, 1, 1), 0); }
SEED(touch, utimensat, "d - - f") {
  int fd = disk_file();
  if (spoiled("immutable")) with_attribute(fd, FS_IMMUTABLE_FL);
  CALL(fd, NULL, NULL, 0);
}

SEED(truncate, truncate, "P l L") {
  if (spoiled("fifo")) CALL(node(S_IFIFO, 0), 0);
  if (spoiled("running program")) CALL("/proc/self/exe", 1L << 24);
  if (spoiled("append only")) enter_disk_folder(), make_append_only("file");
  CALL("file", 4 * PAGE);
}

static const char* file_with_attribute(void) {
  enter_disk_folder();
  must(setxattr("file", "user.name", "value", 5, 0));
  return "file";
}

SEED(setxattr, setxattr, "s s p n f2 N") {
  const char* path = file_with_attribute();
  if (spoiled("immutable")) make_immutable(path);
  if (spoiled("fifo")) path = node(S_IFIFO, 0);
  if (spoiled("in proc")) path = "/proc/version";
  if (spoiled("sticky")) must(chmod(path = "folder", 01777)), become_user();
  if (spoiled("prefix only")) CALL(path, "user.", buffer, 5, 0);
  if (spoiled("nothing to replace")) CALL(path, "user.other", buffer, 5, XATTR_REPLACE);
  if (spoiled("no room")) CALL(path, "user.name", buffer, 2 * PAGE, 0);
  CALL(path, "user.name", buffer, 5, 0);
}

SEED(set_trusted, fsetxattr, "d") { CALL(disk_file(), "trusted.name", buffer, 5, 0); }
SEED(set_capability, fsetxattr, "- - w1 l") {
  CALL(disk_file(), "security.capability", INTS(0x02000000, 0, 0, 0, 0), 20, 0);
}
SEED(getxattr, getxattr, "s s p l") {
  const char* path = file_with_attribute();
  if (spoiled("other name")) CALL(path, "user.other", buffer, 64);
  if (spoiled("no attributes")) path = "folder";
  if (spoiled("fifo")) path = node(S_IFIFO, 0);
  if (spoiled("trusted")) become_user(), CALL(path, "trusted.name", buffer, 64);
  CALL(path, "user.name", buffer, 64);
}
SEED(fgetxattr, fgetxattr, "d") { CALL(opened(file_with_attribute(), O_RDONLY), "user.name", buffer, 64); }
SEED(listxattr, listxattr, "s p l") { CALL(file_with_attribute(), buffer, 64); }
SEED(flistxattr, flistxattr, "c") { CALL(disk_file(), buffer, 64); }
SEED(removexattr, removexattr, "s s") {
  if (spoiled("other name")) CALL(file_with_attribute(), "user.other");
  CALL(file_with_attribute(), "user.name");
}
SEED(fremovexattr, fremovexattr, "d s") { CALL(opened(file_with_attribute(), O_RDONLY), "user.name"); }
