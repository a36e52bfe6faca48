/* Frees the commonest values at once, where QuickJS would pass them through a work list. */

/* How deep freeing recurses before it leaves the rest to that list. */
#define FREE_DEPTH_MAX 16

/* A build with assertions lists every string, to find leaks. */
#ifdef ENABLE_DUMPS
#define list_string(rt, string) list_add_tail(&(string)->link, &(rt)->string_list)
#define unlist_string(string) list_del(&(string)->link)
#else
#define list_string(rt, string) (void)0
#define unlist_string(string) (void)0
#endif

static void free_common_object(JSRuntime *rt, JSObject *object);

ALWAYS_INLINE bool is_common_object(JSObject *object)
{
    return !object->first_weak_ref &&
           (object->class_id <= JS_CLASS_ARRAY || object->class_id == JS_CLASS_ARRAY_ITERATOR ||
            object->class_id == JS_CLASS_BYTECODE_FUNCTION);
}

/* Frees a value whose last reference has gone. */
ALWAYS_INLINE void free_unreferenced(JSRuntime *rt, JSValue value)
{
    JSString *string = JS_VALUE_GET_STRING(value);
    if (JS_VALUE_GET_TAG(value) == JS_TAG_STRING && !string->atom_type && string->kind == JS_STRING_KIND_NORMAL)
        unlist_string(string), deallocate(rt, string);
    else if (JS_VALUE_GET_TAG(value) == JS_TAG_OBJECT && rt->gc_phase == JS_GC_PHASE_NONE &&
             rt->engine.free_depth < FREE_DEPTH_MAX && is_common_object(JS_VALUE_GET_OBJ(value)))
        free_common_object(rt, JS_VALUE_GET_OBJ(value));
    else
        free_any_value(rt, value);
}

ALWAYS_INLINE void release_member(JSRuntime *rt, JSValue value)
{
    if (JS_VALUE_HAS_REF_COUNT(value) && --JS_REF_COUNT(JS_VALUE_GET_PTR(value)) <= 0)
        free_unreferenced(rt, value);
}

static void free_common_object(JSRuntime *rt, JSObject *object)
{
    rt->engine.free_depth++;
    remove_gc_object(&object->header);
    JSShape *shape = object->shape;
    JSShapeProperty *fields = get_shape_prop(shape);
    /* An array's first property is its length. */
    for (int i = object->class_id == JS_CLASS_ARRAY, count = shape->prop_count; i < count; i++) {
        if (unlikely(fields[i].flags & JS_PROP_TMASK))
            free_property(rt, &object->prop[i], fields[i].flags);
        else
            release_member(rt, object->prop[i].u.value);
    }
    if (object->class_id == JS_CLASS_ARRAY) {
        JSValue *values = object->u.array.u.values;
        for (uint32_t i = 0, count = object->u.array.count; i < count; i++)
            release_member(rt, values[i]);
        deallocate(rt, values);
    } else if (object->class_id == JS_CLASS_BYTECODE_FUNCTION) {
        js_bytecode_function_finalizer(rt, JS_MKPTR(JS_TAG_OBJECT, object));
    } else if (object->class_id == JS_CLASS_ARRAY_ITERATOR) {
        js_array_iterator_finalizer(rt, JS_MKPTR(JS_TAG_OBJECT, object));
    }
    deallocate(rt, object->prop);
    deallocate(rt, object);
    js_free_shape(rt, shape);
    rt->engine.free_depth--;
}

static no_inline void js_free_value_rt(JSRuntime *rt, JSValue value) { free_unreferenced(rt, value); }
