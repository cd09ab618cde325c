/* An arena for the libraries that allocate. A driver empties it between passes. */
#pragma once
#include <stddef.h>

static _Alignas(16) unsigned char arena[44 * 1024];
static size_t arena_used;

static inline void *malloc(size_t n)
{
    void *block = arena + arena_used;
    arena_used += (n + 15) & ~(size_t)15;
    return arena_used <= sizeof arena ? block : NULL;
}

static inline void free(void *block) { (void)block; }
static inline int abs(int x) { return x < 0 ? -x : x; }
