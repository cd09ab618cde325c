/* wasi-libc's stdio brings in these calls, though no program makes them. With them defined, a
 * module has no imports. */
int __imported_wasi_snapshot_preview1_fd_close(int file) { __builtin_trap(); }
int __imported_wasi_snapshot_preview1_fd_read(int file, int parts, int count, int to) { __builtin_trap(); }
int __imported_wasi_snapshot_preview1_fd_seek(int file, long long by, int from, int to) { __builtin_trap(); }
int __imported_wasi_snapshot_preview1_fd_write(int file, int parts, int count, int to) { __builtin_trap(); }
