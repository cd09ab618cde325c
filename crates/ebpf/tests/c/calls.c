/* Local calls that are handed pointers into the memory and into a caller's frame. */
struct totals { unsigned long sum; unsigned counts[8]; };

static void tally(struct totals *totals, const unsigned char *from, const unsigned char *to);

unsigned long run(unsigned char *memory, unsigned long length)
{
    struct totals totals = { 0 };
    tally(&totals, memory, memory + length);
    for (int i = 0; i < 8; i++)
        totals.sum = totals.sum * 33 + totals.counts[i];
    return totals.sum;
}

__attribute__((noinline)) static void tally(struct totals *totals, const unsigned char *from, const unsigned char *to)
{
    unsigned long size = to - from;
    if (size > 32) {
        tally(totals, from + size / 2, to);
        tally(totals, from, from + size / 2);
        totals->sum ^= size;
    } else {
        for (; from != to; from++) {
            __sync_fetch_and_add(&totals->sum, (unsigned long)*from << 28);
            totals->counts[*from % 8]++;
        }
    }
}
