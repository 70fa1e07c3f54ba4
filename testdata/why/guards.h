#define MAY_READ 0x1
#define MAY_WRITE 0x2
#define BIT(number) (1u << (number))
#define EXCLUSIVE BIT(4)
#define KNOWN_FLAGS (MAY_READ | MAY_WRITE | EXCLUSIVE)

#define EPERM 1
#define EAGAIN 11
#define EACCES 13
#define ENOTDIR 20
#define EINVAL 22
#define ERANGE 34

static inline int check_length(long length) {
  if (length < 0)    // negative
    return -EINVAL;  // made: negative
  if (length > 100)  // too long
    return -EINVAL;  // made: too long
  return 0;
}
