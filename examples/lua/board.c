/* Firmware for `tools/board lua`: runs the script that was loaded at REQUEST. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "lauxlib.h"
#include "lualib.h"

#define REQUEST ((const struct { uint32_t is_eager; char script[]; } *)0x80900000)
#define CODE_RAM ((void *)0x800f0000)
enum { SYS_OPEN = 1, SYS_WRITE = 5 };

static uintptr_t semihost(uintptr_t service, const uintptr_t *block)
{
    register uintptr_t a0 __asm__("a0") = service;
    register const uintptr_t *a1 __asm__("a1") = block;
    __asm__ volatile(".balign 16\n.option push\n.option norvc\nslli zero, zero, 31\nebreak\nsrai zero, zero, 7\n.option pop"
                     : "+r"(a0) : "r"(a1) : "memory");
    return a0;
}

static int put(char c, FILE *file)
{
    (void)file;
    semihost(SYS_WRITE, (uintptr_t[]){ semihost(SYS_OPEN, (uintptr_t[]){ (uintptr_t)":tt", 4, 3 }), (uintptr_t)&c, 1 });
    return (unsigned char)c;
}
static FILE console = FDEV_SETUP_STREAM(put, NULL, NULL, _FDEV_SETUP_WRITE);
FILE *const stdin = &console, *const stdout = &console, *const stderr = &console;

/* The board has no files and no clock. */
FILE *fopen(const char *name, const char *mode) { return (void)name, (void)mode, NULL; }
FILE *freopen(const char *name, const char *mode, FILE *file) { return (void)file, fopen(name, mode); }
time_t time(time_t *now) { return (void)now, 0; }
clock_t clock(void) { return 0; }

/* Free lists for small blocks: picolibc's malloc alone takes time in proportion to the heap. */
static void *allocate(void *context, void *old, size_t old_size, size_t size)
{
    enum { SMALL = 256 };
    static void *lists[SMALL / 8 + 1];
    void *block = NULL;
    (void)context;
    if (size) {
        void **list = &lists[size <= SMALL ? (size + 7) / 8 : 0];
        if ((block = *list))
            *list = *(void **)block;
        else if (!(block = malloc((size + 7) & ~7u)))
            return NULL;
        if (old)
            memcpy(block, old, size < old_size ? size : old_size);
    }
    if (old && old_size <= SMALL) {
        *(void **)old = lists[(old_size + 7) / 8];
        lists[(old_size + 7) / 8] = old;
    } else {
        free(old);
    }
    return block;
}

static lua_State *L;

#ifdef WITH_JIT
#include "lua_rvjit.h"

static void start_jit(void)
{
    static uint32_t workspace[16 * 256], profiles[8 * 256];
    const lua_rvjit_options options = { { "rv32imac", CODE_RAM, 24 * 1024, workspace, sizeof workspace, NULL },
        profiles, sizeof profiles, 4096, REQUEST->is_eager };
    if (lua_rvjit_start(L, &options) != RVJIT_OK)
        abort();
}

static uint32_t summary(void)
{
    lua_rvjit_counts counts = lua_rvjit_count();
    return counts.compiled | counts.refused << 16 | counts.flushes << 24;
}
#else
static void start_jit(void) {}
static uint32_t summary(void) { return 0; }
#endif

void prepare(void)
{
    static const luaL_Reg libraries[] = { { "_G", luaopen_base }, { "table", luaopen_table }, { "string", luaopen_string },
        { "math", luaopen_math }, { "coroutine", luaopen_coroutine }, { "debug", luaopen_debug } };
    L = lua_newstate(allocate, NULL);
    for (size_t n = 0; n < sizeof libraries / sizeof *libraries; n++)
        luaL_requiref(L, libraries[n].name, libraries[n].func, 1);
    lua_settop(L, 0);
}

uint32_t run(void)
{
    start_jit();
    if (luaL_loadbuffer(L, REQUEST->script, strlen(REQUEST->script), "=script") || lua_pcall(L, 0, 0, 0))
        printf("error: %s\n", luaL_tolstring(L, -1, NULL));
    return summary();
}
