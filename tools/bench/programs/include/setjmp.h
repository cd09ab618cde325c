/* WebAssembly has no setjmp, so in both builds an error ends the run. */
#pragma once
typedef int jmp_buf;
#define setjmp(buffer) 0
#define longjmp(buffer, value) __builtin_trap()
