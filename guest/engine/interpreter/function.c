/* Translates a whole function, once it is hot. */

static const Instruction *past_jumps(const Instruction *ip)
{
    for (int jumps = 0; jumps < 4 && ip->operation == DO_JUMP; jumps++)
        ip = ip->if_true;
    return ip;
}

/* Whatever leads to a jump goes straight to its target. */
static void link_jumps(Translation *translation, Instruction *end, const uint8_t *code)
{
    Instruction *first = translation->instructions;
    for (Instruction *ip = first; ip < end; ip++) {
        if (ip->flags & BRANCHES) {
            ip->if_false = translation->entries[(const uint8_t *)ip->if_false - code];
            ip->if_true = translation->entries[(const uint8_t *)ip->if_true - code];
        }
    }
    for (Instruction *ip = first; ip < end; ip++) {
        if (ip->operation == DO_STOCK) {
            translation->entries[ip->pc - code] = NULL;
        } else if (ip->flags & BRANCHES) {
            ip->if_false = past_jumps(ip->if_false);
            ip->if_true = past_jumps(ip->if_true);
        } else if (ip + 1 < end) {
            ip->next = past_jumps(ip + 1);
        }
    }
}

static Translation *translate(JSContext *ctx, JSFunctionBytecode *b)
{
    int count;
    Step *steps = decode(ctx, b, &count);
    if (!steps)
        return NULL;
    simplify(b, steps, count);
    /* A first pass only counts, since instructions point to each other and cannot be moved. */
    Instruction scratch[2];
    size_t length = 0;
    for (Translator t = {ctx, b, steps}; t.step < steps + count; length += t.out - scratch) {
        t.out = scratch;
        if (!skip_step(&t))
            translate_next(&t);
    }
    size_t size = sizeof(Translation) + length * sizeof(Instruction);
    Translation *translation = js_mallocz(ctx, size + (b->byte_code_len + 1) * sizeof(Instruction *));
    if (translation) {
        translation->entries = (const Instruction **)((char *)translation + size);
        translation->frame_size =
            sizeof(Frame) + (b->arg_count + b->var_count + b->stack_size + b->var_ref_count) * VALUE_SIZE;
        for (Translator t = {ctx, b, steps, translation->instructions}; t.step < steps + count;) {
            translation->entries[t.step->offset] = t.out;
            if (!skip_step(&t))
                translate_next(&t);
        }
        link_jumps(translation, translation->instructions + length, b->byte_code_buf);
        for (Step *step = steps; step < steps + count; step++) {
            bool is_arguments =
                step->opcode == OP_special_object && step->operand <= OP_SPECIAL_OBJECT_MAPPED_ARGUMENTS;
            translation->reads_argv |= is_arguments || step->opcode == OP_rest;
            /* Within a shortened `&&` or `||`, the stock interpreter holds values that no instruction knows of. */
            if (step->opcode == OP_nop && b->byte_code_buf[step->offset] != OP_set_loc_uninitialized)
                translation->entries[step->offset] = NULL;
        }
        translation->is_export = steps[0].opcode == OP_get_var_ref && steps[1].opcode == OP_return;
        translation->is_small =
            !translation->reads_argv && !b->var_ref_count && b->arg_count + b->var_count <= SMALL_FRAME;
    }
    js_free(ctx, steps);
    return translation;
}

/* The instruction that stands for a hot function's bytecode at `pc`, if there is one and the frame suits it. */
static const Instruction *find_entry(JSContext *ctx, JSFunctionBytecode *b, JSStackFrame *sf, uint8_t *pc, JSValue *sp)
{
    b->heat = b->byte_code_len * WARM_UP;
    if (unlikely(!b->translation)) {
        /* A derived constructor throws in its caller's realm, which a Frame does not keep. */
        bool suitable =
            FAST_PATHS && !b->is_derived_class_constructor && b->byte_code_len < 1 << 16 && !JS_HasException(ctx);
        if (!suitable || !(b->translation = translate(ctx, b))) {
            if (suitable) /* it ran out of memory, and will do without */
                JS_FreeValue(ctx, JS_GetException(ctx));
            b->heat = INT32_MIN;
            return NULL;
        }
    }
    const Instruction *entry = b->translation->entries[pc - b->byte_code_buf];
    /* A coroutine keeps any extra arguments between its own and its variables. */
    bool adjacent = !b->arg_count || sf->arg_buf + b->arg_count == sf->var_buf;
    if (!entry || !adjacent || (char *)sp != (char *)sf->var_buf + entry->top)
        return NULL;
    copy_aliases(entry, sf->var_buf, sf->var_buf + b->var_count, -1);
    return entry;
}
