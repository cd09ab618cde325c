/* A JIT for Lua 5.4 with 32-bit numbers. There is one for the whole firmware, on one thread. */
#ifndef LUA_RVJIT_H
#define LUA_RVJIT_H

#include "lua.h"
#include "rvjit.h"

typedef struct {
    rvjit_options compiler;
    /* For what is known about hot functions. Word-aligned. */
    void *profiles;
    size_t profile_bytes;
    /* Compiled functions call each other until they are this far below lua_rvjit_start's caller. */
    size_t stack_bytes;
    /* For tests: compile whatever has run once. */
    bool eager;
} lua_rvjit_options;

typedef struct {
    unsigned compiled, refused, flushes;
} lua_rvjit_counts;

/* Call it once, after opening the libraries. */
rvjit_status lua_rvjit_start(lua_State *L, const lua_rvjit_options *options);
lua_rvjit_counts lua_rvjit_count(void);

#endif
