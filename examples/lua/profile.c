/* Notes what each instruction of a hot function meets while it is interpreted. */
#include "jit.h"

static Operand reg(int number) { return (Operand){ .reg = number }; }
static Operand integer(int kind, int value) { return (Operand){ kind, { { .i = value }, LUA_VNUMINT } }; }
static Operand constant(const Proto *p, int index) { return (Operand){ CONSTANT, p->k[index] }; }

Inputs jit_inputs(const Proto *p, Instruction i)
{
    int op = GET_OPCODE(i), a = GETARG_A(i), b = getarg(i, POS_B, SIZE_B), c = getarg(i, POS_C, SIZE_C);
    /* Lua lists these operations in the same order in both places. */
    if (op >= OP_ADD && op <= OP_SHR)
        return (Inputs){ reg(b), reg(c), op - OP_ADD };
    if (op >= OP_ADDK && op <= OP_BXORK)
        return (Inputs){ reg(b), constant(p, c), op - OP_ADDK };
    switch (op) {
    case OP_ADDI: return (Inputs){ reg(b), integer(CONSTANT, sC2int(c)), LUA_OPADD };
    case OP_SHRI: return (Inputs){ reg(b), integer(CONSTANT, sC2int(c)), LUA_OPSHR };
    case OP_SHLI: return (Inputs){ integer(CONSTANT, sC2int(c)), reg(b), LUA_OPSHL };
    case OP_UNM: return (Inputs){ reg(b), reg(NOTHING), LUA_OPUNM };
    case OP_BNOT: return (Inputs){ reg(b), reg(NOTHING), LUA_OPBNOT };
    case OP_GETTABUP: return (Inputs){ integer(UPVALUE, b), constant(p, c), -1 };
    case OP_GETTABLE: return (Inputs){ reg(b), reg(c), -1 };
    case OP_GETI: return (Inputs){ reg(b), integer(CONSTANT, c), -1 };
    case OP_GETFIELD: return (Inputs){ reg(b), constant(p, c), -1 };
    case OP_SELF: return (Inputs){ reg(b), GETARG_k(i) ? constant(p, c) : reg(c), -1 };
    case OP_SETTABUP: return (Inputs){ integer(UPVALUE, a), constant(p, b), -1 };
    case OP_SETI: return (Inputs){ reg(a), integer(CONSTANT, b), -1 };
    case OP_SETFIELD: case OP_EQK: return (Inputs){ reg(a), constant(p, b), -1 };
    case OP_SETTABLE: case OP_EQ: case OP_LT: case OP_LE: return (Inputs){ reg(a), reg(b), -1 };
    case OP_EQI: case OP_LTI: case OP_LEI: case OP_GTI: case OP_GEI:
        return (Inputs){ reg(a), integer(CONSTANT, sC2int(b)), -1 };
    case OP_MOVE: case OP_LEN: return (Inputs){ reg(b), reg(NOTHING), -1 };
    case OP_GETUPVAL: return (Inputs){ integer(UPVALUE, b), reg(NOTHING), -1 };
    case OP_SETUPVAL: case OP_CALL: case OP_TFORCALL: return (Inputs){ reg(a), reg(NOTHING), -1 };
    case OP_FORPREP: return (Inputs){ reg(a), reg(a + 1), -1 };
    case OP_FORLOOP: return (Inputs){ reg(a + 2), reg(a + 1), -1 };
    default: return (Inputs){ reg(NOTHING), reg(NOTHING), -1 };
    }
}

static const TValue *value_of(const CallInfo *ci, const Operand *operand)
{
    if (operand->reg == UPVALUE)
        return ci_func(ci)->upvals[ivalue(&operand->constant)]->v.p;
    return operand->reg >= 0 ? s2v(ci->func.p + 1 + operand->reg) : &operand->constant;
}

static bool is_number(int tag) { return tag == NUMBER || novariant(tag) == LUA_TNUMBER; }
static lu_byte either(int a, int b) { return (lu_byte)(a == b ? a : is_number(a) && is_number(b) ? NUMBER : ANY); }

static void note_access(lua_State *L, Site *site, bool is_read, const TValue *object, const TValue *key, bool is_constant)
{
    Table *table = ttistable(object) ? hvalue(object) : NULL;
    const TValue *slot = table ? luaH_get(table, key) : NULL;
    if (slot && !isempty(slot)) {
        size_t node = (size_t)((const Node *)slot - table->node);
        if (is_constant && ttisshrstring(key) && node < 256) {
            site->log_nodes = table->lsizenode;
            site->node = (lu_byte)node;
        } else if (!ttisinteger(key) || l_castS2U(ivalue(key)) - 1 >= table->alimit) {
            site->flags |= MISSED;
        }
    } else {
        slot = is_read ? jit_find(L, object, (uint32_t)key->value_.i, rawtt(key)) : NULL;
        bool is_plain = is_read ? slot != NULL : table && !fasttm(L, table->metatable, TM_NEWINDEX);
        site->flags |= is_plain ? MISSED : GENERIC;
    }
    if (is_read && slot)
        site->result = rawtt(slot);
}

static void merge(Unit *unit, Site *site, Site now)
{
    Site old = *site;
    if (old.flags & SEEN) {
        now.flags |= now.node != old.node || now.log_nodes != old.log_nodes ? MISSED : 0;
        now = (Site){ now.flags, either(old.x, now.x), either(old.y, now.y), either(old.result, now.result),
            old.log_nodes, old.node };
    } else {
        unit->seen++;
    }
    now.flags |= old.flags;
    unit->has_news |= now.flags != old.flags || now.x != old.x || now.y != old.y || now.result != old.result;
    *site = now;
}

/* Notes the instruction that is about to run, and says whether to go on doing so. */
bool jit_record(lua_State *L, const Instruction *pc)
{
    const Proto *p = ci_func(L->ci)->p;
    Unit *unit = UNIT(p);
    if (!unit || !unit->is_recording)
        return false;
    Inputs in = jit_inputs(p, *pc);
    const TValue *x = value_of(L->ci, &in.x), *y = value_of(L->ci, &in.y);
    Site now = { SEEN, rawtt(x), rawtt(y), 0, 0, 0 }, *site = &unit->sites[pc - p->code];
    OpCode op = GET_OPCODE(*pc);
    if ((op >= OP_GETTABUP && op <= OP_SETFIELD) || op == OP_SELF)
        note_access(L, &now, testAMode(op), x, y, in.y.reg == CONSTANT);
    bool divides = in.arithmetic == LUA_OPMOD || in.arithmetic == LUA_OPIDIV;
    bool shifts = (in.arithmetic == LUA_OPSHL || in.arithmetic == LUA_OPSHR) && in.y.reg >= 0;
    if (ttisinteger(x) && ttisinteger(y) && ((divides && ivalue(y) <= 0) || (shifts && l_castS2U(ivalue(y)) >= 32)))
        now.flags |= GENERIC;
    if (op == OP_LEN && !ttisstring(x) && (!ttistable(x) || hvalue(x)->metatable))
        now.flags |= GENERIC;
    merge(unit, site, now);
    /* The interpreter runs these next without fetching them. */
    if (op == OP_TFORPREP)
        merge(unit, site += 1 + GETARG_Bx(*pc), now);
    if (op == OP_TFORPREP || op == OP_TFORCALL)
        merge(unit, site + 1, now);
    unit->heat++;
    return true;
}
