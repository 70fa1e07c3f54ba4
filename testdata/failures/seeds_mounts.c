// Seeds that mount and unmount, in the case's own namespace.
#include "seed.h"

static void propagate(const char* path, int type) { must(mount(NULL, path, NULL, type, NULL)); }
static int context_of(const char* type) { return must(fsopen(type, 0)); }

static int created_context(void) {
  int fd = context_of("tmpfs");
  must(fsconfig(fd, FSCONFIG_CMD_CREATE, NULL, NULL, 0));
  return fd;
}

static int detached_mount(void) { return must(fsmount(created_context(), 0, 0)); }

// The mounts that a less privileged namespace inherits are locked.
static void lock_mounts(void) { must(unshare(CLONE_NEWUSER | CLONE_NEWNS)); }

static const char* unmounted_folder(void) {
  int fd = opened(new_mount("gone"), O_RDONLY);
  must(umount2("gone", MNT_DETACH));
  return path_of(fd);
}

SEED(mount, mount, "s P s f32 p") {
  if (spoiled("no type")) CALL("none", "folder", NULL);
  if (spoiled("internal type")) CALL("none", "folder", "pipefs");
  if (spoiled("unmounted target")) CALL("none", unmounted_folder(), "tmpfs");
  if (spoiled("twice")) CALL("none", "/sys", "sysfs");
  if (spoiled("proc in a user namespace")) lock_mounts(), CALL("none", "folder", "proc");
  if (spoiled("sysfs in a user namespace")) lock_mounts(), CALL("none", "folder", "sysfs");
  if (spoiled("disk in a user namespace")) lock_mounts(), CALL("/dev/nvme0n2", "folder", "ext4");
  CALL("none", "folder", "tmpfs", 0, "size=1m");
}

// This is a seed that mounts TYPE with the options of its spoilers.
#define BAD_OPTIONS(type, options) \
  if (spoiled(options)) CALL("none", "folder", type, 0, options)

SEED(mount_tmpfs, mount, "-") {
  BAD_OPTIONS("tmpfs", "unknown");
  BAD_OPTIONS("tmpfs", "size=1x");
  BAD_OPTIONS("tmpfs", "size");
  BAD_OPTIONS("tmpfs", "mode=9");
  BAD_OPTIONS("tmpfs", "uid=x");
  BAD_OPTIONS("tmpfs", "gid=4294967295");
  BAD_OPTIONS("tmpfs", "huge=maybe");
  BAD_OPTIONS("tmpfs", "inode64=1");
  BAD_OPTIONS("tmpfs", "nr_inodes=1x");
  BAD_OPTIONS("tmpfs", "source=twice");
  CALL("none", "folder", "tmpfs", 0, "mode=7");
}
SEED(mount_proc, mount, "-") {
  BAD_OPTIONS("proc", "hidepid=9");
  BAD_OPTIONS("proc", "hidepid=x");
  BAD_OPTIONS("proc", "subset=x");
  CALL("none", "folder", "proc", 0, "subset=pid");
}
SEED(mount_terminals, mount, "-") {
  BAD_OPTIONS("devpts", "unknown");
  BAD_OPTIONS("devpts", "max=x");
  BAD_OPTIONS("devpts", "mode=x");
  CALL("none", "folder", "devpts", 0, "max=4");
}
SEED(mount_cgroup, mount, "-") {
  BAD_OPTIONS("cgroup", "unknown");
  BAD_OPTIONS("cgroup", "name=a+b");
  BAD_OPTIONS("cgroup", "none");
  BAD_OPTIONS("cgroup", "all,pids");
  BAD_OPTIONS("cgroup", "name=a,name=b");
  CALL("none", "folder", "cgroup2");
}
SEED(mount_disk, mount, "s - - f1") {
  const char *device = "/dev/nvme0n2", *options = NULL;
  if (spoiled("no device")) device = NULL;
  if (spoiled("not a device")) device = "file";
  if (spoiled("device in use")) device = "/dev/nvme0n1";
  if (spoiled("unknown option")) options = "unknown";
  if (spoiled("bad read ahead")) options = "inode_readahead_blks=3";
  if (spoiled("bad priority")) options = "journal_ioprio=9";
  if (spoiled("bad inode size")) options = "debug_want_extra_isize=3";
  CALL(device, "folder", "ext4", MS_RDONLY, options);
}
SEED(remount, mount, "- s") {
  const char* path = new_mount("mounted");
  new_file("mounted/file");
  if (spoiled("not a mount")) path = "folder";
  if (spoiled("open for writing")) opened("mounted/file", O_WRONLY);
  if (spoiled("removed but open")) opened("mounted/file", O_RDONLY), must(unlink("mounted/file"));
  if (spoiled("too small")) CALL(NULL, path, NULL, MS_REMOUNT, "size=4k");
  if (spoiled("too few inodes")) CALL(NULL, path, NULL, MS_REMOUNT, "nr_inodes=1");
  if (spoiled("unmounted")) path = unmounted_folder();
  if (spoiled("not the owner")) lock_mounts();
  CALL(NULL, path, NULL, MS_REMOUNT | MS_RDONLY, NULL);
}
SEED(remount_view, mount, "-") {
  const char* path = read_only_view();
  if (spoiled("locked")) lock_mounts();
  if (spoiled("not a mount")) path = "folder";
  if (spoiled("unmounted")) path = unmounted_folder();
  if (spoiled("open for writing")) file(), CALL(NULL, ".", NULL, MS_REMOUNT | MS_BIND | MS_RDONLY);
  CALL(NULL, path, NULL, MS_REMOUNT | MS_BIND);
}
SEED(bind_mount, mount, "s s") {
  const char *from = ".", *to = "folder";
  if (spoiled("unbindable")) propagate(".", MS_UNBINDABLE);
  if (spoiled("file on a folder")) from = "file";
  if (spoiled("own namespace")) from = "/proc/self/ns/mnt", to = "file";
  if (spoiled("unmounted")) from = unmounted_folder();
  if (spoiled("unmounted target")) to = unmounted_folder();
  if (spoiled("locked below")) new_mount("mounted"), lock_mounts();
  if (spoiled("removed target")) to = path_of(opened("folder", O_RDONLY)), must(rmdir("folder"));
  CALL(from, to, NULL, MS_BIND);
}
SEED(share_mount, mount, "- - - f21") {
  CALL(NULL, spoiled("not a mount") ? "folder" : spoiled("unmounted") ? unmounted_folder() : ".", NULL, MS_SHARED);
}
SEED(move, mount, "s s") {
  const char *from = new_mount("mounted"), *to = "folder";
  if (spoiled("into itself")) to = new_folder("mounted/inner");
  if (spoiled("not a mount")) from = new_folder("plain");
  if (spoiled("onto a file")) to = "file";
  if (spoiled("shared parent")) propagate(".", MS_SHARED);
  if (spoiled("locked")) lock_mounts();
  if (spoiled("unmounted")) from = unmounted_folder();
  if (spoiled("unmounted target")) to = unmounted_folder();
  if (spoiled("unbindable to shared")) propagate(from, MS_UNBINDABLE), propagate(to = new_mount("shared"), MS_SHARED);
  CALL(from, to, NULL, MS_MOVE);
}
SEED(umount2, umount2, "s f4") {
  const char* path = new_mount("mounted");
  if (spoiled("busy")) opened(path, O_RDONLY);
  if (spoiled("not a mount")) path = "folder";
  if (spoiled("locked")) lock_mounts();
  if (spoiled("unmounted")) path = unmounted_folder();
  if (spoiled("expire and detach")) CALL(path, MNT_EXPIRE | MNT_DETACH);
  if (spoiled("expire while busy")) opened(path, O_RDONLY), CALL(path, MNT_EXPIRE);
  CALL(path, 0);
}
SEED(pivot_root, pivot_root, "s s") {
  // The guest's root may have no parent, so the case first moves into a root that has one.
  must(chroot("."));
  const char *root = new_mount("new"), *old = new_folder("new/old");
  if (spoiled("same root")) root = old = ".";
  if (spoiled("not a mount")) root = old;
  if (spoiled("old is elsewhere")) old = new_mount("other");
  if (spoiled("shared")) propagate(root, MS_SHARED);
  if (spoiled("root is no mount")) must(chroot("folder"));
  CALL(root, old);
}

SEED(fsopen, fsopen, "s f L") { CALL("tmpfs", 0); }
SEED(fspick, fspick, "c s f") { CALL(folder(), spoiled("not a mount") ? "folder" : ".", 0); }
SEED(fsconfig_string, fsconfig, "c e9 s s l") {
  if (spoiled("negative descriptor")) CALL(-1, FSCONFIG_SET_STRING, "size", "1m", 0);
  CALL(spoiled("created") ? created_context() : context_of("tmpfs"), FSCONFIG_SET_STRING, "size", "1m", 0);
}
SEED(fsconfig_flag, fsconfig, "- e9 p") { CALL(context_of("tmpfs"), FSCONFIG_SET_FLAG, "ro", NULL, 0); }
SEED(fsconfig_create, fsconfig, "- e9") {
  int fd = spoiled("created") ? created_context() : context_of("tmpfs");
  if (spoiled("closed value")) CALL(fd, FSCONFIG_SET_FD, "source", NULL, CLOSED);
  if (spoiled("descriptor as source")) CALL(fd, FSCONFIG_SET_FD, "source", NULL, 1);
  if (spoiled("unmapped binary")) CALL(fd, FSCONFIG_SET_BINARY, "size", UNMAPPED, 4);
  if (spoiled("not the owner")) fd = context_of("proc"), become_user();
  CALL(fd, FSCONFIG_CMD_CREATE, NULL, NULL, 0);
}
SEED(fsconfig_reconfigure, fsconfig, "-") {
  CALL(must(fspick(AT_FDCWD, new_mount("mounted"), 0)), FSCONFIG_CMD_RECONFIGURE, NULL, NULL, 0);
}
SEED(read_context, read, "- p l") {
  int fd = context_of("tmpfs");
  if (!spoiled("no message")) fsconfig(fd, FSCONFIG_SET_FLAG, "unknown", NULL, 0);
  CALL(fd, buffer, PAGE);
}
SEED(fsmount, fsmount, "c f f8 L") {
  int fd = spoiled("not created") ? context_of("tmpfs") : created_context();
  if (spoiled("mounted already")) must(fsmount(fd, 0, 0));
  CALL(fd, 0, MOUNT_ATTR_NOATIME);
}
SEED(open_tree, open_tree, "c s f L") {
  if (spoiled("recursive without a clone")) CALL(AT_FDCWD, "folder", AT_RECURSIVE);
  if (spoiled("unbindable")) propagate(".", MS_UNBINDABLE);
  CALL(folder(), "folder", OPEN_TREE_CLONE);
}
SEED(move_mount, move_mount, "c - c s f10") {
  if (spoiled("beneath and group")) CALL(detached_mount(), "", AT_FDCWD, "folder", MOVE_MOUNT_F_EMPTY_PATH | 0x300);
  if (spoiled("beneath the root")) CALL(detached_mount(), "", AT_FDCWD, "/", MOVE_MOUNT_F_EMPTY_PATH | 0x200);
  CALL(detached_mount(), "", folder(), "folder", MOVE_MOUNT_F_EMPTY_PATH);
}
SEED(set_mount_group, move_mount, "-") {
  const char *from = new_mount("from"), *to = "folder";
  must(mount(from, to, NULL, MS_BIND, NULL));
  if (!spoiled("private")) propagate(from, MS_SHARED);
  if (spoiled("shared already")) propagate(to, MS_SHARED);
  if (spoiled("other file system")) to = new_mount("other");
  if (spoiled("not a mount")) to = new_folder("plain");
  CALL(AT_FDCWD, from, AT_FDCWD, to, MOVE_MOUNT_SET_GROUP);
}
SEED(mount_setattr, mount_setattr, "c s f q3 l") {
  struct mount_attr attributes = {.attr_set = MOUNT_ATTR_RDONLY};
  const char* path = new_mount("mounted");
  if (spoiled("not a mount")) path = "folder";
  if (spoiled("open for writing")) opened("mounted/file", O_CREAT | O_WRONLY);
  if (spoiled("two propagations")) attributes.propagation = MS_SHARED | MS_SLAVE;
  if (spoiled("time not cleared")) attributes.attr_set = MOUNT_ATTR_NOATIME;
  if (spoiled("time partly cleared")) attributes.attr_clr = MOUNT_ATTR_NOATIME;
  if (spoiled("bad time")) attributes.attr_set = attributes.attr_clr = MOUNT_ATTR__ATIME;
  if (spoiled("mapping cleared")) attributes.attr_clr = MOUNT_ATTR_IDMAP;
  if (spoiled("unmounted")) path = unmounted_folder();
  if (spoiled("locked")) path = read_only_view(), lock_mounts(), attributes = (struct mount_attr){0, MOUNT_ATTR_RDONLY};
  if (spoiled("mapping closed")) attributes = (struct mount_attr){MOUNT_ATTR_IDMAP, .userns_fd = CLOSED};
  if (spoiled("mapping huge")) attributes = (struct mount_attr){MOUNT_ATTR_IDMAP, .userns_fd = -1};
  if (spoiled("mapping of a file")) attributes = (struct mount_attr){MOUNT_ATTR_IDMAP, .userns_fd = file()};
  if (spoiled("mapping of the first namespace")) {
    attributes = (struct mount_attr){MOUNT_ATTR_IDMAP, .userns_fd = opened("/proc/self/ns/user", O_RDONLY)};
  }
  CALL(folder(), path, 0, &attributes, sizeof attributes);
}

static long mount_id(void) {
  enum { UNIQUE_MOUNT_ID = 0x4000 };
  struct statx status;
  must(statx(AT_FDCWD, ".", 0, UNIQUE_MOUNT_ID, &status));
  return status.stx_mnt_id;
}

SEED(statmount, statmount, "w4 a l f") { CALL(LONGS(32, mount_id(), 0x3f, 0), buffer, PAGE, 0); }
SEED(listmount, listmount, "q4 a n f") {
  new_mount("mounted");
  CALL(LONGS(32, mount_id(), 0, 0), buffer, 8, 0);
}
