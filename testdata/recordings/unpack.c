// Copies a recording of format 3 from its input to its output, with each record unpacked as formats.md describes.
#include <stdint.h>
#include <stdio.h>
#include <zstd.h>

int main(void) {
  static char packed[1 << 24], plain[1 << 26];
  ZSTD_DCtx* stream = ZSTD_createDCtx();
  uint32_t frame[3];
  if (fgets(plain, 64, stdin) == NULL) return 1;
  while (fread(frame, sizeof frame, 1, stdin) == 1) {
    ZSTD_inBuffer input = {packed, frame[0], 0};
    ZSTD_outBuffer output = {plain, sizeof plain, 0};
    if (input.size > sizeof packed || fread(packed, input.size, 1, stdin) != 1) return 1;
    if (ZSTD_isError(ZSTD_decompressStream(stream, &output, &input)) || input.pos != input.size) return 1;
    fwrite(plain, 1, output.pos, stdout);
  }
  return 0;
}
