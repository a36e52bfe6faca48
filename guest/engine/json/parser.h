/* The state of one parse. */

#define JSON_DEPTH_MAX 2000     /* these frames are too small for QuickJS to see the real stack run out */
#define JSON_KEY_ROOTS 8        /* one trie for each depth, modulo this */
#define JSON_KEY_ALTERNATIVES 8 /* how many siblings a lookup tries */
#define JSON_SHARED_STRINGS 256
#define JSON_SHARED_STRING_MAX 40

typedef struct JSONKey {
    const uint8_t *text; /* with its quotes */
    uint32_t length;
    JSAtom atom;
    JSShape *shape;
    struct JSONKey *parent, *child, *sibling, *older;
} JSONKey;

typedef struct {
    const uint8_t *text;
    uint32_t length;
    JSValue string;
} JSONSharedString;

typedef struct {
    JSContext *ctx;
    const uint8_t *end;
    bool exact_integers;
    bool threw;                       /* a failure without it is left to the stock parser */
    JSValue *stack, *top, *stack_end; /* members of the objects and arrays that are open */
    JSONKey *roots[JSON_KEY_ROOTS], *newest_key;
    JSONSharedString *shared; /* NULL for a short text */
} JSONParser;

/* Each function that reads takes the position of a token and returns its end, or NULL on a failure. */

static const uint8_t *json_threw(JSONParser *parser)
{
    parser->threw = true;
    return NULL;
}

/* Skips white space, and returns the next byte or 0. */
ALWAYS_INLINE uint8_t json_peek(const uint8_t **at, const uint8_t *end)
{
    for (; likely(*at < end); ++*at) {
        uint8_t c = **at;
        if (likely(c > ' ') || (c != ' ' && c != '\n' && c != '\r' && c != '\t'))
            return c;
    }
    return 0;
}
