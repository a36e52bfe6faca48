/* Feeds the same bytes to engine/json/ and to the stock parser and writer, and stops at any difference or leak. */

#include "quickjs.c"

static JSContext *ctx;
static JSValue keep; /* a replacer that changes nothing, and so selects the stock writer */

/* A value, or the pending exception, as the stock code writes it. */
static JSValue describe(JSValueConst value, JSValueConst indent)
{
    return JS_IsException(value) ? JS_ToStringFree(ctx, JS_GetException(ctx))
                                 : JS_JSONStringify(ctx, value, keep, indent);
}

static void expect_same(JSValue ours, JSValue stock)
{
    if (!JS_IsString(ours) || !js_strict_eq2(ctx, ours, stock, JS_EQ_STRICT)) {
        fprintf(stderr, "ours:  %s\nstock: %s\n", JS_ToCString(ctx, ours), JS_ToCString(ctx, stock));
        abort();
    }
    JS_FreeValue(ctx, ours);
    JS_FreeValue(ctx, stock);
}

static void check(const uint8_t *text, size_t length)
{
    char *terminated = js_strndup(ctx, (const char *)text, length);
    JSValue stock = JS_ParseJSON(ctx, terminated, length, "<input>"), indent = js_int32(length % 3);
    JSValue expected = describe(stock, indent), ours = json_parse(ctx, text, length, false);
    expect_same(describe(ours, indent), js_dup(expected));

    JSValue exact = cordon_parse_json(ctx, text, length);
    assert(JS_IsException(exact) == JS_IsException(stock));
    if (JS_IsException(exact)) {
        expect_same(describe(exact, indent), js_dup(expected));
    } else {
        expect_same(JS_JSONStringify(ctx, ours, JS_UNDEFINED, indent), js_dup(expected));
        size_t written_length;
        uint8_t *written = cordon_write_plain_json(ctx, exact, &written_length);
        if (written) { /* every number comes back as the type and the value that it left as */
            expect_same(JS_NewStringLen(ctx, (char *)written, written_length), describe(exact, JS_UNDEFINED));
            JSValue again = cordon_parse_json(ctx, written, written_length);
            expect_same(describe(again, JS_UNDEFINED), describe(exact, JS_UNDEFINED));
            JS_FreeValue(ctx, again);
        }
        free(written);
    }
    JSValue held[] = {stock, expected, ours, exact};
    for (int i = 0; i < countof(held); i++)
        JS_FreeValue(ctx, held[i]);
    js_free(ctx, terminated);
}

int LLVMFuzzerTestOneInput(const uint8_t *text, size_t length)
{
    if (!ctx) {
        ctx = JS_NewContext(JS_NewRuntime());
        JS_SetMaxStackSize(ctx->rt, 0);
        keep = JS_Eval(ctx, "(_, v) => v", 11, "keep", 0);
    }
    check(text, length);

    /* Only a long text shares its strings, and shapes are shared only when keys repeat. */
    static uint8_t twice[8192];
    if (length < 1000 && length % 4 == 0) {
        memset(twice, ' ', sizeof(twice));
        memcpy(twice + 1, text, length);
        memcpy(twice + 2 + length, text, length);
        twice[0] = '[', twice[1 + length] = ',', twice[sizeof(twice) - 1] = ']';
        check(twice, sizeof(twice));
    }

    /* A value that leaks stays on QuickJS's own lists, where the sanitizer would not notice it. */
    static size_t runs, settled_size;
    if (++runs % 20000 == 0) {
        JS_RunGC(ctx->rt);
        settled_size = settled_size ? settled_size : ctx->rt->malloc_state.malloc_size;
        assert(ctx->rt->malloc_state.malloc_size < settled_size + (256 << 10));
    }
    return 0;
}
