/* An eBPF packet filter: accepts well-formed IPv4 from 10.0.0.0/8 to a few ports, and returns
 * the length to keep. */
typedef unsigned char u8;
typedef unsigned int u32;

static inline __attribute__((always_inline)) u32 be16(const u8 *p) { return (u32)p[0] << 8 | p[1]; }

u32 filter(const u8 *frame)
{
    const u8 *ip = frame + 14;
    if (be16(frame + 12) != 0x0800 || ip[0] >> 4 != 4 || be16(ip + 6) & 0x3fff || ip[12] != 10)
        return 0;

    u32 header = (ip[0] & 15) * 4, sum = 0;
    for (u32 i = 0; i < header; i += 2)
        sum += be16(ip + i);
    if (header < 20 || (sum & 0xffff) + (sum >> 16) != 0xffff)
        return 0;

    u32 port = be16(ip + header + 2);
    int open = ip[9] == 17 ? port == 5683 || port == 53 : ip[9] == 6 && (port == 443 || port == 8883);
    return open ? 14 + be16(ip + 2) : 0;
}
