/* Keeps what was lately compiled, and the translations of the patterns that are hot. */

/* A pattern is translated once libregexp has passed this many characters with it. A search counts for a few more. */
#define PATTERN_WARM_UP (WARM_UP * 150)
#define SEARCH_HEAT 30

#define KEPT_SOURCE_MAX 1024
#define KEPT_PROGRAM_MAX 16384

static void forget_pattern(JSRuntime *rt, HotPattern *hot)
{
    if (hot->program)
        js_free_string(rt, hot->program);
    js_free_rt(rt, hot->pattern);
    *hot = (HotPattern){0};
}

/* A rival for the place has to cool it first, so that two patterns never take turns at being translated. */
static no_inline void warm_pattern(JSContext *ctx, HotPattern *hot, JSString *program, int heat)
{
    if (hot->program != program) {
        if ((hot->heat -= heat) > 0)
            return;
        forget_pattern(ctx->rt, hot);
        hot->program = JS_VALUE_GET_STRING(js_dup(JS_MKPTR(JS_TAG_STRING, program)));
    }
    hot->heat = min_int(hot->heat + heat, PATTERN_WARM_UP);
}

/* Of a program's two places, the one that it has, or else the cooler. */
ALWAYS_INLINE HotPattern *pattern_slot(JSRuntime *rt, JSString *program)
{
    HotPattern *pair = &rt->engine.patterns[(hash32((uintptr_t)program) >> 20) % HOT_PATTERNS & ~1];
    return pair + (pair[0].program != program && (pair[1].program == program || pair[1].heat < pair[0].heat));
}

/* As lre_exec. */
static int search_text(JSContext *ctx, uint8_t **captures, JSString *program, JSString *text, int from)
{
    HotPattern *hot = pattern_slot(ctx->rt, program);
    const uint8_t *characters = strv(text);
    int found = DECLINED;
    if (!WARM_UP)
        warm_pattern(ctx, hot, program, 0);
    if (FAST_PATHS && hot->program == program && (hot->was_tried || hot->heat >= PATTERN_WARM_UP)) {
        hot->heat = PATTERN_WARM_UP;
        if (!hot->was_tried)
            hot->pattern = translate_pattern(str8(program), ctx), hot->was_tried = true;
        if (hot->pattern)
            found = match_pattern(hot->pattern, captures, characters, from, text->len, text->is_wide_char);
    }
    if (found == DECLINED) {
        found = lre_exec(captures, str8(program), characters, from, text->len, text->is_wide_char, ctx);
        int reached = found == 1 ? (captures[1] - characters) >> text->is_wide_char
                      : lre_get_flags(str8(program)) & LRE_FLAG_STICKY ? from
                                                                       : text->len;
        warm_pattern(ctx, hot, program, SEARCH_HEAT + reached - from);
    }
    if (found == 1)
        note_match(ctx->rt, program, text, from);
    return found;
}

/* `new RegExp(source)` is often in a loop. NULL for a source that is not worth keeping. */
static Compiled *compiled_slot(JSRuntime *rt, JSValueConst source, int flags)
{
    JSString *text = JS_VALUE_GET_STRING(source);
    if (!FAST_PATHS || JS_VALUE_GET_TAG(source) != JS_TAG_STRING || text->kind != JS_STRING_KIND_NORMAL || !text->len ||
        text->len > KEPT_SOURCE_MAX)
        return NULL;
    uint32_t hash = hash32(text->len + (flags << 10) + (string_get(text, text->len / 2) << 20));
    return &rt->engine.compiled[(hash >> 20) % COMPILED_PATTERNS];
}

static bool compile_quickly(JSContext *ctx, JSValueConst source, int flags, JSValue *result)
{
    Compiled *known = compiled_slot(ctx->rt, source, flags);
    if (!known || !known->source || known->flags != flags || !js_string_eq(known->source, JS_VALUE_GET_STRING(source)))
        return false;
    *result = js_dup(JS_MKPTR(JS_TAG_STRING, known->program));
    return true;
}

static void forget_compiled(JSRuntime *rt, Compiled *known)
{
    if (known->source) {
        js_free_string(rt, known->source);
        js_free_string(rt, known->program);
    }
}

static void note_compiled(JSRuntime *rt, JSValueConst source, int flags, JSValueConst program)
{
    Compiled *known = compiled_slot(rt, source, flags);
    if (!known || JS_VALUE_GET_STRING(program)->len > KEPT_PROGRAM_MAX)
        return;
    forget_compiled(rt, known);
    *known = (Compiled){JS_VALUE_GET_STRING(js_dup(source)), JS_VALUE_GET_STRING(js_dup(program)), flags};
}
