/* The loop. It calls nothing and holds no other loop, which is what lets Cranelift keep its state in registers.
   A case changes nothing until it knows that it can finish, and otherwise goes to `slow`. */

#define ARITHMETIC(OP, exact)                                                                                          \
    a = SLOT(ip->a), b = OPERAND_B;                                                                                    \
    if (likely(JS_VALUE_IS_BOTH_INT(a, b))) {                                                                          \
        int64_t whole = (int64_t)INT(a) OP INT(b);                                                                     \
        value = js_int32(whole);                                                                                       \
        if (likely(whole == (int32_t)whole && (exact)))                                                                \
            goto plain_result;                                                                                         \
    }                                                                                                                  \
    if (!as_double(a, &x) || !as_double(b, &y))                                                                        \
        goto slow;                                                                                                     \
    x = x OP y;                                                                                                        \
    goto float_result

#define BITWISE(result)                                                                                                \
    if (!as_bits(SLOT(ip->a), &i) || !as_bits(OPERAND_B, &j))                                                          \
        goto slow;                                                                                                     \
    value = result;                                                                                                    \
    goto plain_result

#define COMPARISON(OP)                                                                                                 \
    a = SLOT(ip->a), b = OPERAND_B;                                                                                    \
    if (likely(JS_VALUE_IS_BOTH_INT(a, b)))                                                                            \
        condition = INT(a) OP INT(b);                                                                                  \
    else if (as_double(a, &x) && as_double(b, &y))                                                                     \
        condition = x OP y;                                                                                            \
    else                                                                                                               \
        goto slow;                                                                                                     \
    goto plain_condition

/* Stops LLVM from merging this place with another. */
#define KEEP_APART __asm__ volatile("")

#define REALM (frame->function->realm)
#define TOP(depth) SLOT(ip->top - (depth) * VALUE_SIZE)

/* Returns the instruction that it cannot run, or NULL when a frame that C called has ended. It updates `*current`. */
static no_inline const Instruction *run_quickly(JSRuntime *rt, Frame **current, const Instruction *ip)
{
    Frame *frame = *current;
    char *slots = frame->slots;
    /* One way back to the top, or LLVM makes an inner loop of the cases that keep the frame. */
    for (;; ({ KEEP_APART; })) {
        JSValue a, b, value, *place;
        JSObject *object;
        JSFunctionBytecode *callee;
        double x, y;
        int64_t m, n;
        uint32_t i, j;
        int index;
        bool condition;

        switch ((Operation)ip->operation) {
        case DO_MOVE:
            value = OPERAND_B;
            if (unlikely(JS_IsUninitialized(value)) ||
                (unlikely(ip->flags & CHECKED) && JS_IsUninitialized(SLOT(ip->result))))
                goto slow;
            if (!(ip->flags & OWNS_B))
                js_dup(value);
            goto owned_result;
        case DO_CLEAR: replace(rt, &SLOT(ip->result), JS_UNINITIALIZED); break;
        case DO_MOVE_TWO:
            a = SLOT(ip->a), b = OPERAND_B;
            if (JS_IsUninitialized(a) || JS_IsUninitialized(b))
                goto slow;
            SLOT(ip->result) = js_dup(a);
            SLOT(ip->result + VALUE_SIZE) = js_dup(b);
            break;
        case DO_POST_ADD:
            a = SLOT(ip->a);
            m = (int64_t)INT(a) + INT(ip->constant);
            if (TAG(a) != JS_TAG_INT || m != (int32_t)m)
                goto slow;
            SLOT(ip->result) = a;
            SLOT(ip->c) = js_int32(m);
            break;

        case DO_ADD: ARITHMETIC(+, true);
        case DO_SUBTRACT: ARITHMETIC(-, true);
        case DO_MULTIPLY: ARITHMETIC(*, whole || (INT(a) | INT(b)) >= 0); /* or it is -0 */
        case DO_DIVIDE:
            if (!as_double(SLOT(ip->a), &x) || !as_double(OPERAND_B, &y))
                goto slow;
            value = narrowest(x / y);
            goto plain_result;
        case DO_REMAINDER:
            a = SLOT(ip->a), b = OPERAND_B;
            if (likely(JS_VALUE_IS_BOTH_INT(a, b) && INT(a) >= 0 && INT(b) > 0))
                value = js_int32((uint32_t)INT(a) % (uint32_t)INT(b));
            else if (as_count(a, &m) && as_count(b, &n))
                value = js_int64((uint64_t)m % (uint64_t)n);
            else
                goto slow;
            goto plain_result;
        case DO_AND: BITWISE(js_int32(i & j));
        case DO_OR: BITWISE(js_int32(i | j));
        case DO_XOR: BITWISE(js_int32(i ^ j));
        case DO_SHIFT_LEFT: BITWISE(js_int32(i << (j & 31)));
        case DO_SHIFT_RIGHT: BITWISE(js_int32((int32_t)i >> (j & 31)));
        case DO_SHIFT_UNSIGNED: BITWISE(js_uint32(i >> (j & 31)));

        case DO_LESS: COMPARISON(<);
        case DO_LESS_OR_EQUAL: COMPARISON(<=);
        case DO_GREATER: COMPARISON(>);
        case DO_GREATER_OR_EQUAL: COMPARISON(>=);
        case DO_EQUAL:
            a = SLOT(ip->a), b = OPERAND_B;
            if (is_nullish(a) || is_nullish(b)) {
                if (!equal_to_nullish(a, b, &condition))
                    goto slow;
                goto condition_on_both;
            }
            if (TAG(a) != TAG(b) && !(JS_IsNumber(a) && JS_IsNumber(b)))
                goto slow;
            /* fall through */
        case DO_STRICT_EQUAL:
            a = SLOT(ip->a), b = OPERAND_B;
            if (likely(JS_VALUE_IS_BOTH_INT(a, b))) {
                condition = INT(a) == INT(b);
                goto plain_condition;
            }
            if (!strictly_equal(a, b, &condition))
                goto slow;
            goto condition_on_both;
        case DO_INSTANCE_OF:
            if (!is_instance(REALM, SLOT(ip->a), OPERAND_B, &condition))
                goto slow;
            goto condition_on_both;
        case DO_HAS_PRIVATE:
            if (!own_place(rt, SLOT(ip->a), OPERAND_B, 0))
                goto slow;
            condition = true;
            goto condition_on_both;
        case DO_TEST:
            if (!as_boolean(SLOT(ip->a), &condition))
                goto slow;
            goto condition_on_a;
        case DO_SHORT_CIRCUIT:
            if (!as_boolean(SLOT(ip->a), &condition))
                goto slow;
            if (condition != ip->c)
                release_later(rt, SLOT(ip->a));
            goto plain_condition;
        case DO_HAS_TAG:
            i = TAG(SLOT(ip->a));
            if (i == JS_TAG_UNINITIALIZED)
                goto slow;
            condition = i < 8 && (ip->c >> i & 1);
            goto condition_on_a;
        case DO_HAS_TYPE:
        case DO_TYPE_OF:
            if ((i = type_name(rt, SLOT(ip->a))) == JS_ATOM_NULL)
                goto slow;
            condition = i == ip->c;
            if (ip->operation == DO_HAS_TYPE)
                goto condition_on_a;
            value = JS_MKPTR(JS_TAG_STRING, rt->atom_array[i]);
            goto read_from_a;

        case DO_GET_OUTER:
            value = *frame->outer[ip->c]->pvalue;
            if (unlikely(JS_IsUninitialized(value)))
                goto slow;
            js_dup(value);
            goto owned_result;
        case DO_PUT_OUTER:
            place = frame->outer[ip->c]->pvalue;
            value = OPERAND_B;
            if (JS_IsUninitialized(value) || ((ip->flags & CHECKED) && JS_IsUninitialized(*place)))
                goto slow;
            replace(rt, place, ip->flags & OWNS_B ? value : js_dup(value));
            break;
        case DO_SET_OUTER: replace(rt, frame->outer[ip->c]->pvalue, js_dup(TOP(1))); break;
        case DO_THIS:
            value = frame->receiver;
            if (TAG(value) != JS_TAG_OBJECT)
                goto slow;
            goto read_from_a;
        case DO_GET_GLOBAL:
            object = JS_VALUE_GET_OBJ(REALM->global_obj);
            if (find_own(JS_VALUE_GET_OBJ(REALM->global_var_obj), ip->key) != NOT_FOUND ||
                !is_data(object, index = find_own_again(object, ip), 0))
                goto slow;
            value = object->prop[index].u.value;
            goto read_from_a;

        case DO_GET_LENGTH:
            a = SLOT(ip->a);
            object = JS_VALUE_GET_OBJ(a);
            if (TAG(a) == JS_TAG_OBJECT && object->class_id == JS_CLASS_ARRAY) {
                value = object->prop[0].u.value;
                goto read_from_a;
            } else if (TAG(a) == JS_TAG_OBJECT && is_typed_array(object->class_id) && has_usual_length(object, ip)) {
                value = js_int32(object->u.array.count);
                goto read_from_a;
            } else if (tag_is_string(TAG(a))) {
                value =
                    js_int32(TAG(a) == JS_TAG_STRING ? JS_VALUE_GET_STRING(a)->len : JS_VALUE_GET_STRING_ROPE(a)->len);
                goto read_from_a;
            }
            /* fall through */
        case DO_GET_FIELD:
        case DO_GET_METHOD:
            a = SLOT(ip->a);
            if (likely(TAG(a) == JS_TAG_OBJECT))
                object = JS_VALUE_GET_OBJ(a);
            else if (tag_is_string(TAG(a)))
                object = JS_VALUE_GET_OBJ(REALM->class_proto[JS_CLASS_STRING]);
            else
                goto slow;
            if (!get_field(object, ip, &value))
                goto slow;
            if (ip->flags & HAS_RECEIVER)
                SLOT(ip->c) = js_dup(a);
            goto read_from_a;
        case DO_GET_ELEMENT:
            a = SLOT(ip->a);
            if (!as_index(OPERAND_B, &i))
                goto get_own;
            if (likely(TAG(a) == JS_TAG_OBJECT)) {
                object = JS_VALUE_GET_OBJ(a);
                if (likely(object->class_id == JS_CLASS_ARRAY && i < object->u.array.count))
                    value = object->u.array.u.values[i];
                else if (!get_typed_element(object, i, &value) && !get_argument(object, i, &value))
                    goto get_own;
            } else if (TAG(a) == JS_TAG_STRING && i < JS_VALUE_GET_STRING(a)->len &&
                       (j = string_get(JS_VALUE_GET_STRING(a), i)) < 256 && rt->engine.characters[j]) {
                value = JS_MKPTR(JS_TAG_STRING, rt->engine.characters[j]);
            } else {
                goto slow;
            }
            goto read_from_a;
        case DO_GET_PRIVATE:
        get_own:
            if (!(place = own_place(rt, SLOT(ip->a), OPERAND_B, 0)))
                goto slow;
            value = *place;
            if (ip->flags & OWNS_B)
                release_later(rt, OPERAND_B);
            goto read_from_a;

        case DO_PUT_FIELD:
            a = SLOT(ip->a);
            object = JS_VALUE_GET_OBJ(a);
            if (TAG(a) != JS_TAG_OBJECT || JS_IsUninitialized(OPERAND_B))
                goto slow;
            index = find_own_again(object, ip);
            if (is_data(object, index, JS_PROP_WRITABLE))
                place = &object->prop[index].u.value;
            else if (index != NOT_FOUND || !can_create_field(object, ip->key) ||
                     !(place = add_field(rt, object, ip->key.atom)))
                goto slow;
            goto assign_in_a;
        case DO_PUT_ELEMENT:
            a = SLOT(ip->a);
            if (TAG(a) != JS_TAG_OBJECT || !as_index(SLOT(ip->c), &i))
                goto put_own;
            object = JS_VALUE_GET_OBJ(a);
            if (likely(object->class_id == JS_CLASS_ARRAY && i < object->u.array.count)) {
                place = &object->u.array.u.values[i];
                goto assign_in_a;
            }
            b = OPERAND_B;
            if (object->class_id != JS_CLASS_ARRAY
                    ? !put_typed_element(object, i, b)
                    : JS_IsUninitialized(b) || !inherits_no_elements(REALM, object) || !append_in_place(object, i, b))
                goto put_own;
            if (!(ip->flags & OWNS_B))
                js_dup(b);
            goto assigned_in_a;
        put_own:
            if (JS_IsUninitialized(OPERAND_B) || !(place = own_place(rt, a, SLOT(ip->c), JS_PROP_WRITABLE)))
                goto slow;
            if (ip->flags & OWNS_C)
                release_later(rt, SLOT(ip->c));
        assign_in_a:
            b = OPERAND_B;
            if (unlikely(JS_IsUninitialized(b)))
                goto slow;
            replace(rt, place, ip->flags & OWNS_B ? b : js_dup(b));
        assigned_in_a:
            if (ip->flags & OWNS_A)
                release_later(rt, SLOT(ip->a));
            break;

        case DO_NEW_OBJECT:
            if (!make_object(REALM, JS_VALUE_GET_OBJ(REALM->class_proto[JS_CLASS_OBJECT]), &TOP(0)))
                goto slow;
            break;
        case DO_NEW_ARRAY:
            if (!make_array(REALM, &TOP(ip->a), ip->a))
                goto slow;
            break;
        case DO_DEFINE_FIELD:
            if (TAG(TOP(2)) != JS_TAG_OBJECT || !(place = add_field(rt, JS_VALUE_GET_OBJ(TOP(2)), ip->a)))
                goto slow;
            *place = TOP(1);
            break;

        case DO_DROP: release_later(rt, TOP(1)); break;
        case DO_NIP: replace(rt, &TOP(2), TOP(1)); break;
        case DO_SWAP: a = TOP(1), TOP(1) = TOP(2), TOP(2) = a; break;
        case DO_PERM3: a = TOP(2), TOP(2) = TOP(3), TOP(3) = a; break;
        case DO_INSERT3: TOP(0) = TOP(1), TOP(1) = TOP(2), TOP(2) = TOP(3), TOP(3) = js_dup(TOP(0)); break;
        case DO_INSERT2: TOP(0) = TOP(1), TOP(1) = TOP(2), TOP(2) = js_dup(TOP(0)); break;
        case DO_CHECK_KEY:
            if ((TAG(TOP(1)) != JS_TAG_INT && TAG(TOP(1)) != JS_TAG_STRING) ||
                ((ip->flags & HAS_RECEIVER) && TAG(TOP(2)) != JS_TAG_OBJECT))
                goto slow;
            break;
        case DO_CHECK_OBJECT:
            if (TAG(TOP(1)) != JS_TAG_OBJECT)
                goto slow;
            break;
        case DO_NEXT_ITEM:
            if (!next_array_item(SLOT(ip->a), SLOT(ip->a + VALUE_SIZE), &value))
                goto slow;
            SLOT(ip->result - VALUE_SIZE) = js_dup(value);
            condition = false;
            goto plain_condition;
        case DO_JUMP: ip = ip->if_true; continue;

        case DO_CALL:
            if (ip->flags & PUSHES_B)
                SLOT(ip->a + ip->c * VALUE_SIZE) = js_dup(OPERAND_B);
            callee = ready_function(rt, SLOT(ip->a));
            if (!callee && call_intrinsic(REALM, &SLOT(ip->a), ip, &value)) {
                ip = end_call(rt, slots, ip, value);
                continue;
            }
            if (!callee || ip->c > callee->arg_count + EXTRA_ARGUMENTS || !callee->translation->is_small)
                goto slow;
            frame = jump_into(rt, frame, ip, callee, true);
            slots = frame->slots;
            ip = callee->translation->instructions;
            if (ip->operation == DO_THIS && TAG(frame->receiver) == JS_TAG_OBJECT) { /* as most methods start */
                SLOT(ip->result) = js_dup(frame->receiver);
                break;
            }
            continue;
        case DO_RETURN:
            if (JS_IsUninitialized(OPERAND_B) || frame->function->var_ref_count || values_left(frame, ip) > SMALL_FRAME)
                goto slow;
            value = end_frame(rt, frame, ip, true);
            if (!frame->caller) {
                frame->result = value;
                ip = NULL;
                goto slow;
            }
            rt->engine.frames_top = (char *)frame;
            frame = frame->caller;
            slots = frame->slots;
            ip = end_call(rt, slots, frame->call, value);
            continue;

        case DO_STOCK:
        case DO_HELPER: goto slow;
        default: __builtin_unreachable();
        }
        ip = ip->next;
        continue;

    condition_on_both:
        if (ip->flags & OWNS_B)
            release_later(rt, OPERAND_B);
    condition_on_a:
        if (ip->flags & OWNS_A)
            release_later(rt, SLOT(ip->a));
    plain_condition:
        if (likely(ip->flags & BRANCHES)) {
            if (condition) {
                KEEP_APART; /* a select would make every later load wait for the comparison */
                ip = ip->if_true;
            } else {
                ip = ip->if_false;
            }
            continue;
        }
        value = js_bool(condition != !!(ip->flags & INVERTED));
        goto plain_result;
    float_result:
        if (unlikely(x != x)) /* NaN has to be made canonical, and this keeps that out of the way */
            goto slow;
        value = box_not_nan(x);
    plain_result: /* neither it nor an operand has references to count */
        if ((ip->flags & TO_VARIABLE) && unlikely(JS_VALUE_HAS_REF_COUNT(SLOT(ip->result))))
            goto owned_result;
        SLOT(ip->result) = value;
        ip = ip->next;
        continue;

    read_from_a:
        js_dup(value);
        if (ip->flags & OWNS_A)
            release_later(rt, SLOT(ip->a));
    owned_result:
        if (ip->flags & TO_VARIABLE)
            replace(rt, &SLOT(ip->result), value);
        else
            SLOT(ip->result) = value;
        ip = ip->next;
    }
slow:
    *current = frame;
    return ip;
}
