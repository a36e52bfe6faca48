/* Reads numbers, `true`, `false` and `null`. */

static const uint8_t *json_skip_digits(const uint8_t *at, const uint8_t *end)
{
    const uint8_t *first = at;
    while (at < end && is_digit(*at))
        at++;
    return at > first ? at : NULL;
}

static no_inline const uint8_t *json_read_long_number(JSONParser *parser, const uint8_t *text, JSValue *value)
{
    const uint8_t *end = parser->end, *digits = text + (*text == '-');
    const uint8_t *whole_end = json_skip_digits(digits, end), *at = whole_end;
    if (at && at < end && *at == '.')
        at = json_skip_digits(at + 1, end);
    if (at && end - at > 1 && (*at | 0x20) == 'e')
        at = json_skip_digits(at + 1 + (at[1] == '+' || at[1] == '-'), end);
    if (!at)
        return NULL;

    char *terminated = js_strndup(parser->ctx, (const char *)text, at - text);
    if (!terminated)
        return json_threw(parser);
    bool beyond_doubles = at - digits > 16 || (at - digits == 16 && memcmp(digits, "9007199254740992", 16) > 0);
    if (parser->exact_integers && at == whole_end && beyond_doubles)
        *value = js_atof(parser->ctx, terminated, NULL, 10, ATOD_TYPE_BIG_INT);
    else
        *value = js_number(strtod(terminated, NULL));
    js_free(parser->ctx, terminated);
    return JS_IsException(*value) ? json_threw(parser) : at;
}

static no_inline const uint8_t *json_read_any_number(JSONParser *parser, const uint8_t *at, JSValue *value)
{
    const uint8_t *end = parser->end, *digits = at + (*at == '-');
    if (end - digits > 1 && digits[0] == '0' && is_digit(digits[1]))
        return NULL;
    const uint8_t *after = read_short_decimal(at, end, value);
    return after && (after == end || (*after | 0x20) != 'e') ? after : json_read_long_number(parser, at, value);
}

/* A whole number of up to seven digits is converted in one word: in pairs, then in fours, then all. */
ALWAYS_INLINE const uint8_t *json_read_number(JSONParser *parser, const uint8_t *at, JSValue *value)
{
    if (likely(at < parser->window_end)) {
        Bytes16 c = load16(at);
        uint32_t length = ctz32(LANES(c - '0' > 9) | 1 << 8);
        if (length - 1 < 7 && at[length] != '.' && (at[length] | 0x20) != 'e' && (*at != '0' || length == 1)) {
            uint64_t digits = get_u64(at) << (64 - 8 * length) & 0x0F0F0F0F0F0F0F0F;
            digits = digits * (10 << 8 | 1) >> 8 & 0x00FF00FF00FF00FF;
            digits = digits * (100 << 16 | 1) >> 16 & 0x0000FFFF0000FFFF;
            *value = js_int32(digits * (10000ull << 32 | 1) >> 32);
            return at + length;
        }
    }
    return json_read_any_number(parser, at, value);
}

ALWAYS_INLINE const uint8_t *json_read_word(const uint8_t *at, const uint8_t *end, JSValue *value)
{
    if (end - at >= 4 && get_u32(at) == get_u32((const uint8_t *)"null"))
        return *value = JS_NULL, at + 4;
    if (end - at >= 4 && get_u32(at) == get_u32((const uint8_t *)"true"))
        return *value = JS_TRUE, at + 4;
    if (end - at >= 5 && *at == 'f' && get_u32(at + 1) == get_u32((const uint8_t *)"alse"))
        return *value = JS_FALSE, at + 5;
    return NULL;
}
