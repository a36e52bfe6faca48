/* A JSON parser for data that repeats itself, as tool results do. The values of an object or an array wait on a stack
   until it closes. `owner` is the nearest key above a value. */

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

static const uint8_t *json_read_object(JSONParser *, const uint8_t *at, unsigned depth, JSONKey *owner);
static const uint8_t *json_read_array(JSONParser *, const uint8_t *at, unsigned depth, JSONKey *owner);

ALWAYS_INLINE const uint8_t *json_push_value(JSONParser *parser, const uint8_t *at, unsigned depth, JSONKey *owner)
{
    if (unlikely(parser->top == parser->stack_end) && !json_grow_stack(parser))
        return NULL;
    uint8_t c = json_peek(&at, parser->end);
    if (c == '"')
        at = json_read_string(parser, at, owner, parser->top);
    else if (is_digit(c) || c == '-')
        at = json_read_number(parser, at, parser->top);
    else if ((c | 0x20) != '{')
        at = json_read_word(at, parser->end, parser->top);
    else if (depth == JSON_DEPTH_MAX || js_check_stack_overflow(parser->ctx->rt, 0))
        return json_too_deep(parser);
    else if (c == '{')
        at = json_read_object(parser, at, depth + 1, owner);
    else
        at = json_read_array(parser, at, depth + 1, owner);
    parser->top += at != NULL;
    return at;
}

/* This and the next leave their value just above the stack. */
static no_inline const uint8_t *json_read_object(JSONParser *parser, const uint8_t *at, unsigned depth, JSONKey *owner)
{
    JSONKey *key = NULL, *expected = owner->inner;
    int count = 0;
    for (at++;; count++, expected = key->child) {
        const uint8_t *next = at;
        if (expected && at < parser->window_end && common_prefix32(expected->text, at) >= expected->length)
            key = expected;
        else if (json_peek(&next, parser->end) == '}' && (at = next))
            break;
        else if (!(key = json_find_key(parser, at, key, key ? &key->child : &parser->roots[depth % JSON_KEY_ROOTS])))
            return NULL;
        else if (!count)
            owner->inner = key;
        if (!(at = json_push_value(parser, at + key->length, depth, key)))
            return NULL;
    }
    JSValue *members = parser->top -= count;
    *members = key && key->shape ? new_object_from(parser->ctx, JS_CLASS_OBJECT, key->shape, members)
                                 : json_new_first_object(parser->ctx, key, members, count);
    return JS_IsException(*members) ? json_threw(parser) : at + 1;
}

static no_inline const uint8_t *json_read_array(JSONParser *parser, const uint8_t *at, unsigned depth, JSONKey *owner)
{
    int count = 0;
    at++;
    for (uint8_t c; (c = json_peek(&at, parser->end)) != ']'; count++) {
        if ((count && c != ',') || !(at = json_push_value(parser, at + (count > 0), depth, owner)))
            return NULL;
    }
    JSValue *items = parser->top -= count;
    *items = JS_NewArrayFrom(parser->ctx, count, items);
    return JS_IsException(*items) ? json_threw(parser) : at + 1;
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
    for (int i = 0; i < parser->shared_count; i++)
        if (parser->shared[i].length)
            JS_FreeValue(ctx, parser->shared[i].string);
    js_free(ctx, parser->shared);
}

/* With `exact_integers`, an integer beyond 2^53 that has no fraction or exponent becomes a BigInt. */
static JSValue json_parse(JSContext *ctx, const uint8_t *text, size_t length, bool exact_integers)
{
    JSONParser parser = {.ctx = ctx, .end = text + length, .exact_integers = exact_integers};
    parser.window_end = length > JSON_WINDOW ? parser.end - JSON_WINDOW : text;
    uint32_t shared_count = length > 1 << 17 ? 1024 : 128;
    if (length > 4096 && (parser.shared = js_calloc_rt(ctx->rt, shared_count, sizeof(*parser.shared))))
        parser.shared_count = shared_count;
    const uint8_t *at = json_push_value(&parser, text, 0, &(JSONKey){0});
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
