/* Makes clang use call_indirect, memory.copy, memory.fill and saturating conversions. */
struct sample { int values[40]; double gain; };

static int add(int a, int b) { return a + b; }
static int mix(int a, int b) { return (a ^ b) * 3; }
static int narrow(int a, int b) { return (signed char)a + (short)b; }

int (*volatile steps[])(int, int) = { add, mix, narrow };
volatile unsigned length = 100;
struct sample first, second;

int run(void)
{
    unsigned checksum = 0;
    __builtin_memset(&first, 3, length);
    first.gain = 1.75;
    for (int i = 0; i < 40; i++)
        first.values[i] = steps[i % 3](first.values[i] & 0xffff, i * 997);
    second = first;
    __builtin_memmove((char *)&second + 5, &second, length);
    for (int i = 0; i < 40; i++)
        checksum = checksum * 31 + (unsigned)(int)((second.values[i] >> 4) * second.gain);
    return (int)checksum;
}
