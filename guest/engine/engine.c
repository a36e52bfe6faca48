/* cordon's additions to QuickJS. They are compiled as the end of quickjs.c, and use its internals. */

#include "numbers.c"
#include "json_parse.c"
#include "json_write.c"

/* What the Rust side calls. */

JSValue cordon_parse_json(JSContext *ctx, const uint8_t *text, size_t length)
{
    return json_parse(ctx, text, length, true);
}

/* UTF-8 from malloc. NULL, with no script code run and no exception, unless the value is plain data. */
uint8_t *cordon_write_plain_json(JSContext *ctx, JSValueConst value, size_t *length)
{
    JSONWriter writer;
    if (!json_write_plain(&writer, ctx, value, 0))
        return NULL;
    *length = writer.at - writer.start;
    return writer.start;
}
