/* Compiles what has been seen of a function, in one pass. Anything else is a side exit.
 *
 * Invariant (known): if a Lua register's tag is known here, its variable has its value. */
#include <string.h>

#include "jit.h"

enum { TRACKED = 32, MOST_JOINS = 48, LEAST_GAIN = 7, INT = LUA_VNUMINT, FLOAT = LUA_VNUMFLT };
enum { TABLE = ctb(LUA_VTABLE), SHORT = ctb(LUA_VSHRSTR), TAG = offsetof(TValue, tt_) };

typedef rvjit_value V;
typedef struct {
    lu_byte of[TRACKED];
} Tags;

/* A place that is jumped to. A loop's header chooses its tags; elsewhere they are what all ways agree on. */
typedef struct {
    int pc;
    rvjit_label label;
    Tags tags;
} Join;

/* A Lua value. `tag` is set only if `known` is ANY. */
typedef struct {
    int known;
    V bits, tag;
} Boxed;

static rvjit *J;
static const Proto *proto;
static Site *sites;
static rvjit_variable state, frame, base, values[TRACKED];
static Join joins[MOST_JOINS];
static Tags tags;
static int pc, exit_number, join_count;
static bool is_reachable, has_overflowed;

static V num(int32_t value) { return rvjit_i32(J, value); }
static V pointer(const void *to) { return num((int32_t)to); }
static V get(rvjit_variable variable) { return rvjit_get(J, variable); }
static V op(int operation, V x, V y) { return rvjit_binary(J, operation, x, y); }
static V opi(int operation, V x, int y) { return op(operation, x, num(y)); }
static V test(int condition, V x, V y) { return rvjit_compare(J, condition, x, y); }
static V testi(int condition, V x, int y) { return test(condition, x, num(y)); }
static V word(V at, int offset) { return rvjit_load(J, RVJIT_I32, RVJIT_WHOLE | RVJIT_ALIGNED, at, offset); }
static V byte(V at, int offset) { return rvjit_load(J, RVJIT_I32, RVJIT_U8, at, offset); }
static void put_word(V at, int offset, V value) { rvjit_store(J, RVJIT_WHOLE | RVJIT_ALIGNED, at, offset, value); }
static V to_float(V bits) { return rvjit_unary(J, RVJIT_FROM_BITS, bits); }
static V to_bits(V real) { return rvjit_unary(J, RVJIT_TO_BITS, real); }
static void ret(V status) { rvjit_ret(J, &status, 1); }

static V call(uintptr_t routine, int count, const V *arguments, bool has_result)
{
    const rvjit_signature words = { (uint8_t)count, { RVJIT_I32 }, has_result, RVJIT_I32 };
    return rvjit_call_firmware(J, routine, &words, arguments);
}
#define CALL(routine, ...) call((uintptr_t)routine, sizeof((V[]){ __VA_ARGS__ }) / sizeof(V), (V[]){ __VA_ARGS__ }, true)

static void exit_to_if(int number, V condition)
{
    V ci = get(frame);
    rvjit_side_exit_if(J, condition, (uint16_t)number, &ci, 1);
}

/* The interpreter does the present instruction again, so this must come before its effects. */
static void exit_if(V condition) { exit_to_if(exit_number, condition); }

/* Lua's registers */

static bool is_exact(int tag) { return tag < NUMBER; }
static int known(int reg) { return reg >= 0 && reg < TRACKED ? tags.of[reg] : ANY; }
static V slot_of(int reg) { return opi(RVJIT_ADD, get(base), 8 * reg); }
static V tag_of(Boxed it) { return it.known == ANY ? it.tag : num(it.known); }
static Boxed exactly(int tag, V bits) { return (Boxed){ tag, bits, { 0 } }; }
static Boxed constant(const TValue *it) { return exactly(rawtt(it), num(it->value_.i)); }

static void remember(int reg, Boxed it)
{
    if (reg < 0 || reg >= TRACKED)
        return;
    tags.of[reg] = (lu_byte)it.known;
    if (it.known != ANY)
        rvjit_set(J, values[reg], it.bits);
}

static Boxed load(V at, int offset, int expected)
{
    V tag = byte(at, offset + TAG);
    if (!is_exact(expected))
        return (Boxed){ ANY, word(at, offset), tag };
    exit_if(testi(RVJIT_NE, tag, expected));
    return exactly(expected, word(at, offset));
}

static void store(V at, int offset, Boxed it, int old_tag)
{
    if (it.known == ANY || novariant(it.known) > LUA_TBOOLEAN)
        put_word(at, offset, it.bits);
    if (it.known == ANY || it.known != old_tag)
        rvjit_store(J, RVJIT_U8, at, offset + TAG, tag_of(it));
}

/* If `expected` is exact, so is the result: otherwise the code exits. */
static Boxed read(int reg, int expected)
{
    if (known(reg) != ANY && (known(reg) == expected || !is_exact(expected)))
        return exactly(known(reg), get(values[reg]));
    Boxed it = load(get(base), 8 * reg, expected);
    remember(reg, it);
    return it;
}

static void write(int reg, Boxed it)
{
    store(get(base), 8 * reg, it, known(reg));
    remember(reg, it);
}

static V upvalue(int index)
{
    V cell = word(word(get(base), -8), offsetof(LClosure, upvals) + 4 * index);
    return word(cell, offsetof(UpVal, v));
}

static Boxed input(Operand it, int expected)
{
    if (it.reg == UPVALUE)
        return load(upvalue(ivalue(&it.constant)), 0, expected);
    return it.reg >= 0 ? read(it.reg, expected) : constant(&it.constant);
}

static V address_of(Operand it) { return it.reg == UPVALUE ? upvalue(ivalue(&it.constant)) : slot_of(it.reg); }

/* For the start, and after whatever can run other Lua code or move the stack. */
static void forget(void)
{
    memset(&tags, ANY, sizeof tags);
    rvjit_set(J, base, opi(RVJIT_ADD, word(get(frame), offsetof(CallInfo, func)), 8));
}

/* Control flow */

static Join *join_at(int target)
{
    for (int n = 0; n < join_count; n++)
        if (joins[n].pc == target)
            return &joins[n];
    return NULL;
}

static Join *new_join(int target)
{
    Join *join = join_at(-1);
    if (!join) {
        has_overflowed |= join_count == MOST_JOINS;
        join = &joins[has_overflowed ? 0 : join_count++];
    }
    *join = (Join){ target, rvjit_new_label(J), tags };
    return join;
}

static rvjit_label forward_label(int target)
{
    Join *join = join_at(target);
    if (!join)
        return new_join(target)->label;
    for (int reg = 0; reg < TRACKED; reg++)
        if (join->tags.of[reg] != tags.of[reg])
            join->tags.of[reg] = ANY;
    return join->label;
}

static rvjit_label enter_loop(int target)
{
    Join *join = join_at(target);
    exit_number = target | AT_HEADER;
    for (int reg = 0; join && reg < TRACKED; reg++)
        if (join->tags.of[reg] != ANY && join->tags.of[reg] != known(reg))
            read(reg, join->tags.of[reg]);
    return join ? join->label : (rvjit_label){ 0 };
}

static void go(int target)
{
    if (!(sites[target].flags & SEEN)) {
        exit_to_if(target, num(1));
    } else if (sites[target].flags & HEADER) {
        /* An interrupt may set a hook to stop a loop. */
        if (target <= pc)
            exit_to_if(target, rvjit_load(J, RVJIT_I32, RVJIT_WHOLE | RVJIT_ALIGNED | RVJIT_VOLATILE, get(state),
                offsetof(lua_State, hookmask)));
        rvjit_jump(J, enter_loop(target));
    } else {
        rvjit_jump(J, forward_label(target));
    }
    is_reachable = false;
}

static void go_if(V condition, int target)
{
    if (!(sites[target].flags & SEEN)) {
        exit_to_if(target, condition);
    } else if (sites[target].flags & HEADER) {
        Tags before = tags;
        rvjit_label otherwise = rvjit_new_label(J);
        rvjit_branch_unless(J, condition, otherwise);
        go(target);
        rvjit_bind(J, otherwise);
        tags = before;
        is_reachable = true;
    } else {
        rvjit_branch_if(J, condition, forward_label(target));
    }
}

static int jump_target(int at) { return at + 1 + GETARG_sJ(proto->code[at]); }

/* Where the instruction can jump to, or -1. */
static int target_of(int at)
{
    Instruction i = proto->code[at];
    switch (GET_OPCODE(i)) {
    case OP_JMP: return jump_target(at);
    case OP_FORLOOP: case OP_TFORLOOP: return at + 1 - GETARG_Bx(i);
    case OP_FORPREP: return at + 2 + GETARG_Bx(i);
    default: return testTMode(GET_OPCODE(i)) ? jump_target(at + 1) : -1;
    }
}

static void branch(V condition, Instruction i) { go_if(GETARG_k(i) ? condition : testi(RVJIT_EQ, condition, 0), target_of(pc)); }

/* Expects at a loop's header the types that its body was seen to read before it wrote them. */
static void plan_loop(int header, int end)
{
    Join *join = join_at(header);
    bool is_decided[TRACKED + 256] = { false };
    if (!join)
        join = new_join(header);
    sites[header].flags |= HEADER | ENTRY;
    memset(&join->tags, ANY, sizeof tags);
    for (int at = header; at <= end && !(sites[header].flags & UNSTABLE); at++) {
        Instruction i = proto->code[at];
        OpCode code = GET_OPCODE(i);
        if (!(sites[at].flags & SEEN))
            continue;
        if (code == OP_CALL || code == OP_TFORCALL || code == OP_NEWTABLE || code == OP_CONCAT || code == OP_CLOSURE)
            break;
        Inputs in = jit_inputs(proto, i);
        const int regs[] = { in.x.reg, in.y.reg, code == OP_FORLOOP ? GETARG_A(i) : NOTHING };
        const int seen[] = { sites[at].x, sites[at].y, sites[at].x };
        for (int n = 0; n < 3; n++) {
            if (regs[n] >= 0 && regs[n] < TRACKED && !is_decided[regs[n]]) {
                is_decided[regs[n]] = true;
                join->tags.of[regs[n]] = seen[n] == INT || seen[n] == FLOAT || seen[n] == TABLE ? seen[n] : ANY;
            }
        }
        if (testAMode(code))
            memset(&is_decided[GETARG_A(i)], true, code == OP_FORPREP ? 4 : 1);
    }
}

/* Instructions. Those that give a bool may decline, and `step` then does the work. */

static void save_pc(void) { put_word(get(frame), offsetof(CallInfo, u.l.savedpc), pointer(proto->code + pc + 1)); }
static V call_step(void) { return CALL(jit_step, get(state), get(frame), pointer(proto->code + pc + 1)); }

static void return_if(V condition, V status)
{
    rvjit_label stay = rvjit_new_label(J);
    rvjit_branch_unless(J, condition, stay);
    ret(status);
    rvjit_bind(J, stay);
}

static void step(void)
{
    V status = call_step();
    return_if(testi(RVJIT_EQ, status, INTERPRET), num(INTERPRET));
    forget();
    if (target_of(pc) >= 0)
        go_if(status, target_of(pc));
}

static bool is_number(int tag) { return tag == INT || tag == FLOAT || tag == NUMBER; }

static V float_input(Operand operand, int seen)
{
    if (operand.reg == CONSTANT && ttisinteger(&operand.constant)) {
        Value real = { .n = cast_num(ivalue(&operand.constant)) };
        return to_float(num(real.i));
    }
    Boxed it = input(operand, seen);
    if (it.known == FLOAT || it.known == INT)
        return it.known == FLOAT ? to_float(it.bits) : rvjit_unary(J, RVJIT_S_TO_F32, it.bits);
    exit_if(testi(RVJIT_NE, opi(RVJIT_AND, tag_of(it), 15), LUA_TNUMBER));
    return rvjit_select(J, testi(RVJIT_EQ, tag_of(it), FLOAT), to_float(it.bits), rvjit_unary(J, RVJIT_S_TO_F32, it.bits));
}

static V integer_result(Inputs in, V x)
{
    static const lu_byte plain[] = { [LUA_OPADD] = RVJIT_ADD, [LUA_OPSUB] = RVJIT_SUB, [LUA_OPMUL] = RVJIT_MUL,
        [LUA_OPBAND] = RVJIT_AND, [LUA_OPBOR] = RVJIT_OR, [LUA_OPBXOR] = RVJIT_XOR };
    int what = in.arithmetic, fixed = in.y.reg == CONSTANT ? ivalue(&in.y.constant) : 0;
    if (in.y.reg == NOTHING)
        return rvjit_unary(J, what == LUA_OPUNM ? RVJIT_NEG : RVJIT_NOT, x);
    V y = input(in.y, INT).bits;
    if (what == LUA_OPSHL || what == LUA_OPSHR) {
        if (in.y.reg == CONSTANT)
            return fixed <= -32 || fixed >= 32 ? num(0) : fixed < 0 ? opi(RVJIT_SHL, x, -fixed) : op(RVJIT_SHR_U, x, y);
        exit_if(testi(RVJIT_GE_U, y, 32));
        return op(what == LUA_OPSHL ? RVJIT_SHL : RVJIT_SHR_U, x, y);
    }
    if (what != LUA_OPMOD && what != LUA_OPIDIV)
        return op(plain[what], x, y);
    if (fixed > 0 && ispow2(fixed))
        return what == LUA_OPMOD ? opi(RVJIT_AND, x, fixed - 1) : opi(RVJIT_SHR_S, x, __builtin_ctz(fixed));
    if (fixed <= 0)
        exit_if(testi(RVJIT_LE_S, y, 0));
    /* Lua rounds down. For a negative x, that is ~(~x / y). */
    V sign = opi(RVJIT_SHR_S, x, 31);
    V quotient = op(RVJIT_XOR, op(RVJIT_DIV_U, op(RVJIT_XOR, x, sign), y), sign);
    return what == LUA_OPIDIV ? quotient : op(RVJIT_SUB, x, op(RVJIT_MUL, quotient, y));
}

static bool arithmetic(int a, Inputs in, Site site)
{
    int what = in.arithmetic, y_tag = in.y.reg == NOTHING ? site.x : site.y;
    bool is_always_float = what == LUA_OPDIV || what == LUA_OPPOW;
    if (site.flags & GENERIC || !is_number(site.x) || !is_number(y_tag))
        return false;
    if (site.x == INT && y_tag == INT && !is_always_float) {
        write(a, exactly(INT, integer_result(in, input(in.x, INT).bits)));
        return true;
    }
    bool may_be_integer = site.x != FLOAT && y_tag != FLOAT && !is_always_float;
    if (may_be_integer && what <= LUA_OPMUL) {
        Boxed x = input(in.x, ANY), y = input(in.y, ANY);
        exit_if(CALL(jit_arithmetic, num(what), x.bits, tag_of(x), y.bits, tag_of(y), slot_of(a)));
        remember(a, (Boxed){ .known = ANY });
        return true;
    }
    if (may_be_integer || (what >= LUA_OPBAND && what != LUA_OPUNM))
        return false;
    V x = float_input(in.x, site.x), y = what == LUA_OPUNM ? x : float_input(in.y, y_tag), bits;
    switch (what) {
    case LUA_OPADD: bits = to_bits(op(RVJIT_FADD, x, y)); break;
    case LUA_OPSUB: bits = to_bits(op(RVJIT_FSUB, x, y)); break;
    case LUA_OPMUL: bits = to_bits(op(RVJIT_FMUL, x, y)); break;
    case LUA_OPDIV: bits = to_bits(op(RVJIT_FDIV, x, y)); break;
    case LUA_OPUNM: bits = opi(RVJIT_XOR, to_bits(x), INT32_MIN); break;
    default: bits = CALL(jit_float, num(what), to_bits(x), to_bits(y));
    }
    write(a, exactly(FLOAT, bits));
    return true;
}

static bool comparison(Instruction i, Inputs in, Site site)
{
    static const lu_byte conditions[][2] = { { RVJIT_EQ, RVJIT_FEQ }, { RVJIT_LT_S, RVJIT_FLT }, { RVJIT_LE_S, RVJIT_FLE },
        { RVJIT_EQ, RVJIT_FEQ }, { RVJIT_EQ, RVJIT_FEQ }, { RVJIT_LT_S, RVJIT_FLT }, { RVJIT_LE_S, RVJIT_FLE },
        { RVJIT_GT_S, RVJIT_FGT }, { RVJIT_GE_S, RVJIT_FGE } };
    OpCode code = GET_OPCODE(i);
    const lu_byte *condition = conditions[code - OP_EQ];
    if (site.x == site.y && (site.x == INT || (site.x == SHORT && condition[0] == RVJIT_EQ))) {
        V x = input(in.x, site.x).bits;
        branch(test(condition[0], x, input(in.y, site.y).bits), i);
    } else if (site.x == FLOAT && (site.y == FLOAT || code >= OP_EQI)) {
        V x = float_input(in.x, FLOAT);
        branch(test(condition[1], x, float_input(in.y, site.y)), i);
    } else if (is_number(site.x) && is_number(site.y)) {
        Boxed x = input(in.x, ANY), y = input(in.y, ANY);
        V holds = CALL(jit_order, num(condition[0]), x.bits, tag_of(x), y.bits, tag_of(y));
        exit_if(testi(RVJIT_LT_S, holds, 0));
        branch(holds, i);
    } else if (code == OP_EQK && (site.y == SHORT || novariant(site.y) <= LUA_TBOOLEAN)) {
        Boxed x = input(in.x, ANY);
        V is_same = testi(RVJIT_EQ, tag_of(x), site.y);
        branch(site.y == SHORT ? op(RVJIT_AND, is_same, testi(RVJIT_EQ, x.bits, in.y.constant.value_.i)) : is_same, i);
    } else {
        return false;
    }
    return true;
}

static bool is_inline(Inputs in, Site site)
{
    return !(site.flags & MISSED) && site.x == TABLE && (site.y == INT || (site.y == SHORT && in.y.reg == CONSTANT));
}

/* The entry is at the result plus `*offset`. It may be empty. */
static V entry(V table, Inputs in, Site site, int *offset)
{
    if (site.y == INT) {
        V index = opi(RVJIT_ADD, input(in.y, INT).bits, -1);
        exit_if(test(RVJIT_GE_U, index, word(table, offsetof(Table, alimit))));
        *offset = 0;
        return op(RVJIT_ADD, word(table, offsetof(Table, array)), opi(RVJIT_SHL, index, 3));
    }
    /* The key is expected in the node that it was seen in. */
    if (site.node)
        exit_if(testi(RVJIT_LT_U, byte(table, offsetof(Table, lsizenode)), site.log_nodes));
    V nodes = word(table, offsetof(Table, node));
    *offset = site.node * (int)sizeof(Node);
    V key = opi(RVJIT_XOR, word(nodes, *offset + offsetof(Node, u.key_val)), in.y.constant.value_.i);
    exit_if(op(RVJIT_OR, key, opi(RVJIT_XOR, byte(nodes, *offset + offsetof(Node, u.key_tt)), SHORT)));
    return nodes;
}

static void exit_if_empty(V tag) { exit_if(testi(RVJIT_EQ, opi(RVJIT_AND, tag, 15), LUA_TNIL)); }

static void get_entry(Instruction i, Inputs in, Site site)
{
    Boxed result;
    if (is_inline(in, site)) {
        int offset;
        V at = entry(input(in.x, TABLE).bits, in, site, &offset);
        result = load(at, offset, site.result);
        if (result.known == ANY)
            exit_if_empty(result.tag);
    } else {
        Boxed key = input(in.y, ANY);
        V at = CALL(jit_find, get(state), address_of(in.x), key.bits, tag_of(key));
        exit_if(testi(RVJIT_EQ, at, 0));
        result = load(at, 0, site.result);
    }
    if (GET_OPCODE(i) == OP_SELF)
        write(GETARG_A(i) + 1, input(in.x, ANY));
    write(GETARG_A(i), result);
}

static void set_entry(Instruction i, Inputs in, Site site)
{
    int c = GETARG_C(i), offset;
    if (!is_inline(in, site)) {
        Boxed key = input(in.y, ANY);
        save_pc();
        exit_if(CALL(jit_put, get(state), address_of(in.x), key.bits, tag_of(key), GETARG_k(i) ? pointer(proto->k + c) : slot_of(c)));
        return;
    }
    V table = input(in.x, TABLE).bits, at = entry(table, in, site, &offset);
    exit_if_empty(byte(at, offset + TAG));
    Boxed value = GETARG_k(i) ? constant(proto->k + c) : read(c, ANY);
    store(at, offset, value, ANY);
    if (value.known & BIT_ISCOLLECTABLE) {
        rvjit_label barrier = rvjit_new_label(J), done = rvjit_new_label(J);
        V is_black = opi(RVJIT_AND, byte(table, offsetof(Table, marked)), bitmask(BLACKBIT));
        rvjit_branch_if(J, op(RVJIT_AND, is_black, opi(RVJIT_SHR_U, tag_of(value), 1)), barrier);
        _Static_assert(bitmask(BLACKBIT) == BIT_ISCOLLECTABLE >> 1, "the shift above lines these up");
        rvjit_jump(J, done);
        rvjit_bind_cold(J, barrier);
        call((uintptr_t)jit_barrier, 3, (V[]){ get(state), table, GETARG_k(i) ? pointer(proto->k + c) : slot_of(c) }, false);
        rvjit_bind(J, done);
    }
}

static bool start_loop(int a, Site site)
{
    /* Only a step of 1, loaded just before, which nothing jumps past. */
    if (site.x != INT || site.y != INT || pc == 0 || proto->code[pc - 1] != CREATE_ABx(OP_LOADI, a + 2, 1 + OFFSET_sBx))
        return false;
    exit_if(testi(RVJIT_NE, read(a + 2, INT).bits, 1));
    Boxed first = read(a, INT), last = read(a + 1, INT);
    go_if(test(RVJIT_GT_S, first.bits, last.bits), target_of(pc));
    write(a + 3, first);
    write(a + 1, exactly(INT, op(RVJIT_SUB, last.bits, first.bits)));
    return true;
}

static void repeat_loop(int a)
{
    V stride = read(a + 2, INT).bits, count = read(a + 1, INT).bits, index = read(a, INT).bits;
    go_if(testi(RVJIT_EQ, count, 0), pc + 1);
    Boxed next = exactly(INT, op(RVJIT_ADD, index, stride));
    write(a + 1, exactly(INT, opi(RVJIT_ADD, count, -1)));
    write(a, next);
    write(a + 3, next);
    go(target_of(pc));
}

static void leave(Instruction i)
{
    bool has_result = GET_OPCODE(i) == OP_RETURN1;
    if (has_result || GET_OPCODE(i) == OP_RETURN0) {
        rvjit_label unusual = rvjit_new_label(J);
        V wanted = rvjit_load(J, RVJIT_I32, RVJIT_S16 | RVJIT_ALIGNED, get(frame), offsetof(CallInfo, nresults));
        /* LUA_MULTRET is -1, and suits either. */
        rvjit_branch_if(J, has_result ? opi(RVJIT_AND, opi(RVJIT_ADD, wanted, 1), ~2) : testi(RVJIT_GT_S, wanted, 0), unusual);
        if (has_result)
            store(get(base), -8, read(GETARG_A(i), ANY), ANY);
        put_word(get(state), offsetof(lua_State, top), slot_of(has_result - 1));
        put_word(get(state), offsetof(lua_State, ci), word(get(frame), offsetof(CallInfo, previous)));
        ret(num(DONE));
        rvjit_bind_cold(J, unusual);
    }
    ret(call_step());
    is_reachable = false;
}

/* Nil is 0 and false is 1. */
static V is_true(Boxed it) { return testi(RVJIT_GT_U, tag_of(it), LUA_VFALSE); }

static bool instruction(Instruction i, Inputs in, Site site)
{
    int a = GETARG_A(i);
    if (in.arithmetic >= 0)
        return arithmetic(a, in, site);
    if (site.flags & GENERIC)
        return false;
    switch (GET_OPCODE(i)) {
    case OP_MOVE: write(a, input(in.x, ANY)); break;
    case OP_GETUPVAL: write(a, input(in.x, site.x)); break;
    case OP_LOADI: write(a, exactly(INT, num(GETARG_sBx(i)))); break;
    case OP_LOADF: write(a, exactly(FLOAT, num((Value){ .n = cast_num(GETARG_sBx(i)) }.i))); break;
    case OP_LOADK: write(a, constant(proto->k + GETARG_Bx(i))); break;
    case OP_LOADKX: write(a, constant(proto->k + GETARG_Ax(proto->code[pc + 1]))); break;
    case OP_LOADFALSE: case OP_LFALSESKIP: write(a, exactly(LUA_VFALSE, num(0))); break;
    case OP_LOADTRUE: write(a, exactly(LUA_VTRUE, num(0))); break;
    case OP_LOADNIL:
        for (int n = 0; n <= GETARG_B(i); n++)
            write(a + n, exactly(LUA_VNIL, num(0)));
        break;
    case OP_SETUPVAL:
        /* debug.upvaluejoin can tie an upvalue to a register that an inner function has captured. */
        if (site.x & BIT_ISCOLLECTABLE || proto->sizep > 0)
            return false;
        Boxed value = input(in.x, site.x);
        store(upvalue(GETARG_B(i)), 0, value, ANY);
        break;
    case OP_GETTABUP: case OP_GETTABLE: case OP_GETI: case OP_GETFIELD: case OP_SELF: get_entry(i, in, site); break;
    case OP_SETTABUP: case OP_SETTABLE: case OP_SETI: case OP_SETFIELD: set_entry(i, in, site); break;
    case OP_NOT:
        write(a, (Boxed){ ANY, num(0), rvjit_select(J, is_true(read(GETARG_B(i), ANY)), num(LUA_VFALSE), num(LUA_VTRUE)) });
        break;
    case OP_LEN: {
        V length = CALL(jit_length, address_of(in.x));
        exit_if(testi(RVJIT_LT_S, length, 0));
        write(a, exactly(INT, length));
        break;
    }
    case OP_JMP: go(target_of(pc)); break;
    case OP_EQ: case OP_LT: case OP_LE: case OP_EQK: case OP_EQI: case OP_LTI: case OP_LEI: case OP_GTI: case OP_GEI:
        return comparison(i, in, site);
    case OP_TEST: branch(is_true(read(a, ANY)), i); break;
    case OP_TESTSET: case OP_TFORLOOP: {
        bool is_test = GET_OPCODE(i) == OP_TESTSET;
        Boxed it = read(is_test ? GETARG_B(i) : a + 4, ANY);
        V stays = !is_test ? testi(RVJIT_EQ, opi(RVJIT_AND, tag_of(it), 15), LUA_TNIL)
                           : testi(GETARG_k(i) ? RVJIT_LE_U : RVJIT_GT_U, tag_of(it), LUA_VFALSE);
        go_if(stays, pc + 1 + is_test);
        write(is_test ? a : a + 2, it);
        go(target_of(pc));
        break;
    }
    case OP_CALL: {
        if (GETARG_B(i))
            put_word(get(state), offsetof(lua_State, top), slot_of(a + GETARG_B(i)));
        save_pc();
        V status = CALL(jit_call, get(state), slot_of(a), num(GETARG_C(i) - 1));
        return_if(status, status);
        forget();
        break;
    }
    case OP_RETURN: case OP_RETURN0: case OP_RETURN1: case OP_TAILCALL: leave(i); break;
    case OP_FORPREP: return start_loop(a, site);
    case OP_FORLOOP:
        if (site.x != INT)
            return false;
        repeat_loop(a);
        break;
    case OP_TFORPREP:
        step();
        go(pc + 1 + GETARG_Bx(i));
        break;
    default: return false;
    }
    return true;
}

static bool skips_next(Instruction i, Inputs in)
{
    OpCode code = GET_OPCODE(i);
    return testTMode(code) || (in.arithmetic >= 0 && in.y.reg != NOTHING) || code == OP_LFALSESKIP || code == OP_LOADKX
        || code == OP_NEWTABLE || (code == OP_SETLIST && TESTARG_k(i));
}

/* Says whether it is likely to save more than it costs to come in from the interpreter. */
static bool body(void)
{
    int gain = 0, calls = 0, loops = join_count;
    for (pc = 0; pc < proto->sizecode && !has_overflowed; pc++) {
        Join *join = join_at(pc);
        if (join) {
            if (is_reachable)
                sites[pc].flags & HEADER ? enter_loop(pc) : forward_label(pc);
            rvjit_bind(J, join->label);
            tags = join->tags;
            is_reachable = true;
            if (!(sites[pc].flags & HEADER))
                join->pc = -1;
        }
        if (is_reachable && !(sites[pc].flags & SEEN))
            go(pc);
        if (!is_reachable)
            continue;
        Instruction i = proto->code[pc];
        Inputs in = jit_inputs(proto, i);
        exit_number = pc;
        if (instruction(i, in, sites[pc])) {
            calls += GET_OPCODE(i) == OP_CALL;
            gain += GET_OPCODE(i) != OP_CALL ? 1 : sites[pc].x == ctb(LUA_VLCL) ? 3 : 0;
        } else {
            /* The iterators of `pairs` and `ipairs` are light C functions, and need no call. */
            bool is_quick = GET_OPCODE(i) == OP_TFORCALL && sites[pc].x == LUA_VLCF;
            calls += !is_quick;
            gain -= is_quick ? 0 : 2;
            step();
        }
        if (is_reachable && skips_next(i, in)) {
            if (join_at(pc + 1))
                go(pc + 2);
            else
                pc++;
        }
    }
    return gain >= LEAST_GAIN || (loops > 0 && calls == 0);
}

rvjit_status jit_compile(rvjit *compiler, Unit *unit, uint32_t *id)
{
    static const rvjit_signature signature = { 3, { RVJIT_PTR, RVJIT_PTR, RVJIT_I32 }, 1, RVJIT_I32 };
    J = compiler, proto = unit->proto, sites = unit->sites;
    join_count = 0, has_overflowed = false, is_reachable = true;
    rvjit_begin(J, RVJIT_NEW, &signature);
    rvjit_handle_side_exits(J, jit_exit);
    state = rvjit_new_variable(J, RVJIT_PTR), frame = rvjit_new_variable(J, RVJIT_PTR), base = rvjit_new_variable(J, RVJIT_PTR);
    for (int reg = 0; reg < TRACKED && reg < proto->maxstacksize; reg++)
        values[reg] = rvjit_new_variable(J, RVJIT_I32);
    rvjit_set(J, state, rvjit_param(J, 0));
    rvjit_set(J, frame, rvjit_param(J, 1));
    forget();

    for (int at = 0; at < proto->sizecode; at++) {
        int target = sites[at].flags & SEEN ? target_of(at) : -1;
        if (target >= 0 && target <= at && sites[target].flags & SEEN)
            plan_loop(target, at);
    }
    /* The interpreter may come in at any loop. */
    for (int n = 0, loops = join_count; n < loops; n++) {
        pc = -1;
        go_if(testi(RVJIT_EQ, rvjit_param(J, 2), joins[n].pc), joins[n].pc);
    }
    unit->repays_entry = body();
    /* With nowhere to put the id, the function is dropped. */
    return rvjit_finish(J, has_overflowed ? NULL : id);
}
