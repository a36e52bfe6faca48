/* A JSON parser for data that repeats itself, as tool results do.

   The keys seen so far form a trie, matched on their raw bytes, in which each node keeps the shape of the objects that
   end there. So no key is interned twice, and every object and array is made once, at its final size. */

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
    bool threw; /* a failure without it is left to the stock parser */
    JSValue *stack, *top, *stack_end; /* members of the objects and arrays that are open */
    JSONKey *roots[JSON_KEY_ROOTS], *newest_key;
    JSONSharedString *shared; /* NULL for a short text */
} JSONParser;

/* Each function below takes the position of a token and returns its end, or NULL on a failure. */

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

static const uint8_t *json_read_escape(const uint8_t *at, const uint8_t *end, uint16_t *unit)
{
    switch (at[1]) {
    case '"': case '\\': case '/': *unit = at[1]; return at + 2;
    case 'b': *unit = '\b'; return at + 2;
    case 'f': *unit = '\f'; return at + 2;
    case 'n': *unit = '\n'; return at + 2;
    case 'r': *unit = '\r'; return at + 2;
    case 't': *unit = '\t'; return at + 2;
    case 'u':
        if (end - at < 6 || (from_hex(at[2]) | from_hex(at[3]) | from_hex(at[4]) | from_hex(at[5])) < 0)
            return NULL;
        *unit = from_hex(at[2]) << 12 | from_hex(at[3]) << 8 | from_hex(at[4]) << 4 | from_hex(at[5]);
        return at + 6;
    default: return NULL;
    }
}

/* Decodes the inside of a string into at most as many UTF-16 units. Returns their count, or -1. */
static int json_decode(const uint8_t *at, const uint8_t *end, uint16_t *units, bool *wide)
{
    uint16_t *to = units;
    uint32_t seen = 0;
    while (at < end) {
        if (*at == '\\') {
            if (!(at = json_read_escape(at, end, to)))
                return -1;
            seen |= *to++;
        } else if (*at >= 0x80) {
            const uint8_t *lead = at;
            uint32_t c = utf8_decode_len(lead, end - lead, &at);
            if (at == lead + 1)
                return -1;
            seen |= c;
            if (c > 0xFFFF) {
                *to++ = get_hi_surrogate(c);
                c = get_lo_surrogate(c);
            }
            *to++ = c;
        } else {
            for (const uint8_t *plain_end = skip_plain_json(at, end); at < plain_end;)
                *to++ = *at++;
        }
    }
    *wide = seen > 0xFF;
    return to - units;
}

static no_inline const uint8_t *json_new_decoded_string(JSONParser *parser, const uint8_t *at, const uint8_t *end,
                                                        JSValue *value)
{
    uint16_t *units = js_malloc(parser->ctx, (end - at) * sizeof(uint16_t));
    if (!units)
        return json_threw(parser);
    bool wide;
    int count = json_decode(at, end, units, &wide);
    JSString *string = count < 0 ? NULL : js_alloc_string(parser->ctx, count, wide);
    if (string && wide) {
        copy_bytes(str16(string), units, count * sizeof(uint16_t));
    } else if (string) {
        uint8_t *to = str8(string);
        for (int i = 0; i < count; i++)
            to[i] = units[i];
        to[count] = '\0';
    }
    js_free(parser->ctx, units);
    if (!string)
        return count < 0 ? NULL : json_threw(parser);
    *value = JS_MKPTR(JS_TAG_STRING, string);
    return end + 1;
}

ALWAYS_INLINE const uint8_t *json_find_closing_quote(const uint8_t *at, const uint8_t *end)
{
    while (at < end) {
        if (end - at >= 16) {
            Bytes16 chunk = load16(at);
            uint32_t special = LANES((chunk < 0x20) | (chunk == '"') | (chunk == '\\'));
            at += ctz32(special | 1 << 16);
            if (!special)
                continue;
        }
        if (*at == '"')
            return at;
        if (*at < 0x20)
            break;
        at += *at == '\\' ? 2 : 1;
    }
    return NULL;
}

ALWAYS_INLINE const uint8_t *json_read_string(JSONParser *parser, const uint8_t *at, JSValue *value)
{
    const uint8_t *text = at + 1, *end = skip_plain_json(text, parser->end);
    bool plain = end < parser->end && *end == '"';
    if (!plain && !(end = json_find_closing_quote(end, parser->end)))
        return NULL;
    size_t length = end - text;

    JSONSharedString *shared = NULL;
    if (parser->shared && length <= JSON_SHARED_STRING_MAX) {
        /* The quotes make even the shortest string two bytes long. */
        uint64_t ends = length >= 8 ? get_u64(text) * 31 + get_u64(end - 8)
                      : length >= 4 ? get_u32(text) * 31ull + get_u32(end - 4)
                                    : get_u16(at) << 16 | get_u16(end - 1) << 8 | text[length / 2];
        shared = &parser->shared[(ends * 0x9E3779B97F4A7C15 >> 56) % JSON_SHARED_STRINGS];
        if (shared->text && shared->length == length && same_bytes(shared->text, text, length)) {
            *value = js_dup(shared->string);
            return end + 1;
        }
    }
    if (length > JS_STRING_LEN_MAX)
        return NULL;
    if (!plain) {
        if (!json_new_decoded_string(parser, text, end, value))
            return NULL;
    } else if (JS_IsException(*value = js_new_string8_len(parser->ctx, (const char *)text, length))) {
        return json_threw(parser);
    }
    if (shared) {
        if (shared->text)
            JS_FreeValue(parser->ctx, shared->string);
        *shared = (JSONSharedString){text, length, js_dup(*value)};
    }
    return end + 1;
}

static const uint8_t *json_skip_digits(const uint8_t *at, const uint8_t *end)
{
    const uint8_t *first = at;
    while (at < end && is_digit(*at))
        at++;
    return at > first ? at : NULL;
}

static no_inline const uint8_t *json_read_long_number(JSONParser *parser, const uint8_t *text, JSValue *value)
{
    const uint8_t *end = parser->end, *digits = text + (*text == '-');
    const uint8_t *whole_end = json_skip_digits(digits, end), *at = whole_end;
    if (at && at < end && *at == '.')
        at = json_skip_digits(at + 1, end);
    if (at && end - at > 1 && (*at | 0x20) == 'e')
        at = json_skip_digits(at + 1 + (at[1] == '+' || at[1] == '-'), end);
    if (!at)
        return NULL;

    char *terminated = js_strndup(parser->ctx, (const char *)text, at - text);
    if (!terminated)
        return json_threw(parser);
    bool beyond_doubles = at - digits > 16 || (at - digits == 16 && memcmp(digits, "9007199254740992", 16) > 0);
    if (parser->exact_integers && at == whole_end && beyond_doubles)
        *value = js_atof(parser->ctx, terminated, NULL, 10, ATOD_TYPE_BIG_INT);
    else
        *value = js_number(strtod(terminated, NULL));
    js_free(parser->ctx, terminated);
    return JS_IsException(*value) ? json_threw(parser) : at;
}

ALWAYS_INLINE const uint8_t *json_read_number(JSONParser *parser, const uint8_t *at, JSValue *value)
{
    const uint8_t *end = parser->end, *digits = at + (*at == '-');
    if (end - digits > 1 && digits[0] == '0' && is_digit(digits[1]))
        return NULL;
    const uint8_t *after = read_short_decimal(at, end, value);
    return after && (after == end || (*after | 0x20) != 'e') ? after : json_read_long_number(parser, at, value);
}

/* Finds the key among `siblings`, or adds it, and moves it to their front. */
static no_inline const uint8_t *json_find_key(JSONParser *parser, const uint8_t *at, JSONKey *parent, JSONKey **siblings)
{
    JSONKey *key, **link = siblings;
    for (int tried = 0; (key = *link) && tried < JSON_KEY_ALTERNATIVES; tried++, link = &key->sibling) {
        if (key->length <= parser->end - at && same_bytes(key->text, at, key->length)) {
            *link = key->sibling;
            goto found;
        }
    }
    JSValue name;
    const uint8_t *end = json_read_string(parser, at, &name);
    if (!end)
        return NULL;
    JSAtom atom = JS_NewAtomStr(parser->ctx, JS_VALUE_GET_STRING(name));
    if (atom == JS_ATOM_NULL || !(key = js_malloc_rt(parser->ctx->rt, sizeof(*key)))) {
        JS_FreeAtom(parser->ctx, atom);
        JS_ThrowOutOfMemory(parser->ctx);
        return json_threw(parser);
    }
    *key = (JSONKey){.text = at, .length = end - at, .atom = atom, .parent = parent, .older = parser->newest_key};
    parser->newest_key = key;
found:
    key->sibling = *siblings;
    *siblings = key;
    return at + key->length;
}

/* Builds the first object with these keys the ordinary way, and keeps its shape. It takes the values. */
static no_inline JSValue json_new_first_object(JSContext *ctx, JSONKey *last, JSValue *values, int count)
{
    JSAtom *atoms = js_malloc(ctx, (count + 1) * sizeof(*atoms));
    JSValue object = atoms ? JS_NewObject(ctx) : JS_EXCEPTION;
    int i = count;
    for (JSONKey *key = last; atoms && key; key = key->parent)
        atoms[--i] = key->atom;
    for (i = 0; i < count; i++) {
        if (JS_IsException(object))
            JS_FreeValue(ctx, values[i]);
        else if (JS_DefinePropertyValue(ctx, object, atoms[i], values[i], JS_PROP_C_W_E) < 0)
            set_value(ctx, &object, JS_EXCEPTION);
    }
    js_free(ctx, atoms);
    /* A repeated key makes fewer properties than values. */
    JSShape *shape = JS_IsException(object) ? NULL : JS_VALUE_GET_OBJ(object)->shape;
    if (last && shape && shape->is_hashed && shape->prop_count == count)
        last->shape = js_dup_shape(shape);
    return object;
}

static no_inline bool json_grow_stack(JSONParser *parser)
{
    size_t used = parser->top - parser->stack, size = used + used / 2 + 32;
    JSValue *stack = js_realloc(parser->ctx, parser->stack, size * sizeof(*stack));
    if (!stack)
        return json_threw(parser);
    parser->stack = stack;
    parser->top = stack + used;
    parser->stack_end = stack + size;
    return true;
}

static const uint8_t *json_read_container(JSONParser *parser, const uint8_t *at, unsigned depth, JSValue *value);

/* Reads a value onto the stack. */
ALWAYS_INLINE const uint8_t *json_push_value(JSONParser *parser, const uint8_t *at, unsigned depth)
{
    if (unlikely(parser->top == parser->stack_end) && !json_grow_stack(parser))
        return NULL;
    const uint8_t *end = parser->end;
    uint8_t c = json_peek(&at, end);
    JSValue value;
    if (c == '"')
        at = json_read_string(parser, at, &value);
    else if (is_digit(c) || c == '-')
        at = json_read_number(parser, at, &value);
    else if (c == '{' || c == '[')
        at = json_read_container(parser, at, depth + 1, &value);
    else if (end - at >= 4 && !memcmp(at, "null", 4))
        value = JS_NULL, at += 4;
    else if (end - at >= 4 && !memcmp(at, "true", 4))
        value = JS_TRUE, at += 4;
    else if (end - at >= 5 && !memcmp(at, "false", 5))
        value = JS_FALSE, at += 5;
    else
        return NULL;
    if (at)
        *parser->top++ = value;
    return at;
}

static const uint8_t *json_read_container(JSONParser *parser, const uint8_t *at, unsigned depth, JSValue *value)
{
    JSContext *ctx = parser->ctx;
    if (depth > JSON_DEPTH_MAX || js_check_stack_overflow(ctx->rt, 0))
        return NULL;
    const uint8_t *end = parser->end;
    bool is_object = *at++ == '{';
    uint8_t closer = is_object ? '}' : ']';
    JSONKey *key = NULL, **next_keys = &parser->roots[depth % JSON_KEY_ROOTS];
    int count = 0;

    for (uint8_t c = json_peek(&at, end); c != closer; c = json_peek(&at, end), count++) {
        if (count && c != ',')
            return NULL;
        at += count > 0;
        if (is_object) {
            if (json_peek(&at, end) != '"')
                return NULL;
            JSONKey *expected = *next_keys;
            if (likely(expected && expected->length <= end - at && same_bytes(expected->text, at, expected->length)))
                at += expected->length;
            else if (!(at = json_find_key(parser, at, key, next_keys)))
                return NULL;
            key = *next_keys;
            next_keys = &key->child;
            if (json_peek(&at, end) != ':')
                return NULL;
            at++;
        }
        if (!(at = json_push_value(parser, at, depth)))
            return NULL;
    }

    JSValue *members = parser->top -= count;
    if (!is_object)
        *value = JS_NewArrayFrom(ctx, count, members);
    else if (key && key->shape)
        *value = JS_NewObjectFromShape(ctx, js_dup_shape(key->shape), JS_CLASS_OBJECT, (JSProperty *)members);
    else
        *value = json_new_first_object(ctx, key, members, count);
    return JS_IsException(*value) ? json_threw(parser) : at + 1;
}

static void json_parser_free(JSONParser *parser)
{
    JSContext *ctx = parser->ctx;
    while (parser->top > parser->stack)
        JS_FreeValue(ctx, *--parser->top);
    js_free(ctx, parser->stack);
    for (JSONKey *key = parser->newest_key, *older; key; key = older) {
        older = key->older;
        JS_FreeAtom(ctx, key->atom);
        js_free_shape_null(ctx->rt, key->shape);
        js_free(ctx, key);
    }
    for (int i = 0; parser->shared && i < JSON_SHARED_STRINGS; i++)
        if (parser->shared[i].text)
            JS_FreeValue(ctx, parser->shared[i].string);
    js_free(ctx, parser->shared);
}

/* With `exact_integers`, an integer beyond 2^53 that has no fraction or exponent becomes a BigInt. */
static JSValue json_parse(JSContext *ctx, const uint8_t *text, size_t length, bool exact_integers)
{
    JSONParser parser = {.ctx = ctx, .end = text + length, .exact_integers = exact_integers};
    if (length > 16 * JSON_SHARED_STRINGS)
        parser.shared = js_calloc_rt(ctx->rt, JSON_SHARED_STRINGS, sizeof(*parser.shared));
    const uint8_t *at = json_push_value(&parser, text, 0);
    JSValue value = at && !json_peek(&at, parser.end) && at == parser.end ? *--parser.top : JS_EXCEPTION;
    json_parser_free(&parser);
    if (!JS_IsException(value) || parser.threw)
        return value;

    /* The stock parser words the error. */
    char *terminated = js_strndup(ctx, (const char *)text, length);
    value = terminated ? JS_ParseJSON(ctx, terminated, length, "<input>") : JS_EXCEPTION;
    js_free(ctx, terminated);
    return value;
}
