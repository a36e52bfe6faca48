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
        THRICE(THRICE(if (i == (count)) break; statement; i++;))                                                       \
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

ALWAYS_INLINE bool strictly_equal(JSValue a, JSValue b, bool *equal)
{
    double x, y;
    if (TAG(a) == JS_TAG_STRING && TAG(b) == JS_TAG_STRING) {
        JSString *s = JS_VALUE_GET_STRING(a), *t = JS_VALUE_GET_STRING(b);
        *equal = s == t;
        return s == t || s->len != t->len || (s->len && string_get(s, 0) != string_get(t, 0));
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

#define NOT_FOUND (-1)
#define GAVE_UP (-2)

/* The index of an own property, by the hash that the instruction holds. */
ALWAYS_INLINE int find_own(JSObject *object, const Instruction *ip)
{
    JSShape *shape = object->shape;
    uint32_t mask = shape->prop_hash_mask;
    int index = shape->hash_table[mask - (uint32_t)((uint64_t)ip->hash * (mask + 1) >> 32)] - 1;
    TWICE(TWICE({
        if (index == NOT_FOUND || likely(get_shape_prop(shape)[index].atom == ip->atom))
            return index;
        index = get_shape_prop(shape)[index].hash_next - 1;
    }))
    return index == NOT_FOUND ? NOT_FOUND : GAVE_UP;
}

/* The same, trying first where it was the last time. */
ALWAYS_INLINE int find_own_again(JSObject *object, const Instruction *ip)
{
    int index = ip->last_index;
    if (likely(index < object->shape->prop_count && get_shape_prop(object->shape)[index].atom == ip->atom))
        return index;
    if ((index = find_own(object, ip)) >= 0)
        ((Instruction *)ip)->last_index = index;
    return index;
}

ALWAYS_INLINE int property_flags(JSObject *object, int index) { return get_shape_prop(object->shape)[index].flags; }

ALWAYS_INLINE bool is_typed_length_getter(JSObject *holder, int index)
{
    if ((property_flags(holder, index) & JS_PROP_TMASK) != JS_PROP_GETSET)
        return false;
    JSObject *getter = holder->prop[index].u.getset.getter;
    return getter && getter->class_id == JS_CLASS_C_FUNCTION &&
           getter->u.cfunc.c_function.getter == js_typed_array_get_length;
}

/* Whether a typed array inherits the built-in `length` from where it usually is, two prototypes up. */
ALWAYS_INLINE bool has_usual_length(JSObject *array, const Instruction *ip)
{
    JSObject *kind = array->shape->proto, *holder;
    if (array->shape->prop_count || !kind || kind->is_exotic || find_own(kind, ip) != NOT_FOUND ||
        !(holder = kind->shape->proto))
        return false;
    int index = find_own_again(holder, ip);
    return index >= 0 && is_typed_length_getter(holder, index);
}

/* Looks along the first few prototypes. The value is borrowed. */
ALWAYS_INLINE bool get_field(JSObject *receiver, const Instruction *ip, JSValue *value)
{
    JSObject *object = receiver;
    int index = find_own_again(object, ip);
    THRICE(if (index == NOT_FOUND) {
        if (object->is_exotic && !object->fast_array)
            return false;
        if (!(object = object->shape->proto)) {
            *value = JS_UNDEFINED;
            return true;
        }
        index = find_own(object, ip);
    })
    if (index < 0)
        return false;
    *value = object->prop[index].u.value;
    if (likely(!(property_flags(object, index) & JS_PROP_TMASK)))
        return true;
    if (!is_typed_array(receiver->class_id) || !is_typed_length_getter(object, index))
        return false;
    *value = js_int32(receiver->u.array.count);
    return true;
}

ALWAYS_INLINE bool as_index(JSValue key, uint32_t *index)
{
    int64_t count;
    if (likely(TAG(key) == JS_TAG_INT))
        *index = INT(key);
    else if (as_count(key, &count) && count <= INT32_MAX)
        *index = count;
    else
        return false;
    return true;
}

ALWAYS_INLINE bool get_typed_element(JSObject *array, uint32_t index, JSValue *value)
{
    if (!is_typed_array(array->class_id) || index >= array->u.array.count)
        return false;
    switch (array->class_id) {
    case JS_CLASS_UINT8C_ARRAY:
    case JS_CLASS_UINT8_ARRAY: *value = js_int32(array->u.array.u.uint8_ptr[index]); return true;
    case JS_CLASS_INT8_ARRAY: *value = js_int32(array->u.array.u.int8_ptr[index]); return true;
    case JS_CLASS_INT16_ARRAY: *value = js_int32(array->u.array.u.int16_ptr[index]); return true;
    case JS_CLASS_UINT16_ARRAY: *value = js_int32(array->u.array.u.uint16_ptr[index]); return true;
    case JS_CLASS_INT32_ARRAY: *value = js_int32(array->u.array.u.int32_ptr[index]); return true;
    case JS_CLASS_UINT32_ARRAY: *value = js_uint32(array->u.array.u.uint32_ptr[index]); return true;
    case JS_CLASS_FLOAT32_ARRAY: *value = js_float64(array->u.array.u.float_ptr[index]); return true;
    case JS_CLASS_FLOAT64_ARRAY: *value = js_float64(array->u.array.u.double_ptr[index]); return true;
    default: return false;
    }
}

ALWAYS_INLINE bool put_typed_element(JSObject *array, uint32_t index, JSValue value)
{
    if (!is_typed_array(array->class_id) || index >= array->u.array.count ||
        array->u.typed_array->buffer->u.array_buffer->immutable)
        return false;
    uint32_t bits;
    double number;
    switch (array->class_id) {
    case JS_CLASS_INT8_ARRAY:
    case JS_CLASS_UINT8_ARRAY: return as_bits(value, &bits) && (array->u.array.u.uint8_ptr[index] = bits, true);
    case JS_CLASS_INT16_ARRAY:
    case JS_CLASS_UINT16_ARRAY: return as_bits(value, &bits) && (array->u.array.u.uint16_ptr[index] = bits, true);
    case JS_CLASS_INT32_ARRAY:
    case JS_CLASS_UINT32_ARRAY: return as_bits(value, &bits) && (array->u.array.u.uint32_ptr[index] = bits, true);
    case JS_CLASS_FLOAT32_ARRAY: return as_double(value, &number) && (array->u.array.u.float_ptr[index] = number, true);
    case JS_CLASS_FLOAT64_ARRAY:
        return as_double(value, &number) && (array->u.array.u.double_ptr[index] = number, true);
    default: return false;
    }
}

/* Whether assigning to an element that an array lacks can only create it. */
ALWAYS_INLINE bool inherits_no_elements(JSContext *ctx, JSObject *array)
{
    return ctx->std_array_prototype && array->shape->proto == JS_VALUE_GET_OBJ(ctx->class_proto[JS_CLASS_ARRAY]);
}

/* Steps the built-in iterator over the values of an array. The item is borrowed. */
ALWAYS_INLINE bool next_array_item(JSValue iterator, JSValue next, JSValue *item)
{
    if (TAG(iterator) != JS_TAG_OBJECT || TAG(next) != JS_TAG_OBJECT)
        return false;
    JSObject *state = JS_VALUE_GET_OBJ(iterator), *method = JS_VALUE_GET_OBJ(next);
    if (state->class_id != JS_CLASS_ARRAY_ITERATOR || method->class_id != JS_CLASS_C_FUNCTION ||
        method->u.cfunc.c_function.iterator_next != js_array_iterator_next)
        return false;
    JSArrayIteratorData *position = state->u.array_iterator_data;
    if (position->kind != JS_ITERATOR_KIND_VALUE || TAG(position->obj) != JS_TAG_OBJECT)
        return false;
    JSObject *array = JS_VALUE_GET_OBJ(position->obj);
    if (array->class_id != JS_CLASS_ARRAY || position->idx >= array->u.array.count)
        return false;
    *item = array->u.array.u.values[position->idx++];
    return true;
}
