/* What the patches call. quickjs.c includes this after its types, and engine.c at its end. */

#include "bytes.h"

/* test262 is run with this off, since it holds JSON.stringify to the standard. */
#ifndef JSON_EXACT_INTEGERS
#define JSON_EXACT_INTEGERS 1
#endif

static inline bool json_needs_exponent(double number) { return JSON_EXACT_INTEGERS && fabs(number) > 0x1p53; }

static JSValue json_parse(JSContext *ctx, const uint8_t *text, size_t length, bool exact_integers);
static bool json_stringify_plain(JSContext *ctx, JSValueConst value, JSValueConst replacer, JSValueConst space,
                                 JSValue *result);
