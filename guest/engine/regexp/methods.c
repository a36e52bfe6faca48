/* The methods of a regular expression that nobody has customized. The standard has them go through `exec`, `flags` and
   an array for each match, and `split` try each position by itself. None of that can then be seen. */

/* Two for each group, and the matcher's registers. */
#define CAPTURES_MAX 64

static const struct {
    const char *name;
    int flag;
} regexp_flags[REGEXP_FLAGS] = {
    {"hasIndices", LRE_FLAG_INDICES},       {"global", LRE_FLAG_GLOBAL}, {"ignoreCase", LRE_FLAG_IGNORECASE},
    {"multiline", LRE_FLAG_MULTILINE},      {"dotAll", LRE_FLAG_DOTALL}, {"unicode", LRE_FLAG_UNICODE},
    {"unicodeSets", LRE_FLAG_UNICODE_SETS}, {"sticky", LRE_FLAG_STICKY},
};

static bool name_regexp_flags(JSRuntime *rt)
{
    for (int i = 0; i < REGEXP_FLAGS; i++) {
        const char *name = regexp_flags[i].name;
        if (!(rt->engine.regexp_flags[i] = __JS_NewAtomInit(rt, name, strlen(name), JS_ATOM_TYPE_STRING)))
            return false;
    }
    return true;
}

/* The compiled form of a regular expression that has no property of its own but a numeric `lastIndex`. */
static JSString *plain_regexp(JSContext *ctx, JSValueConst value)
{
    JSObject *regexp = JS_VALUE_GET_OBJ(value);
    return JS_IsObject(value) && regexp->shape == ctx->regexp_shape && regexp->class_id == JS_CLASS_REGEXP &&
                   JS_VALUE_GET_TAG(regexp->prop[0].u.value) == JS_TAG_INT
               ? regexp->u.regexp.bytecode
               : NULL;
}

static bool has_own_flags(JSContext *ctx)
{
    for (int i = 0; i < REGEXP_FLAGS; i++)
        if (!has_getter(ctx, ctx->class_proto[JS_CLASS_REGEXP], ctx->rt->engine.regexp_flags[i], js_regexp_get_flag,
                        regexp_flags[i].flag))
            return false;
    return true;
}

static bool get_flags_quickly(JSContext *ctx, JSValueConst regexp, JSValue *result)
{
    FAST_PATH;
    JSString *program = plain_regexp(ctx, regexp);
    if (!program || !has_own_flags(ctx))
        return false;
    char letters[REGEXP_FLAGS];
    int count = 0, flags = lre_get_flags(str8(program));
    for (int i = 0; i < REGEXP_FLAGS; i++)
        if (flags & regexp_flags[i].flag)
            letters[count++] = "dgimsuvy"[i];
    *result = count ? js_new_string8_len(ctx, letters, count) : js_empty_string(ctx->rt);
    return true;
}

typedef struct {
    JSContext *ctx;
    const uint8_t *program;
    JSString *compiled, *text;
    int flags, groups;
    uint8_t *captures[CAPTURES_MAX];
} Matcher;

ALWAYS_INLINE bool start_matcher(Matcher *matcher, JSContext *ctx, JSValueConst regexp, JSValueConst text)
{
    JSString *program = plain_regexp(ctx, regexp);
    if (!program || JS_VALUE_GET_TAG(text) != JS_TAG_STRING)
        return false;
    matcher->ctx = ctx;
    matcher->compiled = program;
    matcher->program = str8(program);
    matcher->text = JS_VALUE_GET_STRING(text);
    matcher->flags = lre_get_flags(matcher->program);
    matcher->groups = lre_get_capture_count(matcher->program);
    return lre_get_alloc_count(matcher->program) <= CAPTURES_MAX;
}

/* The same, for a method that would call `exec`. */
static bool start_matching(Matcher *matcher, JSContext *ctx, JSValueConst regexp, JSValueConst text, bool reads_flags)
{
    JSValueConst prototype = ctx->class_proto[JS_CLASS_REGEXP];
    return start_matcher(matcher, ctx, regexp, text) && !(matcher->flags & LRE_FLAG_STICKY) &&
           JS_IsCFunction(ctx, own_value(prototype, JS_ATOM_exec), js_regexp_exec, 0) &&
           (!reads_flags || (has_getter(ctx, prototype, JS_ATOM_flags, js_regexp_get_flags, 0) && has_own_flags(ctx)));
}

/* 1 if there is a match at or after `from`, 0 if there is none, and -1 after an exception. */
static int match_from(Matcher *matcher, int from)
{
    JSString *text = matcher->text;
    int found = from > text->len ? 0 : search_text(matcher->ctx, matcher->captures, matcher->compiled, text, from);
    if (found < 0)
        JS_ThrowOutOfMemory(matcher->ctx);
    return max_int(found, -1);
}

static int capture_index(Matcher *matcher, int capture)
{
    return (matcher->captures[capture] - str8(matcher->text)) >> matcher->text->is_wide_char;
}

static JSValue captured_group(Matcher *matcher, int group)
{
    if (!matcher->captures[2 * group] || !matcher->captures[2 * group + 1])
        return JS_UNDEFINED;
    return js_sub_string(matcher->ctx, matcher->text, capture_index(matcher, 2 * group),
                         capture_index(matcher, 2 * group + 1));
}

static int index_after(Matcher *matcher, int index)
{
    return string_advance_index(matcher->text, index, matcher->flags & (LRE_FLAG_UNICODE | LRE_FLAG_UNICODE_SETS));
}

/* Where the search for the next match starts. */
static int index_after_match(Matcher *matcher)
{
    int end = capture_index(matcher, 1);
    return end > capture_index(matcher, 0) ? end : index_after(matcher, end);
}

/* As match_from, but from `lastIndex`, which it moves, if the flags say so. */
static int match_next(Matcher *matcher, JSValueConst regexp)
{
    if (!(matcher->flags & (LRE_FLAG_GLOBAL | LRE_FLAG_STICKY)))
        return match_from(matcher, 0);
    JSValue *last_index = &JS_VALUE_GET_OBJ(regexp)->prop[0].u.value;
    int found = match_from(matcher, max_int(JS_VALUE_GET_INT(*last_index), 0));
    if (found >= 0)
        *last_index = js_int32(found ? capture_index(matcher, 1) : 0);
    return found;
}

static bool test_quickly(JSContext *ctx, JSValueConst regexp, JSValueConst text, JSValue *result)
{
    FAST_PATH;
    Matcher matcher;
    if (!start_matching(&matcher, ctx, regexp, text, false))
        return false;
    int found = match_next(&matcher, regexp);
    *result = found < 0 ? JS_EXCEPTION : js_bool(found);
    return true;
}

static bool add_piece(JSContext *ctx, JSValue *array, JSValue piece)
{
    if (!JS_IsException(piece) && add_fast_array_element(ctx, JS_VALUE_GET_OBJ(*array), piece, JS_PROP_THROW) >= 0)
        return true;
    set_value(ctx, array, JS_EXCEPTION);
    return false;
}

static bool exec_quickly(JSContext *ctx, JSValueConst regexp, JSValueConst text, JSValue *result)
{
    FAST_PATH;
    Matcher matcher;
    if (!start_matcher(&matcher, ctx, regexp, text) || (matcher.flags & (LRE_FLAG_INDICES | LRE_FLAG_NAMED_GROUPS)))
        return false;
    int found = match_next(&matcher, regexp);
    if (found <= 0) {
        *result = found ? JS_EXCEPTION : JS_NULL;
        return true;
    }
    JSProperty length_index_input_groups[] = {{.u.value = js_int32(matcher.groups)},
                                              {.u.value = js_int32(capture_index(&matcher, 0))},
                                              {.u.value = js_dup(text)},
                                              {.u.value = JS_UNDEFINED}};
    *result =
        JS_NewObjectFromShape(ctx, js_dup_shape(ctx->regexp_result_shape), JS_CLASS_ARRAY, length_index_input_groups);
    JSObject *array = JS_VALUE_GET_OBJ(*result);
    if (!JS_IsException(*result) && expand_fast_array(ctx, array, matcher.groups))
        set_value(ctx, result, JS_EXCEPTION);
    for (int group = 0; group < matcher.groups && !JS_IsException(*result); group++) {
        JSValue captured = captured_group(&matcher, group);
        if (JS_IsException(captured))
            set_value(ctx, result, JS_EXCEPTION);
        else
            array->u.array.u.values[array->u.array.count++] = captured;
    }
    return true;
}

static bool match_quickly(JSContext *ctx, JSValueConst regexp, JSValueConst text, JSValue *result)
{
    FAST_PATH;
    Matcher matcher;
    if (!start_matching(&matcher, ctx, regexp, text, true))
        return false;
    if (!(matcher.flags & LRE_FLAG_GLOBAL))
        return exec_quickly(ctx, regexp, text, result);
    JS_VALUE_GET_OBJ(regexp)->prop[0].u.value = js_int32(0);
    *result = JS_NULL;
    int found;
    for (int from = 0; (found = match_from(&matcher, from)) > 0; from = index_after_match(&matcher))
        if ((JS_IsNull(*result) && JS_IsException(*result = JS_NewArray(ctx))) ||
            !add_piece(ctx, result, captured_group(&matcher, 0)))
            return true;
    if (found < 0)
        set_value(ctx, result, JS_EXCEPTION);
    return true;
}

static bool split_by_regexp_quickly(JSContext *ctx, JSValueConst regexp, JSValueConst text, JSValueConst limit,
                                    JSValue *result)
{
    FAST_PATH;
    Matcher matcher;
    if (!JS_IsUndefined(limit) || !start_matching(&matcher, ctx, regexp, text, true) || !matcher.text->len ||
        !has_own_species(ctx, JS_CLASS_REGEXP, ctx->regexp_ctor) ||
        !own_property(ctx->class_proto[JS_CLASS_REGEXP], JS_ATOM_Symbol_match, JS_PROP_NORMAL))
        return false;
    if (JS_IsException(*result = JS_NewArray(ctx)))
        return true;
    int piece = 0, from = 0, length = matcher.text->len, found;
    while ((found = match_from(&matcher, from)) > 0 && capture_index(&matcher, 0) < length) {
        if (capture_index(&matcher, 1) == piece) {
            from = index_after(&matcher, piece);
            continue;
        }
        for (int group = 0; group < matcher.groups; group++)
            if (!add_piece(ctx, result,
                           group ? captured_group(&matcher, group)
                                 : js_sub_string(ctx, matcher.text, piece, capture_index(&matcher, 0))))
                return true;
        from = piece = capture_index(&matcher, 1);
    }
    add_piece(ctx, result, found < 0 ? JS_EXCEPTION : js_sub_string(ctx, matcher.text, piece, length));
    return true;
}

static JSValue call_replacer(Matcher *matcher, JSValueConst replacer)
{
    JSValue arguments[CAPTURES_MAX / 2 + 2], result = JS_EXCEPTION;
    int count = 0;
    while (count < matcher->groups && !JS_IsException(arguments[count] = captured_group(matcher, count)))
        count++;
    arguments[count] = js_int32(capture_index(matcher, 0));
    arguments[count + 1] = JS_MKPTR(JS_TAG_STRING, matcher->text);
    if (count == matcher->groups)
        result = JS_ToStringFree(matcher->ctx, JS_Call(matcher->ctx, replacer, JS_UNDEFINED, count + 2, arguments));
    while (count--)
        JS_FreeValue(matcher->ctx, arguments[count]);
    return result;
}

/* With a function, or with a text that has no `$`. */
static bool replace_quickly(JSContext *ctx, JSValueConst regexp, JSValueConst text, JSValueConst replacement,
                            JSValue *result)
{
    FAST_PATH;
    Matcher matcher;
    bool calls = JS_IsFunction(ctx, replacement);
    if (!(calls || (JS_VALUE_GET_TAG(replacement) == JS_TAG_STRING &&
                    string_indexof_char(JS_VALUE_GET_STRING(replacement), '$', 0) < 0)) ||
        !start_matching(&matcher, ctx, regexp, text, true) || (calls && lre_get_groupnames(matcher.program)))
        return false;
    JSObject *object = JS_VALUE_GET_OBJ(regexp);
    if (matcher.flags & LRE_FLAG_GLOBAL)
        object->prop[0].u.value = js_int32(0);
    int found = match_from(&matcher, 0);
    if (found <= 0) {
        *result = found ? JS_EXCEPTION : js_dup(text);
        return true;
    }
    /* The function could compile another pattern into the same object. */
    JSValue program = js_dup(JS_MKPTR(JS_TAG_STRING, object->u.regexp.bytecode));
    StringBuffer output;
    int kept = 0;
    if (string_buffer_init2(ctx, &output, min_int(matcher.text->len, 256), matcher.text->is_wide_char))
        found = -1;
    for (; found > 0; found = match_from(&matcher, index_after_match(&matcher))) {
        string_buffer_concat(&output, matcher.text, kept, capture_index(&matcher, 0));
        JSValue inserted = calls ? call_replacer(&matcher, replacement) : js_dup(replacement);
        if (JS_IsException(inserted) || string_buffer_concat_value_free(&output, inserted))
            found = -1;
        kept = capture_index(&matcher, 1);
        if (found < 0 || !(matcher.flags & LRE_FLAG_GLOBAL))
            break;
    }
    JS_FreeValue(ctx, program);
    if (found < 0 || string_buffer_concat(&output, matcher.text, kept, matcher.text->len)) {
        string_buffer_free(&output);
        *result = JS_EXCEPTION;
    } else {
        *result = string_buffer_end(&output);
    }
    return true;
}
