/* An arena for the libraries that allocate. A driver empties it between passes. */
#pragma once
#include <stddef.h>

static _Alignas(16) unsigned char arena[40 * 1024];
static size_t arena_used, arena_last;

static inline void *malloc(size_t n)
{
    void *block = arena + (arena_last = arena_used);
    arena_used += (n + 15) & ~(size_t)15;
    return arena_used <= sizeof arena ? block : NULL;
}

static inline void free(void *block)
{
    if (block == arena + arena_last)
        arena_used = arena_last;
}

static inline int abs(int x) { return x < 0 ? -x : x; }
