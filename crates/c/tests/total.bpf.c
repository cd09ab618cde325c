static long (*const first_byte)(const void *bytes, long size) = (void *)100;
long total = 20;

long add(const void *packet) { return total += first_byte(packet, 2); }
