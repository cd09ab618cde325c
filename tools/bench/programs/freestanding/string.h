/* Both builds copy with these loops, so that neither gains from its own library's. */
#pragma once
#include <stddef.h>

static inline void *move_bytes(void *to, const void *from, size_t n)
{
    unsigned char *t = to;
    const unsigned char *f = from;
    if (t < f)
        while (n--)
            *t++ = *f++;
    else
        while (n--)
            t[n] = f[n];
    return to;
}

static inline void *fill_bytes(void *to, int byte, size_t n)
{
    for (unsigned char *t = to; n--;)
        *t++ = (unsigned char)byte;
    return to;
}

#define IS_SMALL(n) (__builtin_constant_p(n) && (n) <= 32)
#define memcpy(to, from, n) (IS_SMALL(n) ? __builtin_memcpy(to, from, n) : move_bytes(to, from, n))
#define memset(to, byte, n) (IS_SMALL(n) ? __builtin_memset(to, byte, n) : fill_bytes(to, byte, n))
#define memmove move_bytes
