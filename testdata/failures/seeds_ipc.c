// Seeds of System V's objects and of POSIX message queues, in the case's own namespace.
#include "seed.h"

#include <mqueue.h>
#include <sys/msg.h>
#include <sys/sem.h>
#include <sys/shm.h>

enum { KEY = 5 };

static int segment(void) { return must(shmget(KEY, 2 * PAGE, IPC_CREAT | 0600)); }
static int semaphores(void) { return must(semget(KEY, 2, IPC_CREAT | 0600)); }

static int queue(void) {
  int id = must(msgget(KEY, IPC_CREAT | 0600));
  must(msgsnd(id, LONGS(1, 0), 8, 0));
  return id;
}

SEED(shmget_new, shmget, "- n f12") {
  if (spoiled("exists")) segment();
  if (spoiled("no ids")) write_text("/proc/sys/kernel/shmmni", "0");
  if (spoiled("no pages")) write_text("/proc/sys/kernel/shmall", "0");
  CALL(KEY, PAGE, IPC_CREAT | IPC_EXCL | 0600);
}
SEED(shmget, shmget, "l l") { segment(), CALL(KEY, PAGE, 0600); }
SEED(shmat, shmat, "l a f L") {
  if (spoiled("taken")) CALL(segment(), pages(2), 0);
  if (spoiled("remap without address")) CALL(segment(), NULL, SHM_REMAP);
  CALL(segment(), NULL, 0);
}
SEED(shmat_fixed, shmat, "- a") { CALL(segment(), UNMAPPED, 0); }
SEED(shmdt, shmdt, "a") { CALL(must(shmat(segment(), NULL, 0))); }
SEED(shm_status, shmctl, "l e16 p") { CALL(segment(), IPC_STAT, buffer); }
SEED(shm_set, shmctl, "l - w3") { CALL(segment(), IPC_SET, buffer); }
SEED(shm_information, shmctl, "- - p") { CALL(0, IPC_INFO, buffer); }
SEED(shm_usage, shmctl, "- - p") { CALL(0, SHM_INFO, buffer); }
SEED(shm_lock, shmctl, "l") {
  if (spoiled("no limit")) set_limit(RLIMIT_MEMLOCK, 0), become_user();
  if (spoiled("over the limit")) set_limit(RLIMIT_MEMLOCK, PAGE), become_user();
  CALL(segment(), SHM_LOCK);
}

SEED(semget_new, semget, "- l") {
  if (spoiled("none left")) write_text("/proc/sys/kernel/sem", "250 1 32 128");
  CALL(KEY, 2, IPC_CREAT | 0600);
}
SEED(semget, semget, "l n") { semaphores(), CALL(KEY, 2, 0600); }
SEED(semop, semop, "l h2 n") {
  int id = semaphores();
  struct sembuf* operation = (void*)buffer;
  *operation = (struct sembuf){1, 1, IPC_NOWAIT};
  if (spoiled("overflow")) must(semctl(id, 1, SETVAL, 32767));
  if (spoiled("overflow in a sequence")) {
    operation[0].sem_op = 32767;
    operation[1] = operation[0];
    CALL(id, operation, 2);
  }
  CALL(id, operation, 1);
}
SEED(semtimedop, semtimedop, "- - - q2") {
  CALL(semaphores(), (&(struct sembuf){0, spoiled("timed out") ? -1 : 1}), 1, LONGS(0, 0));
}
SEED(sem_status, semctl, "l - e1 p") { CALL(semaphores(), 0, IPC_STAT, buffer); }
SEED(sem_set, semctl, "l - - w3") { CALL(semaphores(), 0, IPC_SET, buffer); }
SEED(sem_information, semctl, "- - - p") { CALL(0, 0, IPC_INFO, buffer); }
SEED(sem_get_value, semctl, "l l") { CALL(semaphores(), 0, GETVAL); }
SEED(sem_set_value, semctl, "l l - l") { CALL(semaphores(), 0, SETVAL, 1); }
SEED(sem_get_all, semctl, "- - - p") { CALL(semaphores(), 0, GETALL, buffer); }
SEED(sem_set_all, semctl, "- - - h1") { CALL(semaphores(), 0, SETALL, buffer); }

SEED(msgget, msgget, "l") { queue(), CALL(KEY, 0600); }
SEED(msgsnd, msgsnd, "l q1 l") {
  if (spoiled("full")) write_text("/proc/sys/kernel/msgmnb", "8");
  if (spoiled("unmapped text")) CALL(queue(), memcpy(pages(1) + PAGE - 8, LONG(1), 8), 8, IPC_NOWAIT);
  CALL(queue(), LONGS(1, 0), 8, IPC_NOWAIT);
}
SEED(msgrcv, msgrcv, "l p l l") {
  if (spoiled("unmapped text")) CALL(queue(), pages(1) + PAGE - 8, 8, 0, IPC_NOWAIT);
  if (spoiled("copy that waits")) CALL(queue(), buffer, 8, 0, MSG_COPY);
  CALL(queue(), buffer, 8, 0, IPC_NOWAIT);
}
SEED(msg_status, msgctl, "l e1 p") { CALL(queue(), IPC_STAT, buffer); }
SEED(msg_set, msgctl, "l - w3") {
  struct msqid_ds settings = {.msg_qbytes = 1 << 20};
  if (spoiled("owner without the capability")) become_user();
  CALL(queue(), IPC_SET, &settings);
}
SEED(msg_information, msgctl, "- - p") { CALL(0, IPC_INFO, buffer); }

// The queue holds one message, and has room for another.
static int posix_queue(int flags) {
  int fd = must(syscall(SYS_mq_open, "queue", O_CREAT | O_RDWR | O_NONBLOCK, 0600, LONGS(0, 2, 16, 0, 0, 0, 0, 0)));
  must(mq_send(fd, buffer, 8, 0));
  return must(syscall(SYS_mq_open, "queue", flags, 0, NULL));
}

SEED(mq_create, mq_open, "s f8 - q3 L") {
  struct mq_attr attributes = {.mq_maxmsg = 2, .mq_msgsize = 16};
  if (spoiled("exists")) posix_queue(O_RDWR);
  if (spoiled("no bytes")) set_limit(RLIMIT_MSGQUEUE, 0);
  if (spoiled("no queues")) write_text("/proc/sys/fs/mqueue/queues_max", "0"), become_user();
  if (spoiled("large as user")) attributes.mq_maxmsg = 100, become_user();
  CALL(spoiled("slash") ? "a/b" : spoiled("dot") ? "." : "queue", O_CREAT | O_EXCL | O_RDWR, 0600, &attributes);
}
SEED(mq_open, mq_open, "- f2") { posix_queue(O_RDWR), CALL("queue", O_RDWR); }
SEED(mq_unlink, mq_unlink, "s") { posix_queue(O_RDWR), CALL("queue"); }
SEED(mq_timedsend, mq_timedsend, "c p l l q2") {
  int fd = posix_queue(spoiled("read-only") ? O_RDONLY : spoiled("full") ? O_RDWR | O_NONBLOCK : O_RDWR);
  if (spoiled("full") || spoiled("timed out")) must(mq_send(fd, buffer, 8, 0));
  CALL(fd, buffer, 8, 0, LONGS(0, 0));
}
SEED(mq_timedreceive, mq_timedreceive, "c p l p") {
  int fd = posix_queue(spoiled("write-only") ? O_WRONLY : spoiled("empty") ? O_RDWR | O_NONBLOCK : O_RDWR);
  if (spoiled("empty") || spoiled("timed out")) must(mq_receive(fd, buffer, 16, NULL));
  CALL(fd, buffer, 16, buffer, LONGS(0, 0));
}
SEED(mq_notify, mq_notify, "c w4") {
  struct sigevent notice = {.sigev_signo = SIGWINCH};
  int fd = posix_queue(O_RDWR);
  if (spoiled("taken")) must(syscall(SYS_mq_notify, fd, &notice));
  CALL(fd, &notice);
}
SEED(mq_notify_socket, mq_notify, "- w3") {
  int fd = spoiled("other family") ? unix_pair(SOCK_DGRAM, NULL) : socket_of(AF_NETLINK, SOCK_RAW);
  CALL(posix_queue(O_RDWR), (&(struct sigevent){{.sival_ptr = buffer}, fd, SIGEV_THREAD}));
}
SEED(mq_getsetattr, mq_getsetattr, "c q1 p") { CALL(posix_queue(O_RDWR), buffer, buffer); }
