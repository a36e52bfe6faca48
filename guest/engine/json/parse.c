/* A JSON parser for data that repeats itself, as tool results do.

   The keys seen so far form a trie, matched on their raw bytes, in which each node keeps the shape of the objects that
   end there. So no key is interned twice, and every object and array is made once, at its final size. */

/* Finds the key among `siblings`, or adds it, and moves it to their front. */
static no_inline const uint8_t *json_find_key(JSONParser *parser, const uint8_t *at, JSONKey *parent,
                                              JSONKey **siblings)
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
