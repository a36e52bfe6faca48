/* What the loop hands over: cases that need a call, and failing those, the stock interpreter. Each function returns
   the instruction to go on with, or NULL once the function has ended with `frame->result`. */

static const Instruction *hand_to_stock(Frame *frame, const Instruction *ip, JSValue *sp, bool throwing)
{
    JSValue *variables = (JSValue *)frame->slots;
    copy_aliases(ip, variables, variables + frame->function->var_count, 1);
    frame->stack->cur_pc = throwing ? ip->error_pc : ip->pc;
    frame->sp = sp;
    frame->throwing = throwing;
    frame->next = NULL;
    frame->result = interpret_bytecode(frame->function->realm, JS_MKPTR(JS_TAG_INT, frame), frame->receiver,
                                       frame->new_target, frame->argc, frame->argv, JS_CALL_FLAG_TAKE_OVER);
    return frame->next;
}

static const Instruction *run_as_stock(Frame *frame, const Instruction *ip)
{
    return hand_to_stock(frame, ip, (JSValue *)(frame->slots + ip->top), false);
}

/* Unwinds the stack below `sp` for the pending exception. */
static const Instruction *throw_at(Frame *frame, const Instruction *ip, JSValue *sp)
{
    return hand_to_stock(frame, ip, sp, true);
}

/* Ends an instruction that has only borrowed its operands. It takes the value, unless the instruction has no result. */
ALWAYS_INLINE const Instruction *finish(Frame *frame, const Instruction *ip, JSValue value, bool has_result)
{
    JSRuntime *rt = frame->function->realm->rt;
    char *slots = frame->slots;
    if (JS_IsException(value))
        return throw_at(frame, ip, &SLOT(ip->top));
    if (ip->flags & OWNS_A)
        release(rt, SLOT(ip->a));
    if (ip->flags & OWNS_B)
        release(rt, OPERAND_B);
    if (ip->flags & OWNS_C)
        release(rt, SLOT(ip->c));
    if (ip->flags & BRANCHES)
        return JS_VALUE_GET_BOOL(value) ? ip->if_true : ip->if_false;
    if (ip->flags & TO_VARIABLE)
        set_value(frame->function->realm, &SLOT(ip->result), value);
    else if (has_result)
        SLOT(ip->result) = value;
    return ip->next;
}

static const Instruction *finish_condition(Frame *frame, const Instruction *ip, bool condition)
{
    return finish(frame, ip, js_bool(condition != !!(ip->flags & INVERTED)), true);
}

/* `a + b`, where `a` is a string, and `b` a string or an integer. */
static const Instruction *add_to_string(Frame *frame, const Instruction *ip, JSValue a, JSValue b)
{
    JSContext *ctx = frame->function->realm;
    char *slots = frame->slots, digits[12];
    JSString *head = JS_VALUE_GET_STRING(a), *tail = TAG(b) == JS_TAG_STRING ? JS_VALUE_GET_STRING(b) : NULL, *joined;
    /* It can grow in place if this instruction ends every reference to it. */
    JSValue *variable = &SLOT(ip->result);
    bool replaces =
        (ip->flags & TO_VARIABLE) && TAG(*variable) == JS_TAG_STRING && JS_VALUE_GET_STRING(*variable) == head;
    bool grows = JS_REF_COUNT(head) == replaces + !!(ip->flags & OWNS_A) && !head->atom_type &&
                 head->kind == JS_STRING_KIND_NORMAL && head != tail;
    uint32_t tail_length = tail ? tail->len : i32toa(digits, INT(b));
    bool tail_wide = tail && tail->is_wide_char;

    /* A long string is not copied, since QuickJS makes a rope of it. */
    if (tail_wide > head->is_wide_char || tail_length > JS_STRING_ROPE_SHORT2_LEN ||
        (!grows && head->len > JS_STRING_ROPE_SHORT_LEN) ||
        !(joined = join_with_room(ctx->rt, head, grows, tail ? strv(tail) : digits, tail_length, tail_wide)))
        return finish(frame, ip, JS_ConcatString(ctx, js_dup(a), js_dup(b)), true);
    if (grows) {
        JS_REF_COUNT(joined) = 1;
        if (replaces)
            *variable = JS_UNDEFINED;
        if (ip->flags & OWNS_A)
            SLOT(ip->a) = JS_UNDEFINED;
    }
    return finish(frame, ip, JS_MKPTR(JS_TAG_STRING, joined), true);
}

/* Assigns to a property, with no search for a setter where the object is plain. It takes the value. */
static int put_property(JSContext *ctx, JSValue target, JSAtom atom, JSValue value)
{
    JSObject *object = JS_VALUE_GET_OBJ(target), *holder = object;
    JSProperty *property;
    JSShapeProperty *field = NULL;
    while (holder && !holder->is_exotic && !(field = find_own_property(&property, holder, atom)))
        holder = holder->shape->proto;
    if (holder == object && field && (field->flags & (JS_PROP_TMASK | JS_PROP_WRITABLE)) == JS_PROP_WRITABLE) {
        set_value(ctx, &property->u.value, value);
        return 0;
    }
    if (!holder && define_quickly(ctx, target, atom, value, JS_PROP_C_W_E))
        return 0;
    return JS_SetPropertyInternal2(ctx, target, atom, value, target, JS_PROP_THROW_STRICT);
}

/* Reads or writes a property. A getter or a setter may assign to the variable that holds it. */
static const Instruction *access_property(Frame *frame, const Instruction *ip, JSValue target, JSAtom atom,
                                          JSValue value)
{
    JSContext *ctx = frame->function->realm;
    char *slots = frame->slots;
    bool writes = ip->operation == DO_PUT_FIELD || ip->operation == DO_PUT_ELEMENT;
    js_dup(target);
    if (writes)
        value = put_property(ctx, target, atom, js_dup(value)) < 0 ? JS_EXCEPTION : JS_UNDEFINED;
    else
        value = JS_GetPropertyInternal(ctx, target, atom, target, false);
    if (ip->operation == DO_GET_METHOD && (ip->flags & HAS_RECEIVER) && !JS_IsException(value))
        SLOT(ip->c) = target;
    else
        release(ctx->rt, target);
    return finish(frame, ip, value, !writes);
}

static const Instruction *access_element(Frame *frame, const Instruction *ip, JSValue target, JSValue key,
                                         JSValue value)
{
    JSContext *ctx = frame->function->realm;
    bool reads_primitive = ip->operation == DO_GET_ELEMENT && !is_nullish(target) && !JS_IsUninitialized(target);
    JSAtom atom = JS_ATOM_NULL;
    /* A typed array converts the value before it checks the index, which only the stock interpreter does. */
    if (TAG(target) == JS_TAG_OBJECT ? !is_typed_array(JS_VALUE_GET_OBJ(target)->class_id) : reads_primitive)
        atom = TAG(key) == JS_TAG_STRING ? JS_NewAtomStr(ctx, JS_VALUE_GET_STRING(js_dup(key)))
                                         : JS_DupAtom(ctx, as_atom(ctx->rt, key));
    if (atom == JS_ATOM_NULL)
        return run_as_stock(frame, ip);
    const Instruction *next = access_property(frame, ip, target, atom, value);
    JS_FreeAtom(ctx, atom);
    return next;
}

/* Symbol.hasInstance may assign to the variables that hold the operands. */
static const Instruction *test_instance(Frame *frame, const Instruction *ip, JSValue value, JSValue constructor)
{
    JSContext *ctx = frame->function->realm;
    int holds = JS_IsInstanceOf(ctx, js_dup(value), js_dup(constructor));
    release(ctx->rt, value);
    release(ctx->rt, constructor);
    return holds < 0 ? finish(frame, ip, JS_EXCEPTION, true) : finish_condition(frame, ip, holds);
}

/* Bytecodes that always need a call, as the stock interpreter runs them. */
static const Instruction *run_helper(Frame *frame, const Instruction *ip)
{
    JSFunctionBytecode *b = frame->function;
    JSContext *ctx = b->realm;
    JSValue *sp = (JSValue *)(frame->slots + ip->top), value;
    int operand = ip->a;
    switch (ip->c) {
    case OP_object: value = JS_NewObject(ctx); break;
    case OP_array_from:
        sp -= operand;
        value = JS_NewArrayFrom(ctx, operand, sp);
        break;
    case OP_fclosure: value = new_closure(ctx, b->cpool[operand], frame->outer, frame->stack); break;
    case OP_special_object:
        if (operand == OP_SPECIAL_OBJECT_ARGUMENTS)
            value = js_build_arguments(ctx, frame->argc, frame->argv);
        else if (operand == OP_SPECIAL_OBJECT_MAPPED_ARGUMENTS)
            value = js_build_mapped_arguments(ctx, frame->argc, frame->argv, frame->stack,
                                              min_int(frame->argc, b->arg_count));
        else if (operand == OP_SPECIAL_OBJECT_THIS_FUNC)
            value = js_dup(frame->stack->cur_func);
        else if (operand == OP_SPECIAL_OBJECT_NEW_TARGET)
            value = js_dup(frame->new_target);
        else
            return run_as_stock(frame, ip);
        break;
    case OP_rest: value = js_create_array(ctx, max_int(frame->argc - operand, 0), frame->argv + operand); break;
    case OP_set_name:
        return JS_DefineObjectName(ctx, sp[-1], operand, JS_PROP_CONFIGURABLE) < 0 ? throw_at(frame, ip, sp) : ip->next;
    case OP_in: return js_operator_in(ctx, sp) ? throw_at(frame, ip, sp) : ip->next;
    case OP_call_constructor:
        sp -= operand + 2;
        value = construct(ctx, sp[0], sp[1], operand, sp + 2);
        for (int i = 0; i < operand + 2; i++)
            release(ctx->rt, sp[i]);
        break;
    case OP_for_of_start:
        if (js_for_of_start(ctx, sp, false))
            return throw_at(frame, ip, sp);
        sp++;
        value = JS_NewCatchOffset(ctx, 0);
        break;
    case OP_iterator_close:
        release(ctx->rt, sp[-2]);
        if (!JS_IsUndefined(sp[-3]) && JS_IteratorClose(ctx, sp[-3], false))
            return throw_at(frame, ip, sp - 2);
        release(ctx->rt, sp[-3]);
        return ip->next;
    case OP_define_field:
        if (JS_DefinePropertyValue(ctx, sp[-2], operand, sp[-1], JS_PROP_C_W_E | JS_PROP_THROW) < 0)
            return throw_at(frame, ip, sp - 1);
        return ip->next;
    case OP_define_array_el:
        if (JS_DefinePropertyValueValue(ctx, sp[-3], js_dup(sp[-2]), sp[-1], JS_PROP_C_W_E | JS_PROP_THROW) < 0)
            return throw_at(frame, ip, sp - 1);
        return ip->next;
    case OP_append:
        if (js_append_enumerate(ctx, sp))
            return throw_at(frame, ip, sp);
        release(ctx->rt, sp[-1]);
        return ip->next;
    case OP_apply:
        sp -= 3;
        value = js_function_apply(ctx, sp[0], 2, vc(sp + 1), operand);
        for (int i = 0; i < 3; i++)
            release(ctx->rt, sp[i]);
        break;
    case OP_copy_data_properties: /* the operand holds the depths of the target, the source and the excluded keys */
        if (JS_CopyDataProperties(ctx, sp[-1 - (operand & 3)], sp[-1 - (operand >> 2 & 7)], sp[-1 - (operand >> 5)], 0))
            return throw_at(frame, ip, sp);
        return ip->next;
    case OP_for_in_next: return js_for_in_next(ctx, sp) ? throw_at(frame, ip, sp) : ip->next;
    case OP_regexp:
        sp -= 2;
        value = js_regexp_constructor_internal(ctx, JS_UNDEFINED, sp[0], sp[1]);
        break;
    case OP_close_loc: close_lexical_var(ctx, b, frame->stack, operand); return ip->next;
    default:
        assert(ip->c == OP_check_ctor);
        return JS_IsUndefined(frame->new_target) ? run_as_stock(frame, ip) : ip->next;
    }
    if (JS_IsException(value))
        return throw_at(frame, ip, sp);
    *sp = value;
    return ip->next;
}

ALWAYS_INLINE const Instruction *run_slowly(Frame *frame, const Instruction *ip)
{
    char *slots = frame->slots;
    frame->stack->cur_pc = ip->error_pc;
    if (ip->operation >= DO_HELPER)
        return run_helper(frame, ip);
    if (ip->operation == DO_NEXT_ITEM) {
        JSValue *sp = &SLOT(ip->result) - 1;
        if (js_for_of_next(frame->function->realm, sp, &SLOT(ip->a) - sp))
            return throw_at(frame, ip, sp);
        return finish_condition(frame, ip, JS_VALUE_GET_BOOL(sp[1]));
    }
    bool has_operands = (ip->operation >= DO_ADD && ip->operation <= DO_INSTANCE_OF) ||
                        (ip->operation >= DO_GET_FIELD && ip->operation <= DO_PUT_ELEMENT);
    if (!has_operands || JS_IsUninitialized(OPERAND_B))
        return run_as_stock(frame, ip);

    JSValue a = SLOT(ip->a), b = OPERAND_B;
    bool strings = TAG(a) == JS_TAG_STRING && TAG(b) == JS_TAG_STRING;
    switch (ip->operation) {
    case DO_ADD:
        if (strings || (TAG(a) == JS_TAG_STRING && TAG(b) == JS_TAG_INT))
            return add_to_string(frame, ip, a, b);
        break;
    case DO_EQUAL:
    case DO_STRICT_EQUAL:
        if (strings)
            return finish_condition(frame, ip, js_string_eq(JS_VALUE_GET_STRING(a), JS_VALUE_GET_STRING(b)));
        break;
    case DO_INSTANCE_OF:
        if (!JS_IsUninitialized(a))
            return test_instance(frame, ip, a, b);
        break;
    case DO_LESS ... DO_GREATER_OR_EQUAL:
        if (strings) {
            int order = js_string_compare(JS_VALUE_GET_STRING(a), JS_VALUE_GET_STRING(b));
            bool holds[] = {order < 0, order <= 0, order > 0, order >= 0};
            return finish_condition(frame, ip, holds[ip->operation - DO_LESS]);
        }
        break;
    case DO_GET_FIELD:
    case DO_GET_METHOD:
    case DO_GET_LENGTH:
    case DO_PUT_FIELD:
        if (TAG(a) == JS_TAG_OBJECT || (ip->operation != DO_PUT_FIELD && !JS_IsUninitialized(a)))
            return access_property(frame, ip, a, ip->key.atom, b);
        break;
    case DO_GET_ELEMENT: return access_element(frame, ip, a, b, JS_UNDEFINED);
    case DO_PUT_ELEMENT: return access_element(frame, ip, a, SLOT(ip->c), b);
    }
    return run_as_stock(frame, ip);
}
