// Maps of each kind, with structs, arrays and typedefs as keys and values.
#include "both.h"

typedef const volatile struct { __u16 port; __u8 address[3][2]; } flow_t;
struct totals { __u64 bytes; __u32 packets, last; };
enum colour { RED, GREEN };

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, 11);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __type(key, flow_t);
    __type(value, struct totals);
} flows SEC(".maps");

struct counters {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, 6);
    __uint(pinning, 1);
    __type(key, enum colour);
    __type(value, __u16[3]);
};
static struct counters even SEC(".maps"), odd SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_HASH);
    __uint(max_entries, 300);
    __type(key, char);
    __type(value, void *);
} places SEC(".maps");

static __noinline unsigned long count(struct counters *map, __u32 slot) {
    __u16 *row = bpf_map_lookup_elem(map, &slot);
    return row ? ++row[slot % 3] + bpf_map_delete_elem(map, &slot) : 1000;
}

SEC("socket") unsigned long run(unsigned char *bytes, unsigned long length) {
    unsigned long sum = 0;
    for (unsigned long i = 0; i < length; i++) {
        unsigned char byte = bytes[i], *place = bytes + i;
        struct { __u16 port; __u8 address[6]; } key = {byte & 3, {[5] = byte >> 5}};
        struct totals fresh = {byte, 1, i}, *known = bpf_map_lookup_elem(&flows, &key);
        if (known && byte & 4) {
            __sync_fetch_and_add(&known->bytes, byte);
            sum += known->bytes * known->packets++ + known->last;
        } else if (byte & 8) {
            sum += bpf_map_delete_elem(&flows, &key);
        } else {
            sum += bpf_map_update_elem(&flows, &key, &fresh, i % 3);
        }
        __u32 slot = byte % 7;
        __u16 *row = bpf_map_lookup_elem(&even, &slot);
        sum = sum * 33 + count(i & 1 ? &odd : &even, byte & 7) + (row ? row[1] : 5);
        unsigned char **earlier = bpf_map_lookup_elem(&places, place);
        sum += earlier ? place - *earlier : bpf_map_update_elem(&places, place, &place, BPF_NOEXIST);
    }
    return sum;
}

char LICENSE[] SEC("license") = "Dual MIT/GPL";
