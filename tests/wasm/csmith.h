/* Stands in for csmith's own header, so that a program needs no C library and has `run`. */
#pragma clang diagnostic ignored "-Weverything"
#include <float.h>
#include <limits.h>
#include <stdint.h>

#define STATIC static
#define FUNC_NAME(name) (safe_##name)
#define LOG_INDEX
#define LOG_EXEC
#define UNDEFINED(value) (value)
#define fabs __builtin_fabs
#define fabsf __builtin_fabsf
#define ldexp __builtin_ldexp
#define ldexpf __builtin_ldexpf
#include "/usr/include/csmith/safe_math.h"

static uint32_t crc32_context;

static void transparent_crc(uint64_t value, const char *name, int print)
{
    crc32_context = (crc32_context ^ (uint32_t)value) * 16777619u + (uint32_t)(value >> 32) + 1;
}

#define printf(...) ((void)0)
#define crc32_gentab()
#define platform_main_begin()
#define platform_main_end(checksum, print)
#define main csmith_main

int main(void);

int run(void)
{
    main();
    return (int)crc32_context;
}
