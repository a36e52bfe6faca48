/* The state of one parse.

   wasmtime checks fuel and the epoch at each call and at each turn of a loop, which costs more than a short token does.
   So the common tokens are read from a fixed window with no loop, wherever the text goes on for that far. */

#define JSON_WINDOW 64
#define JSON_DEPTH_MAX 2000 /* these frames are too small for QuickJS to see the real stack run out */
#define JSON_KEY_ROOTS 8    /* one trie for each depth, modulo this */

typedef struct JSONKey {
    const uint8_t *text; /* all that lies between the value before it, or the brace, and its own */
    uint32_t length;
    int unshared; /* rises with each of its strings that had not been seen before */
    JSAtom atom;
    JSShape *shape;
    struct JSONKey *inner; /* the first key of the last object in its value */
    struct JSONKey *parent, *child, *sibling, *older;
} JSONKey;

typedef struct {
    const uint8_t *text;
    uint32_t length; /* with the closing quote, so an empty entry matches nothing */
    JSValue string;
} JSONSharedString;

typedef struct {
    JSContext *ctx;
    const uint8_t *end, *window_end; /* a window can be read from any place before `window_end` */
    bool exact_integers;
    bool threw;                       /* a failure without it is left to the stock parser */
    JSValue *stack, *top, *stack_end; /* members of the objects and arrays that are open */
    JSONKey *roots[JSON_KEY_ROOTS], *newest_key;
    JSONSharedString *shared;
    uint32_t shared_count; /* a power of two, or 0 for a short text */
} JSONParser;

/* Each function that reads takes the position of a token and returns its end, or NULL on a failure. */

static const uint8_t *json_threw(JSONParser *parser)
{
    parser->threw = true;
    return NULL;
}

/* The stock parser goes deeper, but would round integers. */
static no_inline const uint8_t *json_too_deep(JSONParser *parser)
{
    if (!parser->exact_integers)
        return NULL;
    JS_ThrowRangeError(parser->ctx, "the JSON is nested too deeply");
    return json_threw(parser);
}

static no_inline const uint8_t *json_skip_space(const uint8_t *at, const uint8_t *end)
{
    return FIND(at, end, (c != ' ') & (c != '\n') & (c != '\r') & (c != '\t'));
}

/* Skips white space, and returns the next byte or 0. */
ALWAYS_INLINE uint8_t json_peek(const uint8_t **at, const uint8_t *end)
{
    if (likely(*at < end && **at > ' '))
        return **at;
    *at = json_skip_space(*at, end);
    return *at < end ? **at : 0;
}
