// With -mcpu=v4, jump tables: sparse, nested, in a called function, and one after another.
#include "both.h"

#define FOUR(n, what) case n: what(n); case n + 1: what(n + 1); case n + 2: what(n + 2); case n + 3: what(n + 3);
#define SIXTEEN(n, what) FOUR(n, what) FOUR(n + 4, what) FOUR(n + 8, what) FOUR(n + 12, what)
#define MIX(n) if ((n) % 3 == 0) sum ^= sum >> ((n) % 31 + 1); else if ((n) % 3 == 1) sum += bytes[n]; else sum *= 2 * (n) + 1; break
#define ANSWER(n) return (n) % 2 ? bytes[(n) + 1] * (sum + (n)) : sum >> (n) % 7 ^ bytes[n]

static __noinline unsigned long inner(unsigned char *bytes, unsigned long sum) {
    switch (sum % 23) { SIXTEEN(2, ANSWER) }
    return 1;
}

unsigned long run(unsigned char *bytes, unsigned long length) {
    unsigned long sum = 1;
    for (unsigned char *at = bytes; at < bytes + length; at++) {
        switch (*at & 63) {
            SIXTEEN(1, MIX)
            SIXTEEN(30, MIX)
        case 20:
            switch (sum & 31) { SIXTEEN(4, MIX) }
            break;
        case 21: at++; continue;
        case 22: sum += inner(bytes, sum);
        case 23: sum = ~sum;
        }
        switch (*at >> 4) { SIXTEEN(0, MIX) }
        sum += inner(bytes, *at);
    }
    return sum;
}
