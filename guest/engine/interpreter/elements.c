/* Reading and writing the elements of arrays without a call. */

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

ALWAYS_INLINE bool get_argument(JSObject *arguments, uint32_t index, JSValue *value)
{
    bool is_mapped = arguments->class_id == JS_CLASS_MAPPED_ARGUMENTS;
    if ((!is_mapped && arguments->class_id != JS_CLASS_ARGUMENTS) || index >= arguments->u.array.count)
        return false;
    *value = is_mapped ? *arguments->u.array.u.var_refs[index]->pvalue : arguments->u.array.u.values[index];
    return true;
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
