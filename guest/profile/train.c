/* Runs the body of an async function from stdin. The global `source` holds its text, to exercise the parser with. */

#include <stdio.h>
#include <string.h>

#include "quickjs.h"

int main(void)
{
    static char source[1 << 20] = "(async () => {";
    size_t length = strlen(source);
    length += fread(source + length, 1, sizeof source / 2, stdin);
    length += sprintf(source + length, "})()");
    JSRuntime *rt = JS_NewRuntime();
    JSContext *ctx = JS_NewContext(rt), *job_context;
    JS_SetGCThreshold(rt, 32 << 20);
    JS_SetPropertyStr(ctx, JS_GetGlobalObject(ctx), "source", JS_NewStringLen(ctx, source, length));

    JSValue ended = JS_Eval(ctx, source, length, "train.js", JS_EVAL_TYPE_GLOBAL);
    while (JS_ExecutePendingJob(rt, &job_context) > 0)
        ;
    if (JS_PromiseState(ctx, ended) == JS_PROMISE_FULFILLED)
        return 0;
    fprintf(stderr, "%s\n",
            JS_ToCString(ctx, JS_IsException(ended) ? JS_GetException(ctx) : JS_PromiseResult(ctx, ended)));
    return 1;
}
