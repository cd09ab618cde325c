/* Lua's interpreter, and the routines that compiled code calls. Some need its static functions. */
#define LUA_CORE
#include "lprefix.h"

#include "jit.h"

#include <lvm.c>

#undef ci_func
#define ci_func(ci) clLvalue(s2v((ci)->func.p))

static TValue boxed(uint32_t bits, int tag) { return (TValue){ { .i = (lua_Integer)bits }, (lu_byte)tag }; }

static inline const TValue *raw_slot(Table *table, uint32_t key, int tag)
{
    if (tag == ctb(LUA_VSHRSTR)) {
        for (Node *node = gnode(table, lmod(((TString *)key)->hash, sizenode(table)));; node += gnext(node)) {
            if (keyisshrstr(node) && keystrval(node) == (TString *)key)
                return gval(node);
            if (gnext(node) == 0) {
                static const TValue absent = { ABSTKEYCONSTANT };
                return &absent;
            }
        }
    }
    if (tag == LUA_VNUMINT)
        return key - 1 < table->alimit ? &table->array[key - 1] : luaH_getint(table, (lua_Integer)key);
    TValue other = boxed(key, tag);
    return luaH_get(table, &other);
}

/* object[key], or NULL if that would call a function or raise an error. */
const TValue *jit_find(lua_State *L, const TValue *object, uint32_t key, int key_tag)
{
    static const TValue nil = { { NULL }, LUA_VNIL };
    for (int depth = 0; depth < 16; depth++) {
        Table *meta;
        if (ttistable(object)) {
            const TValue *slot = raw_slot(hvalue(object), key, key_tag);
            if (!isempty(slot))
                return slot;
            if (!(meta = hvalue(object)->metatable))
                return &nil;
        } else if (!ttisstring(object) || !(meta = G(L)->mt[LUA_TSTRING])) {
            return NULL;
        }
        const TValue *next = raw_slot(meta, (uint32_t)G(L)->tmname[TM_INDEX], ctb(LUA_VSHRSTR));
        if (isempty(next))
            return ttistable(object) ? &nil : NULL;
        if (!ttistable(next))
            return NULL;
        object = next;
    }
    return NULL;
}

/* object[key] = value, unless that needs a metamethod. It may raise an error, but moves no stack. */
int jit_put(lua_State *L, const TValue *object, uint32_t key, int key_tag, TValue *value)
{
    if (!ttistable(object))
        return INTERPRET;
    Table *table = hvalue(object);
    const TValue *slot = raw_slot(table, key, key_tag);
    if (isempty(slot)) {
        if (fasttm(L, table->metatable, TM_NEWINDEX))
            return INTERPRET;
        invalidateTMcache(table);
        if (isabstkey(slot)) {
            TValue new_key = boxed(key, key_tag);
            L->top.p = L->ci->top.p;
            luaV_finishset(L, object, &new_key, value, slot);
            return DONE;
        }
    }
    luaV_finishfastset(L, object, slot, value);
    return DONE;
}

/* #object, or -1 if that needs a metamethod. */
int jit_length(const TValue *object)
{
    if (ttistable(object))
        return hvalue(object)->metatable ? -1 : (int)luaH_getn(hvalue(object));
    return ttisstring(object) ? (int)tsslen(tsvalue(object)) : -1;
}

void jit_barrier(lua_State *L, Table *table, const TValue *value) { luaC_barrierback(L, obj2gco(table), value); }

uint32_t jit_float(int operation, uint32_t x, uint32_t y)
{
    TValue a = boxed(x, LUA_VNUMFLT), b = boxed(y, LUA_VNUMFLT);
    luaO_rawarith(NULL, operation, &a, &b, &a);
    return (uint32_t)a.value_.i;
}

/* For +, - and * on numbers of either kind. It gives DONE only for numbers. */
int jit_arithmetic(int operation, uint32_t x, int x_tag, uint32_t y, int y_tag, TValue *result)
{
    TValue a = boxed(x, x_tag), b = boxed(y, y_tag);
    lua_Number m, n;
    if (ttisinteger(&a) && ttisinteger(&b))
        setivalue(result, l_castU2S(operation == LUA_OPADD ? x + y : operation == LUA_OPSUB ? x - y : x * y))
    else if (tonumberns(&a, m) && tonumberns(&b, n))
        setfltvalue(result, operation == LUA_OPADD ? m + n : operation == LUA_OPSUB ? m - n : m * n)
    else
        return INTERPRET;
    return DONE;
}

/* Whether an integer rvjit_condition holds between numbers of either kind, or -1 for other values. */
int jit_order(int condition, uint32_t x, int x_tag, uint32_t y, int y_tag)
{
    TValue a = boxed(x, x_tag), b = boxed(y, y_tag);
    if (!ttisnumber(&a) || !ttisnumber(&b))
        return -1;
    switch (condition) {
    case RVJIT_LT_S: return LTnum(&a, &b);
    case RVJIT_LE_S: return LEnum(&a, &b);
    case RVJIT_GT_S: return LTnum(&b, &a);
    case RVJIT_GE_S: return LEnum(&b, &a);
    default: return luaV_rawequalobj(&a, &b);
    }
}

/* Runs the function of a new frame. Past the stack's limit it all unwinds to the interpreter. */
static inline int enter(lua_State *L, CallInfo *ci, const Proto *p)
{
    const Unit *unit = UNIT(p);
    register uintptr_t sp __asm__("sp");
    __asm__("" : "=r"(sp));
    return unit && unit->code && sp > jit_stack_limit ? unit->code(L, ci, 0) : CALLED;
}

static __attribute__((noinline)) int call_anything(lua_State *L, StkId function, int results)
{
    CallInfo *ci = luaD_precall(L, function, results);
    if (L->hookmask)
        return ci ? CALLED : INTERPRET;
    return ci ? enter(L, ci, ci_func(ci)->p) : DONE;
}

int jit_call(lua_State *L, StkId function, int results)
{
    CallInfo *ci = L->ci->next;
    if (!ttisLclosure(s2v(function)) || !ci)
        return call_anything(L, function, results);
    const Proto *p = clLvalue(s2v(function))->p;
    if (L->top.p <= function + p->numparams || L->top.p + p->maxstacksize >= L->stack_last.p)
        return call_anything(L, function, results);
    ci->func.p = function;
    ci->top.p = function + 1 + p->maxstacksize;
    ci->nresults = (short)results;
    ci->callstatus = 0;
    ci->u.l.savedpc = p->code;
    L->ci = ci;
    return enter(L, ci, p);
}

static void arithmetic(lua_State *L, CallInfo *ci, const Instruction *pc)
{
    StkId base = ci->func.p + 1, ra = RA(pc[-1]);
    const Proto *p = ci_func(ci)->p;
    Inputs in = jit_inputs(p, pc[-1]);
    const TValue *x = in.x.reg >= 0 ? s2v(base + in.x.reg) : &in.x.constant;
    const TValue *y = in.y.reg >= 0 ? s2v(base + in.y.reg) : &in.y.constant;
    if (in.y.reg == NOTHING) {
        luaO_arith(L, in.arithmetic, x, x, ra);
        return;
    }
    bool is_done = luaO_rawarith(L, in.arithmetic, x, y, s2v(ra));
    Instruction i = *pc;
    ci->u.l.savedpc++;
    if (is_done)
        return;
    if (GET_OPCODE(i) == OP_MMBIN)
        luaT_trybinTM(L, s2v(RA(i)), vRB(i), ra, (TMS)GETARG_C(i));
    else if (GET_OPCODE(i) == OP_MMBINI)
        luaT_trybiniTM(L, s2v(RA(i)), GETARG_sB(i), GETARG_k(i), ra, (TMS)GETARG_C(i));
    else
        luaT_trybinassocTM(L, s2v(RA(i)), p->k + GETARG_B(i), GETARG_k(i), ra, (TMS)GETARG_C(i));
}

static bool holds(lua_State *L, CallInfo *ci, Instruction i)
{
    StkId base = ci->func.p + 1;
    const TValue *x = s2v(RA(i));
    OpCode op = GET_OPCODE(i);
    switch (op) {
    case OP_EQ: return luaV_equalobj(L, x, vRB(i));
    case OP_LT: return luaV_lessthan(L, x, vRB(i));
    case OP_LE: return luaV_lessequal(L, x, vRB(i));
    case OP_EQK: return luaV_rawequalobj(x, ci_func(ci)->p->k + GETARG_B(i));
    default: break;
    }
    TValue y = boxed((uint32_t)GETARG_sB(i), LUA_VNUMINT);
    bool is_flipped = op == OP_GTI || op == OP_GEI, is_strict = op == OP_LTI || op == OP_GTI;
    if (op == OP_EQI)
        return luaV_rawequalobj(x, &y);
    if (!ttisnumber(x))
        return luaT_callorderiTM(L, x, GETARG_sB(i), is_flipped, GETARG_C(i), is_strict ? TM_LT : TM_LE);
    return (is_strict ? LTnum : LEnum)(is_flipped ? &y : x, is_flipped ? x : &y);
}

/* A trip of `pairs` or `ipairs` that finds an entry needs no call. */
static bool iterate_directly(lua_State *L, StkId ra, int results)
{
    if (!ttislcf(s2v(ra)) || !ttistable(s2v(ra + 1)) || results > 2)
        return false;
    Table *table = hvalue(s2v(ra + 1));
    const TValue *key = s2v(ra + 2);
    if (fvalue(s2v(ra)) == jit_ipairs_next && ttisinteger(key)) {
        lua_Unsigned index = l_castS2U(ivalue(key));
        if (index >= table->alimit || isempty(&table->array[index]))
            return false;
        setivalue(s2v(ra + 4), l_castU2S(index + 1));
        setobj2s(L, ra + 5, &table->array[index]);
        return true;
    }
    /* With a key that is not in the table, `next` must raise the error itself. */
    if (fvalue(s2v(ra)) != jit_next || ttisfloat(key) || isabstkey(raw_slot(table, (uint32_t)key->value_.i, rawtt(key))))
        return false;
    setobj2s(L, ra + 4, key);
    return luaH_next(L, table, ra + 4);
}

static int leave_function(lua_State *L, CallInfo *ci, Instruction i, StkId ra, StkId top)
{
    OpCode op = GET_OPCODE(i);
    int count = op == OP_RETURN0 ? 0 : op == OP_RETURN1 ? 1 : GETARG_B(i) ? GETARG_B(i) - 1 : (int)(top - ra);
    bool is_full = op == OP_RETURN || op == OP_TAILCALL;
    int shift = is_full && GETARG_C(i) ? ci->u.l.nextraargs + GETARG_C(i) : 0;
    if (is_full && TESTARG_k(i)) {
        if (L->tbclist.p > ci->func.p) {
            L->top.p = top;
            ci->u.l.savedpc--;
            return INTERPRET;
        }
        luaF_closeupval(L, ci->func.p + 1);
    }
    if (op != OP_TAILCALL) {
        L->top.p = ra + count;
    } else {
        L->top.p = GETARG_B(i) ? ra + GETARG_B(i) : top;
        count = luaD_pretailcall(L, ci, ra, (int)(L->top.p - ra), shift);
        if (count < 0)
            return L->hookmask ? CALLED : enter(L, ci, ci_func(ci)->p);
    }
    ci->func.p -= shift;
    luaD_poscall(L, ci, count);
    return L->hookmask ? INTERPRET : DONE;
}

/* Does the instruction before `pc` in full, metamethods and all. */
int jit_step(lua_State *L, CallInfo *ci, const Instruction *pc)
{
    Instruction i = pc[-1];
    StkId base = ci->func.p + 1, ra = RA(i), top = L->top.p;
    LClosure *cl = ci_func(ci);
    int jump = 0, trap;
    bool has_jumped = false;
    savestate(L, ci);
    switch (GET_OPCODE(i)) {
    case OP_GETTABUP: case OP_GETTABLE: case OP_GETI: case OP_GETFIELD: case OP_SELF:
    case OP_SETTABUP: case OP_SETTABLE: case OP_SETI: case OP_SETFIELD: {
        Inputs in = jit_inputs(cl->p, i);
        TValue *k = cl->p->k, *key = in.y.reg >= 0 ? s2v(base + in.y.reg) : &in.y.constant;
        TValue *object = in.x.reg >= 0 ? s2v(base + in.x.reg) : cl->upvals[ivalue(&in.x.constant)]->v.p;
        const TValue *slot;
        bool is_there = luaV_fastget(L, object, key, slot, luaH_get);
        if (GET_OPCODE(i) == OP_SELF)
            setobj2s(L, ra + 1, object);
        if (!testAMode(GET_OPCODE(i)) && is_there)
            luaV_finishfastset(L, object, slot, RKC(i))
        else if (!testAMode(GET_OPCODE(i)))
            luaV_finishset(L, object, key, RKC(i), slot);
        else if (is_there)
            setobj2s(L, ra, slot)
        else
            luaV_finishget(L, object, key, ra, slot);
        break;
    }
    case OP_SETUPVAL: {
        UpVal *upvalue = cl->upvals[GETARG_B(i)];
        setobj(L, upvalue->v.p, s2v(ra));
        luaC_barrier(L, upvalue, s2v(ra));
        break;
    }
    case OP_NEWTABLE: {
        int nodes = GETARG_B(i) ? 1 << (GETARG_B(i) - 1) : 0;
        int elements = GETARG_C(i) + (TESTARG_k(i) ? GETARG_Ax(*pc) * (MAXARG_C + 1) : 0);
        ci->u.l.savedpc = ++pc;
        L->top.p = ra + 1;
        Table *table = luaH_new(L);
        sethvalue2s(L, ra, table);
        if (nodes || elements)
            luaH_resize(L, table, elements, nodes);
        checkGC(L, ra + 1);
        break;
    }
    case OP_SETLIST: {
        int count = GETARG_B(i) ? GETARG_B(i) : (int)(top - ra) - 1;
        unsigned first = GETARG_C(i) + (TESTARG_k(i) ? GETARG_Ax(*pc) * (MAXARG_C + 1) : 0);
        Table *table = hvalue(s2v(ra));
        jump = GETARG_k(i);
        if (!GETARG_B(i))
            L->top.p = top;
        if (first + count > luaH_realasize(table))
            luaH_resizearray(L, table, first + count);
        for (int n = 0; n < count; n++) {
            setobj2t(L, &table->array[first + n], s2v(ra + 1 + n));
            luaC_barrierback(L, obj2gco(table), s2v(ra + 1 + n));
        }
        break;
    }
    case OP_CONCAT:
        L->top.p = ra + GETARG_B(i);
        luaV_concat(L, GETARG_B(i));
        checkGC(L, L->top.p);
        break;
    case OP_CLOSURE:
        pushclosure(L, cl->p->p[GETARG_Bx(i)], cl->upvals, base, ra);
        checkGC(L, ra + 1);
        break;
    case OP_LEN: luaV_objlen(L, ra, vRB(i)); break;
    case OP_CLOSE: luaF_close(L, ra, LUA_OK, 1); break;
    case OP_TBC: luaF_newtbcupval(L, ra); break;
    case OP_VARARG: luaT_getvarargs(L, ci, ra, GETARG_C(i) - 1); break;
    case OP_VARARGPREP:
        L->top.p = top;
        luaT_adjustvarargs(L, GETARG_A(i), ci, cl->p);
        break;
    case OP_EQ: case OP_LT: case OP_LE: case OP_EQK: case OP_EQI: case OP_LTI: case OP_LEI: case OP_GTI: case OP_GEI:
        has_jumped = holds(L, ci, i) == GETARG_k(i);
        jump = has_jumped ? GETARG_sJ(*pc) + 1 : 1;
        break;
    case OP_FORPREP:
        has_jumped = forprep(L, ra);
        jump = has_jumped ? GETARG_Bx(i) + 1 : 0;
        break;
    case OP_FORLOOP:
        if (ttisinteger(s2v(ra + 2))) {
            ci->u.l.savedpc--;
            return INTERPRET;
        }
        has_jumped = floatforloop(ra);
        jump = has_jumped ? -GETARG_Bx(i) : 0;
        break;
    case OP_TFORPREP:
        luaF_newtbcupval(L, ra + 3);
        jump = GETARG_Bx(i);
        break;
    case OP_TFORCALL:
        if (!iterate_directly(L, ra, GETARG_C(i))) {
            memcpy(ra + 4, ra, 3 * sizeof *ra);
            L->top.p = ra + 7;
            luaD_call(L, ra + 4, GETARG_C(i));
        }
        break;
    case OP_RETURN: case OP_RETURN0: case OP_RETURN1: case OP_TAILCALL: return leave_function(L, ci, i, ra, top);
    default: arithmetic(L, ci, pc);
    }
    (void)trap;
    ci->u.l.savedpc += jump;
    return L->hookmask ? INTERPRET : has_jumped ? JUMPED : DONE;
}
