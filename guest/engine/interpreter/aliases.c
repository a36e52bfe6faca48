/* In `a[i] = b * (c + d)`, the stock interpreter copies `a`, `i` and `b` to the stack long before it uses them. Here
   such a place stays empty, as an alias of its variable, which the instruction that would consume it reads instead. */

#define ALIAS_OF(index) ((index) + 128)
#define VARIABLE_OF(alias) ((alias) - 128)

static int values_taken(const Step *step)
{
    int format = short_opcode_info(step->opcode).fmt;
    bool has_arguments = format == OP_FMT_npop || format == OP_FMT_npop_u16;
    return short_opcode_info(step->opcode).n_pop + (has_arguments ? step->operand : 0);
}

/* Whether the value that a step leaves at `depth` is only the operand of a step soon after, and its variable is sure to
   hold it until then. */
static bool can_alias(JSFunctionBytecode *b, const Step *source, int depth)
{
    int index = source->operand;
    if (depth >= ALIASES || abs(index) > 127 || is_captured(b, index))
        return false;
    for (const Step *step = source + 1; step < source + 40; step++) {
        /* The last two read below what they take. */
        if (!step->opcode || step->is_target || step->depth == UNREACHABLE || step->opcode == OP_copy_data_properties ||
            step->opcode == OP_for_of_next)
            return false;
        if (step->depth - values_taken(step) <= depth)
            return step->depth - rules[step->opcode].inputs <= depth;
        if (has_target(step->opcode) || (names_variable(step) && step->operand == index && step->opcode != OP_get_loc))
            return false;
    }
    return false;
}

/* The stock interpreter needs the copies. `sign` is 1 to make them, and -1 to let go of those that it made. */
ALWAYS_INLINE void copy_aliases(const Instruction *ip, JSValue *variables, JSValue *stack, int sign)
{
    for (uint64_t aliases = get_u64(ip->aliases); aliases; aliases >>= 8, stack++) {
        if (!(aliases & 255))
            continue;
        *stack = variables[VARIABLE_OF((int)(aliases & 255))];
        if (JS_VALUE_HAS_REF_COUNT(*stack))
            JS_REF_COUNT(JS_VALUE_GET_PTR(*stack)) += sign;
    }
}
