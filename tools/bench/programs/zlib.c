/* zlib: one deflate, then many inflates. */
#include <input.h>
#include <stdlib.h>

#define Z_SOLO
#define NO_GZIP
#include <zutil.c>
#include <adler32.c>
#include <deflate.c>
#include <trees.c>
/* These headers have no guards. Importing them makes clang skip each later #include. */
#import <inftrees.h>
#import <inflate.h>
#include <inftrees.c>
#include <inflate.c>
#include <inffast.c>

enum { SIZE = 4096, WINDOW_BITS = 10 };
static unsigned char text[SIZE], packed[SIZE], unpacked[SIZE];

static void *allocate(void *opaque, unsigned count, unsigned size) { return malloc(count * size); }
static void release(void *opaque, void *block) {}

static z_stream *stream(unsigned char *in, unsigned bytes, unsigned char *out)
{
    static z_stream z;
    arena_used = 0;
    z.zalloc = allocate, z.zfree = release;
    z.next_in = in, z.avail_in = bytes;
    z.next_out = out, z.avail_out = SIZE;
    return &z;
}

int run(void)
{
    fill_with_text(text, SIZE);
    z_stream *z = stream(text, SIZE, packed);
    if (deflateInit2(z, 3, Z_DEFLATED, WINDOW_BITS, 4, Z_DEFAULT_STRATEGY) != Z_OK ||
        deflate(z, Z_FINISH) != Z_STREAM_END)
        __builtin_trap();
    uint32_t bytes = z->total_out, sum = bytes;
    for (int pass = 0; pass < 12; pass++) {
        z = stream(packed, bytes, unpacked);
        if (inflateInit2(z, WINDOW_BITS) != Z_OK || inflate(z, Z_FINISH) != Z_STREAM_END)
            __builtin_trap();
        sum = digest(sum + z->adler, unpacked, SIZE);
    }
    return (int)sum;
}
