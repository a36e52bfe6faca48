/* The parts of instructions that call nothing. Each returns false, having changed nothing, unless its case is simple.
 */

#define TAG(value) JS_VALUE_GET_TAG(value)
#define INT(value) JS_VALUE_GET_INT(value)

/* Loops, written out. wasmtime checks fuel and the epoch at the top of a real one, and those checks are calls, as far
   as the allocation of registers goes. */
#define TWICE(...) __VA_ARGS__ __VA_ARGS__
#define THRICE(...) __VA_ARGS__ __VA_ARGS__ __VA_ARGS__
#define FOR_SMALL_FRAME(i, count, statement)                                                                           \
    do {                                                                                                               \
        int i = 0;                                                                                                     \
        TWICE(TWICE(TWICE(TWICE(if (i == (count)) break; statement; i++;))))                                           \
    } while (0)

ALWAYS_INLINE void release(JSRuntime *rt, JSValue value)
{
    if (JS_VALUE_HAS_REF_COUNT(value) && unlikely(--JS_REF_COUNT(JS_VALUE_GET_PTR(value)) <= 0))
        js_free_value_rt(rt, value);
}

/* `release` without the call. A value that dies waits in a list, which `free_dying` must empty before any other code
   of QuickJS runs. The link takes the place of the count, with the tag in the bits that alignment leaves free. */
ALWAYS_INLINE void release_later(JSRuntime *rt, JSValue value)
{
    if (sizeof(void *) > sizeof(rt->engine.dying))
        return release(rt, value);
    void *block = JS_VALUE_GET_PTR(value);
    if (JS_VALUE_HAS_REF_COUNT(value) && unlikely(--JS_REF_COUNT(block) <= 0)) {
        JS_REF_COUNT(block) = rt->engine.dying;
        rt->engine.dying = (uintptr_t)block | (TAG(value) == JS_TAG_BIG_INT ? 3 : TAG(value) & 7);
    }
}

ALWAYS_INLINE void free_dying(JSRuntime *rt)
{
    for (uint32_t link; (link = rt->engine.dying);) {
        void *block = (void *)(uintptr_t)(link & ~7);
        rt->engine.dying = JS_REF_COUNT(block);
        JS_REF_COUNT(block) = 0;
        js_free_value_rt(rt, JS_MKPTR((link & 7) == 3 ? JS_TAG_BIG_INT : (int)(link & 7) - 8, block));
    }
}

ALWAYS_INLINE void replace(JSRuntime *rt, JSValue *place, JSValue value)
{
    JSValue old = *place;
    *place = value;
    release_later(rt, old);
}

ALWAYS_INLINE bool as_double(JSValue value, double *number)
{
    if (JS_TAG_IS_FLOAT64(TAG(value)))
        *number = JS_VALUE_GET_FLOAT64(value);
    else if (TAG(value) == JS_TAG_INT)
        *number = INT(value);
    else
        return false;
    return true;
}

/* ToInt32. */
ALWAYS_INLINE bool as_bits(JSValue value, uint32_t *bits)
{
    if (likely(TAG(value) == JS_TAG_INT))
        *bits = INT(value);
    else if (JS_TAG_IS_FLOAT64(TAG(value)) && fabs(JS_VALUE_GET_FLOAT64(value)) < 0x1p63)
        *bits = (int64_t)JS_VALUE_GET_FLOAT64(value);
    else
        return false;
    return true;
}

/* A whole number above zero that a double holds exactly. */
ALWAYS_INLINE bool as_count(JSValue value, int64_t *count)
{
    double number;
    return as_double(value, &number) && number > 0 && number < 0x1p53 && (*count = number) == number;
}

ALWAYS_INLINE JSValue box_not_nan(double number)
{
#if defined(JS_NAN_BOXING) && JS_NAN_BOXING
    return float64_as_uint64(number) - ((uint64_t)JS_FLOAT64_TAG_ADDEND << 32);
#else
    return js_float64(number);
#endif
}

ALWAYS_INLINE JSValue narrowest(double number)
{
    bool is_int = fabs(number) < 0x1p31 && (int32_t)number == number && (number != 0 || !signbit(number));
    return is_int ? js_int32(number) : js_float64(number);
}

ALWAYS_INLINE bool as_boolean(JSValue value, bool *truth)
{
    int tag = TAG(value);
    if ((uint32_t)tag <= JS_TAG_UNDEFINED)
        *truth = INT(value);
    else if (tag == JS_TAG_OBJECT)
        *truth = !JS_VALUE_GET_OBJ(value)->is_HTMLDDA;
    else if (tag == JS_TAG_STRING)
        *truth = JS_VALUE_GET_STRING(value)->len;
    else if (JS_TAG_IS_FLOAT64(tag))
        *truth = fabs(JS_VALUE_GET_FLOAT64(value)) > 0;
    else
        return false;
    return true;
}

ALWAYS_INLINE bool is_compared_by_identity(int tag)
{
    return tag == JS_TAG_OBJECT || (tag >= JS_TAG_BOOL && tag <= JS_TAG_UNDEFINED);
}

/* No two names have the same text. */
ALWAYS_INLINE bool is_name(JSString *string) { return string->atom_type == JS_ATOM_TYPE_STRING; }

ALWAYS_INLINE bool strictly_equal(JSValue a, JSValue b, bool *equal)
{
    double x, y;
    if (TAG(a) == JS_TAG_STRING && TAG(b) == JS_TAG_STRING) {
        JSString *s = JS_VALUE_GET_STRING(a), *t = JS_VALUE_GET_STRING(b);
        *equal = s == t;
        return s == t || s->len != t->len || (is_name(s) && is_name(t)) ||
               (s->len && string_get(s, 0) != string_get(t, 0));
    } else if (JS_IsUninitialized(a) || JS_IsUninitialized(b)) {
        return false;
    } else if (is_compared_by_identity(TAG(a)) || is_compared_by_identity(TAG(b))) {
        *equal = TAG(a) == TAG(b) &&
                 (TAG(a) == JS_TAG_OBJECT ? JS_VALUE_GET_PTR(a) == JS_VALUE_GET_PTR(b) : INT(a) == INT(b));
    } else if (as_double(a, &x) && as_double(b, &y)) {
        *equal = x == y;
    } else {
        return false;
    }
    return true;
}

ALWAYS_INLINE bool is_nullish(JSValue value) { return TAG(value) == JS_TAG_NULL || TAG(value) == JS_TAG_UNDEFINED; }

/* `a == b`, where one of them is null or undefined. */
ALWAYS_INLINE bool equal_to_nullish(JSValue a, JSValue b, bool *equal)
{
    JSValue other = is_nullish(b) ? a : b;
    *equal = is_nullish(other);
    return TAG(other) == JS_TAG_OBJECT ? !JS_VALUE_GET_OBJ(other)->is_HTMLDDA : !JS_IsUninitialized(other);
}

/* What `typeof` gives, or JS_ATOM_NULL. */
ALWAYS_INLINE JSAtom type_name(JSRuntime *rt, JSValue value)
{
    JSObject *object = JS_VALUE_GET_OBJ(value);
    if (TAG(value) == JS_TAG_OBJECT) {
        if (object->is_HTMLDDA || object->class_id == JS_CLASS_PROXY)
            return JS_ATOM_NULL;
        bool is_function = object->class_id == JS_CLASS_BYTECODE_FUNCTION || rt->class_array[object->class_id].call;
        return is_function ? JS_ATOM_function : JS_ATOM_object;
    }
    if (tag_is_string(TAG(value)))
        return JS_ATOM_string;
    if (JS_IsNumber(value))
        return JS_ATOM_number;
    if (is_nullish(value))
        return JS_IsNull(value) ? JS_ATOM_object : JS_ATOM_undefined;
    return JS_IsBool(value) ? JS_ATOM_boolean : JS_ATOM_NULL;
}
