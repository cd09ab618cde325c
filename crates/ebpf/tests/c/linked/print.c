// `bpf_printk`, which must agree with the C library.
#include "both.h"

unsigned long run(unsigned char *bytes, unsigned long length) {
    static const long numbers[] = {0, 7, -1, 255, -2147483648, 0x123456789abcdef, -0x7fffffffffffffff - 1};
    char word[] = {'a' + bytes[0] % 26, 'b', 0};
    bpf_printk("no arguments, 100%%");
    for (unsigned i = 0; i < sizeof numbers / sizeof *numbers; i++) {
        long n = numbers[i];
        bpf_printk("%d %i %u", (int)n, (int)n, (unsigned)n);
        bpf_printk("%ld %llu %lx %X", n, (unsigned long long)n, n, (unsigned)n);
        bpf_printk("[%5d] [%-5d] [%05d] [%+d] [% d] [%08x] [%-3u] [%+020ld]",
                   (int)n, (int)n, (int)n, (int)n, (int)n, (unsigned)n, (unsigned)n, n);
    }
    bpf_printk("%s and [%6s] [%-6s] %c%3c", "a constant", word, word, word[0], '!');
    return length;
}
