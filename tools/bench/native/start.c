/* Calls a native program's `run`, and writes three words by semihosting: the checksum, and the
 * instructions and cycles of the call. */
#include <stdint.h>

enum { SYS_OPEN = 0x01, SYS_WRITE = 0x05, SYS_EXIT_EXTENDED = 0x20, APPLICATION_EXIT = 0x20026 };

__asm__(".section .start, \"ax\"\n"
        ".globl _start\n"
        "_start: li sp, 0x80800000\n"
        "  mv tp, sp\n" /* the C library's errno goes above the stack */
        "  la t0, 1f\n  csrw mtvec, t0\n"
        "  li t0, 0x2000\n  csrs mstatus, t0\n" /* turn the FPU on */
        "  call prepare\n"
        "  csrr s1, mcycle\n  csrr s0, minstret\n  jal run\n  csrr a1, minstret\n  csrr a2, mcycle\n"
        "  sub a1, a1, s0\n  sub a2, a2, s1\n"
        "  addi a1, a1, -2\n  addi a2, a2, -5\n" /* the reads and the jal */
        "  j report\n"
        ".balign 4\n"
        "1: li a0, 4\n  j _exit\n"
        ".option push\n.option norvc\n.balign 16\n"
        "semihost: slli zero, zero, 31\n  ebreak\n  srai zero, zero, 7\n  ret\n"
        ".option pop\n"
        ".text\n");

uintptr_t semihost(int service, const uintptr_t *block);

/* Work that is not counted. */
__attribute__((weak)) void prepare(void) {}

_Noreturn void _exit(int status)
{
    for (;;)
        semihost(SYS_EXIT_EXTENDED, (uintptr_t[]){ APPLICATION_EXIT, status });
}

/* The C library's abort links these. */
int getpid(void) { return 1; }
int kill(int process, int signal) { _exit(4); }

void report(uint32_t checksum, uint32_t instructions, uint32_t cycles)
{
    uint32_t words[] = { checksum, instructions, cycles };
    uintptr_t output = semihost(SYS_OPEN, (uintptr_t[]){ (uintptr_t)":tt", 4, 3 });
    semihost(SYS_WRITE, (uintptr_t[]){ output, (uintptr_t)words, sizeof words });
    _exit(0);
}
