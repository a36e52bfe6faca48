/* Finding properties without a call. As in values.c, each gives up, having changed nothing, unless its case is simple.
 */

#define NOT_FOUND (-1)
#define GAVE_UP (-2)

/* The index of an own property. */
ALWAYS_INLINE int find_own(JSObject *object, Key key)
{
    JSShape *shape = object->shape;
    uint32_t mask = shape->prop_hash_mask;
    int index = shape->hash_table[mask - (uint32_t)((uint64_t)key.hash * (mask + 1) >> 32)] - 1;
    TWICE(TWICE({
        if (index == NOT_FOUND || likely(get_shape_prop(shape)[index].atom == key.atom))
            return index;
        index = get_shape_prop(shape)[index].hash_next - 1;
    }))
    return index == NOT_FOUND ? NOT_FOUND : GAVE_UP;
}

/* The same, trying first where it was the last time. */
ALWAYS_INLINE int find_own_again(JSObject *object, const Instruction *ip)
{
    int index = ip->last_index;
    if (likely(index < object->shape->prop_count && get_shape_prop(object->shape)[index].atom == ip->key.atom))
        return index;
    if ((index = find_own(object, ip->key)) >= 0)
        ((Instruction *)ip)->last_index = index;
    return index;
}

ALWAYS_INLINE int property_flags(JSObject *object, int index) { return get_shape_prop(object->shape)[index].flags; }

/* Whether a property that was looked for is there, holds a plain value, and has the given flags. */
ALWAYS_INLINE bool is_data(JSObject *object, int index, int flags)
{
    return index >= 0 && (property_flags(object, index) & (JS_PROP_TMASK | JS_PROP_LENGTH | flags)) == flags;
}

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
    if (array->shape->prop_count || !kind || kind->is_exotic || find_own(kind, ip->key) != NOT_FOUND ||
        !(holder = kind->shape->proto))
        return false;
    int index = find_own_again(holder, ip);
    return index >= 0 && is_typed_length_getter(holder, index);
}

/* What a getter gives, if it only returns a variable. The value is borrowed. */
ALWAYS_INLINE bool get_export(JSObject *holder, int index, JSValue *value)
{
    JSObject *getter =
        (property_flags(holder, index) & JS_PROP_TMASK) == JS_PROP_GETSET ? holder->prop[index].u.getset.getter : NULL;
    Translation *translation =
        getter && getter->class_id == JS_CLASS_BYTECODE_FUNCTION ? getter->u.func.function_bytecode->translation : NULL;
    if (!translation || !translation->is_export)
        return false;
    *value = *getter->u.func.var_refs[translation->instructions->c]->pvalue;
    return !JS_IsUninitialized(*value);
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
        index = find_own(object, ip->key);
    })
    if (index < 0)
        return false;
    *value = object->prop[index].u.value;
    if (likely(!(property_flags(object, index) & JS_PROP_TMASK)))
        return true;
    if (!is_typed_array(receiver->class_id) || !is_typed_length_getter(object, index))
        return get_export(object, index, value);
    *value = js_int32(receiver->u.array.count);
    return true;
}

/* Whether assigning to a property that an object lacks can only create it. */
ALWAYS_INLINE bool can_create_field(JSObject *object, Key key)
{
    int index;
    THRICE({
        if (!(object = object->shape->proto))
            return true;
        if (object->is_exotic)
            return false;
        if ((index = find_own(object, key)) != NOT_FOUND)
            return is_data(object, index, JS_PROP_WRITABLE);
    })
    return !object->shape->proto;
}

/* The atom of an index, a symbol or a string that is already a name. Otherwise JS_ATOM_NULL. */
ALWAYS_INLINE JSAtom as_atom(JSRuntime *rt, JSValue value)
{
    JSString *name = JS_VALUE_GET_PTR(value);
    if (TAG(value) == JS_TAG_INT)
        return INT(value) >= 0 ? __JS_AtomFromUInt32(INT(value)) : JS_ATOM_NULL;
    if (TAG(value) == JS_TAG_SYMBOL)
        return name->atom_type == JS_ATOM_TYPE_SYMBOL ? name->hash_next : JS_ATOM_NULL;
    if (TAG(value) != JS_TAG_STRING || !is_name(name))
        return JS_ATOM_NULL;
    JSAtom atom = rt->atom_hash[name->hash & (rt->atom_hash_size - 1)];
    TWICE(TWICE({
        if (rt->atom_array[atom] == name)
            return atom;
        atom = rt->atom_array[atom]->hash_next;
    }))
    return JS_ATOM_NULL;
}

/* The place of an own value with the given flags, or NULL. */
ALWAYS_INLINE JSValue *own_field(JSRuntime *rt, JSObject *object, JSAtom atom, int flags)
{
    int index = find_own(object, key_of(rt, atom));
    return is_data(object, index, flags) ? &object->prop[index].u.value : NULL;
}

/* The same for `target[name]`. It may be an element of a sparse array. */
ALWAYS_INLINE JSValue *own_place(JSRuntime *rt, JSValue target, JSValue name, int flags)
{
    JSAtom atom = TAG(target) == JS_TAG_OBJECT ? as_atom(rt, name) : JS_ATOM_NULL;
    return atom == JS_ATOM_NULL ? NULL : own_field(rt, JS_VALUE_GET_OBJ(target), atom, flags);
}

/* `instanceof`, for a function that inherits Symbol.hasInstance from Function.prototype, where it cannot change. */
ALWAYS_INLINE bool is_instance(JSContext *ctx, JSValue value, JSValue constructor, bool *holds)
{
    JSObject *function = JS_VALUE_GET_OBJ(constructor), *object = JS_VALUE_GET_OBJ(value);
    if (TAG(constructor) != JS_TAG_OBJECT ||
        (function->class_id != JS_CLASS_BYTECODE_FUNCTION && function->class_id != JS_CLASS_C_FUNCTION) ||
        function->shape->proto != JS_VALUE_GET_OBJ(ctx->function_proto) ||
        find_own(function, key_of(ctx->rt, JS_ATOM_Symbol_hasInstance)) != NOT_FOUND)
        return false;
    *holds = false;
    if (TAG(value) != JS_TAG_OBJECT)
        return !JS_IsUninitialized(value);
    JSValue *prototype = own_field(ctx->rt, function, JS_ATOM_prototype, 0);
    if (!prototype || TAG(*prototype) != JS_TAG_OBJECT)
        return false;
    TWICE(TWICE({
        if (!object->shape->proto)
            return object->class_id != JS_CLASS_PROXY;
        if ((object = object->shape->proto) == JS_VALUE_GET_OBJ(*prototype))
            return *holds = true;
    }))
    return false;
}
