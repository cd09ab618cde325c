/* Variable offsets into the stack, signed indices and moving pointers. */
unsigned long run(unsigned char *memory, unsigned long length)
{
    short sorted[100];
    int count = 0;
    for (signed char *p = (signed char *)memory; p < (signed char *)memory + length && count < 100; p++) {
        int at = count++;
        for (; at > 0 && sorted[at - 1] > *p; at--)
            sorted[at] = sorted[at - 1];
        sorted[at] = *p;
    }
    unsigned sum = 0;
    while (count--)
        sum = sum * 31 + sorted[count];
    return sum;
}
