/* Parses type-length-value records, with unaligned loads, stores and a switch. */
typedef unsigned __attribute__((aligned(1))) loose_word;

unsigned long run(unsigned char *memory, unsigned long length)
{
    long total = 0;
    for (unsigned at = 0; at + 8 <= length; at += 2 + memory[at + 1] % 7) {
        unsigned char *value = memory + at + 2;
        switch (memory[at] % 5) {
        case 0: total += __builtin_bswap32(*(loose_word *)value); break;
        case 1: total -= (signed char)value[0] * 1000; break;
        case 2: *(loose_word *)value = total; break;
        case 3: total >>= value[0] & 3; break;
        default: total ^= (long)(int)*(loose_word *)value << 7;
        }
    }
    return total;
}
