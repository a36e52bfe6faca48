/* Reads a function's bytecode into steps of one form, in which each family of opcodes has a single member. */

#define UNREACHABLE 0xffff

/* A bit for each of the first variables. */
#define VARIABLES_FOLLOWED 128
typedef unsigned _BitInt(VARIABLES_FOLLOWED) Variables;

typedef struct {
    uint8_t opcode;
    bool is_target;  /* of a jump or a handler */
    uint16_t depth;  /* of the stack before it */
    int32_t operand; /* a variable's index (below 0 for an argument), a target's offset, a count or an atom */
    int32_t offset;
    uint8_t *pc;
    JSValue constant; /* borrowed from the function */
    Variables unset;  /* the variables that may not be initialized before it */
} Step;

static int32_t decode_operand(const uint8_t *pc, int offset)
{
    switch (short_opcode_info(*pc).fmt) {
    case OP_FMT_none_int: return *pc - OP_push_0;
    case OP_FMT_npopx: return *pc - OP_call0;
    case OP_FMT_u8:
    case OP_FMT_loc8:
    case OP_FMT_const8: return pc[1];
    case OP_FMT_i8: return get_i8(pc + 1);
    case OP_FMT_i16: return get_i16(pc + 1);
    case OP_FMT_u16:
    case OP_FMT_npop:
    case OP_FMT_npop_u16:
    case OP_FMT_loc:
    case OP_FMT_arg:
    case OP_FMT_var_ref: return get_u16(pc + 1);
    case OP_FMT_i32:
    case OP_FMT_const:
    case OP_FMT_atom: return get_u32(pc + 1);
    case OP_FMT_label8: return offset + 1 + get_i8(pc + 1);
    case OP_FMT_label16: return offset + 1 + get_i16(pc + 1);
    case OP_FMT_label: return offset + 1 + get_i32(pc + 1);
    case OP_FMT_atom_label_u8: return offset + 5 + get_i32(pc + 5);
    default: return 0;
    }
}

static bool has_target(int opcode)
{
    int format = short_opcode_info(opcode).fmt;
    return format == OP_FMT_label8 || format == OP_FMT_label16 || format == OP_FMT_label ||
           format == OP_FMT_atom_label_u8;
}

static void normalize(JSRuntime *rt, JSFunctionBytecode *b, Step *step)
{
    int opcode = step->opcode, operand = step->operand;
    /* The short forms come in fours, for get, put and set in turn, as the long ones do in ones. */
    if (opcode >= OP_get_loc0 && opcode <= OP_set_var_ref3) {
        operand = (opcode - OP_get_loc0) % 4;
        opcode = OP_get_loc + (opcode - OP_get_loc0) / 4;
    }
    switch (opcode) {
    case OP_get_arg:
    case OP_put_arg:
    case OP_set_arg:
        opcode += OP_get_loc - OP_get_arg;
        operand -= b->arg_count;
        break;
    case OP_get_loc8:
    case OP_put_loc8:
    case OP_set_loc8: opcode += OP_get_loc - OP_get_loc8; break;
    /* Every read checks for a variable that is not initialized, and leaves that case to the stock interpreter. */
    case OP_get_loc_check: opcode = OP_get_loc; break;
    case OP_get_var_ref_check: opcode = OP_get_var_ref; break;
    case OP_get_var_undef: opcode = OP_get_var; break;
    case OP_if_false8: opcode = OP_if_false; break;
    case OP_if_true8: opcode = OP_if_true; break;
    case OP_goto8:
    case OP_goto16: opcode = OP_goto; break;
    case OP_call0 ... OP_call3: opcode = OP_call; break;
    case OP_fclosure8: opcode = OP_fclosure; break;

    case OP_push_minus1 ... OP_push_i16:
    case OP_push_i32: step->constant = js_int32(operand); goto constant;
    case OP_push_const8:
    case OP_push_const: step->constant = b->cpool[operand]; goto constant;
    case OP_undefined: step->constant = JS_UNDEFINED; goto constant;
    case OP_null: step->constant = JS_NULL; goto constant;
    case OP_push_false:
    case OP_push_true: step->constant = js_bool(opcode == OP_push_true); goto constant;
    case OP_push_empty_string: operand = JS_ATOM_empty_string; /* fall through */
    case OP_push_atom_value:
        if (__JS_AtomIsTaggedInt(operand) || rt->atom_array[operand]->atom_type != JS_ATOM_TYPE_STRING)
            break;
        step->constant = JS_MKPTR(JS_TAG_STRING, rt->atom_array[operand]);
    constant:
        opcode = OP_push_const;
    }
    step->opcode = opcode;
    step->operand = operand;
}

/* Returns the steps and, after them, a few that match no pattern, so that looking ahead needs no bounds. */
static Step *decode(JSContext *ctx, JSFunctionBytecode *b, int *count)
{
    uint8_t *code = b->byte_code_buf;
    uint16_t *depths;
    int stack_size;
    if (compute_stack_size(ctx, code, b->byte_code_len, &stack_size, &depths))
        return NULL;
    *count = 0;
    for (int offset = 0; offset < b->byte_code_len; offset += short_opcode_info(code[offset]).size)
        ++*count;
    Step *steps = js_calloc(ctx, *count + 8, sizeof(*steps));
    bool *targets = js_mallocz(ctx, b->byte_code_len + 1);
    if (steps && targets) {
        for (int i = 0, offset = 0; i < *count; i++, offset += short_opcode_info(code[offset]).size) {
            steps[i] = (Step){code[offset], false,        depths[offset], decode_operand(code + offset, offset),
                              offset,       code + offset};
            if (has_target(code[offset]))
                targets[steps[i].operand] = true;
            normalize(ctx->rt, b, &steps[i]);
        }
        for (int i = 0; i < *count; i++)
            steps[i].is_target = targets[steps[i].pc - code];
        steps[*count].pc = code + b->byte_code_len;
    } else {
        js_free(ctx, steps);
        steps = NULL;
    }
    js_free(ctx, targets);
    js_free(ctx, depths);
    return steps;
}
