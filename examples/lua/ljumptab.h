/* The way in. lvm.c includes this name at the top of luaV_execute, and finds this file before
 * Lua's own. It counts calls and loop trips, by redefining macros that the interpreter uses. */
#include_next "ljumptab.h"

#define IS_DUE(p) l_unlikely(--COUNTDOWN(p) < 0 && !L->hookmask)

#undef ci_func
#define ci_func(ci) ({ \
    cl = clLvalue(s2v(ci->func.p)); \
    if (ci->u.l.savedpc == cl->p->code && IS_DUE(cl->p)) goto visit; \
    cl; })

#undef dojump
#define dojump(ci, i, e) { \
    pc += GETARG_sJ(i) + e; \
    updatetrap(ci); \
    if (GETARG_sJ(i) < 0 && IS_DUE(cl->p)) goto visit_loop; }

/* This gives each case a constant that says which it is, and the code below a way back into the loop. */
#undef vmcase
#define vmcase(l) \
    if (0) { resume_before_##l: __attribute__((unused)); vmfetch(); vmdispatch(GET_OPCODE(i)); } \
    L_##l: switch (sizeof(enum { THIS_CASE = l })) default:

#undef vmbreak
#define vmbreak \
    if (((int)THIS_CASE == OP_FORLOOP || (int)THIS_CASE == OP_TFORLOOP || (int)THIS_CASE == OP_TFORCALL) \
        && IS_DUE(cl->p)) goto visit_loop; \
    vmfetch(); \
    vmdispatch(GET_OPCODE(i));

/* Lua's flag for hooks also turns recording on, so that costs nothing while it is off. */
#define luaG_traceexec(L, pc) ((!L->hookmask && jit_record(L, pc)) || luaG_traceexec(L, pc))

if (0) {
visit_loop:
    savepc(L);
visit:;
    CallInfo *caller = ci->callstatus & CIST_FRESH ? ci->previous : NULL;
    int status = jit_visit(L, ci);
    ci = L->ci;
    if (ci == caller)
        return;
    if (status == CALLED)
        goto startfunc;
    cl = clLvalue(s2v(ci->func.p));
    k = cl->p->k;
    pc = ci->u.l.savedpc;
    base = ci->func.p + 1;
    trap = ci->u.l.trap = UNIT(cl->p) && UNIT(cl->p)->is_recording;
    /* An interrupt may set a hook, and the flag, at any time, so this test follows that store. */
    if (L->hookmask)
        goto startfunc;
    goto resume_before_OP_MOVE;
}
