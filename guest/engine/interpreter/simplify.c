/* Learns what holds on every path through a function, and rewrites its steps so that fewer instructions serve. */

static bool is(const Step *step, int opcode) { return step->opcode == opcode && !step->is_target; }

static bool names_variable(const Step *step)
{
    int format = short_opcode_info(step->opcode).fmt;
    return format == OP_FMT_loc || format == OP_FMT_loc8;
}

static Variables variable_bit(int index)
{
    return index >= 0 && index < VARIABLES_FOLLOWED ? (Variables)1 << index : 0;
}

static bool is_captured(JSFunctionBytecode *b, int index)
{
    return b->var_ref_count && (!b->vardefs || b->vardefs[b->arg_count + index].is_captured);
}

/* Whether a step's variable is sure to have been initialized. */
static bool is_set(const Step *step)
{
    return step->operand < VARIABLES_FOLLOWED && !(step->unset & variable_bit(step->operand));
}

static Step *step_at(Step *steps, int count, int offset)
{
    for (; count > 1; count -= count / 2)
        if (steps[count / 2].offset <= offset)
            steps += count / 2;
    return steps;
}

static void find_unset_variables(Step *steps, int count)
{
    /* A handler starts from what held at its `try`, so a variable counts as cleared from the start. */
    for (Step *step = steps; step < steps + count; step++)
        if (step->opcode == OP_set_loc_uninitialized)
            steps->unset |= variable_bit(step->operand);
    for (bool again = steps->unset; again;) {
        again = false;
        for (Step *step = steps; step < steps + count; step++) {
            Variables unset = step->unset;
            if (step->opcode == OP_set_loc_uninitialized)
                unset |= variable_bit(step->operand);
            else if (step->opcode == OP_put_loc || step->opcode == OP_set_loc)
                unset &= ~variable_bit(step->operand);
            if (has_target(step->opcode)) {
                Step *target = step_at(steps, count, step->operand);
                again |= target <= step && (unset & ~target->unset);
                target->unset |= unset;
            }
            if (step->opcode != OP_goto)
                step[1].unset |= unset;
        }
    }
}

/* Drops the checks that cannot fail, and the clearing of any variable that is then never checked. */
static void drop_checks(JSFunctionBytecode *b, Step *steps, int count)
{
    Variables checked = 0;
    for (Step *step = steps; step < steps + count; step++) {
        if (step->opcode == OP_get_loc0_loc1)
            checked |= step->unset & 3;
        else if (step->opcode == OP_put_loc_check && is_set(step))
            step->opcode = OP_put_loc;
        else if (names_variable(step) && step->opcode != OP_put_loc && step->opcode != OP_set_loc &&
                 step->opcode != OP_set_loc_uninitialized)
            checked |= variable_bit(step->operand) & (step->opcode == OP_get_loc ? step->unset : ~(Variables)0);
    }
    for (Step *step = steps; step < steps + count; step++)
        if (step->opcode == OP_set_loc_uninitialized && (variable_bit(step->operand) & ~checked) &&
            !is_captured(b, step->operand))
            step->opcode = OP_nop;
}

static bool is_branch(const Step *step) { return step->opcode == OP_if_false || step->opcode == OP_if_true; }

/* `&&` or `||`, which jumps with its left side and otherwise drops it. */
static bool is_short_circuit(const Step *step)
{
    return step->opcode == OP_dup && is_branch(step + 1) && !step[1].is_target && is(step + 2, OP_drop);
}

/* Where a branch's value ends up after only being tested and dropped. NULL if it is used. */
static Step *end_of_tests(Step *steps, int count, const Step *branch)
{
    Step *step = step_at(steps, count, branch->operand);
    for (int jumps = 0; jumps < 16; jumps++) {
        if (step->opcode == OP_drop || (is_branch(step) && step->opcode != branch->opcode))
            return step + 1;
        if (is_branch(step))
            return step_at(steps, count, step->operand);
        if (is_short_circuit(step) && step[1].opcode != branch->opcode)
            return step + 3;
        if (!is_short_circuit(step) && step->opcode != OP_goto)
            break;
        step = step_at(steps, count, step[step->opcode != OP_goto].operand);
    }
    return NULL;
}

/* Makes a plain branch of each `&&` and `||` whose value nothing needs. */
static void shorten_circuits(Step *steps, int count)
{
    for (Step *step = steps, *end; step < steps + count; step++) {
        if (is_short_circuit(step) && (end = end_of_tests(steps, count, step + 1))) {
            end->is_target = true;
            step->opcode = step[1].opcode;
            step->operand = end->offset;
            step[1].opcode = step[2].opcode = OP_nop;
        }
    }
}

static void simplify(JSFunctionBytecode *b, Step *steps, int count)
{
    find_unset_variables(steps, count);
    drop_checks(b, steps, count);
    shorten_circuits(steps, count);
}
