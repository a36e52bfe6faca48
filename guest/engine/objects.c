/* Plain objects and arrays: made, copied, iterated and freed without the general machinery. */

/* How deep freeing recurses before it leaves the rest to QuickJS's own work list. */
#define FREE_DEPTH_MAX 16

/* The own property of a built-in object, if it is of the given kind. */
ALWAYS_INLINE JSProperty *own_property(JSValueConst object, JSAtom atom, int kind)
{
    JSProperty *property;
    JSShapeProperty *field = find_own_property(&property, JS_VALUE_GET_OBJ(object), atom);
    return field && (field->flags & JS_PROP_TMASK) == kind ? property : NULL;
}

ALWAYS_INLINE JSValue own_value(JSValueConst object, JSAtom atom)
{
    JSProperty *property = own_property(object, atom, JS_PROP_NORMAL);
    return property ? property->u.value : JS_UNDEFINED;
}

ALWAYS_INLINE bool has_getter(JSContext *ctx, JSValueConst object, JSAtom atom, void *code, int magic)
{
    JSProperty *property = own_property(object, atom, JS_PROP_GETSET);
    return property && property->u.getset.getter &&
           JS_IsCFunction(ctx, JS_MKPTR(JS_TAG_OBJECT, property->u.getset.getter), code, magic);
}

ALWAYS_INLINE bool is_same_object(JSValueConst a, JSValueConst b)
{
    return JS_IsObject(a) && JS_VALUE_GET_PTR(a) == JS_VALUE_GET_PTR(b);
}

/* Whether the methods of a built-in class still make their results with its own constructor. */
ALWAYS_INLINE bool has_own_species(JSContext *ctx, int class_id, JSValueConst constructor)
{
    return is_same_object(own_value(ctx->class_proto[class_id], JS_ATOM_constructor), constructor) &&
           has_getter(ctx, constructor, JS_ATOM_Symbol_species, js_get_this, 0);
}

/* An array with no holes, no other properties and the usual prototype. */
ALWAYS_INLINE JSObject *as_plain_array(JSContext *ctx, JSValueConst value)
{
    JSObject *array = JS_VALUE_GET_OBJ(value);
    return JS_IsObject(value) && array->shape == ctx->array_shape && array->class_id == JS_CLASS_ARRAY &&
                   array->fast_array && JS_VALUE_GET_TAG(array->prop[0].u.value) == JS_TAG_INT &&
                   JS_VALUE_GET_INT(array->prop[0].u.value) == array->u.array.count
               ? array
               : NULL;
}

/* A plain array, if iterating over it would only read its elements. */
ALWAYS_INLINE JSObject *as_iterable_array(JSContext *ctx, JSValueConst value)
{
    JSObject *array = as_plain_array(ctx, value);
    return array &&
                   is_same_object(own_value(ctx->class_proto[JS_CLASS_ARRAY], JS_ATOM_Symbol_iterator),
                                  ctx->array_proto_values) &&
                   JS_IsCFunction(ctx, own_value(ctx->class_proto[JS_CLASS_ARRAY_ITERATOR], JS_ATOM_next),
                                  (void *)js_array_iterator_next, 0)
               ? array
               : NULL;
}

/* Fills in a new object. The caller sets the properties that the shape has. */
ALWAYS_INLINE JSObject *start_object(JSRuntime *rt, JSObject *object, int class_id, JSShape *shape,
                                     JSProperty *properties)
{
    bool is_array = class_id == JS_CLASS_ARRAY;
    *object = (JSObject){.class_id = class_id,
                         .extensible = true,
                         .is_exotic = is_array,
                         .fast_array = is_array,
                         .shape = js_dup_shape(shape),
                         .prop = properties};
    *js_rc(object) = (JSMallocBlockHeader){js_rc(object)->u, js_rc(object)->block_size_idx, JS_GC_OBJ_TYPE_JS_OBJECT,
                                           .ref_count = 1};
    list_add_tail(&object->header.link, &rt->gc_obj_list);
    return object;
}

ALWAYS_INLINE JSObject *start_array(JSContext *ctx, JSObject *array, JSProperty *length, JSValue *values,
                                    uint32_t capacity)
{
    start_object(ctx->rt, array, JS_CLASS_ARRAY, ctx->array_shape, length);
    length->u.value = js_int32(0);
    array->u.array.u1.size = capacity;
    array->u.array.u.values = values;
    return array;
}

/* An empty array with room for `capacity` elements. NULL after an exception. */
static JSObject *new_array(JSContext *ctx, uint32_t capacity)
{
    JSRuntime *rt = ctx->rt;
    js_trigger_gc(rt, sizeof(JSObject));
    JSObject *array = allocate(rt, sizeof(*array));
    JSProperty *length = allocate(rt, ctx->array_shape->prop_size * sizeof(*length));
    JSValue *values = capacity && capacity < 1 << 27 ? allocate(rt, capacity * sizeof(*values)) : NULL;
    if (unlikely(!array || !length || (capacity && !values))) {
        js_free_rt(rt, array);
        js_free_rt(rt, length);
        js_free_rt(rt, values);
        JS_ThrowOutOfMemory(ctx);
        return NULL;
    }
    return start_array(ctx, array, length, values, capacity);
}

/* It takes the values, even if it fails. */
JSValue JS_NewArrayFrom(JSContext *ctx, int count, const JSValue *values)
{
    JSObject *array = new_array(ctx, count);
    if (!array) {
        for (int i = 0; i < count; i++)
            JS_FreeValue(ctx, values[i]);
        return JS_EXCEPTION;
    }
    copy_bytes(array->u.array.u.values, values, count * sizeof(*values));
    array->prop[0].u.value = js_int32(array->u.array.count = count);
    return JS_MKPTR(JS_TAG_OBJECT, array);
}

/* The array that `map`, `filter` or `slice` is about to fill. */
static bool create_species_quickly(JSContext *ctx, JSValueConst source, JSValueConst length, JSValue *result)
{
    JSObject *array = as_plain_array(ctx, source);
    if (!array || JS_VALUE_GET_TAG(length) != JS_TAG_INT || (uint32_t)JS_VALUE_GET_INT(length) > array->u.array.count ||
        !has_own_species(ctx, JS_CLASS_ARRAY, ctx->array_ctor))
        return false;
    if ((array = new_array(ctx, JS_VALUE_GET_INT(length))))
        array->prop[0].u.value = length;
    *result = array ? JS_MKPTR(JS_TAG_OBJECT, array) : JS_EXCEPTION;
    return true;
}

/* Begins `for…of`, leaving the iterator and its `next` at sp[-1] and sp[0]. */
static bool start_iterating_quickly(JSContext *ctx, JSValue *sp, int *status)
{
    if (!as_iterable_array(ctx, sp[-1]))
        return false;
    JSValue iterator = JS_NewObjectClass(ctx, JS_CLASS_ARRAY_ITERATOR);
    JSArrayIteratorData *position = JS_IsException(iterator) ? NULL : js_malloc(ctx, sizeof(*position));
    *status = position ? 0 : -1;
    if (!position) {
        JS_FreeValue(ctx, iterator);
        return true;
    }
    *position = (JSArrayIteratorData){.obj = sp[-1], .kind = JS_ITERATOR_KIND_VALUE};
    JS_SetOpaqueInternal(iterator, position);
    sp[-1] = iterator;
    sp[0] = js_dup(own_value(ctx->class_proto[JS_CLASS_ARRAY_ITERATOR], JS_ATOM_next));
    return true;
}

/* `[...array]`: sp[-3] is the new array, sp[-2] the next index in it, and sp[-1] what is spread. */
static bool spread_quickly(JSContext *ctx, JSValue *sp, int *status)
{
    JSObject *from = as_iterable_array(ctx, sp[-1]), *to = as_plain_array(ctx, sp[-3]);
    if (!from || !to || to->u.array.count != JS_VALUE_GET_INT(sp[-2]))
        return false;
    uint32_t count = to->u.array.count + from->u.array.count;
    if ((*status = count > to->u.array.u1.size ? expand_fast_array(ctx, to, count) : 0))
        return true;
    for (uint32_t i = 0; i < from->u.array.count; i++)
        to->u.array.u.values[to->u.array.count++] = js_dup(from->u.array.u.values[i]);
    sp[-2] = to->prop[0].u.value = js_int32(count);
    return true;
}

/* `{...source}` and `{a, ...rest}`, where the source has no getter. The order in which keys are read then cannot show.
 */
static bool copy_properties_quickly(JSContext *ctx, JSValueConst target, JSObject *source, JSObject *excluded,
                                    int *status)
{
    JSShapeProperty *fields = get_shape_prop(source->shape);
    int count = source->shape->prop_count;
    if (source->class_id != JS_CLASS_OBJECT)
        return false;
    for (int i = 0; i < count; i++)
        if (fields[i].flags & JS_PROP_TMASK)
            return false;
    *status = 0;
    for (int i = 0; i < count && !*status; i++) {
        JSAtom atom = fields[i].atom;
        JSProperty *unused;
        if (atom == JS_ATOM_NULL || !(fields[i].flags & JS_PROP_ENUMERABLE) ||
            JS_AtomGetKind(ctx, atom) == JS_ATOM_KIND_PRIVATE ||
            (excluded && find_own_property(&unused, excluded, atom)))
            continue;
        JSValue value = js_dup(source->prop[i].u.value);
        if (!define_quickly(ctx, target, atom, value, JS_PROP_C_W_E) &&
            JS_DefinePropertyValue(ctx, target, atom, value, JS_PROP_C_W_E) < 0)
            *status = -1;
    }
    return true;
}

/* `Object.fromEntries` of an array of pairs whose keys are strings. */
static bool from_entries_quickly(JSContext *ctx, JSValueConst iterable, JSValue *result)
{
    JSObject *entries = as_iterable_array(ctx, iterable);
    for (uint32_t i = 0; entries && i < entries->u.array.count; i++) {
        JSObject *pair = as_plain_array(ctx, entries->u.array.u.values[i]);
        if (!pair || pair->u.array.count < 2 || JS_VALUE_GET_TAG(pair->u.array.u.values[0]) != JS_TAG_STRING)
            return false;
    }
    if (!entries)
        return false;
    *result = JS_NewObject(ctx);
    for (uint32_t i = 0; i < entries->u.array.count && !JS_IsException(*result); i++) {
        JSValue *pair = JS_VALUE_GET_OBJ(entries->u.array.u.values[i])->u.array.u.values;
        JSAtom atom = JS_NewAtomStr(ctx, JS_VALUE_GET_STRING(js_dup(pair[0])));
        if (atom == JS_ATOM_NULL)
            set_value(ctx, result, JS_ThrowOutOfMemory(ctx));
        else if (JS_DefinePropertyValue(ctx, *result, atom, js_dup(pair[1]), JS_PROP_C_W_E) < 0)
            set_value(ctx, result, JS_EXCEPTION);
        JS_FreeAtom(ctx, atom);
    }
    return true;
}

/* A build with assertions lists every string, to find leaks. */
#ifdef ENABLE_DUMPS
#define list_string(rt, string) list_add_tail(&(string)->link, &(rt)->string_list)
#define unlist_string(string) list_del(&(string)->link)
#else
#define list_string(rt, string) (void)0
#define unlist_string(string) (void)0
#endif

static void free_plain_object(JSRuntime *rt, JSObject *object, int depth);

/* Frees a value whose last reference has gone. */
ALWAYS_INLINE void free_unreferenced(JSRuntime *rt, JSValue value, int depth)
{
    JSString *string = JS_VALUE_GET_STRING(value);
    JSObject *object = JS_VALUE_GET_OBJ(value);
    if (JS_VALUE_GET_TAG(value) == JS_TAG_STRING && !string->atom_type && string->kind == JS_STRING_KIND_NORMAL)
        unlist_string(string), deallocate(rt, string);
    else if (JS_VALUE_GET_TAG(value) == JS_TAG_OBJECT && rt->gc_phase == JS_GC_PHASE_NONE && depth < FREE_DEPTH_MAX &&
             object->class_id <= JS_CLASS_ARRAY && !object->first_weak_ref)
        free_plain_object(rt, object, depth + 1);
    else
        free_any_value(rt, value);
}

ALWAYS_INLINE void release_member(JSRuntime *rt, JSValue value, int depth)
{
    if (JS_VALUE_HAS_REF_COUNT(value) && --JS_REF_COUNT(JS_VALUE_GET_PTR(value)) <= 0)
        free_unreferenced(rt, value, depth);
}

static void free_plain_object(JSRuntime *rt, JSObject *object, int depth)
{
    remove_gc_object(&object->header);
    JSShape *shape = object->shape;
    JSShapeProperty *fields = get_shape_prop(shape);
    for (int i = 0, count = shape->prop_count; i < count; i++) {
        if (unlikely(fields[i].flags & JS_PROP_TMASK))
            free_property(rt, &object->prop[i], fields[i].flags);
        else
            release_member(rt, object->prop[i].u.value, depth);
    }
    if (object->class_id == JS_CLASS_ARRAY) {
        JSValue *values = object->u.array.u.values;
        for (uint32_t i = 0, count = object->u.array.count; i < count; i++)
            release_member(rt, values[i], depth);
        deallocate(rt, values);
    }
    deallocate(rt, object->prop);
    deallocate(rt, object);
    js_free_shape(rt, shape);
}

static no_inline void js_free_value_rt(JSRuntime *rt, JSValue value) { free_unreferenced(rt, value, 0); }
