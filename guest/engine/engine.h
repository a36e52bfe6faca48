/* What the patches call. quickjs.c includes this after its types, and engine.c at its end. */

/* With 0, the stock code runs wherever there is a choice. That tells a fault of ours from one of QuickJS. */
#ifndef FAST_PATHS
#define FAST_PATHS 1
#endif
#define FAST_PATH                                                                                                      \
    if (!FAST_PATHS)                                                                                                   \
    return false

#include "pool.h"
#include "interpreter/instruction.h"

static bool start_engine(JSRuntime *rt);
static void stop_engine(JSRuntime *rt);
static bool leaves_variables(JSRuntime *rt, JSStackFrame *sf);

/* free.c and objects.c */
static void js_free_value_rt(JSRuntime *rt, JSValue value);
ALWAYS_INLINE JSObject *as_plain_array(JSContext *ctx, JSValueConst value);

/* shapes.c and strings.c */
static void forget_shapes(JSRuntime *rt);
ALWAYS_INLINE JSShape *empty_shape(JSContext *ctx, JSObject *prototype);
ALWAYS_INLINE bool define_quickly(JSContext *ctx, JSValueConst target, JSAtom atom, JSValue value, int flags);
ALWAYS_INLINE bool append_quickly(JSValueConst target, int64_t index, JSValue value, int flags);
ALWAYS_INLINE JSValue character(JSContext *ctx, uint8_t c);

/* promises.c */
static JSValue new_inner_capability(JSContext *ctx, JSValue resolvers[2], JSValueConst constructor);
static JSValue settle(JSContext *ctx, JSValueConst *resolvers, bool rejects, JSValueConst value);

/* regexp/last_match.c. A magic number is a group, or one of these. */
enum { MATCH_INPUT = -1, MATCH_LAST_GROUP = -2, MATCH_BEFORE = -3, MATCH_AFTER = -4 };
static JSValue get_last_match(JSContext *ctx, JSValueConst receiver, int magic);

/* regexp/cache.c */
static int search_text(JSContext *ctx, uint8_t **captures, JSString *program, JSString *text, int from);
static void note_compiled(JSRuntime *rt, JSValueConst source, int flags, JSValueConst program);

/* Each of these either does all that its caller would, and returns true with the caller's result, or does nothing. */

/* objects.c */
static bool create_species_quickly(JSContext *ctx, JSValueConst source, JSValueConst length, JSValue *result);
static bool start_iterating_quickly(JSContext *ctx, JSValue *sp, int *status);
static bool spread_quickly(JSContext *ctx, JSValue *sp, int *status);
static bool copy_properties_quickly(JSContext *ctx, JSValueConst target, JSObject *source, JSObject *excluded,
                                    int *status);
static bool from_entries_quickly(JSContext *ctx, JSValueConst iterable, JSValue *result);

/* dates.c */
static bool parse_date_quickly(JSContext *ctx, JSValue text, JSValue *result);
static bool split_time_quickly(int64_t time, double fields[8]);
static bool write_iso_date_quickly(JSContext *ctx, const double fields[8], JSValue *result);

/* sort.c */
static bool sort_quickly(JSContext *ctx, void *slots, size_t count, void *sort);

/* strings.c */
static bool split_quickly(JSContext *ctx, JSValueConst text, JSValueConst separator, JSValueConst limit,
                          JSValue *result);

/* numbers.c */
static bool format_number_quickly(JSContext *ctx, double number, int radix, int digits, int format, JSValue *result);
static bool parse_number_quickly(const char *text, const char **after, int radix, int flags, JSValue *result);

/* regexp/ */
static bool compile_quickly(JSContext *ctx, JSValueConst source, int flags, JSValue *result);
static bool exec_quickly(JSContext *ctx, JSValueConst regexp, JSValueConst text, JSValue *result);
static bool match_quickly(JSContext *ctx, JSValueConst regexp, JSValueConst text, JSValue *result);
static bool get_flags_quickly(JSContext *ctx, JSValueConst regexp, JSValue *result);
static bool test_quickly(JSContext *ctx, JSValueConst regexp, JSValueConst text, JSValue *result);
static bool split_by_regexp_quickly(JSContext *ctx, JSValueConst regexp, JSValueConst text, JSValueConst limit,
                                    JSValue *result);
static bool replace_quickly(JSContext *ctx, JSValueConst regexp, JSValueConst text, JSValueConst replacement,
                            JSValue *result);

/* json/. test262 is run without exact integers, since it holds JSON.stringify to the standard. */
#ifndef JSON_EXACT_INTEGERS
#define JSON_EXACT_INTEGERS 1
#endif

static inline bool json_needs_exponent(double number) { return JSON_EXACT_INTEGERS && fabs(number) > 0x1p53; }

static JSValue json_parse(JSContext *ctx, const uint8_t *text, size_t length, bool exact_integers);
static bool json_stringify_plain(JSContext *ctx, JSValueConst value, JSValueConst replacer, JSValueConst space,
                                 JSValue *result);
