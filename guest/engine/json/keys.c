/* The keys seen so far form a trie, matched on their raw bytes, in which each node keeps the shape of the objects that
   end there. So no key is interned twice, and every object is made once, at its final size. */

#define JSON_KEY_ALTERNATIVES 8 /* how many siblings a lookup tries */

/* Reads the comma after `parent`, a name and a colon. */
static JSONKey *json_new_key(JSONParser *parser, const uint8_t *text, JSONKey *parent)
{
    JSContext *ctx = parser->ctx;
    const uint8_t *at = text, *end = parser->end;
    JSValue name;
    if (parent && json_peek(&at, end) != ',')
        return NULL;
    at += parent != NULL;
    if (json_peek(&at, end) != '"' || !(at = json_read_any_string(parser, at, &name)))
        return NULL;
    if (json_peek(&at, end) != ':') {
        JS_FreeValue(ctx, name);
        return NULL;
    }
    at++;
    json_peek(&at, end);

    JSAtom atom = JS_NewAtomStr(ctx, JS_VALUE_GET_STRING(name));
    JSONKey *key = atom == JS_ATOM_NULL ? NULL : js_malloc_rt(ctx->rt, sizeof(*key));
    if (!key) {
        JS_FreeAtom(ctx, atom);
        JS_ThrowOutOfMemory(ctx);
        json_threw(parser);
        return NULL;
    }
    *key = (JSONKey){.text = text, .length = at - text, .atom = atom, .parent = parent, .older = parser->newest_key};
    return parser->newest_key = key;
}

/* Finds the key among `siblings`, or adds it, and moves it to their front. NULL on a failure. */
static no_inline JSONKey *json_find_key(JSONParser *parser, const uint8_t *at, JSONKey *parent, JSONKey **siblings)
{
    JSONKey *key, **link = siblings;
    for (int tried = 0; (key = *link) && tried < JSON_KEY_ALTERNATIVES; tried++, link = &key->sibling) {
        if (key->length <= parser->end - at && same_bytes(key->text, at, key->length)) {
            *link = key->sibling;
            goto found;
        }
    }
    if (!(key = json_new_key(parser, at, parent)))
        return NULL;
found:
    key->sibling = *siblings;
    return *siblings = key;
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
