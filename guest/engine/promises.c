/* A promise that only the engine will settle, and only once, needs no functions to resolve and reject it. The promise
   itself stands in for both. Nothing else can be taken for one, since a promise cannot be called. */

/* As js_new_promise_capability. The resolvers are for `settle` alone. */
static JSValue new_inner_capability(JSContext *ctx, JSValue resolvers[2], JSValueConst constructor)
{
    if (!FAST_PATHS || !(JS_IsUndefined(constructor) || is_same_object(constructor, ctx->promise_ctor)))
        return js_new_promise_capability(ctx, resolvers, constructor);
    JSValue promise = js_promise_new(ctx, JS_UNDEFINED, NULL);
    if (!JS_IsException(promise))
        resolvers[0] = js_dup(promise), resolvers[1] = js_dup(promise);
    return promise;
}

/* Calls one of a capability's resolvers. */
static JSValue settle(JSContext *ctx, JSValueConst *resolvers, bool rejects, JSValueConst value)
{
    return JS_GetClassID(resolvers[rejects]) == JS_CLASS_PROMISE
               ? resolve_promise(ctx, resolvers[rejects], value, rejects)
               : JS_Call(ctx, resolvers[rejects], JS_UNDEFINED, 1, &value);
}
