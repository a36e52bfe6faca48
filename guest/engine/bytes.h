/* Copies, comparisons and scans of a few bytes. libc's are slow for these: `memory.copy` calls out of compiled code. */

#define ALWAYS_INLINE static inline __attribute__((always_inline))

/* For a loop that mostly runs once or twice. */
#define NOT_VECTORIZED _Pragma("clang loop vectorize(disable) unroll(disable)")

typedef uint8_t Bytes16 __attribute__((ext_vector_type(16), aligned(1), may_alias));
typedef uint64_t Words2 __attribute__((ext_vector_type(2)));
typedef bool Lanes16 __attribute__((ext_vector_type(16)));

/* One bit for each lane in which a comparison of Bytes16 holds. */
#define LANES(comparison) ((uint32_t)__builtin_bit_cast(uint16_t, __builtin_convertvector(comparison, Lanes16)))

ALWAYS_INLINE Bytes16 load16(const void *from) { return *(const Bytes16 *)from; }

#define INLINE_COPY_MAX 64

ALWAYS_INLINE void copy_bytes(void *restrict destination, const void *restrict source, size_t count)
{
    uint8_t *to = destination;
    const uint8_t *from = source;
    /* The first and the last piece overlap, so that each range of sizes needs no loop. */
    if (count < 8) {
        if (count >= 4) {
            put_u32(to, get_u32(from));
            put_u32(to + count - 4, get_u32(from + count - 4));
        } else if (count) {
            to[0] = from[0];
            to[count / 2] = from[count / 2];
            to[count - 1] = from[count - 1];
        }
    } else if (count <= 16) {
        put_u64(to, get_u64(from));
        put_u64(to + count - 8, get_u64(from + count - 8));
    } else if (count <= INLINE_COPY_MAX) {
        *(Bytes16 *)to = load16(from);
        *(Bytes16 *)(to + count - 16) = load16(from + count - 16);
        if (count > 32) {
            *(Bytes16 *)(to + 16) = load16(from + 16);
            *(Bytes16 *)(to + count - 32) = load16(from + count - 32);
        }
    } else {
        __builtin_memcpy(to, from, count);
    }
}

static __attribute__((noinline, unused)) void *copy_any_bytes(void *restrict to, const void *restrict from,
                                                              size_t count)
{
    copy_bytes(to, from, count);
    return to;
}

#undef memcpy
#define memcpy(to, from, count)                                                                                        \
    (__builtin_constant_p(count) ? __builtin_memcpy(to, from, count) : copy_any_bytes(to, from, count))

ALWAYS_INLINE bool same_bytes(const uint8_t *a, const uint8_t *b, size_t count)
{
    if (count < 4)
        return !count || (a[0] == b[0] && a[count / 2] == b[count / 2] && a[count - 1] == b[count - 1]);
    if (count < 8)
        return get_u32(a) == get_u32(b) && get_u32(a + count - 4) == get_u32(b + count - 4);
    for (size_t i = 8; unlikely(i + 8 < count); i += 8)
        if (get_u64(a + i) != get_u64(b + i))
            return false;
    return get_u64(a) == get_u64(b) && get_u64(a + count - 8) == get_u64(b + count - 8);
}

/* How many of the first 32 bytes are the same. It reads them all. */
ALWAYS_INLINE uint32_t common_prefix32(const uint8_t *a, const uint8_t *b)
{
    uint32_t different = LANES(load16(a) != load16(b)) | LANES(load16(a + 16) != load16(b + 16)) << 16;
    return different ? ctz32(different) : 32;
}

static __attribute__((noinline, unused)) int compare_bytes(const void *left, const void *right, size_t count)
{
    const uint8_t *a = left, *b = right;
    if (count <= 16 && same_bytes(a, b, count))
        return 0;
    for (; count >= 8 && get_u64(a) == get_u64(b); count -= 8)
        a += 8, b += 8;
    if (count >= 8) {
        int same = ctz64(get_u64(a) ^ get_u64(b)) / 8;
        return a[same] - b[same];
    }
    NOT_VECTORIZED for (; count; a++, b++, count--)
        if (*a != *b)
            return *a - *b;
    return 0;
}

#undef memcmp
#define memcmp(a, b, count) (__builtin_constant_p(count) ? __builtin_memcmp(a, b, count) : compare_bytes(a, b, count))

/* Finds the first byte `c` from `at` for which `test` holds, and otherwise gives `end`. The test is of one byte or of
   sixteen. Fewer than sixteen are read as two pieces that overlap. */
#define FIND(at, end, test)                                                                                            \
    ({                                                                                                                 \
        uint32_t found = 0;                                                                                            \
        for (Bytes16 c; end - at >= 16 && (c = load16(at), !(found = LANES(test)));)                                   \
            at += 16;                                                                                                  \
        if (found) {                                                                                                   \
            at += ctz32(found);                                                                                        \
        } else if (end - at >= 4) {                                                                                    \
            int piece = end - at >= 8 ? 8 : 4;                                                                         \
            Bytes16 c = (Bytes16)(piece == 8 ? (Words2){get_u64(at), get_u64(end - 8)}                                 \
                                             : (Words2){get_u32(at) | (uint64_t)get_u32(end - 4) << 32});              \
            int lane = ctz32(LANES(test) | 1 << 2 * piece);                                                            \
            at = lane < piece ? at + lane : end - 2 * piece + lane;                                                    \
        } else {                                                                                                       \
            for (uint8_t c; at < end && (c = *at, !(test));)                                                           \
                at++;                                                                                                  \
        }                                                                                                              \
        at;                                                                                                            \
    })

ALWAYS_INLINE const uint8_t *find_byte(const uint8_t *at, const uint8_t *end, uint8_t wanted)
{
    return FIND(at, end, c == wanted);
}

/* Whether a byte does not stand for itself between JSON's quotes. */
#define STOPS_JSON_STRING(c) (((c) < 0x20) | ((c) == '"') | ((c) == '\\'))
#define IS_SPECIAL_IN_JSON(c) (STOPS_JSON_STRING(c) | ((c) > 0x7f))

ALWAYS_INLINE const uint8_t *skip_plain_json(const uint8_t *at, const uint8_t *end)
{
    return FIND(at, end, IS_SPECIAL_IN_JSON(c));
}
