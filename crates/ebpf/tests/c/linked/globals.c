// Variables and constants in each kind of section, some of which hold addresses.
#include "both.h"

static const char *const names[] = {"ether", "ip", "udp", "ntp" + 1};
static const __u16 squares[] = {0, 1, 4, 9, 16, 25, 36, 49};
const volatile __u32 threshold = 100;
__u64 histogram[5000];
static char flag = 1;
_Alignas(64) __u32 seed = 2463534242;
static struct node { struct node *next; const __u16 *weight; __u32 visits; } ring[3] = {
    {ring + 2, squares + 3}, {ring, squares + 7}, {ring + 1, &squares[1]},
};
__u32 tuned SEC(".data.settings") = 7;
static __u8 after_the_histogram[3];

__noinline __u32 next(void) {
    seed ^= seed << 13;
    seed ^= seed >> 17;
    return seed ^= seed << 5;
}

SEC("tc") unsigned long run(unsigned char *bytes, unsigned long length) {
    unsigned long sum = 0;
    struct node *node = ring;
    for (unsigned long i = 0; i < length; i++) {
        for (const char *letter = names[bytes[i] & 3]; *letter; letter++) sum = sum * 31 + *letter;
        sum += histogram[4999 - next() % 40] += squares[bytes[i] & 7];
        if (bytes[i] > threshold) node = node->next;
        sum += ++node->visits * *node->weight + (flag ^= 1) + tuned++ + after_the_histogram[i % 3]++;
    }
    return sum + histogram[4999];
}
