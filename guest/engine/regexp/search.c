/* Finds where a match can start. libregexp.c includes this.

   A pattern that is not sticky is compiled as `.*?` and then itself, so the matcher backtracks once for each position.
   Most patterns start with `^` or with one class of characters, which rules out most positions at a glance. */

#define SEARCH_PREFIX_LENGTH (5 + 1 + 5) /* split_goto_first, any, goto */

ALWAYS_INLINE bool may_start_with(const uint8_t *test, uint32_t c)
{
    switch (*test) {
    case REOP_char: return c == get_u16(test + 1);
    case REOP_space: return lre_is_space(c);
    default:
        for (const uint8_t *range = test + 3, *end = range + 4 * get_u16(test + 1); range < end && c >= get_u16(range);
             range += 4)
            if (c <= get_u16(range + 2))
                return true;
        return false;
    }
}

static intptr_t search(REExecContext *s, uint8_t **capture, const uint8_t *program, const uint8_t *at, int flags)
{
    const uint8_t *pattern = program + SEARCH_PREFIX_LENGTH, *first = pattern;
    if ((flags & LRE_FLAG_STICKY) || s->cbuf_type == 2)
        return lre_exec_backtrack(s, capture, program, at);
    while (*first == REOP_save_start)
        first += 2;
    if (*first == REOP_line_start)
        return lre_exec_backtrack(s, capture, pattern, at);
    if (*first != REOP_char && *first != REOP_space && *first != REOP_range)
        return lre_exec_backtrack(s, capture, program, at);

    for (int wide = s->cbuf_type; at < s->cbuf_end; at += 1 << wide) {
        if (!may_start_with(first, wide ? get_u16(at) : *at))
            continue;
        intptr_t found = lre_exec_backtrack(s, capture, pattern, at);
        if (found)
            return found;
        for (int i = 0; i < s->capture_count * 2; i++)
            ((uint8_t *volatile *)capture)[i] = NULL; /* volatile, or it becomes a call of memset */
    }
    return 0;
}
