/* Turns libregexp's bytecode into the nodes of pattern.h's matcher. libregexp.c includes this. */

#include "pattern.h"

#define PROGRAM_MAX 4096

/* A set has a bit for each Latin-1 character, one for either end of the text, and one for "perhaps some others". */
#define EDGE 256
#define WIDE 257

typedef struct {
    uint32_t words[EDGE / 32 + 1];
} Set;

typedef struct Node {
    enum { ONE, RUN, AHEAD, BEHIND, BOUNDARY, SPLIT, JUMP, SAVE, RESET, ADVANCED, REPEAT, MATCH } kind;
    union {
        struct {
            uint32_t least, most; /* RUN's length, or the slots that RESET clears */
        };
        uint32_t slot;
        bool wants_boundary;
    };
    bool gives_back; /* a shorter RUN could be followed by a match */
    bool inverts;
    const uint8_t *test; /* the bytecode that decides for a WIDE character */
    struct Node *next, *other;
    Set accepts;
    Set first; /* at least those characters with which a match can go on from here */
} Node;

struct Pattern {
    bool is_sticky, is_anchored, is_unicode;
    int only_start; /* the one Latin-1 character in `starts`, or -1 */
    int capture_slots;
    bool starts[WIDE + 1]; /* what a match can start with, anywhere but at the start of the text */
    Node nodes[];
};

ALWAYS_INLINE bool has(const Set *set, uint32_t c) { return set->words[c / 32] >> c % 32 & 1; }

ALWAYS_INLINE void add(Set *set, uint32_t c) { set->words[c / 32] |= 1u << c % 32; }

#define EACH_WORD(i) for (int i = 0; i <= EDGE / 32; i++)

static int size_of(const uint8_t *pc)
{
    if (*pc >= REOP_back_reference && *pc <= REOP_backward_back_reference_i)
        return reopcode_info[*pc].size + pc[1];
    bool has_ranges = *pc >= REOP_range && *pc <= REOP_range32_i;
    return reopcode_info[*pc].size + (has_ranges ? get_u16(pc + 1) * (*pc < REOP_range32 ? 4 : 8) : 0);
}

/* Where a jump goes. Its distance is its last operand. */
static const uint8_t *target_of(const uint8_t *pc) { return pc + size_of(pc) + get_i32(pc + size_of(pc) - 4); }

static bool reads_one(const uint8_t *pc)
{
    return (*pc >= REOP_char && *pc <= REOP_not_space) || (*pc >= REOP_range && *pc <= REOP_range32_i);
}

static bool accepts(const uint8_t *pc, uint32_t c, bool is_unicode)
{
    if (*pc == REOP_char_i || *pc == REOP_char32_i || *pc == REOP_range_i || *pc == REOP_range32_i)
        c = lre_canonicalize(c, is_unicode);
    switch (*pc) {
    case REOP_char ... REOP_char_i: return c == get_u16(pc + 1);
    case REOP_char32 ... REOP_char32_i: return c == get_u32(pc + 1);
    case REOP_dot: return !is_line_terminator(c);
    case REOP_any: return true;
    case REOP_space ... REOP_not_space: return !!lre_is_space(c) == (*pc == REOP_space);
    }
    int width = *pc < REOP_range32 ? 2 : 4;
    for (const uint8_t *range = pc + 3, *end = pc + size_of(pc); range < end; range += 2 * width)
        if (c <= (width == 2 ? get_u16(range + 2) : get_u32(range + 4)))
            return c >= (width == 2 ? get_u16(range) : get_u32(range));
    return false;
}

static void set_test(Node *node, const uint8_t *pc, bool is_unicode)
{
    node->test = pc;
    if (*pc == REOP_char) {
        add(&node->accepts, get_u16(pc + 1) < EDGE ? get_u16(pc + 1) : WIDE);
        return;
    }
    for (int c = 0; c < EDGE; c++)
        if (accepts(pc, c, is_unicode))
            add(&node->accepts, c);
    if (*pc != REOP_range || get_u16(pc + size_of(pc) - 2) >= EDGE)
        add(&node->accepts, WIDE);
}

/* Makes a node accept what it did not, the edge included. */
static void invert(Node *node)
{
    EACH_WORD(i) node->accepts.words[i] ^= ~0u;
    add(&node->accepts, WIDE);
    node->inverts = true;
}

/* Takes one character's test with any greedy quantifier, and returns what follows. NULL if that is not at `pc`. */
static const uint8_t *take_characters(Node *node, const uint8_t *pc, bool is_unicode)
{
    const uint8_t *test = *pc == REOP_split_next_first ? pc + 5 : *pc == REOP_set_i32 ? pc + 6 : pc;
    if (!reads_one(test))
        return NULL;
    const uint8_t *after = test + size_of(test);
    bool is_counted = *after == REOP_loop || *after == REOP_loop_split_goto_first;
    if (*pc == REOP_split_next_first) {
        if (*after != REOP_goto || target_of(after) != pc || target_of(pc) != after + 5)
            return NULL;
        *node = (Node){RUN, .least = 0, .most = INT32_MAX};
    } else if (*pc == REOP_set_i32) {
        if (!is_counted || target_of(after) != test)
            return NULL;
        uint32_t most = get_u32(pc + 2), optional = *after == REOP_loop ? 0 : get_u32(after + 2);
        *node = (Node){RUN, .least = max_int(most - optional, 1), .most = most}; /* a split before it allows none */
    } else if (*after == REOP_split_goto_first && target_of(after) == test) {
        *node = (Node){RUN, .least = 1, .most = INT32_MAX};
    } else {
        *node = (Node){ONE};
    }
    set_test(node, test, is_unicode);
    return node->kind == RUN ? after + size_of(after) : after;
}

/* Fills in the node for what is at `pc`, and returns what follows it. NULL if there is no such node. */
static const uint8_t *take_node(Node *node, const uint8_t *pc, int capture_slots, bool is_unicode)
{
    static const uint8_t dot = REOP_dot;
    const uint8_t *after = take_characters(node, pc, is_unicode);
    if (after)
        return after;
    after = pc + size_of(pc);
    switch (*pc) {
    case REOP_line_start ... REOP_line_end_m:
        *node = (Node){*pc < REOP_line_end ? BEHIND : AHEAD};
        if (*pc == REOP_line_start_m || *pc == REOP_line_end_m)
            set_test(node, &dot, is_unicode), invert(node);
        add(&node->accepts, EDGE);
        return after;
    case REOP_lookahead ... REOP_negative_lookahead:
        if (!reads_one(after) || after + size_of(after) + 1 != target_of(pc))
            return NULL;
        *node = (Node){AHEAD};
        set_test(node, after, is_unicode);
        if (*pc == REOP_negative_lookahead)
            invert(node);
        return target_of(pc);
    case REOP_word_boundary ... REOP_not_word_boundary_i:
        *node = (Node){BOUNDARY, .wants_boundary = *pc < REOP_not_word_boundary};
        return after;
    case REOP_goto: *node = (Node){JUMP}; return after;
    case REOP_split_goto_first ... REOP_split_next_first: *node = (Node){SPLIT}; return after;
    case REOP_save_start ... REOP_save_end:
        *node = (Node){SAVE, .slot = 2 * pc[1] + (*pc == REOP_save_end)};
        return after;
    case REOP_save_reset: *node = (Node){RESET, .least = 2 * pc[1], .most = 2 * pc[2] + 1}; return after;
    case REOP_set_char_pos: *node = (Node){SAVE, .slot = capture_slots + pc[1]}; return after;
    case REOP_check_advance: *node = (Node){ADVANCED, .slot = capture_slots + pc[1]}; return after;
    case REOP_back_reference:
        *node = (Node){REPEAT, .slot = 2 * pc[2]};
        return pc[1] == 1 && node->slot < capture_slots ? after : NULL;
    case REOP_match: *node = (Node){MATCH}; return after;
    default: return NULL;
    }
}

/* Grows each `first` until none changes. Unless `at_start`, the text is taken to have begun earlier. */
static void find_firsts(Node *nodes, int count, bool at_start)
{
    for (uint32_t grown = true; grown;) {
        grown = false;
        for (Node *node = nodes + count; node-- > nodes;) {
            if (node->kind == BEHIND && !at_start && !has(&node->accepts, '\n'))
                continue;
            EACH_WORD(i)
            {
                uint32_t own = node->accepts.words[i], first = node->kind >= REPEAT ? ~0u : node->next->first.words[i];
                if (node->kind == RUN) {
                    node->gives_back |= (own & first) && node->least < node->most;
                    first = node->least ? own : own | first;
                } else if (node->kind == SPLIT) {
                    first |= node->other->first.words[i];
                } else {
                    first = node->kind == ONE ? own : node->kind == AHEAD ? own & first : first;
                }
                grown |= first ^ node->first.words[i];
                node->first.words[i] = first;
            }
        }
    }
}

static void find_starts(Pattern *pattern, int count)
{
    find_firsts(pattern->nodes, count, false);
    int starts = 0;
    for (int c = 0; c < EDGE; c++)
        if ((pattern->starts[c] = has(&pattern->nodes->first, c)))
            starts++, pattern->only_start = c;
    if (starts != 1)
        pattern->only_start = -1;
    pattern->starts[WIDE] = has(&pattern->nodes->first, WIDE);
    pattern->is_anchored = !starts && !pattern->starts[WIDE] && !has(&pattern->nodes->first, EDGE);
    find_firsts(pattern->nodes, count, true);
}

/* `places` holds the bytecode of each node. No jump goes into the middle of what one node stands for. */
static Node *node_at(Node *nodes, const uint8_t **places, const uint8_t *pc)
{
    while (*pc == REOP_goto)
        pc = target_of(pc);
    int index = 0;
    while (places[index] != pc)
        index++;
    return &nodes[index];
}

Pattern *translate_pattern(const uint8_t *program, void *opaque)
{
    int flags = lre_get_flags(program), capture_slots = 2 * lre_get_capture_count(program), count = 0;
    const uint8_t *start = program + RE_HEADER_LEN, *end = start + get_u32(program + RE_HEADER_BYTECODE_LEN);
    if (end - start > PROGRAM_MAX)
        return NULL;
    /* The matcher itself searches, and notes where the match starts. */
    start += (flags & LRE_FLAG_STICKY ? 0 : SEARCH_PREFIX_LENGTH) + reopcode_info[REOP_save_start].size;
    for (const uint8_t *pc = start; pc < end; pc += size_of(pc))
        count++;
    Pattern *pattern = lre_realloc(opaque, NULL, sizeof(*pattern) + count * (sizeof(Node) + sizeof(uint8_t *)));
    if (!pattern)
        return NULL;
    pattern->is_unicode = flags & (LRE_FLAG_UNICODE | LRE_FLAG_UNICODE_SETS);
    Node *nodes = pattern->nodes;
    const uint8_t **places = (const uint8_t **)(nodes + count);
    count = 0;
    for (const uint8_t *pc = start; pc != end; count++) {
        places[count] = pc;
        if (!(pc = take_node(&nodes[count], pc, capture_slots, pattern->is_unicode))) {
            lre_realloc(opaque, pattern, 0);
            return NULL;
        }
    }
    for (int i = 0; i < count - 1; i++) {
        Node *following = *places[i + 1] == REOP_goto ? node_at(nodes, places, places[i + 1]) : &nodes[i + 1];
        Node *target = nodes[i].kind == SPLIT ? node_at(nodes, places, target_of(places[i])) : following;
        nodes[i].next = *places[i] == REOP_split_goto_first ? target : following;
        nodes[i].other = *places[i] == REOP_split_goto_first ? following : target;
    }
    pattern->is_sticky = flags & LRE_FLAG_STICKY;
    pattern->capture_slots = capture_slots;
    find_starts(pattern, count);
    return pattern;
}
