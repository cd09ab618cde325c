/* The header's promises, as C11 and as C++, on a device and on a PC. The exit status is the test's. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "rvjit.h"

static rvjit jit;
static uint32_t code[2048], workspace[4096];
static const rvjit_signature UNARY = { 1, { RVJIT_I32 }, 1, RVJIT_I32 };
static const rvjit_signature BINARY = { 2, { RVJIT_I32, RVJIT_I32 }, 1, RVJIT_I32 };
static const rvjit_signature ARRAY = { 2, { RVJIT_PTR, RVJIT_I32 }, 1, RVJIT_I32 };

static const char *message(void)
{
    static char text[160];
    return rvjit_message(&jit, text, sizeof text);
}

static void check(bool holds, int line)
{
    if (!holds) {
        printf("api.c:%d failed; the last message is \"%s\"\n", line, message());
        exit(1);
    }
}
#define CHECK(condition) check(condition, __LINE__)
#define OK(call) CHECK((call) == RVJIT_OK)
#define FAILS(call, status, words) CHECK((call) == (status) && strstr(message(), words))

static void finish(const rvjit_signature *signature, rvjit_value result, rvjit_entry *entry)
{
    uint32_t id;
    uint64_t address;
    rvjit_ret(&jit, &result, 1);
    OK(rvjit_finish(&jit, &id));
    OK(rvjit_address(&jit, id, &address));
    OK(rvjit_entry_at(&jit, address, signature, entry));
}

static int32_t run(rvjit_entry *entry, uint64_t first, uint64_t second)
{
    uint64_t values[] = { first, second };
    OK(rvjit_run(&jit, entry, values, 2, 4096));
    return (int32_t)values[0];
}

static int32_t triple(int32_t x) { return 3 * x; }

static uint64_t address_of_triple(void)
{
    uint64_t address;
    OK(rvjit_firmware(&jit, (rvjit_function)triple, &UNARY, &address));
    return address;
}

static void loops_reach_memory_and_firmware(void)
{
    static int32_t numbers[] = { 1, -20, 300 };
    rvjit_entry entry;
    uint64_t shared;
    OK(rvjit_share(&jit, numbers, sizeof numbers, &shared));
    OK(rvjit_begin(&jit, RVJIT_NEW, &ARRAY));
    rvjit_variable at = rvjit_new_variable(&jit, RVJIT_PTR), sum = rvjit_new_variable(&jit, RVJIT_I32);
    rvjit_label next = rvjit_new_label(&jit);
    rvjit_value end = rvjit_binary(&jit, RVJIT_ADD, rvjit_param(&jit, 0), rvjit_param(&jit, 1));
    rvjit_set(&jit, at, rvjit_param(&jit, 0));
    rvjit_bind(&jit, next);
    rvjit_value x = rvjit_load(&jit, RVJIT_I32, RVJIT_WHOLE | RVJIT_ALIGNED, rvjit_get(&jit, at), 0);
    x = rvjit_call_firmware(&jit, address_of_triple(), &UNARY, &x);
    rvjit_store(&jit, RVJIT_WHOLE, rvjit_get(&jit, at), 0, x);
    rvjit_set(&jit, sum, rvjit_binary(&jit, RVJIT_ADD, rvjit_get(&jit, sum), x));
    rvjit_set(&jit, at, rvjit_binary(&jit, RVJIT_ADD, rvjit_get(&jit, at), rvjit_i32(&jit, 4)));
    rvjit_branch_if(&jit, rvjit_compare(&jit, RVJIT_LT_U, rvjit_get(&jit, at), end), next);
    finish(&ARRAY, rvjit_get(&jit, sum), &entry);
    CHECK(run(&entry, shared, sizeof numbers) == 843 && numbers[1] == -60);
}

static void builtins_floats_and_traps(void)
{
    rvjit_entry entry;
    OK(rvjit_begin(&jit, RVJIT_NEW, &UNARY));
    rvjit_value x = rvjit_param(&jit, 0);
    rvjit_trap_if(&jit, rvjit_compare(&jit, RVJIT_EQ, x, rvjit_i32(&jit, 0)), 42);
    x = rvjit_unary(&jit, RVJIT_S_TO_F32, rvjit_builtin(&jit, "__builtin_popcount", &x, 1));
    rvjit_value square = rvjit_binary(&jit, RVJIT_FMUL, x, x);
    x = rvjit_binary(&jit, RVJIT_FMAX_NUMBER, x, rvjit_mul_add(&jit, x, x, square));
    finish(&UNARY, rvjit_unary(&jit, RVJIT_F_TO_S32, x), &entry);
    uint64_t zero = 0;
    CHECK(rvjit_run(&jit, &entry, &zero, 1, 4096) == RVJIT_TRAPPED && rvjit_trap_code(&jit) == 42);
    FAILS(rvjit_run(&jit, &entry, &zero, 0, 4096), RVJIT_BAD_ARGUMENT, "too few");
    CHECK(run(&entry, 0xf0f, 0) == 128);
}

/* The tests together would fill the code memory. */
static void start_afresh(void)
{
    const rvjit_options options = { "rv32imac", code, sizeof code, workspace, sizeof workspace, NULL };
    rvjit_deinit(&jit);
    OK(rvjit_init(&jit, sizeof jit, &options));
}

/* C leaves a cast undefined out of range, so the ends are spelt out. */
static uint64_t saturated(double whole, bool is_signed, int width)
{
    const uint64_t all = UINT64_MAX >> (64 - width), most = is_signed ? all >> 1 : all;
    const double end = ldexp(1, width - is_signed);
    if (isnan(whole))
        return 0;
    if (whole >= end)
        return most;
    if (!is_signed)
        return whole < 0 ? 0 : (uint64_t)whole;
    return whole < -end ? most + 1 : (uint64_t)(int64_t)whole & all;
}

static void rounds_as(double (*reference)(double), rvjit_rounding rounding, uint8_t from, uint8_t to, bool is_signed)
{
    static const double samples[] = {
        0.0, -0.0, 0.25, -0.25, 0.5, -0.5, 1.5, -1.5, 2.5, -2.5, 2.75, -2.75, 7, -2147483648.5, 3e9,
        1e15 + 0.5, -1e15 - 0.5, 1e19, -1e19, 1e30, INFINITY, -INFINITY, NAN,
#ifndef __PICOLIBC__
        /* picolibc 1.8 loses a carry in these: its ceil(8388607.5) is 8388604. */
        8388607.5, -8388607.5, 2147483647.5, 4294967295.5,
#endif
    };
    const rvjit_signature signature = { 1, { from }, 1, to };
    rvjit_entry entry;
    start_afresh();
    OK(rvjit_begin(&jit, RVJIT_NEW, &signature));
    rvjit_value x = rvjit_param(&jit, 0);
    finish(&signature, (is_signed ? rvjit_f_to_signed : rvjit_f_to_unsigned)(&jit, to, rounding, x), &entry);
    for (size_t i = 0; i < sizeof samples / sizeof *samples; i++) {
        const float narrow = (float)samples[i];
        uint64_t value = 0;
        if (from == RVJIT_F32)
            memcpy(&value, &narrow, sizeof narrow);
        else
            memcpy(&value, &samples[i], sizeof value);
        OK(rvjit_run(&jit, &entry, &value, 1, 4096));
        const double whole = reference(from == RVJIT_F32 ? narrow : samples[i]);
        const bool agrees = to == RVJIT_I32 ? (uint32_t)value == saturated(whole, is_signed, 32)
                                            : value == saturated(whole, is_signed, 64);
        if (!agrees)
            printf("rounding %d of %g, type %d to %d, signed %d: %#llx, but C has %g\n", (int)rounding, samples[i], from, to,
                   is_signed, (unsigned long long)value, whole);
        CHECK(agrees);
    }
}

static void conversions_round_as_c_does(void)
{
    for (int form = 0; form < 8; form++) {
        const uint8_t from = form & 1 ? RVJIT_F64 : RVJIT_F32, to = form & 2 ? RVJIT_I64 : RVJIT_I32;
        rounds_as(rint, RVJIT_ROUND_NEAREST, from, to, form & 4);
        rounds_as(trunc, RVJIT_ROUND_TRUNC, from, to, form & 4);
        rounds_as(floor, RVJIT_ROUND_FLOOR, from, to, form & 4);
        rounds_as(ceil, RVJIT_ROUND_CEIL, from, to, form & 4);
    }
    uint32_t id;
    OK(rvjit_begin(&jit, RVJIT_NEW, &UNARY));
    rvjit_f_to_signed(&jit, RVJIT_I32, RVJIT_ROUND_CEIL + 1, rvjit_constant(&jit, RVJIT_F32, 0));
    FAILS(rvjit_finish(&jit, &id), RVJIT_BAD_ARGUMENT, "enum");
    OK(rvjit_begin(&jit, RVJIT_NEW, &UNARY));
    rvjit_value x = rvjit_f_to_unsigned(&jit, RVJIT_I32, RVJIT_ROUND_FLOOR, rvjit_param(&jit, 0));
    rvjit_ret(&jit, &x, 1);
    CHECK(rvjit_finish(&jit, &id) == RVJIT_REFUSED);
}

static void atomics_give_the_old_word(void)
{
    /* No two operations agree on all of these operands. */
    static const int32_t old = 12, operands[] = { -7, 10, 21 };
    static int32_t word;
    rvjit_entry entry;
    uint64_t shared;
    start_afresh();
    OK(rvjit_share(&jit, &word, sizeof word, &shared));
    for (size_t i = 0; i < sizeof operands / sizeof *operands; i++) {
        const int32_t x = operands[i];
        const bool is_less = x < old, is_below = (uint32_t)x < (uint32_t)old;
        const struct { rvjit_atomic_op op; int32_t left; } cases[] = {
            { RVJIT_ATOMIC_SWAP, x }, { RVJIT_ATOMIC_ADD, old + x }, { RVJIT_ATOMIC_AND, old & x },
            { RVJIT_ATOMIC_OR, old | x }, { RVJIT_ATOMIC_XOR, old ^ x },
            { RVJIT_ATOMIC_MIN_S, is_less ? x : old }, { RVJIT_ATOMIC_MIN_U, is_below ? x : old },
            { RVJIT_ATOMIC_MAX_S, is_less ? old : x }, { RVJIT_ATOMIC_MAX_U, is_below ? old : x },
        };
        for (size_t j = 0; j < sizeof cases / sizeof *cases; j++) {
            OK(rvjit_begin(&jit, RVJIT_NEW, &ARRAY));
            finish(&ARRAY, rvjit_atomic(&jit, cases[j].op, rvjit_param(&jit, 0), rvjit_param(&jit, 1)), &entry);
            word = old;
            CHECK(run(&entry, shared, (uint32_t)x) == old && word == cases[j].left);
        }
    }
    OK(rvjit_begin(&jit, RVJIT_NEW, &ARRAY));
    rvjit_fence(&jit);
    finish(&ARRAY, rvjit_compare_exchange(&jit, rvjit_param(&jit, 0), rvjit_param(&jit, 1), rvjit_i32(&jit, 5)), &entry);
    word = old;
    CHECK(run(&entry, shared, 11) == old && word == old);
    CHECK(run(&entry, shared, old) == old && word == 5);
}

static uint8_t trap_of(rvjit_entry *entry, uint64_t first, uint64_t second)
{
    uint64_t values[] = { first, second };
    CHECK(rvjit_run(&jit, entry, values, 2, 4096) == RVJIT_TRAPPED);
    return rvjit_trap_code(&jit);
}

static void tail_calls_run_until_the_fuel_ends(void)
{
    static int32_t counters[2];
    rvjit_entry entry;
    uint32_t down;
    uint64_t shared;
    start_afresh();
    OK(rvjit_share(&jit, counters, sizeof counters, &shared));
    /* down(counters, n) traps with 9 at zero. Were its calls to keep frames, they would overflow the stack. */
    OK(rvjit_declare(&jit, &down));
    OK(rvjit_begin(&jit, down, &ARRAY));
    rvjit_check_stack(&jit);
    rvjit_value arguments[] = { rvjit_param(&jit, 0), rvjit_param(&jit, 1) };
    rvjit_consume_fuel(&jit, arguments[0], sizeof *counters, 2);
    rvjit_trap_unless(&jit, arguments[1], 9);
    arguments[1] = rvjit_binary(&jit, RVJIT_SUB, arguments[1], rvjit_i32(&jit, 1));
    rvjit_tail_call(&jit, down, &ARRAY, arguments);
    OK(rvjit_finish(&jit, &down));

    OK(rvjit_begin(&jit, RVJIT_NEW, &ARRAY));
    const rvjit_value own[] = { rvjit_param(&jit, 0), rvjit_param(&jit, 1) };
    finish(&ARRAY, rvjit_call_generated(&jit, rvjit_function_address(&jit, down), &ARRAY, own), &entry);
    counters[1] = 2005;
    CHECK(trap_of(&entry, shared, 1000) == 9 && counters[1] == 3);
    CHECK(trap_of(&entry, shared, 1000) == RVJIT_OUT_OF_FUEL);
}

static void constants_are_known_and_traps_need_no_test(void)
{
    rvjit_entry entry;
    uint64_t bits = 0;
    OK(rvjit_begin(&jit, RVJIT_NEW, &UNARY));
    rvjit_value x = rvjit_binary(&jit, RVJIT_MUL, rvjit_i32(&jit, -6), rvjit_i32(&jit, 7));
    CHECK(rvjit_as_constant(&jit, x, &bits) && bits == (uint32_t)(-6 * 7));
    CHECK(!rvjit_as_constant(&jit, rvjit_param(&jit, 0), &bits));
    rvjit_trap(&jit, 77);
    finish(&UNARY, x, &entry);
    CHECK(trap_of(&entry, 0, 0) == 77);
}

static void memory_may_be_shared_in_parts(void)
{
    static int32_t words[3];
    rvjit_entry entry;
    uint64_t front, back, again;
    OK(rvjit_share(&jit, words, 2 * sizeof *words, &front));
    OK(rvjit_share(&jit, words + 1, 2 * sizeof *words, &back));
    OK(rvjit_share(&jit, words, sizeof *words, &again));
    OK(rvjit_begin(&jit, RVJIT_NEW, &ARRAY));
    rvjit_store(&jit, RVJIT_WHOLE, rvjit_param(&jit, 0), sizeof *words, rvjit_param(&jit, 1));
    finish(&ARRAY, rvjit_load(&jit, RVJIT_I32, RVJIT_WHOLE, rvjit_constant(&jit, RVJIT_PTR, back), 0), &entry);
    CHECK(again == front && run(&entry, front, 42) == 42 && words[1] == 42);
}

static void a_trap_leaves_the_open_function_alone(void)
{
    rvjit_entry deep, later;
    uint32_t id;
    OK(rvjit_begin(&jit, RVJIT_NEW, &BINARY));
    rvjit_check_stack(&jit);
    rvjit_store(&jit, RVJIT_WHOLE | RVJIT_VOLATILE, rvjit_stack_slot(&jit, 1000, 4), 0, rvjit_param(&jit, 0));
    rvjit_trap_if(&jit, rvjit_param(&jit, 0), 7);
    finish(&BINARY, rvjit_param(&jit, 1), &deep);
    CHECK(trap_of(&deep, 1, 0) == 7);
    FAILS(rvjit_finish(&jit, &id), RVJIT_BAD_ARGUMENT, "no function is open");

    OK(rvjit_begin(&jit, RVJIT_NEW, &UNARY));
    uint64_t values[] = { 0, 0 };
    CHECK(trap_of(&deep, 1, 0) == 7);
    CHECK(rvjit_run(&jit, &deep, values, 2, 512) == RVJIT_TRAPPED && rvjit_trap_code(&jit) == RVJIT_STACK_OVERFLOW);
    CHECK(run(&deep, 0, 5) == 5 && rvjit_trap_code(&jit) == 0);
    finish(&UNARY, rvjit_param(&jit, 0), &later);
}

static void mistakes_are_errors(void)
{
    static rvjit other;
    static rvjit_entry unset;
    const rvjit_signature bad = { 1, { 99 }, 0, 0 };
    rvjit_options options = { "rv32 nonsense", code, 0, workspace, 0, NULL };
    uint32_t id;
    CHECK(rvjit_init(&other, sizeof other - 8, &options) == RVJIT_BAD_ARGUMENT);
    CHECK(rvjit_init(&other, sizeof other, &options) == RVJIT_BAD_ARGUMENT);
    CHECK(rvjit_declare(&other, &id) == RVJIT_BAD_ARGUMENT && rvjit_declare(NULL, &id) == RVJIT_BAD_ARGUMENT);
    CHECK(rvjit_i32(NULL, 1).bits == 0);
    FAILS(rvjit_declare(&jit, NULL), RVJIT_BAD_ARGUMENT, "null");
    FAILS(rvjit_begin(&jit, RVJIT_NEW, &bad), RVJIT_BAD_ARGUMENT, "enum");
    FAILS(rvjit_finish(&jit, &id), RVJIT_BAD_ARGUMENT, "enum");
    FAILS(rvjit_finish(&jit, NULL), RVJIT_BAD_ARGUMENT, "");
    FAILS(rvjit_run(&jit, &unset, NULL, 0, 0), RVJIT_BAD_ARGUMENT, "not initialised");

    OK(rvjit_begin(&jit, RVJIT_NEW, &UNARY));
    rvjit_value x = rvjit_unary(&jit, 1000, rvjit_param(&jit, 0));
    CHECK(rvjit_declare(&jit, &id) == RVJIT_BAD_ARGUMENT);
    FAILS(rvjit_begin(&jit, RVJIT_NEW, &UNARY), RVJIT_BAD_ARGUMENT, "still open");
    rvjit_ret(&jit, &x, 1);
    FAILS(rvjit_finish(&jit, &id), RVJIT_BAD_ARGUMENT, "enum");

    OK(rvjit_begin(&jit, RVJIT_NEW, &UNARY));
    rvjit_position(&jit, 17);
    rvjit_binary(&jit, RVJIT_ADD, rvjit_param(&jit, 0), rvjit_constant(&jit, RVJIT_I64, 1));
    FAILS(rvjit_finish(&jit, &id), RVJIT_REFUSED, "position 17");
}

static void assembly_calls_firmware(void)
{
    static uint32_t text_code[16], scratch[128];
    const rvjit_symbol symbol = { "triple", address_of_triple() };
    rvjit_assembly text = { "f: addi a0, a0, 1\ntail triple", text_code, sizeof text_code, scratch, 128, &symbol, 1 };
    rvjit_entry entry;
    uint64_t address;
    OK(rvjit_assemble(&jit, &text, "f", &address));
    OK(rvjit_entry_at(&jit, address, &UNARY, &entry));
    CHECK(run(&entry, 4, 0) == 15);
    text.source = "nop\nfrobnicate a0";
    FAILS(rvjit_assemble(&jit, &text, "f", &address), RVJIT_REFUSED, "2");
}

static void wasm_imports_and_traps(void)
{
    /* (import "env" "triple" ...) (func (export "f") (param i32) (result i32) (call 0 (i32.div_u 60 (local.get 0)))) */
    static const char module[] = "\0asm\1\0\0\0" "\1\6\1\x60\1\x7f\1\x7f" "\2\16\1\3env\6triple\0\0" "\3\2\1\0"
                                 "\7\5\1\1f\0\1" "\12\13\1\11\0\x41\x3c\x20\0\x6e\x10\0\13";
    static uint64_t state[64];
    const rvjit_import import_ = { "env", "triple", address_of_triple(), &UNARY };
    rvjit_wasm_options options = { module, sizeof module - 1, NULL, 0, state, sizeof state, &import_, 1, 1000, 4096 };
    rvjit_wasm wasm;
    rvjit_entry entry;
    uint64_t value = 0;
    OK(rvjit_wasm_load(&jit, &wasm, &options));
    FAILS(rvjit_wasm_export(&jit, &wasm, "g", &entry), RVJIT_BAD_ARGUMENT, "export");
    OK(rvjit_wasm_export(&jit, &wasm, "f", &entry));
    FAILS(rvjit_wasm_run(&jit, &wasm, &entry, &value, 1), RVJIT_TRAPPED, "zero");
    value = 12;
    OK(rvjit_wasm_run(&jit, &wasm, &entry, &value, 1));
    CHECK(value == 15);
    options.module_bytes--;
    CHECK(rvjit_wasm_load(&jit, &wasm, &options) == RVJIT_REFUSED);
}

static void ebpf_stays_in_its_memory(void)
{
    /* r0 = *(u8 *)(r1 + 2); exit */
    static const uint8_t bytecode[16] = { 0x71, 0x10, 2, 0, 0, 0, 0, 0, 0x95 };
    uint8_t packet[] = { 5, 6, 7 };
    uint64_t stack[64], result;
    rvjit_ebpf program;
    rvjit_ebpf_options options = { bytecode, sizeof bytecode, NULL, NULL, 0, NULL, 0 };
    OK(rvjit_ebpf_load(&jit, &program, &options));
    /* More runs than an emulator has addresses for, were it to give each its own. */
    for (int i = 0; i < 30000; i++)
        OK(rvjit_ebpf_run(&jit, &program, packet, 3, stack, 64, 100, &result));
    CHECK(result == 7);
    CHECK(rvjit_ebpf_run(&jit, &program, packet, 2, stack, 64, 100, &result) == RVJIT_TRAPPED);
    options.size = 8;
    CHECK(rvjit_ebpf_load(&jit, &program, &options) == RVJIT_REFUSED);
}

#ifdef __riscv
static uint64_t first_byte(rvjit_ebpf_caller *caller, uint64_t address, uint64_t size, uint64_t c, uint64_t d, uint64_t e)
{
    const uint8_t *bytes = (const uint8_t *)rvjit_ebpf_bytes(caller, address, size, false);
    (void)c, (void)d, (void)e;
    return bytes ? bytes[0] : 1000;
}

static void ebpf_keeps_variables_and_calls_helpers(void)
{
    static const uint8_t file[] = {
#include "total.bpf.inc"
    };
    static uint64_t storage[32];
    const rvjit_ebpf_helper helper = { 100, first_byte };
    const rvjit_ebpf_options options = { file, sizeof file, "add", storage, 32, &helper, 1 };
    uint8_t packet[] = { 5, 6 };
    uint64_t stack[64], result;
    rvjit_ebpf program;
    OK(rvjit_ebpf_load(&jit, &program, &options));
    OK(rvjit_ebpf_run(&jit, &program, packet, 2, stack, 64, 100, &result));
    OK(rvjit_ebpf_run(&jit, &program, packet, 1, stack, 64, 100, &result));
    CHECK(result == 20 + 5 + 1000);
}

static size_t on_exit_taken(rvjit_exit taken)
{
    uint32_t words[2];
    uint16_t number = rvjit_read_exit(taken, words, 2);
    return 100u * number + 10 * words[0] + words[1];
}

static void side_exits_hand_over_values(void)
{
    rvjit_entry entry;
    OK(rvjit_begin(&jit, RVJIT_NEW, &BINARY));
    rvjit_handle_side_exits(&jit, on_exit_taken);
    const rvjit_value live[] = { rvjit_param(&jit, 1), rvjit_i32(&jit, 3) };
    rvjit_side_exit_if(&jit, rvjit_param(&jit, 0), 7, live, 2);
    finish(&BINARY, live[0], &entry);
    CHECK(run(&entry, 0, 4) == 4 && run(&entry, 1, 4) == 743);
}
#endif

int main(void)
{
    const rvjit_options options = { "rv32imac", code, sizeof code, workspace, sizeof workspace, NULL };
    rvjit_entry entry;
    OK(rvjit_init(&jit, sizeof jit, &options));
    OK(rvjit_begin(&jit, RVJIT_NEW, &BINARY));
    finish(&BINARY, rvjit_binary(&jit, RVJIT_SUB, rvjit_param(&jit, 0), rvjit_param(&jit, 1)), &entry);
#ifndef BUILDER_ONLY
    assembly_calls_firmware();
    wasm_imports_and_traps();
    ebpf_stays_in_its_memory();
#ifdef __riscv
    ebpf_keeps_variables_and_calls_helpers();
    side_exits_hand_over_values();
#endif
#endif
    loops_reach_memory_and_firmware();
    builtins_floats_and_traps();
    mistakes_are_errors();
    CHECK(run(&entry, 7, 9) == -2);
    conversions_round_as_c_does();
    atomics_give_the_old_word();
    tail_calls_run_until_the_fuel_ends();
    constants_are_known_and_traps_need_no_test();
    memory_may_be_shared_in_parts();
    a_trap_leaves_the_open_function_alone();
    rvjit_deinit(&jit);
    puts("passed");
    exit(0);
}
