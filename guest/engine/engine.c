/* cordon's additions to QuickJS. They are compiled as the end of quickjs.c, and use its internals. */

#include "numbers.c"
#include "shapes.c"
#include "objects.c"
#include "clone.c"
#include "closures.c"
#include "free.c"
#include "dates.c"
#include "promises.c"
#include "sort.c"
#include "strings.c"

#include "regexp/pattern.h"
#include "regexp/last_match.c"
#include "regexp/cache.c"
#include "regexp/methods.c"

#include "json/parser.h"
#include "json/strings.c"
#include "json/scalars.c"
#include "json/keys.c"
#include "json/parse.c"
#include "json/write.c"

#include "interpreter/decode.c"
#include "interpreter/simplify.c"
#include "interpreter/rules.c"
#include "interpreter/aliases.c"
#include "interpreter/translate.c"
#include "interpreter/function.c"
#include "interpreter/values.c"
#include "interpreter/properties.c"
#include "interpreter/elements.c"
#include "interpreter/literals.c"
#include "interpreter/calls.c"
#include "interpreter/slow_paths.c"
#include "interpreter/loop.c"
#include "interpreter/interpret.c"

static bool start_engine(JSRuntime *rt) { return allocate_frames(rt) && name_regexp_flags(rt); }

static void stop_engine(JSRuntime *rt)
{
    forget_characters(rt);
    forget_match(rt);
    for (int i = 0; i < HOT_PATTERNS; i++)
        forget_pattern(rt, &rt->engine.patterns[i]);
    for (int i = 0; i < COMPILED_PATTERNS; i++)
        forget_compiled(rt, &rt->engine.compiled[i]);
    for (int i = 0; i < REGEXP_FLAGS; i++)
        JS_FreeAtomRT(rt, rt->engine.regexp_flags[i]);
    js_free_rt(rt, rt->engine.frames);
}

/* The instance is thrown away when the script ends, so its variables need no freeing, unless memory could be short. */
static bool leaves_variables(JSRuntime *rt, JSStackFrame *sf)
{
    return JS_VALUE_GET_PTR(sf->cur_func) == rt->engine.script && rt->malloc_state.malloc_size < rt->malloc_ceiling / 4;
}

/* What the Rust side calls. */

void cordon_mark_script(JSContext *ctx, JSValueConst function)
{
    ctx->rt->engine.script = JS_VALUE_GET_PTR(js_dup(function));
}

void cordon_set_date_parser(JSContext *ctx, JSValueConst function)
{
    ctx->rt->engine.date_parser = JS_VALUE_GET_OBJ(js_dup(function));
}

JSValue cordon_parse_json(JSContext *ctx, const uint8_t *text, size_t length)
{
    return json_parse(ctx, text, length, true);
}

/* JS_UNDEFINED, with no script code run, unless the value is plain data. */
JSValue cordon_clone_plain(JSContext *ctx, JSValueConst value) { return clone_plain(ctx, value); }

/* UTF-8 from malloc. NULL, with no script code run and no exception, unless the value is plain data. */
uint8_t *cordon_write_plain_json(JSContext *ctx, JSValueConst value, size_t *length)
{
    JSONWriter writer;
    if (!json_write_plain(&writer, ctx, value, 0))
        return NULL;
    *length = writer.at - writer.start;
    return writer.start;
}
