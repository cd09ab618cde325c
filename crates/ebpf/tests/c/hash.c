/* 64-bit arithmetic and a 64-bit index. */
unsigned long run(unsigned char *memory, unsigned long length)
{
    unsigned long hash = 0xcbf29ce484222325;
    for (unsigned long i = 0; i < length; i++) {
        hash = (hash ^ memory[i]) * 0x100000001b3;
        hash += hash / (memory[i] + 1ul) % 1000003 + (hash >> (i & 63));
    }
    return __builtin_bswap64(hash);
}
