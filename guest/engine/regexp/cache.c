/* Chooses the matcher for each search, and keeps the translations of the patterns that are hot. */

/* A pattern is translated once libregexp has passed this many characters with it. A search counts for a few more. */
#define PATTERN_WARM_UP (WARM_UP * 150)
#define SEARCH_HEAT 30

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

/* As lre_exec. */
static int search_text(JSContext *ctx, uint8_t **captures, JSString *program, JSString *text, int from)
{
    HotPattern *hot = &ctx->rt->engine.patterns[(hash32((uintptr_t)program) >> 20) % HOT_PATTERNS];
    const uint8_t *characters = strv(text);
    bool suits = FAST_PATHS && !text->is_wide_char;
    int found = TOO_MANY_CHOICES;
    if (!WARM_UP)
        warm_pattern(ctx, hot, program, 0);
    if (suits && hot->program == program && (hot->was_tried || hot->heat >= PATTERN_WARM_UP)) {
        hot->heat = PATTERN_WARM_UP;
        if (!hot->was_tried)
            hot->pattern = translate_pattern(str8(program), ctx), hot->was_tried = true;
        if (hot->pattern)
            found = match_pattern(hot->pattern, captures, characters, from, text->len);
    }
    if (found == TOO_MANY_CHOICES) {
        found = lre_exec(captures, str8(program), characters, from, text->len, text->is_wide_char, ctx);
        int reached = found == 1 ? captures[1] - characters : lre_get_flags(str8(program)) & LRE_FLAG_STICKY ? from : text->len;
        if (suits)
            warm_pattern(ctx, hot, program, SEARCH_HEAT + reached - from);
    }
    if (found == 1)
        note_match(ctx->rt, program, text, from);
    return found;
}
