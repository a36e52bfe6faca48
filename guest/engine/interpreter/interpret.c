/* Runs a frame, and those that it calls, until it returns, throws or suspends: in the loop wherever that can be.
   With `stopped`, the loop has just stopped at `ip`. */

static JSValue interpret(JSRuntime *rt, Frame *frame, const Instruction *ip, bool stopped)
{
    for (;; stopped = false) {
        JSValue result;
        if (ip && !stopped && ip->operation != DO_HELPER) {
            ip = run_quickly(rt, &frame, ip);
            free_dying(rt);
        }
        char *slots = frame->slots;
        if (!ip) {
            result = frame->result;
        } else if (ip->operation == DO_CALL) {
            JSFunctionBytecode *b = ready_function(rt, SLOT(ip->a));
            if (b && ip->c <= b->arg_count + EXTRA_ARGUMENTS && !b->translation->reads_argv) {
                frame = jump_into(rt, frame, ip, b, false);
                ip = b->translation->instructions;
                free_dying(rt);
                continue;
            }
            result = call_out(frame, ip);
            goto called;
        } else if (ip->operation == DO_RETURN && !JS_IsUninitialized(OPERAND_B)) {
            result = end_frame(rt, frame, ip, false);
        } else {
            ip = run_slowly(frame, ip);
            continue;
        }

        if (!frame->caller)
            return result;
        rt->engine.frames_top = (char *)frame;
        frame = frame->caller;
        slots = frame->slots;
        ip = frame->call;
    called:
        ip = JS_IsException(result) ? throw_at(frame, ip, &SLOT(ip->a) + 1) : end_call(rt, slots, ip, result);
        free_dying(rt);
    }
}
