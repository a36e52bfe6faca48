/* `RegExp.$1` and its kin. A match only notes what was searched, and the rare script that asks has it searched again.
 */

static void forget_match(JSRuntime *rt)
{
    LastMatch *last = &rt->engine.last_match;
    if (last->program) {
        js_free_string(rt, last->program);
        js_free_string(rt, last->text);
    }
}

static void note_match(JSRuntime *rt, JSString *program, JSString *text, int from)
{
    LastMatch *last = &rt->engine.last_match;
    last->from = from;
    if (last->program == program && last->text == text)
        return;
    js_dup(JS_MKPTR(JS_TAG_STRING, program));
    js_dup(JS_MKPTR(JS_TAG_STRING, text));
    forget_match(rt);
    last->program = program;
    last->text = text;
}

static JSValue get_last_match(JSContext *ctx, JSValueConst receiver, int magic)
{
    LastMatch *last = &ctx->rt->engine.last_match;
    if (!last->program)
        return js_empty_string(ctx->rt);
    JSString *text = last->text;
    if (magic == MATCH_INPUT)
        return js_dup(JS_MKPTR(JS_TAG_STRING, text));

    const uint8_t *program = str8(last->program);
    int groups = lre_get_capture_count(program), group = magic == MATCH_LAST_GROUP ? groups - 1 : max_int(magic, 0);
    if (group >= groups || (magic == MATCH_LAST_GROUP && group == 0))
        return js_empty_string(ctx->rt);
    uint8_t **captures = js_malloc(ctx, sizeof(*captures) * lre_get_alloc_count(program));
    if (!captures)
        return JS_EXCEPTION;
    int found = lre_exec(captures, program, str8(text), last->from, text->len, text->is_wide_char, ctx);
    int start = 0, end = 0;
    if (found == 1 && captures[2 * group] && captures[2 * group + 1]) {
        start = (captures[2 * group] - str8(text)) >> text->is_wide_char;
        end = (captures[2 * group + 1] - str8(text)) >> text->is_wide_char;
    }
    js_free(ctx, captures);
    if (found < 0)
        return JS_ThrowOutOfMemory(ctx);
    return magic == MATCH_BEFORE  ? js_sub_string(ctx, text, 0, start)
           : magic == MATCH_AFTER ? js_sub_string(ctx, text, end, text->len)
                                  : js_sub_string(ctx, text, start, end);
}
