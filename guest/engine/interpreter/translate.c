/* Turns steps into instructions. Each takes in one step that does some work, the reads of variables and constants just
   before it, and the assignment or the branch just after it. It never takes in the target of a jump but as its first.
 */

typedef struct {
    JSContext *ctx;
    JSFunctionBytecode *b;
    const Step *step; /* the next to be taken */
    Instruction *out;
    uint8_t aliases[ALIASES];
} Translator;

typedef struct {
    int32_t slot;
    bool owned;
    const JSValue *constant;
} Operand;

static int32_t stack_slot(Translator *t, int depth) { return (t->b->var_count + depth) * VALUE_SIZE; }

/* The value at a depth of the stack, which an instruction is about to consume. */
static Operand take_operand(Translator *t, int depth)
{
    if (depth >= ALIASES || !t->aliases[depth])
        return (Operand){stack_slot(t, depth), true};
    int index = VARIABLE_OF(t->aliases[depth]);
    t->aliases[depth] = 0;
    return (Operand){index * VALUE_SIZE};
}

static void set_b(Instruction *out, Operand operand)
{
    if (operand.constant)
        out->constant = *operand.constant;
    out->b = operand.constant ? (uintptr_t)&out->constant : (uintptr_t)(intptr_t)operand.slot;
    out->b_mask = operand.constant ? 0 : UINTPTR_MAX;
    out->flags |= operand.owned ? OWNS_B : 0;
}

static void set_a(Instruction *out, Operand operand)
{
    out->a = operand.slot;
    out->flags |= operand.owned ? OWNS_A : 0;
}

/* Takes `x = result`, if it comes next. Where a copy is assigned, the original is dropped or becomes an alias. */
static bool take_assignment(Translator *t)
{
    const Step *put = t->step + is(t->step, OP_dup);
    bool copies = put != t->step || is(put, OP_set_loc), drops = copies && is(put + 1, OP_drop);
    int depth = t->step->depth - 1;
    if (!(is(put, OP_put_loc) || is(t->step, OP_set_loc)) || (copies && !drops && !can_alias(t->b, put, depth)))
        return false;
    if (copies && !drops)
        t->aliases[depth] = ALIAS_OF(put->operand);
    t->out->flags |= TO_VARIABLE;
    t->out->result = put->operand * VALUE_SIZE;
    t->step = put + 1 + drops;
    return true;
}

/* Until `link_jumps`, a target is the address of its bytecode. */
static void take_branch(Translator *t)
{
    const Step *branch = t->step++;
    const void *taken = t->b->byte_code_buf + branch->operand, *not_taken = t->step->pc;
    bool taken_if_true = (branch->opcode == OP_if_true) != !!(t->out->flags & INVERTED);
    t->out->if_true = taken_if_true ? taken : not_taken;
    t->out->if_false = taken_if_true ? not_taken : taken;
    t->out->flags = (t->out->flags & ~INVERTED) | BRANCHES;
}

/* Takes `=== "name"` or the like, if it comes next, and makes DO_TYPE_OF a condition. */
static bool take_type_name(Translator *t)
{
    const Step *name = t->step, *test = name + 1;
    bool differs = is(test, OP_neq) || is(test, OP_strict_neq);
    if (!is(name, OP_push_const) || *name->pc != OP_push_atom_value ||
        !(differs || is(test, OP_eq) || is(test, OP_strict_eq)))
        return false;
    t->out->operation = DO_HAS_TYPE;
    t->out->c = name->operand;
    t->out->flags |= differs ? INVERTED : 0;
    t->step += 2;
    return true;
}

static void translate_short_circuit(Translator *t)
{
    t->out->operation = DO_SHORT_CIRCUIT;
    t->out->a = stack_slot(t, t->step->depth - 1);
    t->out->c = (++t->step)->opcode == OP_if_true;
    take_branch(t);
    *(t->out->c ? &t->out->if_false : &t->out->if_true) = (const void *)(++t->step)->pc;
}

/* Counts the values that the next steps push with no work, and leaves `*after` past them. */
static int read_operands(Translator *t, Operand operands[3], const Step **after)
{
    const Step *step = t->step;
    int count = 0;
    if (step->opcode == OP_dup || step->opcode == OP_dup2) {
        for (int below = step->opcode == OP_dup ? 1 : 2; below; below--)
            operands[count++] = (Operand){stack_slot(t, step->depth - below)};
        step++;
    }
    for (; count < 3 && (step == t->step || !step->is_target); step++) {
        if (step->opcode == OP_get_loc)
            operands[count++] = (Operand){step->operand * VALUE_SIZE};
        else if (step->opcode == OP_get_loc0_loc1 && !count)
            operands[count++] = (Operand){0}, operands[count++] = (Operand){VALUE_SIZE};
        else if (step->opcode == OP_push_const)
            operands[count++] = (Operand){.constant = &step->constant};
        else
            break;
    }
    *after = step;
    return count;
}

/* `i++` or `i--` on a variable, whose old value is then on the stack. */
static bool is_postfix(const Step *step)
{
    return step->opcode == OP_get_loc && (is(step + 1, OP_post_inc) || is(step + 1, OP_post_dec)) &&
           is(step + 2, OP_put_loc) && step[2].operand == step->operand;
}

/* `i++` and the like, on a variable. */
static bool translate_update(Translator *t)
{
    const Step *step = t->step;
    Instruction *out = t->out;
    bool postfix = is_postfix(step), keeps = postfix && !is(step + 3, OP_drop);
    if (step->opcode == OP_add_loc) {
        out->operation = DO_ADD;
        set_b(out, take_operand(t, step->depth - 1));
    } else if (postfix || step->opcode == OP_inc_loc || step->opcode == OP_dec_loc) {
        bool increments = step[postfix].opcode == OP_post_inc || step->opcode == OP_inc_loc;
        JSValue amount = js_int32(increments == keeps ? 1 : -1);
        out->operation = keeps ? DO_POST_ADD : DO_SUBTRACT;
        set_b(out, (Operand){.constant = &amount});
    } else {
        return false;
    }
    out->a = out->c = step->operand * VALUE_SIZE;
    out->result = keeps ? stack_slot(t, step->depth) : out->a;
    out->flags |= keeps ? 0 : TO_VARIABLE;
    t->step += postfix ? 4 - keeps : 1;
    return true;
}

static bool takes_b_last(const Rule *rule)
{
    return rule->inputs > 1 || rule->operation == DO_RETURN || rule->operation == DO_PUT_OUTER;
}

static bool can_take(const Step *work, const Operand *operands, int count)
{
    const Rule *rule = &rules[work->opcode];
    if (rule->operation == DO_CALL)
        return count == 1 && work->operand && !work->is_target &&
               (work[-1].opcode == OP_push_const || (work[-1].opcode == OP_get_loc && is_set(work - 1)));
    for (int i = 0; i < count; i++)
        if (operands[i].constant && (i < count - 1 || !takes_b_last(rule)))
            return false;
    return count <= rule->inputs && !work->is_target;
}

/* Whether the next step pushes a value that no instruction can take in. */
static bool is_lone_push(Translator *t)
{
    Operand pushed[3];
    const Step *work;
    int count = read_operands(t, pushed, &work);
    return count && !can_take(work, pushed, count) && !is_postfix(t->step);
}

static bool pushes_alias(Translator *t)
{
    return t->step->opcode == OP_get_loc && is_set(t->step) && is_lone_push(t) &&
           can_alias(t->b, t->step, t->step->depth);
}

/* Whether the next step pushes a variable, and the one after it would be a move too. */
static bool pushes_two(Translator *t)
{
    Translator second = *t;
    second.step++;
    return t->step->opcode == OP_get_loc && (is(second.step, OP_get_loc) || is(second.step, OP_push_const)) &&
           is_lone_push(&second) && !pushes_alias(&second);
}

/* A push or an assignment that no other instruction took in. */
static bool translate_move(Translator *t, const Operand *pushed)
{
    const Step *step = t->step;
    Instruction *out = t->out;
    Operand top = {stack_slot(t, step->depth - 1)};
    if (step->opcode == OP_put_loc || step->opcode == OP_put_loc_check || step->opcode == OP_set_loc) {
        top.owned = step->opcode != OP_set_loc;
        set_b(out, top);
        out->result = step->operand * VALUE_SIZE;
        out->flags |= TO_VARIABLE | (step->opcode == OP_put_loc_check ? CHECKED : 0);
        t->step++;
    } else if (step->opcode == OP_catch) {
        JSValue handler = JS_NewCatchOffset(t->ctx, t->step++->operand);
        set_b(out, (Operand){.constant = &handler});
        out->result = stack_slot(t, step->depth);
    } else if (step->opcode == OP_dup2 || step->opcode == OP_get_loc0_loc1 || (pushed && pushes_two(t))) {
        set_a(out, pushed[0]);
        set_b(out, pushed[1]);
        out->result = stack_slot(t, step->depth);
        out->operation = DO_MOVE_TWO;
        t->step += step->opcode == OP_get_loc ? 2 : 1;
        return true;
    } else if (pushed) {
        set_b(out, *pushed);
        out->result = stack_slot(t, step->depth);
        t->step++;
        if (take_assignment(t) && step->opcode == OP_dup && is(t->step, OP_drop)) {
            out->flags |= OWNS_B;
            t->step++;
        }
    } else {
        return false;
    }
    out->operation = DO_MOVE;
    return true;
}

ALWAYS_INLINE Key key_of(JSRuntime *rt, JSAtom atom)
{
    return (Key){atom, hash_uintptr(atom ^ rt->prop_hash_seed) >> (sizeof(uintptr_t) * 8 - 32)};
}

/* A name that an array or a string may answer to by itself. */
static bool may_be_index(JSRuntime *rt, JSAtom atom)
{
    if (__JS_AtomIsTaggedInt(atom))
        return true;
    JSString *name = rt->atom_array[atom];
    int first = name->len ? string_get(name, 0) : 0;
    return is_digit(first) || first == '-' || (first == 'N' && name->len == 3) || (first == 'I' && name->len == 8);
}

static void translate_work(Translator *t, const Operand *pushed, int pushed_count)
{
    const Step *work = t->step++;
    const Rule *rule = &rules[work->opcode];
    Instruction *out = t->out;
    int base = work->depth - rule->inputs, on_stack = rule->inputs - pushed_count;
    Operand inputs[3];
    for (int i = 0; i < rule->inputs; i++)
        inputs[i] = i < on_stack ? take_operand(t, base + i) : pushed[i - on_stack];

    out->operation = rule->operation;
    out->flags = rule->flags;
    out->error_pc = t->step->pc;
    out->result = stack_slot(t, base);
    out->c = rule->c;
    JSValue implied = work->opcode == OP_return_undef ? JS_UNDEFINED : js_int32(rule->c);
    set_b(out, takes_b_last(rule) && rule->inputs ? inputs[rule->inputs - 1] : (Operand){.constant = &implied});
    if (rule->inputs > takes_b_last(rule))
        set_a(out, inputs[0]);

    switch (rule->operation) {
    case DO_GET_METHOD: /* the object stays on the stack, in `c` */
        out->flags = inputs[0].owned ? 0 : HAS_RECEIVER;
        out->c = out->result;
        out->result += VALUE_SIZE;
        /* fall through */
    case DO_GET_GLOBAL:
    case DO_GET_FIELD:
    case DO_PUT_FIELD:
    case DO_GET_LENGTH:
        out->key = key_of(t->ctx->rt, rule->operation == DO_GET_LENGTH ? JS_ATOM_length : work->operand);
        if (may_be_index(t->ctx->rt, out->key.atom) ||
            (out->key.atom == JS_ATOM_length && rule->operation != DO_GET_LENGTH))
            out->operation = DO_STOCK;
        break;
    case DO_PUT_ELEMENT:
        out->c = inputs[1].slot;
        out->flags |= inputs[1].owned ? OWNS_C : 0;
        break;
    case DO_GET_OUTER:
    case DO_PUT_OUTER:
    case DO_SET_OUTER: out->c = work->operand; break;
    case DO_CLEAR: out->result = work->operand * VALUE_SIZE; break;
    case DO_POST_ADD:
        out->a = out->result = stack_slot(t, work->depth - 1);
        out->c = out->a + VALUE_SIZE;
        break;
    case DO_CALL:
        if (pushed_count) {
            set_b(out, *pushed);
            out->flags |= PUSHES_B;
        }
        out->c = work->operand;
        out->a = stack_slot(t, work->depth - work->operand - 1);
        out->result = out->a - (rule->flags & HAS_RECEIVER ? VALUE_SIZE : 0);
        break;
    case DO_RETURN: /* it frees the stack up to `c` */ out->c = out->result; break;
    case DO_NEXT_ITEM: /* the item goes to the top, and the condition above it */
        out->a = stack_slot(t, work->depth - 3 - work->operand);
        out->result += VALUE_SIZE;
        break;
    case DO_JUMP:
        out->if_true = out->if_false = (const void *)(t->b->byte_code_buf + work->operand);
        out->flags = BRANCHES;
        break;
    case DO_HELPER ... DO_DEFINE_FIELD:
        out->c = work->opcode;
        out->a = work->operand;
        break;
    }

    bool is_condition = rule->result == CONDITION || (rule->operation == DO_TYPE_OF && take_type_name(t));
    if (is_branch(work)) {
        t->step--;
        take_branch(t);
    } else if (is_condition && is_branch(t->step) && !t->step->is_target) {
        take_branch(t);
    } else if (rule->result != NO_RESULT && rule->operation != DO_NEXT_ITEM) {
        take_assignment(t);
    } else if (work->opcode == OP_tail_call || work->opcode == OP_tail_call_method) {
        *++t->out = (Instruction){DO_RETURN, .c = out->result};
        set_b(t->out, (Operand){out->result, true});
    }
}

/* Passes a step that needs no instruction, if that is next. */
static bool skip_step(Translator *t)
{
    if (t->step->depth != UNREACHABLE && pushes_alias(t))
        t->aliases[t->step->depth] = ALIAS_OF(t->step->operand);
    else if (t->step->opcode != OP_nop)
        return false;
    t->step++;
    return true;
}

/* Leaves `t->out` past the instructions that it made, which are at most two. */
static void translate_next(Translator *t)
{
    *t->out = (Instruction){DO_STOCK, .pc = t->step->pc, .top = stack_slot(t, t->step->depth)};
    memcpy(t->out->aliases, t->aliases, ALIASES);
    Operand pushed[3];
    const Step *work;
    int count = read_operands(t, pushed, &work);
    if (t->step->depth == UNREACHABLE) {
        t->step++;
    } else if (translate_update(t)) {
        t->out->error_pc = t->step->pc;
    } else if (is_short_circuit(t->step)) {
        translate_short_circuit(t);
    } else if (count && can_take(work, pushed, count)) {
        t->step = work;
        translate_work(t, pushed, count);
    } else if (!translate_move(t, count ? pushed : NULL)) {
        translate_work(t, NULL, 0);
    }
    t->out++;
}
