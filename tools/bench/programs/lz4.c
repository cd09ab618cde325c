/* LZ4 block compression and safe decompression. */
#include <input.h>
#include <string.h>

#define LZ4_FREESTANDING 1
#define LZ4_MEMORY_USAGE 12
#define LZ4_memcpy memcpy
#define LZ4_memmove memmove
#define LZ4_memset memset
#include <lz4.c>

enum { SIZE = 8192 };
static unsigned char text[SIZE], unpacked[SIZE];
static char packed[LZ4_COMPRESSBOUND(SIZE)];
static LZ4_stream_t state;

int run(void)
{
    uint32_t sum = 0;
    fill_with_text(text, SIZE);
    for (int pass = 0; pass < 8; pass++) {
        int size = SIZE - pass;
        int bytes = LZ4_compress_fast_extState(&state, (char *)text, packed, size, sizeof packed, 1);
        if (LZ4_decompress_safe(packed, (char *)unpacked, bytes, SIZE) != size)
            __builtin_trap();
        sum = digest(sum + (uint32_t)bytes, unpacked, size);
    }
    return (int)sum;
}
