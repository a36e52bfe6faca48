/* A second matcher, for hot patterns.

   libregexp reads each character through a search of ranges, and saves its state at each turn of `x*`. Here a class is
   a set of bits, `x*` is one node, and each node knows which characters can come next, so most choices need no undoing.
   It knows only the common constructs. A pattern with any other stays with libregexp. */

typedef struct Pattern Pattern;

/* NULL if the pattern does not suit, or memory is short. Otherwise one block from lre_realloc. */
Pattern *translate_pattern(const uint8_t *program, void *opaque);

/* As lre_exec, or DECLINED if it has to leave this search to libregexp. */
int match_pattern(const Pattern *pattern, uint8_t **captures, const uint8_t *text, int from, int length, bool wide);
#define DECLINED 2
