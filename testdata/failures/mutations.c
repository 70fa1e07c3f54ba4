// The mutations that each kind of argument brings. seed.h lists the kinds.
#include "mutations.h"

#include <stdarg.h>

extern const struct seed __start_seeds[], __stop_seeds[];
extern const struct spoiler __start_spoilers[], __stop_spoilers[];

static long path_descriptor(long valid) { return opened("file", O_PATH); }
static long read_only_file(long valid) { return opened("file", O_RDONLY); }
static long write_only_file(long valid) { return opened("file", O_WRONLY); }
static long folder_descriptor(long valid) { return folder(); }
static long pipe_descriptor(long valid) { return pipe_reader(); }
static long socket_descriptor(long valid) { return unix_pair(SOCK_STREAM, NULL); }
static long event_descriptor(long valid) { return event(); }

static long empty_text(long valid) { return (long)""; }
static long missing_path(long valid) { return (long)"missing"; }
static long missing_folder(long valid) { return (long)"missing/new"; }
static long long_name(long valid) { return (long)long_text(300); }
static long long_path(long valid) { return (long)long_text(5000); }
static long file_path(long valid) { return (long)"file"; }
static long through_file(long valid) { return (long)"file/new"; }
static long folder_path(long valid) { return (long)"folder"; }
static long dot_path(long valid) { return (long)"folder/."; }
static long mount_point(long valid) { return (long)new_mount("mounted"); }

static long joined(const char* first, const char* second) {
  char* path;
  must(asprintf(&path, "%s/%s", first, second));
  return (long)path;
}

static long with_slash(long valid) { return joined((char*)valid, ""); }
static long on_read_only_mount(long valid) { return joined(read_only_view(), (char*)valid); }

static long on_other_mount(long valid) {
  must(mount(".", new_folder("other"), NULL, MS_BIND, NULL));
  return joined("other", (char*)valid);
}

static long link_loop(long valid) {
  must(symlink("loop", "loop"));
  return (long)"loop";
}

static long unsearchable(long valid) {
  must(mkdir("locked", 0700));
  new_file("locked/file");
  become_user();
  return (long)"locked/file";
}

static long zombie_process(long valid) { return zombie(); }

static void lower_limits(void) {
  const int resources[] = {RLIMIT_NOFILE,     RLIMIT_FSIZE,    RLIMIT_MEMLOCK, RLIMIT_NPROC,
                           RLIMIT_SIGPENDING, RLIMIT_MSGQUEUE, RLIMIT_DATA,    RLIMIT_AS};
  become_user();
  for (size_t i = 0; i < sizeof resources / sizeof *resources; i++) set_limit(resources[i], 0);
}

static void enter_user_namespace(void) { must(unshare(CLONE_NEWUSER)); }

static struct mutation list[1024];
static size_t count;

static void add(struct mutation mutation, const char* format, ...) {
  va_list values;
  va_start(values, format);
  vsnprintf(mutation.name, sizeof mutation.name, format, values);
  va_end(values);
  if (count + 1 == sizeof list / sizeof *list) abort();
  list[count++] = mutation;
}

// The target is an argument, or a field of what it points to.
static void change(struct mutation target, int action, long value, const char* name) {
  target.action = action;
  target.value = value;
  if (target.width) {
    add(target, "arg%d.at%d=%s", target.argument + 1, target.offset, name);
  } else {
    add(target, "arg%d=%s", target.argument + 1, name);
  }
}

static void set_number(struct mutation target, long value) {
  char name[24];
  snprintf(name, sizeof name, "%ld", value);
  change(target, SET, value, name);
}

static void flip_bit(struct mutation target, int bit) {
  char name[16];
  snprintf(name, sizeof name, "bit%d", bit);
  change(target, FLIP, 1L << bit, name);
}

static void replace(struct mutation target, long (*replacement)(long), const char* name) {
  target.replace = replacement;
  change(target, REPLACE, 0, name);
}

static void add_fields(struct mutation target, int width, int fields) {
  target.width = width;
  for (int i = 0; i < fields; i++) {
    target.offset = i * width;
    set_number(target, -1);
    set_number(target, 0);
    change(target, ADD, 1, "plus1");
    change(target, SET, 1L << (8 * width - 2), "huge");
  }
}

static void add_for_argument(struct mutation target, char kind, int size) {
  if (strchr("pawhqPs", kind)) change(target, SET, (long)UNMAPPED, "unmapped");
  if (strchr("pa", kind)) change(target, SET, 0, "null");
  if (strchr("nlei", kind)) set_number(target, kind == 'i' ? -NO_PROCESS : -1);
  if (strchr("nli", kind)) set_number(target, 0);
  if (strchr("nl", kind)) {
    set_number(target, 1);
    set_number(target, 70000);
  }
  if (strchr("na", kind)) change(target, ADD, 1, "plus1");
  if (strchr("dc", kind)) {
    change(target, SET, CLOSED, "closed");
    replace(target, event_descriptor, "eventfd");
  }
  if (strchr("Ps", kind)) {
    replace(target, empty_text, "empty");
    replace(target, missing_path, "missing");
    replace(target, long_path, "too-long");
  }
  switch (kind) {
    case 'n':
      change(target, SET, INT_MAX, "int-max");
      change(target, SET, LONG_MAX, "long-max");
      break;
    case 'e':
      for (int value = 0; value < size; value++) set_number(target, value);
      set_number(target, 9999);
      break;
    case 'f':
      for (int bit = 0; bit < size; bit++) flip_bit(target, bit);
      if (size <= 30) flip_bit(target, 30);
      break;
    case 'a':
      change(target, SET, -2 * PAGE, "kernel");
      break;
    case 'i':
      change(target, SET, NO_PROCESS, "missing");
      replace(target, zombie_process, "zombie");
      break;
    case 'h':
      add_fields(target, 2, size);
      break;
    case 'w':
      add_fields(target, 4, size);
      break;
    case 'q':
      add_fields(target, 8, size);
      break;
    case 'I':
      target.width = sizeof(int);
      set_number(target, -2);
      set_number(target, 0);
      set_number(target, 70000);
      break;
    case 'd':
      replace(target, path_descriptor, "o-path");
      replace(target, read_only_file, "read-only");
      replace(target, write_only_file, "write-only");
      replace(target, folder_descriptor, "folder");
      replace(target, pipe_descriptor, "pipe");
      replace(target, socket_descriptor, "socket");
      break;
    case 'P':
      replace(target, missing_folder, "missing-folder");
      replace(target, long_name, "long-name");
      replace(target, file_path, "file");
      replace(target, through_file, "through-file");
      replace(target, folder_path, "folder");
      replace(target, dot_path, "dot");
      replace(target, with_slash, "slash");
      replace(target, link_loop, "loop");
      replace(target, unsearchable, "unsearchable");
      replace(target, mount_point, "mount-point");
      replace(target, on_other_mount, "other-mount");
      replace(target, on_read_only_mount, "read-only-mount");
      break;
  }
}

static bool is_above(struct place upper, struct place lower) {
  return upper.order < lower.order && strcmp(upper.file, lower.file) == 0;
}

static void hyphenate(char* text) {
  while ((text = strchr(text, ' '))) *text = '-';
}

bool is_spoiler_of(const struct mutation* mutation, const char* phrase) {
  char name[sizeof mutation->name];
  snprintf(name, sizeof name, "%s", phrase);
  hyphenate(name);
  return mutation->action == SPOIL && strcmp(mutation->name, name) == 0;
}

static void add_spoilers(const struct seed* seed) {
  struct place end = {seed->place.file, INT_MAX};
  for (const struct seed* other = __start_seeds; other < __stop_seeds; other++) {
    if (is_above(seed->place, other->place) && is_above(other->place, end)) end = other->place;
  }
  for (const struct spoiler* spoiler = __start_spoilers; spoiler < __stop_spoilers; spoiler++) {
    if (!is_above(seed->place, spoiler->place) || !is_above(spoiler->place, end)) continue;
    bool is_listed = false;
    for (size_t i = 0; i < count; i++) is_listed |= is_spoiler_of(&list[i], spoiler->name);
    if (is_listed) continue;
    add((struct mutation){.action = SPOIL}, "%s", spoiler->name);
    hyphenate(list[count - 1].name);
  }
}

const struct mutation* mutations_of(const struct seed* seed) {
  count = 0;
  int argument = 0;
  for (char* next = (char*)seed->kinds; *next; next += strspn(next, " ")) {
    char kind = *next++;
    int size = *next >= '0' && *next <= '9' ? strtol(next, &next, 10) : 0;
    if (kind == 'L') {
      add((struct mutation){.action = CHANGE_STATE, .change_state = lower_limits}, "low-limits");
    } else if (kind == 'N') {
      add((struct mutation){.action = CHANGE_STATE, .change_state = enter_user_namespace}, "unmapped-user");
    } else {
      add_for_argument((struct mutation){.argument = argument++}, kind, size);
    }
  }
  add((struct mutation){.action = CHANGE_STATE, .change_state = become_user}, "as-user");
  add_spoilers(seed);
  list[count].name[0] = '\0';
  return list;
}

void apply_mutation(const struct mutation* mutation, long* arguments) {
  if (mutation->action == CHANGE_STATE) mutation->change_state();
  if (mutation->action == CHANGE_STATE || mutation->action == SPOIL) return;
  long* argument = &arguments[mutation->argument];
  void* target = mutation->width ? (char*)*argument + mutation->offset : (void*)argument;
  size_t width = mutation->width ? mutation->width : sizeof(long);
  // The processor is little-endian, so a narrow field is the start of a long.
  long value = 0;
  memcpy(&value, target, width);
  if (mutation->action == SET) value = mutation->value;
  if (mutation->action == ADD) value += mutation->value;
  if (mutation->action == FLIP) value ^= mutation->value;
  if (mutation->action == REPLACE) value = mutation->replace(value);
  memcpy(target, &value, width);
}
