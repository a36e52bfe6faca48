/* Calls. A translated function's frame comes from a stack of its own, so that calling one from another is a jump.
   When that stack is full, calls nest in C as they do in stock QuickJS, which then finds an overflow as it always has.
 */

#define FRAMES_SIZE (256 << 10)

static bool allocate_frames(JSRuntime *rt)
{
    rt->engine.frames_top = rt->engine.frames = js_malloc_rt(rt, FRAMES_SIZE);
    rt->engine.frames_end = rt->engine.frames + FRAMES_SIZE;
    return rt->engine.frames;
}

/* The function's bytecode, if it has been translated and there is room for its frame. */
ALWAYS_INLINE JSFunctionBytecode *ready_function(JSRuntime *rt, JSValueConst function)
{
    if (TAG(function) != JS_TAG_OBJECT || JS_VALUE_GET_OBJ(function)->class_id != JS_CLASS_BYTECODE_FUNCTION)
        return NULL;
    JSFunctionBytecode *b = JS_VALUE_GET_OBJ(function)->u.func.function_bytecode;
    return b->translation && b->translation->frame_size <= rt->engine.frames_end - rt->engine.frames_top ? b : NULL;
}

/* `argc` is at most the number that the function declares. With `copies` the caller keeps its arguments. */
ALWAYS_INLINE Frame *push_frame(JSRuntime *rt, JSFunctionBytecode *b, JSValueConst function, JSValueConst receiver,
                                int argc, JSValueConst *argv, bool copies, bool is_small)
{
    Frame *frame = (Frame *)rt->engine.frames_top;
    rt->engine.frames_top += b->translation->frame_size;
    JSValue *arguments = frame->values, *variables = arguments + b->arg_count, *stack = variables + b->var_count;
    JSVarRef **references = (JSVarRef **)(stack + b->stack_size);
    int count = b->arg_count + b->var_count;
    if (is_small) {
        FOR_SMALL_FRAME(i, count, arguments[i] = i >= argc ? JS_UNDEFINED : copies ? js_dup(argv[i]) : argv[i]);
    } else {
        NOT_VECTORIZED for (int i = 0; i < count; i++)
            arguments[i] = i >= argc ? JS_UNDEFINED : copies ? js_dup(argv[i]) : argv[i];
        NOT_VECTORIZED for (int i = 0; unlikely(i < b->var_ref_count); i++)
            ((JSVarRef *volatile *)references)[i] = NULL; /* volatile, or it becomes a call of memset */
    }

    frame->own = (JSStackFrame){
        .prev_frame = rt->current_stack_frame,
        .cur_func = function,
        .arg_buf = arguments,
        .var_buf = variables,
        .var_refs = references,
        .var_ref_count = b->var_ref_count,
        .arg_count = b->arg_count,
        .is_strict_mode = b->is_strict_mode,
    };
    rt->current_stack_frame = frame->stack = &frame->own;
    frame->function = b;
    frame->outer = JS_VALUE_GET_OBJ(function)->u.func.var_refs;
    frame->slots = (char *)variables;
    frame->receiver = receiver;
    frame->new_target = JS_UNDEFINED;
    return frame;
}

/* Carries out DO_CALL as a jump to the callee, whose frame it returns. */
ALWAYS_INLINE Frame *jump_into(JSRuntime *rt, Frame *caller, const Instruction *ip, JSFunctionBytecode *b,
                               bool is_small)
{
    JSValue *function = (JSValue *)(caller->slots + ip->a),
            receiver = ip->flags & HAS_RECEIVER ? function[-1] : JS_UNDEFINED;
    caller->call = ip;
    caller->stack->cur_pc = ip->error_pc;
    int argc = ip->c;
    THRICE(if (unlikely(argc > b->arg_count)) release_later(rt, function[argc--]);)
    Frame *frame = push_frame(rt, b, *function, receiver, argc, function + 1, false, is_small);
    frame->caller = caller;
    return frame;
}

/* How many values DO_RETURN frees. */
ALWAYS_INLINE int values_left(Frame *frame, const Instruction *ip)
{
    return frame->function->arg_count + (uint32_t)ip->c / VALUE_SIZE;
}

/* Carries out DO_RETURN as far as the callee goes, and gives its result. */
ALWAYS_INLINE JSValue end_frame(JSRuntime *rt, Frame *frame, const Instruction *ip, bool is_small)
{
    char *slots = frame->slots;
    JSValue *values = &SLOT(0) - frame->function->arg_count,
            result = ip->flags & OWNS_B ? OPERAND_B : js_dup(OPERAND_B);
    int count = values_left(frame, ip);
    if (is_small) {
        FOR_SMALL_FRAME(i, count, release_later(rt, values[i]));
    } else {
        close_var_refs(rt, frame->stack);
        for (int i = 0; i < count; i++)
            release(rt, values[i]);
    }
    rt->current_stack_frame = frame->stack->prev_frame;
    return result;
}

/* Ends DO_CALL, whose arguments are gone, with its result. */
ALWAYS_INLINE const Instruction *end_call(JSRuntime *rt, char *slots, const Instruction *ip, JSValue result)
{
    release_later(rt, SLOT(ip->a));
    if (ip->flags & HAS_RECEIVER)
        release_later(rt, SLOT(ip->a - VALUE_SIZE));
    if (ip->flags & TO_VARIABLE)
        replace(rt, &SLOT(ip->result), result);
    else
        SLOT(ip->result) = result;
    return ip->next;
}

static JSValue JS_CallInternal(JSContext *ctx, JSValueConst function, JSValueConst receiver, JSValueConst new_target,
                               int argc, JSValueConst *argv, int flags)
{
    JSRuntime *rt = ctx->rt;
    JSFunctionBytecode *b = ready_function(rt, function);
    if (!b && TAG(function) == JS_TAG_OBJECT && JS_VALUE_GET_OBJ(function)->class_id == JS_CLASS_C_FUNCTION)
        return js_call_c_function(ctx, function, receiver, argc, argv, flags);
    if (!b || js_check_stack_overflow(rt, 0))
        return interpret_bytecode(ctx, function, receiver, new_target, argc, argv, flags);

    Frame *frame =
        push_frame(rt, b, function, receiver, min_int(argc, b->arg_count), argv, true, b->translation->is_small);
    frame->own.is_constructor = flags & JS_CALL_FLAG_CONSTRUCTOR;
    frame->caller = NULL;
    frame->new_target = new_target;
    frame->argc = argc;
    frame->argv = argv;
    /* Many a callback ends without leaving the loop. */
    Frame *current = frame;
    const Instruction *stopped_at = run_quickly(rt, &current, b->translation->instructions);
    free_dying(rt);
    JSValue result = stopped_at ? interpret(rt, current, stopped_at, true) : frame->result;
    rt->engine.frames_top = (char *)frame;
    return result;
}

/* As JS_CallConstructorInternal. A function that has been translated is no derived constructor. */
ALWAYS_INLINE JSValue construct(JSContext *ctx, JSValue function, JSValue new_target, int argc, JSValue *argv)
{
    bool is_plain = ready_function(ctx->rt, function) && JS_VALUE_GET_OBJ(function)->is_constructor &&
                    is_same_object(function, new_target);
    JSValue prototype = is_plain ? own_value(function, JS_ATOM_prototype) : JS_UNDEFINED, object;
    if (TAG(prototype) != JS_TAG_OBJECT || !make_object(ctx, JS_VALUE_GET_OBJ(prototype), &object))
        return JS_CallConstructorInternal(ctx, function, new_target, argc, argv, 0);
    JSValue result = JS_CallInternal(ctx, function, object, new_target, argc, argv, JS_CALL_FLAG_CONSTRUCTOR);
    bool replaces = TAG(result) == JS_TAG_OBJECT || JS_IsException(result);
    release(ctx->rt, replaces ? object : result);
    return replaces ? result : object;
}

/* Goes on with a call that the stock interpreter began, until it returns, throws or suspends. */
static no_inline JSValue interpret_from(const Instruction *entry, JSStackFrame *sf, JSValueConst receiver,
                                        JSValueConst new_target, int argc, JSValueConst *argv)
{
    JSObject *function = JS_VALUE_GET_OBJ(sf->cur_func);
    Frame frame;
    frame.stack = sf;
    frame.function = function->u.func.function_bytecode;
    frame.outer = function->u.func.var_refs;
    frame.slots = (char *)sf->var_buf;
    frame.caller = NULL;
    frame.receiver = receiver;
    frame.new_target = new_target;
    frame.argc = argc;
    frame.argv = argv;
    return interpret(frame.function->realm->rt, &frame, entry, false);
}

/* The commonest built-ins, on the arguments with which they need no call and no frame. It takes the arguments. */
ALWAYS_INLINE bool call_intrinsic(JSContext *ctx, JSValue *callee, const Instruction *ip, JSValue *result)
{
    JSObject *function = JS_VALUE_GET_OBJ(*callee);
    if (TAG(*callee) != JS_TAG_OBJECT || function->class_id != JS_CLASS_C_FUNCTION)
        return false;
    JSCFunctionType code = function->u.cfunc.c_function;
    JSValue receiver = ip->flags & HAS_RECEIVER ? callee[-1] : JS_UNDEFINED, *argv = callee + 1;
    int argc = ip->c;
    double x;
    if (argc == 1 && (code.f_f == js_math_floor || code.f_f == js_math_sqrt || code.f_f == js_math_fabs) &&
        as_double(argv[0], &x)) {
        *result = narrowest(code.f_f == js_math_floor ? floor(x) : code.f_f == js_math_sqrt ? sqrt(x) : fabs(x));
        return true;
    }
    if (argc == 2 && code.generic_magic == js_math_min_max && JS_VALUE_IS_BOTH_INT(argv[0], argv[1])) {
        *result = argv[(INT(argv[0]) < INT(argv[1])) == function->u.cfunc.magic];
        return true;
    }
    if (argc == 1 && code.generic == js_string_charCodeAt && TAG(receiver) == JS_TAG_STRING &&
        TAG(argv[0]) == JS_TAG_INT && (uint32_t)INT(argv[0]) < JS_VALUE_GET_STRING(receiver)->len) {
        *result = js_int32(string_get(JS_VALUE_GET_STRING(receiver), INT(argv[0])));
        return true;
    }
    if (argc == 1 && code.generic_magic == js_array_push && !function->u.cfunc.magic &&
        TAG(receiver) == JS_TAG_OBJECT) {
        JSObject *array = JS_VALUE_GET_OBJ(receiver);
        if (array->class_id == JS_CLASS_ARRAY && inherits_no_elements(ctx, array) &&
            TAG(array->prop[0].u.value) == JS_TAG_INT && append_in_place(array, INT(array->prop[0].u.value), argv[0])) {
            *result = array->prop[0].u.value;
            return true;
        }
    }
    return false;
}

/* As js_call_c_function, inline for the commonest kinds. The stack was checked on the way into this interpreter. */
ALWAYS_INLINE JSValue call_built_in(JSContext *ctx, JSValueConst function, JSValueConst receiver, int argc,
                                    JSValue *argv)
{
    JSObject *callee = JS_VALUE_GET_OBJ(function);
    int kind = callee->u.cfunc.cproto, length = callee->u.cfunc.length;
    if ((kind != JS_CFUNC_generic && kind != JS_CFUNC_generic_magic) || length > 2)
        return js_call_c_function(ctx, function, receiver, argc, argv, 0);
    JSValue padded[] = {argc ? argv[0] : JS_UNDEFINED, JS_UNDEFINED};
    JSRuntime *rt = ctx->rt;
    JSStackFrame sf;
    sf.prev_frame = rt->current_stack_frame;
    sf.cur_func = function;
    sf.arg_buf = argc < length ? padded : argv;
    sf.arg_count = max_int(argc, length);
    sf.is_strict_mode = sf.is_constructor = false;
    rt->current_stack_frame = &sf;
    JSCFunctionType code = callee->u.cfunc.c_function;
    JSValue result = kind == JS_CFUNC_generic
                         ? code.generic(callee->u.cfunc.realm, receiver, argc, sf.arg_buf)
                         : code.generic_magic(callee->u.cfunc.realm, receiver, argc, sf.arg_buf, callee->u.cfunc.magic);
    rt->current_stack_frame = sf.prev_frame;
    return result;
}

/* Makes a call that cannot be a jump, and frees its arguments. */
ALWAYS_INLINE JSValue call_out(Frame *frame, const Instruction *ip)
{
    frame->stack->cur_pc = ip->error_pc;
    JSContext *ctx = frame->function->realm;
    JSValue *argv = (JSValue *)(frame->slots + ip->a) + 1, function = argv[-1], result;
    JSValue receiver = ip->flags & HAS_RECEIVER ? argv[-2] : JS_UNDEFINED;
    int argc = ip->c;
    if (TAG(function) == JS_TAG_OBJECT && JS_VALUE_GET_OBJ(function)->class_id == JS_CLASS_C_FUNCTION)
        result = call_built_in(ctx, function, receiver, argc, argv);
    else
        result = JS_CallInternal(ctx, function, receiver, JS_UNDEFINED, argc, argv, 0);
    NOT_VECTORIZED for (int i = 0; i < argc; i++)
        release(ctx->rt, argv[i]);
    return result;
}
