/* Lets a program that is written for libbpf also run on the host, where `bpf_printk` is the C
 * library's `printf` and a map is a list. */
#include <linux/bpf.h>

#ifdef __bpf__
#include <bpf/bpf_helpers.h>
#else
#include <errno.h>
#include <stdio.h>
#include <string.h>

#define SEC(name)
#define __noinline
#define __uint(name, number) int (*name)[number]
#define __type(name, type) typeof(type) *name
#define bpf_printk(format, ...) fprintf(stderr, format "\n", ##__VA_ARGS__)

struct shape { void *map; size_t type, key, value, capacity; };
static struct entry { _Alignas(8) char value[64]; char key[64]; void *map; } entries[1024];
enum { ENTRIES = sizeof entries / sizeof *entries };

#define NUMBER(member) (sizeof *(member) / sizeof(int))
#define SHAPE(m) (struct shape){m, NUMBER((m)->type), sizeof *(m)->key, sizeof *(m)->value, NUMBER((m)->max_entries)}
#define bpf_map_lookup_elem(map, key) ((void *)find(SHAPE(map), key))
#define bpf_map_update_elem(map, key, value, flags) update(SHAPE(map), key, value, flags)
#define bpf_map_delete_elem(map, key) erase(SHAPE(map), key)

static int is_array(struct shape s) { return s.type == BPF_MAP_TYPE_ARRAY || s.type == BPF_MAP_TYPE_PERCPU_ARRAY; }

static struct entry *add(struct shape s, const void *key) {
    struct entry *e = entries;
    while (e->map) e++;
    e->map = s.map;
    memset(e->value, 0, s.value);
    memcpy(e->key, key, s.key);
    return e;
}

static struct entry *find(struct shape s, const void *key) {
    for (struct entry *e = entries; e < entries + ENTRIES; e++)
        if (e->map == s.map && !memcmp(e->key, key, s.key)) return e;
    return is_array(s) && *(const __u32 *)key < s.capacity ? add(s, key) : NULL;
}

static long update(struct shape s, const void *key, const void *value, int flags) {
    struct entry *e = find(s, key);
    size_t count = 0;
    for (int i = 0; i < ENTRIES; i++) count += entries[i].map == s.map;
    if (!e && is_array(s)) return -E2BIG;
    if (e && flags == BPF_NOEXIST) return -EEXIST;
    if (!e && flags == BPF_EXIST) return -ENOENT;
    if (!e && count == s.capacity) return -E2BIG;
    memmove((e ? e : add(s, key))->value, value, s.value);
    return 0;
}

static long erase(struct shape s, const void *key) {
    struct entry *e = find(s, key);
    if (is_array(s)) return -EINVAL;
    if (!e) return -ENOENT;
    e->map = NULL;
    return 0;
}

unsigned long run(unsigned char *bytes, unsigned long length);

int main(void) {
    static _Alignas(8) unsigned char bytes[4096];
    printf("0x%lx\n", run(bytes, fread(bytes, 1, sizeof bytes, stdin)));
}
#endif
