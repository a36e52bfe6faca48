/* What libc and Rust's std ask of an operating system. Defining these keeps WASI out of the component's imports. */

#include <stdint.h>
#include <wasi/api.h>

#define WASI(name) __imported_wasi_snapshot_preview1_##name

/* In src/: the run's clock, or a fixed time while the snapshot is prepared. */
uint64_t cordon_unix_ms(void);

int32_t WASI(clock_time_get)(int32_t clock, int64_t precision, uint64_t *nanoseconds)
{
    *nanoseconds = cordon_unix_ms() * 1000000;
    return __WASI_ERRNO_SUCCESS;
}

int32_t WASI(environ_sizes_get)(uint32_t *count, uint32_t *bytes)
{
    *count = *bytes = 0;
    return __WASI_ERRNO_SUCCESS;
}

int32_t WASI(environ_get)(char **variables, char *text) { return __WASI_ERRNO_SUCCESS; }

int32_t WASI(fd_close)(int32_t fd) { return __WASI_ERRNO_BADF; }

int32_t WASI(fd_fdstat_get)(int32_t fd, void *stat) { return __WASI_ERRNO_BADF; }

int32_t WASI(fd_read)(int32_t fd, const void *buffers, int32_t count, void *read) { return __WASI_ERRNO_BADF; }

int32_t WASI(fd_seek)(int32_t fd, int64_t offset, int32_t whence, void *position) { return __WASI_ERRNO_BADF; }

int32_t WASI(fd_write)(int32_t fd, const void *buffers, int32_t count, void *written) { return __WASI_ERRNO_BADF; }

_Noreturn void WASI(proc_exit)(int32_t status) { __builtin_trap(); }

/* Only the keys of hash tables come from here, and a script that makes them collide slows nothing but itself.
   They are the same on every start, and so is the fuel that a script uses. */
int32_t WASI(random_get)(uint8_t *buffer, uint32_t length)
{
    static uint64_t state;
    while (length--) {
        state = state * 6364136223846793005u + 1442695040888963407u;
        *buffer++ = state >> 56;
    }
    return __WASI_ERRNO_SUCCESS;
}

/* Rust's std imports the same function under a mangled name, which the build script finds. */
int32_t std_random_get(uint8_t *buffer, uint32_t length) __asm__(STD_RANDOM_GET);
int32_t std_random_get(uint8_t *buffer, uint32_t length) { return WASI(random_get)(buffer, length); }
