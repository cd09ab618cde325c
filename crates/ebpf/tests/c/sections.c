// The entry has a section of its own, so the first function of `.text` is another one.
static __attribute__((noinline)) unsigned long fold(unsigned long x, unsigned long y) { return x * 31 + y; }

__attribute__((section("xdp"), used)) unsigned long run(unsigned char *bytes, unsigned long length) {
    return fold(bytes[0], bytes[1]) + length;
}
