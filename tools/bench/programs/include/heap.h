/* Both builds allocate with this, so that neither gains from its own library's heap. Blocks are
 * powers of two, with a free list for each size. */
#pragma once
#include <stddef.h>
#include <string.h>

typedef struct block {
    struct block *next;
    size_t order;
} block;

static _Alignas(8) unsigned char heap[160 * 1024];
static size_t heap_used;
static block *free_blocks[32];

static inline block *take_block(size_t bytes)
{
    size_t order = 4;
    while (1u << order < bytes + sizeof(block))
        order++;
    block *taken = free_blocks[order];
    if (taken) {
        free_blocks[order] = taken->next;
        return taken;
    }
    taken = (block *)(heap + heap_used);
    if ((heap_used += 1u << order) > sizeof heap)
        __builtin_trap();
    taken->order = order;
    return taken;
}

static inline void *reallocate(void *old, size_t bytes)
{
    block *before = old ? (block *)old - 1 : NULL;
    size_t room = old ? (1u << before->order) - sizeof(block) : 0;
    if (bytes && bytes <= room)
        return old;
    void *fresh = bytes ? take_block(bytes) + 1 : NULL;
    if (old) {
        if (fresh)
            memcpy(fresh, old, room);
        before->next = free_blocks[before->order];
        free_blocks[before->order] = before;
    }
    return fresh;
}
