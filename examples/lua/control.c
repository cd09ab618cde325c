/* Decides what is recorded, compiled and thrown away.
 *
 * A function that gets hot is recorded, and then compiled from what was seen. Whatever the
 * interpreter runs of it after a side exit is recorded too, and news leads to another compile.
 * When either memory is full, all is forgotten, and functions must get twice as hot. */
#include <string.h>

#include "jit.h"
#include "lauxlib.h"

enum { FIRST_HOT = 400, QUIET = 2000, NEVER = INT16_MAX, MOST_COMPILES = 8, HEAT_FOR_EACH_SITE = 6 };

Unit *jit_units[MOST_UNITS];
uintptr_t jit_stack_limit;
lua_CFunction jit_next, jit_ipairs_next;

static rvjit compiler;
static lua_rvjit_options lent;
static lua_rvjit_counts counts;
static size_t profiles_used;
static int unit_count, hot = NEVER;
/* The frame of the outermost visit that is running code. After an error or a yield it may be
 * stale, which only puts off freeing. */
static uintptr_t outermost;

static rvjit_status forget_everything(void)
{
    for (; unit_count > 0; unit_count--) {
        Proto *p = jit_units[unit_count]->proto;
        if (p) {
            UNIT_NUMBER(p) = 0;
            COUNTDOWN(p) = (int16_t)hot;
        }
    }
    profiles_used = 0;
    return rvjit_init(&compiler, sizeof compiler, &lent.compiler);
}

static void flush(void)
{
    counts.flushes++;
    hot = hot < NEVER / 2 ? 2 * hot : NEVER;
    forget_everything();
}

static Unit *new_unit(Proto *p, bool is_idle)
{
    size_t bytes = (sizeof(Unit) + (size_t)p->sizecode * sizeof(Site) + 3) & ~(size_t)3;
    if (!lent.profiles || bytes > lent.profile_bytes || p->sizecode >= AT_HEADER)
        return NULL;
    if (unit_count + 1 == MOST_UNITS || bytes > lent.profile_bytes - profiles_used) {
        if (!is_idle)
            return NULL;
        flush();
    }
    Unit *unit = memset((char *)lent.profiles + profiles_used, 0, bytes);
    profiles_used += bytes;
    unit->proto = p;
    unit->is_recording = true;
    UNIT_NUMBER(p) = (lu_byte)++unit_count;
    return jit_units[unit_count] = unit;
}

static void compile(Unit *unit, bool is_idle)
{
    if (unit->code && is_idle)
        rvjit_free(&compiler, unit->id);
    unit->code = NULL;
    unit->compiles++;
    uint64_t address;
    rvjit_status status = jit_compile(&compiler, unit, &unit->id);
    if (status == RVJIT_OK && rvjit_address(&compiler, unit->id, &address) == RVJIT_OK) {
        unit->code = (Code)(uintptr_t)address;
        counts.compiled++;
        return;
    }
    counts.refused += status != RVJIT_CODE_FULL;
    unit->compiles = MOST_COMPILES;
    if (status == RVJIT_CODE_FULL && is_idle && unit_count > 1)
        flush();
}

/* The interpreter calls this at the start of a function or a loop, once its countdown runs out. */
int jit_visit(lua_State *L, CallInfo *ci)
{
    Proto *p = ci_func(ci)->p;
    uintptr_t frame = (uintptr_t)__builtin_frame_address(0);
    bool is_idle = frame >= outermost;
    Unit *unit = UNIT(p) ? UNIT(p) : new_unit(p, is_idle);
    if (unit && unit->is_recording && unit->heat > (lent.eager ? 0 : (HEAT_FOR_EACH_SITE * unit->seen) << unit->compiles / 2)) {
        bool has_news = unit->has_news;
        unit->has_news = false;
        unit->heat = 0;
        if (has_news)
            compile(unit, is_idle);
        unit->is_recording = (has_news || lent.eager) && unit->compiles < MOST_COMPILES;
        unit = UNIT(p);
    }
    bool has_code = unit && unit->code && (unit->repays_entry || lent.eager);
    COUNTDOWN(p) = has_code || (unit && unit->is_recording) ? 0 : NEVER;
    int pc = (int)(ci->u.l.savedpc - p->code);
    if (!has_code || (pc != 0 && !(unit->sites[pc].flags & ENTRY)))
        return INTERPRET;
    if (is_idle)
        outermost = frame;
    int status = unit->code(L, ci, pc);
    if (is_idle)
        outermost = 0;
    return status;
}

size_t jit_exit(rvjit_exit taken)
{
    uint32_t word;
    int number = rvjit_read_exit(taken, &word, 1), pc = number & ~AT_HEADER;
    CallInfo *ci = (CallInfo *)word;
    const Proto *p = ci_func(ci)->p;
    Unit *unit = UNIT(p);
    ci->u.l.savedpc = p->code + pc;
    if (number & AT_HEADER && !(unit->sites[pc].flags & UNSTABLE)) {
        /* A loop's first trip often differs, so one such exit proves little. */
        if ((unit->heat += 2) > 4 * unit->seen) {
            unit->sites[pc].flags |= UNSTABLE;
            unit->has_news = true;
        }
    }
    if (!unit->is_recording && unit->compiles < MOST_COMPILES && (unit->heat += 10) > QUIET) {
        unit->is_recording = true;
        unit->heat = 0;
    }
    return INTERPRET;
}

/* Link with --wrap=luaF_newproto --wrap=luaF_freeproto. */
Proto *__real_luaF_newproto(lua_State *L);
void __real_luaF_freeproto(lua_State *L, Proto *p);

Proto *__wrap_luaF_newproto(lua_State *L)
{
    Proto *p = __real_luaF_newproto(L);
    UNIT_NUMBER(p) = 0;
    COUNTDOWN(p) = (int16_t)hot;
    return p;
}

void __wrap_luaF_freeproto(lua_State *L, Proto *p)
{
    if (UNIT(p))
        UNIT(p)->proto = NULL;
    __real_luaF_freeproto(L, p);
}

rvjit_status lua_rvjit_start(lua_State *L, const lua_rvjit_options *options)
{
    int top = lua_gettop(L);
    if (luaL_dostring(L, "return next, (ipairs{})") == LUA_OK) {
        jit_next = lua_tocfunction(L, -2);
        jit_ipairs_next = lua_tocfunction(L, -1);
    }
    lua_settop(L, top);
    lent = *options;
    hot = lent.eager ? 0 : FIRST_HOT;
    jit_stack_limit = (uintptr_t)__builtin_frame_address(0) - lent.stack_bytes;
    return forget_everything();
}

lua_rvjit_counts lua_rvjit_count(void) { return counts; }
