/* rvjit for C and C++: see docs/c.md. cbindgen writes this file from crates/c/src. */

#ifndef RVJIT_H
#define RVJIT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// A flag for an `rvjit_access`: the address is a multiple of the size.
#define RVJIT_ALIGNED 256

// A flag for an `rvjit_access`: it is never merged with another, or dropped.
#define RVJIT_VOLATILE 512

// The `rvjit_trap_code` after `rvjit_consume_fuel` found too little.
#define RVJIT_OUT_OF_FUEL 254

// The `rvjit_trap_code` after `rvjit_check_stack` found too little.
#define RVJIT_STACK_OVERFLOW 255

// The size of an `rvjit_ebpf`, in 64-bit words.
#define RVJIT_EBPF_WORDS 40

// The most helpers that one program is offered.
#define RVJIT_MAX_HELPERS 16

// The most parameters that a signature has.
#define RVJIT_MAX_PARAMS 16

// The size of an `rvjit`, in 64-bit words.
#define RVJIT_WORDS 208

// The size of an `rvjit_entry`, in 64-bit words.
#define RVJIT_ENTRY_WORDS 10

// For `rvjit_begin`: a function that was not declared.
#define RVJIT_NEW 4294967295

// The most values that one side exit hands over.
#define RVJIT_MAX_LIVE 32

// The size of an `rvjit_wasm`, in 64-bit words.
#define RVJIT_WASM_WORDS 32

// How much a load or store moves, and how a load extends it.
typedef enum rvjit_access {
  RVJIT_WHOLE,
  RVJIT_S8,
  RVJIT_U8,
  RVJIT_S16,
  RVJIT_U16,
  RVJIT_S32,
  RVJIT_U32,
} rvjit_access;

// How `rvjit_atomic` combines a word with its operand.
typedef enum rvjit_atomic_op {
  RVJIT_ATOMIC_SWAP,
  RVJIT_ATOMIC_ADD,
  RVJIT_ATOMIC_AND,
  RVJIT_ATOMIC_OR,
  RVJIT_ATOMIC_XOR,
  RVJIT_ATOMIC_MIN_S,
  RVJIT_ATOMIC_MIN_U,
  RVJIT_ATOMIC_MAX_S,
  RVJIT_ATOMIC_MAX_U,
} rvjit_atomic_op;

// An operation on two values, as in `rvjit::Binary`.
typedef enum rvjit_binary_op {
  RVJIT_ADD,
  RVJIT_ADD_OVERFLOWS_S,
  RVJIT_ADD_OVERFLOWS_U,
  RVJIT_AND,
  RVJIT_DIV_S,
  RVJIT_DIV_U,
  RVJIT_FADD,
  RVJIT_FCOPY_SIGN,
  RVJIT_FDIV,
  RVJIT_FMAX,
  RVJIT_FMIN,
  RVJIT_FMUL,
  RVJIT_FSUB,
  RVJIT_MAX_S,
  RVJIT_MAX_U,
  RVJIT_MIN_S,
  RVJIT_MIN_U,
  RVJIT_MUL,
  RVJIT_MUL_HIGH_S,
  RVJIT_MUL_HIGH_U,
  RVJIT_MUL_OVERFLOWS_S,
  RVJIT_MUL_OVERFLOWS_U,
  RVJIT_OR,
  RVJIT_REM_S,
  RVJIT_REM_U,
  RVJIT_ROTL,
  RVJIT_ROTR,
  RVJIT_SHL,
  RVJIT_SHR_S,
  RVJIT_SHR_U,
  RVJIT_SUB,
  RVJIT_SUB_OVERFLOWS_S,
  RVJIT_SUB_OVERFLOWS_U,
  RVJIT_XOR,
  RVJIT_FMIN_NUMBER,
  RVJIT_FMAX_NUMBER,
} rvjit_binary_op;

// A comparison: signed, unsigned or of floats.
typedef enum rvjit_condition {
  RVJIT_EQ,
  RVJIT_NE,
  RVJIT_LT_S,
  RVJIT_LE_S,
  RVJIT_GT_S,
  RVJIT_GE_S,
  RVJIT_LT_U,
  RVJIT_LE_U,
  RVJIT_GT_U,
  RVJIT_GE_U,
  RVJIT_FEQ,
  RVJIT_FNE,
  RVJIT_FLT,
  RVJIT_FLE,
  RVJIT_FGT,
  RVJIT_FGE,
} rvjit_condition;

// Which integer a float becomes: that of C's `rint` in its default mode, `trunc`, `floor` or `ceil`.
typedef enum rvjit_rounding {
  RVJIT_ROUND_NEAREST,
  RVJIT_ROUND_TRUNC,
  RVJIT_ROUND_FLOOR,
  RVJIT_ROUND_CEIL,
} rvjit_rounding;

// How a call ended. `rvjit_message` says more.
typedef enum rvjit_status {
  RVJIT_OK,
  // A null pointer, a wrong size, a bad enum, or a call out of order.
  RVJIT_BAD_ARGUMENT,
  RVJIT_WORKSPACE_FULL,
  RVJIT_CODE_FULL,
  // The function, text, module or program is at fault.
  RVJIT_REFUSED,
  RVJIT_TRAPPED,
  // On a PC: the code would have crashed a device.
  RVJIT_FAULTED,
} rvjit_status;

// The type of a value.
typedef enum rvjit_type {
  RVJIT_I32,
  RVJIT_I64,
  RVJIT_F32,
  RVJIT_F64,
  RVJIT_PTR,
} rvjit_type;

// An operation on one value, as in `rvjit::Unary`.
typedef enum rvjit_unary_op {
  RVJIT_BYTE_SWAP,
  RVJIT_CLZ,
  RVJIT_CTZ,
  RVJIT_FABS,
  RVJIT_FCEIL,
  RVJIT_FFLOOR,
  RVJIT_FNEAREST,
  RVJIT_FNEG,
  RVJIT_FSQRT,
  RVJIT_F_TO_F32,
  RVJIT_F_TO_F64,
  RVJIT_F_TO_S32,
  RVJIT_F_TO_S64,
  RVJIT_F_TO_U32,
  RVJIT_F_TO_U64,
  RVJIT_FTRUNC,
  RVJIT_FROM_BITS,
  RVJIT_NEG,
  RVJIT_NOT,
  RVJIT_POPCOUNT,
  RVJIT_S_TO_F32,
  RVJIT_S_TO_F64,
  RVJIT_SEXT16,
  RVJIT_SEXT32,
  RVJIT_SEXT8,
  RVJIT_SEXT_I64,
  RVJIT_TO_BITS,
  RVJIT_TO_I32,
  RVJIT_U_TO_F32,
  RVJIT_U_TO_F64,
  RVJIT_ZEXT16,
  RVJIT_ZEXT32,
  RVJIT_ZEXT8,
  RVJIT_ZEXT_I64,
} rvjit_unary_op;

// The running program, as a helper sees it.
typedef struct rvjit_ebpf_caller rvjit_ebpf_caller;

// A compiler. It must not move after `rvjit_init`.
typedef struct rvjit {
  uint64_t opaque[RVJIT_WORDS];
} rvjit;

// A name that assembly text may use.
typedef struct rvjit_symbol {
  const char *name;
  uint64_t address;
} rvjit_symbol;

// Text in GNU syntax, and the memory for it.
typedef struct rvjit_assembly {
  const char *source;
  // RAM that the core can run, apart from the compiler's own.
  void *code;
  size_t code_bytes;
  uint32_t *scratch;
  size_t scratch_words;
  const struct rvjit_symbol *externals;
  size_t external_count;
} rvjit_assembly;

// The result of an operation.
typedef struct rvjit_value {
  uint32_t bits;
} rvjit_value;

// Something that can be assigned many times.
typedef struct rvjit_variable {
  uint32_t bits;
} rvjit_variable;

// A place to branch to.
typedef struct rvjit_label {
  uint32_t bits;
} rvjit_label;

// A function's types, each an `rvjit_type`: `{2, {RVJIT_PTR, RVJIT_I32}, 1, RVJIT_I32}`.
typedef struct rvjit_signature {
  uint8_t param_count;
  uint8_t params[RVJIT_MAX_PARAMS];
  // 0 or 1.
  uint8_t result_count;
  uint8_t result;
} rvjit_signature;

// A compiled program. It must not move.
typedef struct rvjit_ebpf {
  uint64_t opaque[RVJIT_EBPF_WORDS];
} rvjit_ebpf;

// A C function that programs may call by number. It gets `r1` to `r5`, and returns `r0`.
typedef struct rvjit_ebpf_helper {
  uint32_t id;
  uint64_t (*function)(struct rvjit_ebpf_caller *caller, uint64_t r1, uint64_t r2, uint64_t r3, uint64_t r4, uint64_t r5);
} rvjit_ebpf_helper;

// A program and its buffers, which are lent for as long as it is used.
typedef struct rvjit_ebpf_options {
  const void *bytes;
  size_t size;
  // The program in an object file, or null for raw bytecode.
  const char *name;
  // For an object file's variables and maps.
  uint64_t *storage;
  size_t storage_words;
  const struct rvjit_ebpf_helper *helpers;
  size_t helper_count;
} rvjit_ebpf_options;

// What `rvjit_init` needs. The buffers are lent until `rvjit_deinit`.
typedef struct rvjit_options {
  // Such as "rv32imac".
  const char *isa;
  // RAM that the core can write and run.
  void *code;
  size_t code_bytes;
  void *workspace;
  size_t workspace_bytes;
  // Makes new code visible to instruction fetch. If it is null, `fence.i` does.
  void (*publish)(const void *code, size_t bytes);
} rvjit_options;

// Any C function, cast to this type.
typedef void (*rvjit_function)(void);

// A way to call a function and survive its traps. It must not move.
typedef struct rvjit_entry {
  uint64_t opaque[RVJIT_ENTRY_WORDS];
} rvjit_entry;

// What a handler of side exits gets. It is good until the handler returns.
typedef struct rvjit_exit {
  size_t table;
  size_t registers;
} rvjit_exit;

// An instance of a module. It must not move.
typedef struct rvjit_wasm {
  uint64_t opaque[RVJIT_WASM_WORDS];
} rvjit_wasm;

// A function that a module may import. Guest pointers come as offsets, which it must check.
typedef struct rvjit_import {
  const char *module;
  const char *name;
  // From `rvjit_firmware`.
  uint64_t address;
  const struct rvjit_signature *signature;
} rvjit_import;

// A module and its buffers, which are lent for as long as the instance is used.
typedef struct rvjit_wasm_options {
  const void *module;
  size_t module_bytes;
  void *memory;
  size_t memory_bytes;
  // For globals and tables.
  void *state;
  size_t state_bytes;
  const struct rvjit_import *imports;
  size_t import_count;
  // How many calls and loop trips each run may make. Zero is no limit.
  uint32_t fuel;
  // How much stack each run may use.
  size_t stack_bytes;
} rvjit_wasm_options;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Assembles and publishes the text, and gives the address of its label `name`.
enum rvjit_status rvjit_assemble(struct rvjit *jit,
                                 const struct rvjit_assembly *assembly,
                                 const char *name,
                                 uint64_t *address);

// The parameter at `index`.
struct rvjit_value rvjit_param(struct rvjit *jit, size_t index);

// A constant with these bits.
struct rvjit_value rvjit_constant(struct rvjit *jit, uint32_t ty, uint64_t bits);

// An `i32` constant.
struct rvjit_value rvjit_i32(struct rvjit *jit, int32_t value);

// Whether `x` is an integer known while compiling. If so, `bits` gets it, zero-extended.
bool rvjit_as_constant(struct rvjit *jit, struct rvjit_value x, uint64_t *bits);

// Applies an `rvjit_unary_op`.
struct rvjit_value rvjit_unary(struct rvjit *jit, uint32_t op, struct rvjit_value x);

// Applies an `rvjit_binary_op`.
struct rvjit_value rvjit_binary(struct rvjit *jit,
                                uint32_t op,
                                struct rvjit_value x,
                                struct rvjit_value y);

// 1 if the `rvjit_condition` holds, and otherwise 0.
struct rvjit_value rvjit_compare(struct rvjit *jit,
                                 uint32_t condition,
                                 struct rvjit_value x,
                                 struct rvjit_value y);

// The float `x * y + z`, rounded once.
struct rvjit_value rvjit_mul_add(struct rvjit *jit,
                                 struct rvjit_value x,
                                 struct rvjit_value y,
                                 struct rvjit_value z);

// The float `x` as a signed integer of type `ty`, by an `rvjit_rounding`. It saturates, and NaN gives 0.
struct rvjit_value rvjit_f_to_signed(struct rvjit *jit,
                                     uint32_t ty,
                                     uint32_t rounding,
                                     struct rvjit_value x);

// The float `x` as an unsigned integer of type `ty`, by an `rvjit_rounding`. It saturates, and NaN gives 0.
struct rvjit_value rvjit_f_to_unsigned(struct rvjit *jit,
                                       uint32_t ty,
                                       uint32_t rounding,
                                       struct rvjit_value x);

// `x` if `test` is not zero, and otherwise `y`.
struct rvjit_value rvjit_select(struct rvjit *jit,
                                struct rvjit_value test,
                                struct rvjit_value x,
                                struct rvjit_value y);

// A variable, which starts as zero.
struct rvjit_variable rvjit_new_variable(struct rvjit *jit, uint32_t ty);

// The present value of a variable.
struct rvjit_value rvjit_get(struct rvjit *jit, struct rvjit_variable variable);

// Assigns a variable.
void rvjit_set(struct rvjit *jit, struct rvjit_variable variable, struct rvjit_value value);

// Loads from `base + offset`. `access` is an `rvjit_access`, with any flags.
struct rvjit_value rvjit_load(struct rvjit *jit,
                              uint32_t ty,
                              uint32_t access,
                              struct rvjit_value base,
                              int32_t offset);

// Stores to `base + offset`.
void rvjit_store(struct rvjit *jit,
                 uint32_t access,
                 struct rvjit_value base,
                 int32_t offset,
                 struct rvjit_value value);

// Applies an `rvjit_atomic_op` to the aligned integer at `pointer`, and gives what it held.
// It needs the A extension or Zaamo.
struct rvjit_value rvjit_atomic(struct rvjit *jit,
                                uint32_t op,
                                struct rvjit_value pointer,
                                struct rvjit_value operand);

// Stores `desired` at `pointer` if `expected` is there, and gives what was. It needs A or Zalrsc.
struct rvjit_value rvjit_compare_exchange(struct rvjit *jit,
                                          struct rvjit_value pointer,
                                          struct rvjit_value expected,
                                          struct rvjit_value desired);

// Orders all earlier memory and device accesses before all later ones.
void rvjit_fence(struct rvjit *jit);

// The address of `size` new bytes of the frame.
struct rvjit_value rvjit_stack_slot(struct rvjit *jit, uint32_t size, uint32_t align);

// A label, to be bound once.
struct rvjit_label rvjit_new_label(struct rvjit *jit);

// Puts a label here.
void rvjit_bind(struct rvjit *jit, struct rvjit_label label);

// Puts a label here, for code that seldom runs.
void rvjit_bind_cold(struct rvjit *jit, struct rvjit_label label);

// Goes to a label.
void rvjit_jump(struct rvjit *jit, struct rvjit_label label);

// Goes to a label if `test` is not zero.
void rvjit_branch_if(struct rvjit *jit, struct rvjit_value test, struct rvjit_label label);

// Goes to a label if `test` is zero.
void rvjit_branch_unless(struct rvjit *jit, struct rvjit_value test, struct rvjit_label label);

// Goes to `labels[index]`, or past their end to `otherwise`.
void rvjit_switch(struct rvjit *jit,
                  struct rvjit_value index,
                  const struct rvjit_label *labels,
                  size_t count,
                  struct rvjit_label otherwise);

// Returns these values.
void rvjit_ret(struct rvjit *jit, const struct rvjit_value *values, size_t count);

// Ends the `rvjit_run` with `code`.
void rvjit_trap(struct rvjit *jit, uint8_t code);

// Ends the `rvjit_run` with `code` if `test` is not zero.
void rvjit_trap_if(struct rvjit *jit, struct rvjit_value test, uint8_t code);

// Ends the `rvjit_run` with `code` if `test` is zero.
void rvjit_trap_unless(struct rvjit *jit, struct rvjit_value test, uint8_t code);

// Takes `amount` from the `int32_t` at `base + offset`, or traps with `RVJIT_OUT_OF_FUEL`.
void rvjit_consume_fuel(struct rvjit *jit,
                        struct rvjit_value base,
                        int32_t offset,
                        uint32_t amount);

// Traps if the stack is deeper than `rvjit_run` allows.
void rvjit_check_stack(struct rvjit *jit);

// Says which of your instructions follows, for error messages.
void rvjit_position(struct rvjit *jit, uint32_t position);

// Calls a declared function, and gives its result if it has one.
struct rvjit_value rvjit_call(struct rvjit *jit,
                              uint32_t function,
                              const struct rvjit_signature *signature,
                              const struct rvjit_value *arguments);

// Returns what a declared function returns, without keeping this function's frame.
void rvjit_tail_call(struct rvjit *jit,
                     uint32_t function,
                     const struct rvjit_signature *signature,
                     const struct rvjit_value *arguments);

// A pointer to a declared function, for `rvjit_call_generated`.
struct rvjit_value rvjit_function_address(struct rvjit *jit, uint32_t function);

// Calls a pointer from `rvjit_function_address`. Unlike a C function, the callee may trap.
struct rvjit_value rvjit_call_generated(struct rvjit *jit,
                                        struct rvjit_value pointer,
                                        const struct rvjit_signature *signature,
                                        const struct rvjit_value *arguments);

// Calls what `rvjit_firmware` gave `address` for.
struct rvjit_value rvjit_call_firmware(struct rvjit *jit,
                                       uint64_t address,
                                       const struct rvjit_signature *signature,
                                       const struct rvjit_value *arguments);

// Calls the C function that `pointer` points to.
struct rvjit_value rvjit_call_pointer(struct rvjit *jit,
                                      struct rvjit_value pointer,
                                      const struct rvjit_signature *signature,
                                      const struct rvjit_value *arguments);

// Applies a builtin, such as `__builtin_popcount`.
struct rvjit_value rvjit_builtin(struct rvjit *jit,
                                 const char *name,
                                 const struct rvjit_value *arguments,
                                 size_t count);

// Checks and compiles a program, and gives an object file's variables their first values.
enum rvjit_status rvjit_ebpf_load(struct rvjit *jit,
                                  struct rvjit_ebpf *program,
                                  const struct rvjit_ebpf_options *options);

// For a helper: where `size` bytes at a program's `address` are, or null if it may not reach them.
void *rvjit_ebpf_bytes(struct rvjit_ebpf_caller *caller,
                       uint64_t address,
                       uint64_t size,
                       bool to_write);

// Runs a program for about `fuel` instructions at most, with `r1` pointing to `memory`.
// `stack` has 64 words, or 512 for a program with local calls.
enum rvjit_status rvjit_ebpf_run(struct rvjit *jit,
                                 struct rvjit_ebpf *program,
                                 void *memory,
                                 size_t memory_bytes,
                                 uint64_t *stack,
                                 size_t stack_words,
                                 uint32_t fuel,
                                 uint64_t *result);

// Writes why the latest call failed, cut to `size` bytes with its terminator, and returns it.
const char *rvjit_message(struct rvjit *jit, char *buffer, size_t size);

// The code of the trap that ended the latest `rvjit_run`, or zero.
uint8_t rvjit_trap_code(struct rvjit *jit);

// Starts a compiler with no functions. `size` is `sizeof *jit`.
enum rvjit_status rvjit_init(struct rvjit *jit, size_t size, const struct rvjit_options *options);

// Ends the loan of the buffers. On a PC it frees the emulator.
void rvjit_deinit(struct rvjit *jit);

// Gives an id to a function that can be called before it is defined.
enum rvjit_status rvjit_declare(struct rvjit *jit, uint32_t *function);

// Opens a declared function, or `RVJIT_NEW`, for the builder's calls.
enum rvjit_status rvjit_begin(struct rvjit *jit,
                              uint32_t function,
                              const struct rvjit_signature *signature);

// Closes the open function, and compiles it unless a call since `rvjit_begin` failed.
enum rvjit_status rvjit_finish(struct rvjit *jit, uint32_t *function);

// Gives up a function that is not running. Later code reuses its memory.
enum rvjit_status rvjit_free(struct rvjit *jit, uint32_t function);

// Where a function is. On the device, one that cannot trap may be called there directly.
enum rvjit_status rvjit_address(struct rvjit *jit, uint32_t function, uint64_t *address);

// The address at which generated code calls a C function.
enum rvjit_status rvjit_firmware(struct rvjit *jit,
                                 rvjit_function function,
                                 const struct rvjit_signature *signature,
                                 uint64_t *address);

// The address at which generated code finds some memory, which is lent until `rvjit_deinit`.
enum rvjit_status rvjit_share(struct rvjit *jit, void *memory, size_t bytes, uint64_t *address);

// Makes an entry to the code at `address`, which has this signature.
enum rvjit_status rvjit_entry_at(struct rvjit *jit,
                                 uint64_t address,
                                 const struct rvjit_signature *signature,
                                 struct rvjit_entry *entry);

// Calls an entry. `values` has the arguments' bits, and then the result's.
enum rvjit_status rvjit_run(struct rvjit *jit,
                            struct rvjit_entry *entry,
                            uint64_t *values,
                            size_t count,
                            size_t stack_bytes);

// Names the C function that this function's side exits call, and whose result it then returns.
// On a PC this is an error.
void rvjit_handle_side_exits(struct rvjit *jit, size_t (*handler)(struct rvjit_exit taken));

// Leaves by the handler if `test` is not zero.
void rvjit_side_exit_if(struct rvjit *jit,
                        struct rvjit_value test,
                        uint16_t number,
                        const struct rvjit_value *live,
                        size_t count);

// Gives an exit's number, and copies up to `count` 32-bit words of its values.
uint16_t rvjit_read_exit(struct rvjit_exit taken, uint32_t *words, size_t count);

// Validates and compiles a module with all its checks, and runs its start function.
enum rvjit_status rvjit_wasm_load(struct rvjit *jit,
                                  struct rvjit_wasm *wasm,
                                  const struct rvjit_wasm_options *options);

// Makes an entry to an exported function.
enum rvjit_status rvjit_wasm_export(struct rvjit *jit,
                                    struct rvjit_wasm *wasm,
                                    const char *name,
                                    struct rvjit_entry *entry);

// Like `rvjit_run`, with the instance's fuel and stack.
enum rvjit_status rvjit_wasm_run(struct rvjit *jit,
                                 struct rvjit_wasm *wasm,
                                 struct rvjit_entry *entry,
                                 uint64_t *values,
                                 size_t count);

#ifdef __cplusplus
} // extern "C"
#endif // __cplusplus

#endif /* RVJIT_H */
