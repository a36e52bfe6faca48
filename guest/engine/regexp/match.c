/* Runs the nodes of translate.c. libregexp.c includes this. */

#define CHOICES_MAX 1024

/* A way on that has not been tried: the other side of a SPLIT, or a shorter RUN. With no node, a slot to restore. */
typedef struct {
    const Node *node;
    const uint8_t *at;
    union {
        const uint8_t *shortest;
        uint8_t **slot;
    };
} Choice;

#define REMEMBER(...)                                                                                                  \
    do {                                                                                                               \
        if (unlikely(top == choices + CHOICES_MAX))                                                                    \
            return DECLINED;                                                                                           \
        *top++ = (Choice){__VA_ARGS__};                                                                                \
    } while (0)

ALWAYS_INLINE uint32_t unit_at(const uint8_t *at, int wide) { return wide ? get_u16(at) : *at; }

/* The member of a set that stands for a character. */
ALWAYS_INLINE uint32_t member_at(const uint8_t *at, int wide)
{
    return unit_at(at, wide) < EDGE ? unit_at(at, wide) : WIDE;
}

#define AHEAD_OF(at) ((at) < end ? member_at(at, wide) : EDGE)

ALWAYS_INLINE bool takes(const Node *node, const uint8_t *at, int wide)
{
    uint32_t c = unit_at(at, wide);
    return likely(c < EDGE) ? has(&node->accepts, c)
                            : has(&node->accepts, WIDE) && accepts(node->test, c, false) != node->inverts;
}

ALWAYS_INLINE bool is_word_at(const uint8_t *at, int wide)
{
    return unit_at(at, wide) < EDGE && lre_is_word_byte(unit_at(at, wide));
}

/* The first place from `at` where a match could start, or else the end. */
ALWAYS_INLINE const uint8_t *skip_to_start(const Pattern *pattern, const uint8_t *at, const uint8_t *end, int wide)
{
    const bool *starts = pattern->starts;
    if (!wide && pattern->only_start >= 0)
        return find_byte(at, end, pattern->only_start);
    while (!wide && end - at >= 4 && !(starts[at[0]] | starts[at[1]] | starts[at[2]] | starts[at[3]]))
        at += 4;
    NOT_VECTORIZED while (at < end && !starts[member_at(at, wide)])
        at += 1 << wide;
    return at;
}

/* Leaves the captures as they were unless it gives 1 or DECLINED. */
ALWAYS_INLINE int match_at(const Node *node, uint8_t **captures, const uint8_t *text, const uint8_t *at,
                           const uint8_t *end, int wide)
{
    const int step = 1 << wide;
    Choice choices[CHOICES_MAX], *top = choices;
    for (;; node = node->next) {
    dispatch:
        switch (node->kind) {
        case ONE:
            if (at == end || !takes(node, at, wide))
                break;
            at += step;
            continue;
        case RUN: {
            const uint8_t *from = at, *limit = (end - at) >> wide > node->most ? at + node->most * step : end;
#pragma unroll 4
            while (at < limit && takes(node, at, wide))
                at += step;
            if ((at - from) >> wide < node->least)
                break;
            if (node->gives_back && (at - from) >> wide > node->least)
                REMEMBER(node, at, {from + node->least * step});
            continue;
        }
        case AHEAD:
            if (!(at < end ? takes(node, at, wide) : has(&node->accepts, EDGE)))
                break;
            continue;
        case BEHIND:
            if (at > text && !takes(node, at - step, wide))
                break;
            continue;
        case BOUNDARY:
            if (((at > text && is_word_at(at - step, wide)) != (at < end && is_word_at(at, wide))) !=
                node->wants_boundary)
                break;
            continue;
        case SPLIT:
            if (!has(&node->next->first, AHEAD_OF(at))) {
                node = node->other;
                goto dispatch;
            }
            if (has(&node->other->first, AHEAD_OF(at)))
                REMEMBER(node, at);
            continue;
        case SAVE:
            REMEMBER(NULL, captures[node->slot], .slot = &captures[node->slot]);
            captures[node->slot] = (uint8_t *)at;
            continue;
        case RESET:
            for (uint8_t **slot = captures + node->least; slot <= captures + node->most; slot++) {
                if (*slot) {
                    REMEMBER(NULL, *slot, .slot = slot);
                    *slot = NULL;
                }
            }
            continue;
        case ADVANCED:
            if (captures[node->slot] == at)
                break;
            continue;
        case REPEAT: {
            const uint8_t *from = captures[node->slot], *to = captures[node->slot + 1];
            size_t size = from && to && from < to ? to - from : 0;
            if (size > end - at || !same_bytes(from, at, size))
                break;
            at += size;
            continue;
        }
        case MATCH: return 1;
        default: __builtin_unreachable();
        }

        for (;;) {
            if (top == choices)
                return 0;
            node = (--top)->node, at = top->at;
            if (!node) {
                *top->slot = (uint8_t *)at;
            } else if (node->kind == SPLIT) {
                node = node->other;
                goto dispatch;
            } else {
                while (!has(&node->next->first, member_at(at -= step, wide)) && at > top->shortest)
                    ;
                top->at = at;
                top += at > top->shortest;
                break;
            }
        }
    }
}

static no_inline int match_narrow_at(const Node *node, uint8_t **captures, const uint8_t *text, const uint8_t *at,
                                     const uint8_t *end)
{
    return match_at(node, captures, text, at, end, 0);
}

static no_inline int match_wide_at(const Node *node, uint8_t **captures, const uint8_t *text, const uint8_t *at,
                                   const uint8_t *end)
{
    return match_at(node, captures, text, at, end, 1);
}

ALWAYS_INLINE int find_match(const Pattern *pattern, uint8_t **captures, const uint8_t *text, int from, int length,
                             int wide)
{
    NOT_VECTORIZED for (int i = 0; i < pattern->capture_slots; i++)
        ((uint8_t *volatile *)captures)[i] = NULL; /* volatile, or it becomes a call of memset */
    for (const uint8_t *at = text + (from << wide), *end = text + (length << wide); at <= end; at += 1 << wide) {
        if (at > text && pattern->is_anchored)
            break;
        if (at > text && !pattern->is_sticky)
            at = skip_to_start(pattern, at, end, wide);
        captures[0] = (uint8_t *)at;
        int found = has(&pattern->nodes->first, AHEAD_OF(at))
                        ? (wide ? match_wide_at : match_narrow_at)(pattern->nodes, captures, text, at, end)
                        : 0;
        if (found || pattern->is_sticky)
            return found;
    }
    return 0;
}

/* Surrogate pairs are left to libregexp. */
int match_pattern(const Pattern *pattern, uint8_t **captures, const uint8_t *text, int from, int length, bool wide)
{
    if (!wide)
        return find_match(pattern, captures, text, from, length, 0);
    return pattern->is_unicode ? DECLINED : find_match(pattern, captures, text, from, length, 1);
}
