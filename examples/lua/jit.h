/* What the parts of the JIT share.
 *
 * Invariant (write-through): compiled code stores each result to Lua's stack as the interpreter
 * would, and registers only cache those. So the interpreter can take over before any instruction,
 * and an error or a yield may discard compiled frames. */
#ifndef JIT_H
#define JIT_H

#include "lua_rvjit.h"

#include "ldebug.h"
#include "ldo.h"
#include "lfunc.h"
#include "lgc.h"
#include "lopcodes.h"
#include "ltable.h"
#include "lvm.h"

_Static_assert(sizeof(TValue) == 8 && sizeof(StackValue) == 8, "numbers and pointers must have 32 bits");

/* Kept in the padding of each Proto. */
_Static_assert(offsetof(Proto, maxstacksize) == 8 && offsetof(Proto, sizeupvalues) == 12, "no padding");
#define UNIT_NUMBER(p) (((lu_byte *)(p))[9])
typedef int16_t __attribute__((may_alias)) Countdown;
#define COUNTDOWN(p) (((Countdown *)(p))[5])

/* How compiled code and its routines end. Unless it is DONE, the interpreter goes on at L->ci. */
enum { DONE, INTERPRET, CALLED, /* from jit_step only: */ JUMPED };

/* Besides Lua's own tags. */
enum { NUMBER = 0xfe, ANY = 0xff };

enum {
    SEEN = 1,
    MISSED = 2,   /* a table's entry was not where inline code would look */
    GENERIC = 4,  /* it needed a metamethod, or had an unusual divisor or shift */
    HEADER = 8,   /* a loop starts here */
    ENTRY = 16,   /* and the present code can be entered here */
    UNSTABLE = 32 /* types here were not those that the loop goes on to use */
};

/* What the interpreter has met at one instruction. */
typedef struct {
    lu_byte flags, x, y, result, log_nodes, node;
} Site;

typedef int (*Code)(lua_State *L, CallInfo *ci, int pc);

/* A hot function. */
typedef struct {
    Code code;
    Proto *proto;
    uint32_t id;
    int heat;
    uint16_t seen;
    lu_byte compiles;
    bool is_recording, has_news;
    bool repays_entry; /* from the interpreter; compiled callers always use the code */
    Site sites[];
} Unit;

enum { CONSTANT = -1, UPVALUE = -2, NOTHING = -3 };
typedef struct {
    int reg; /* or one of the three above */
    TValue constant;
} Operand;

/* The inputs whose types matter. For a table they are it and the key. */
typedef struct {
    Operand x, y;
    int arithmetic; /* LUA_OPADD and so on, or -1 */
} Inputs;

/* control.c */
enum { MOST_UNITS = 64 };
extern Unit *jit_units[MOST_UNITS];
extern uintptr_t jit_stack_limit;
extern lua_CFunction jit_next, jit_ipairs_next;
#define UNIT(p) (jit_units[UNIT_NUMBER(p)])
enum { AT_HEADER = 0x8000 };
int jit_visit(lua_State *L, CallInfo *ci);
size_t jit_exit(rvjit_exit taken);

/* profile.c */
Inputs jit_inputs(const Proto *p, Instruction i);
bool jit_record(lua_State *L, const Instruction *pc);

/* compile.c */
rvjit_status jit_compile(rvjit *compiler, Unit *unit, uint32_t *id);

/* runtime.c */
const TValue *jit_find(lua_State *L, const TValue *object, uint32_t key, int key_tag);
int jit_put(lua_State *L, const TValue *object, uint32_t key, int key_tag, TValue *value);
int jit_length(const TValue *object);
void jit_barrier(lua_State *L, Table *table, const TValue *value);
uint32_t jit_float(int operation, uint32_t x, uint32_t y);
int jit_arithmetic(int operation, uint32_t x, int x_tag, uint32_t y, int y_tag, TValue *result);
int jit_order(int condition, uint32_t x, int x_tag, uint32_t y, int y_tag);
int jit_call(lua_State *L, StkId function, int results);
int jit_step(lua_State *L, CallInfo *ci, const Instruction *pc);

#endif
