/* Arrow functions and methods, made at their final shape. */

/* As js_closure, for a function of the frame's own constants. */
static JSValue new_closure(JSContext *ctx, JSValueConst bytecode, JSVarRef **outer, JSStackFrame *sf)
{
    JSFunctionBytecode *b = JS_VALUE_GET_PTR(bytecode);
    JSShape **shape = &ctx->rt->engine.closure_shape;
    bool is_plain = b->func_kind == JS_FUNC_NORMAL && !b->has_prototype;
    if (unlikely(!is_plain || !*shape || (*shape)->proto != JS_VALUE_GET_OBJ(ctx->function_proto))) {
        JSValue function = js_closure(ctx, js_dup(bytecode), outer, sf);
        JSShape *made = JS_IsException(function) ? NULL : JS_VALUE_GET_OBJ(function)->shape;
        if (is_plain && !*shape && made && made->is_hashed && made->prop_count == 2)
            *shape = js_dup_shape(made);
        return function;
    }
    JSValue length_and_name[] = {js_int32(b->defined_arg_count),
                                 JS_AtomToString(ctx, b->func_name ?: JS_ATOM_empty_string)};
    JSValue function = new_object_from(ctx, JS_CLASS_BYTECODE_FUNCTION, *shape, length_and_name);
    return JS_IsException(function) ? function
                                    : js_closure2(ctx, function, JS_VALUE_GET_PTR(js_dup(bytecode)), outer, sf);
}
