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
            return TOO_MANY_CHOICES;                                                                                   \
        *top++ = (Choice){__VA_ARGS__};                                                                                \
    } while (0)

#define AHEAD_OF(at) ((at) < end ? *(at) : EDGE)

/* The first place from `at` where a match could start, or else the end. */
ALWAYS_INLINE const uint8_t *skip_to_start(const Pattern *pattern, const uint8_t *at, const uint8_t *end)
{
    const bool *starts = pattern->starts;
    if (pattern->only_start >= 0)
        return find_byte(at, end, pattern->only_start);
    while (end - at >= 4 && !(starts[at[0]] | starts[at[1]] | starts[at[2]] | starts[at[3]]))
        at += 4;
    NOT_VECTORIZED while (at < end && !starts[*at])
        at++;
    return at;
}

/* Leaves the captures as they were unless it gives 1 or TOO_MANY_CHOICES. */
static no_inline int match_at(const Node *node, uint8_t **captures, const uint8_t *text, const uint8_t *at,
                              const uint8_t *end)
{
    Choice choices[CHOICES_MAX], *top = choices;
    for (;; node = node->next) {
    dispatch:
        switch (node->kind) {
        case ONE:
            if (at == end || !has(&node->accepts, *at++))
                break;
            continue;
        case RUN: {
            const uint8_t *from = at, *limit = end - at > node->most ? at + node->most : end;
#pragma unroll 4
            while (at < limit && has(&node->accepts, *at))
                at++;
            if (at - from < node->least)
                break;
            if (node->gives_back && at - from > node->least)
                REMEMBER(node, at, {from + node->least});
            continue;
        }
        case AHEAD:
            if (!has(&node->accepts, AHEAD_OF(at)))
                break;
            continue;
        case BEHIND:
            if (!has(&node->accepts, at > text ? at[-1] : EDGE))
                break;
            continue;
        case BOUNDARY:
            if (((at > text && lre_is_word_byte(at[-1])) != (at < end && lre_is_word_byte(*at))) != node->wants_boundary)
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
            NOT_VECTORIZED for (uint8_t **slot = captures + node->least; slot <= captures + node->most; *slot++ = NULL)
                if (*slot)
                    REMEMBER(NULL, *slot, .slot = slot);
            continue;
        case ADVANCED:
            if (captures[node->slot] == at)
                break;
            continue;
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
                while (!has(&node->next->first, *--at) && at > top->shortest)
                    ;
                top->at = at;
                top += at > top->shortest;
                break;
            }
        }
    }
}

int match_pattern(const Pattern *pattern, uint8_t **captures, const uint8_t *text, int from, int length)
{
    NOT_VECTORIZED for (int i = 0; i < pattern->capture_slots; i++)
        ((uint8_t *volatile *)captures)[i] = NULL; /* volatile, or it becomes a call of memset */
    for (const uint8_t *at = text + from, *end = text + length; at <= end; at++) {
        if (at > text && pattern->is_anchored)
            break;
        if (at > text && !pattern->is_sticky)
            at = skip_to_start(pattern, at, end);
        captures[0] = (uint8_t *)at;
        int found = has(&pattern->nodes->first, AHEAD_OF(at)) ? match_at(pattern->nodes, captures, text, at, end) : 0;
        if (found || pattern->is_sticky)
            return found;
    }
    return 0;
}
