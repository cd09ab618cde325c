// What needs -mcpu=v4: addresses of labels, acquire loads and release stores.
#include "both.h"

static __u64 wide;
static __u16 half;

static __noinline unsigned long interpret(unsigned char *code, unsigned char *end) {
    static const void *const steps[] = {&&add, &&twist, &&skip, &&again};
    void *volatile after = code[0] & 1 ? &&add : &&twist;
    unsigned long value = 1;
#define NEXT if (++code >= end) return value; goto *steps[*code & 3]
    NEXT;
add: value += *code; NEXT;
twist: value ^= value << 7; NEXT;
skip: code++; NEXT;
again: value *= 3; goto *after;
}

unsigned long run(unsigned char *bytes, unsigned long length) {
    __atomic_store_n(&wide, interpret(bytes, bytes + length), __ATOMIC_RELEASE);
    __atomic_store_n(&half, __atomic_load_n((__u32 *)bytes + 1, __ATOMIC_ACQUIRE), __ATOMIC_RELEASE);
    __atomic_store_n(bytes + 9, __atomic_load_n(&half, __ATOMIC_ACQUIRE) >> 3, __ATOMIC_RELEASE);
    return __atomic_load_n(&wide, __ATOMIC_ACQUIRE) + __atomic_load_n((__u64 *)bytes + 1, __ATOMIC_ACQUIRE) +
           __atomic_load_n((signed char *)bytes + 3, __ATOMIC_ACQUIRE);
}
