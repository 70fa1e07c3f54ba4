// Stands in for the vmlinux of another build: it has the same names, at other addresses.
void _text(void) {}
void _stext(void) __attribute__((alias("_text")));

int vfs_rmdir(int folder) { return folder + 1; }

const char linux_banner[] = "Linux version 0.0.0";
