// Seeds that map memory and change mappings.
#include "seed.h"

#include <linux/fs.h>

// These are newer than some C libraries.
enum { FORBID_WRITABLE_CODE = 65, DROPPABLE = 8, EXECUTABLE_AND_NOT = 0x18 };

static char* sealed(char* address) {
  must(syscall(SYS_mseal, address, 2 * PAGE, 0));
  return address;
}

static char* locked(char* address) {
  must(mlock(address, 2 * PAGE));
  return address;
}

static char* shared_pages(void) { return file_pages(file(), PROT_READ | PROT_WRITE, MAP_SHARED); }
static char* read_only_pages(void) { return file_pages(opened("file", O_RDONLY), PROT_READ, MAP_SHARED); }

static char* with_hole(void) {
  char* address = pages(3);
  must(munmap(address + PAGE, PAGE));
  return address;
}

SEED(mmap_anonymous, mmap, "- n - f21 - l L") {
  if (spoiled("shared and growing")) CALL(NULL, PAGE, PROT_READ, MAP_SHARED | MAP_ANONYMOUS | MAP_GROWSDOWN, -1, 0);
  if (spoiled("droppable and locked")) CALL(NULL, PAGE, PROT_READ, DROPPABLE | MAP_ANONYMOUS | MAP_LOCKED, -1, 0);
  if (spoiled("beyond the memory")) CALL(NULL, 1L << 42, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  CALL(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}
SEED(mmap_fixed, mmap, "a") {
  int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED;
  if (spoiled("taken")) flags |= MAP_FIXED_NOREPLACE;
  if (spoiled("low as user")) become_user(), CALL(NULL, PAGE, PROT_READ, flags, -1, 0);
  CALL(spoiled("sealed") ? sealed(pages(2)) : pages(2), PAGE, PROT_READ, flags, -1, 0);
}
SEED(mmap_locked, mmap, "- L") {
  if (spoiled("over the limit")) set_limit(RLIMIT_MEMLOCK, PAGE), become_user();
  CALL(NULL, 2 * PAGE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_LOCKED, -1, 0);
}
SEED(mmap_file, mmap, "- - - f21 d") {
  int fd = file();
  if (spoiled("sealed")) fd = sealed_file(F_SEAL_WRITE);
  if (spoiled("append only")) fd = with_attribute(disk_file(), FS_APPEND_FL);
  if (spoiled("far offset")) CALL(NULL, 2 * PAGE, PROT_READ, MAP_SHARED, fd, -PAGE);
  if (spoiled("synchronous")) CALL(NULL, PAGE, PROT_READ, MAP_SHARED_VALIDATE | MAP_SYNC, disk_file(), 0);
  if (spoiled("unknown flag")) CALL(NULL, PAGE, PROT_READ, MAP_SHARED_VALIDATE | 0x200, fd, 0);
  if (spoiled("in proc")) CALL(NULL, PAGE, PROT_READ, MAP_SHARED, opened("/proc/version", O_RDONLY), 0);
  if (spoiled("in sysfs")) CALL(NULL, PAGE, PROT_READ, MAP_SHARED, opened("/sys/kernel/uevent_seqnum", O_RDONLY), 0);
  CALL(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
}
SEED(mmap_code, mmap, "-") {
  if (spoiled("programs forbidden")) must(mount(NULL, ".", NULL, MS_REMOUNT | MS_BIND | MS_NOEXEC, NULL));
  if (spoiled("writable code forbidden")) must(prctl(FORBID_WRITABLE_CODE, 1, 0, 0, 0));
  CALL(NULL, PAGE, PROT_EXEC | PROT_WRITE, MAP_PRIVATE, file(), 0);
}
SEED(munmap, munmap, "a n") { CALL(spoiled("sealed") ? sealed(pages(2)) : pages(2), PAGE); }
SEED(mprotect, mprotect, "a n f4") {
  char* address = pages(3);
  if (spoiled("sealed")) sealed(address);
  if (spoiled("hole")) address = with_hole();
  if (spoiled("read-only file")) address = read_only_pages();
  if (spoiled("grows both ways")) CALL(address, PAGE, PROT_GROWSDOWN | PROT_GROWSUP);
  if (spoiled("grows down")) CALL(address, PAGE, PROT_GROWSDOWN);
  if (spoiled("grows up")) CALL(address, PAGE, PROT_GROWSUP);
  if (spoiled("writable code forbidden")) must(prctl(FORBID_WRITABLE_CODE, 1, 0, 0, 0)), CALL(address, PAGE, PROT_EXEC);
  CALL(address, 3 * PAGE, PROT_WRITE);
}
SEED(make_writable, mprotect, "- L") {
  char* address = pages(1);
  must(mprotect(address, PAGE, PROT_NONE));
  if (spoiled("data limit")) set_limit(RLIMIT_DATA, PAGE);
  CALL(address, PAGE, PROT_WRITE);
}
SEED(mremap, mremap, "a l n f3 L") {
  char* address = pages(4);
  if (spoiled("sealed")) sealed(address);
  if (spoiled("no room")) CALL(address, PAGE, 2 * PAGE, 0);
  if (spoiled("over the lock limit")) locked(address), set_limit(RLIMIT_MEMLOCK, 2 * PAGE), become_user();
  CALL(address, 2 * PAGE, 32 * PAGE, MREMAP_MAYMOVE);
}
SEED(mremap_fixed, mremap, "- - l f3 a") {
  char* address = pages(2);
  char* target = spoiled("overlapping") ? address + PAGE : spoiled("sealed target") ? sealed(pages(2)) : pages(2);
  CALL(address, 2 * PAGE, 2 * PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, target);
}
SEED(msync, msync, "a n f3") {
  CALL(spoiled("locked") ? locked(pages(2))
       : spoiled("hole") ? with_hole()
                         : pages(3),
       3 * PAGE, MS_SYNC | MS_INVALIDATE);
}
SEED(mincore, mincore, "a n a") { CALL(pages(2), PAGE, buffer); }
SEED(mlock, mlock, "a n L") {
  char* address = spoiled("hole") ? with_hole() : pages(3);
  if (spoiled("over the limit")) set_limit(RLIMIT_MEMLOCK, PAGE), become_user();
  if (spoiled("no access")) must(mprotect(address, PAGE, PROT_NONE));
  CALL(address, 3 * PAGE);
}
SEED(mlock2, mlock2, "- - f") { CALL(pages(1), PAGE, 0); }
SEED(munlock, munlock, "a n") { CALL(locked(pages(2)), PAGE); }
SEED(mlockall, mlockall, "e5 L") {
  if (spoiled("over the limit")) set_limit(RLIMIT_MEMLOCK, PAGE), become_user();
  CALL(MCL_CURRENT | MCL_ONFAULT);
}
SEED(mseal, mseal, "a n f") { CALL(spoiled("hole") ? with_hole() : pages(3), 3 * PAGE, 0); }
SEED(madvise, madvise, "a n e26") {
  char* address = spoiled("hole") ? with_hole() : pages(3);
  if (spoiled("sealed")) must(mprotect(address, 3 * PAGE, PROT_READ)), sealed(address);
  CALL(address, 3 * PAGE, MADV_DONTNEED);
}
SEED(madvise_locked, madvise, "- - e24") { CALL(locked(pages(2)), PAGE, MADV_NORMAL); }
SEED(madvise_file, madvise, "- - e24") { CALL(read_only_pages(), PAGE, MADV_NORMAL); }
SEED(populate, madvise, "p") {
  char* address = shared_pages();
  if (spoiled("past the end")) must(truncate("file", 0));
  CALL(address, PAGE, MADV_POPULATE_READ);
}
SEED(process_madvise, process_madvise, "c q2 l e1 f") {
  char* address = pages(1);
  CALL(pidfd_of(spoiled("zombie") ? zombie() : sleeper()), VECTOR(address, PAGE), 1, MADV_COLD, 0);
}
SEED(remap_file_pages, remap_file_pages, "a l l l") {
  CALL(spoiled("private") ? pages(2) : shared_pages(), PAGE, 0, 1, 0);
}
SEED(memfd_create, memfd_create, "s f5 L") {
  if (spoiled("executable and not")) CALL("name", EXECUTABLE_AND_NOT);
  CALL("name", 0);
}
SEED(process_vm_readv, process_vm_readv, "i q2 l q2 l f") {
  CALL(sleeper(), VECTOR(buffer, 8), 1, VECTOR(buffer, 8), 1, 0);
}
SEED(process_vm_writev, process_vm_writev, "i q1 - q1") {
  CALL(sleeper(), VECTOR(buffer, 8), 1, VECTOR(buffer, 8), 1, 0);
}
