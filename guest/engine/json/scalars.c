/* Reads strings and numbers. */

static const uint8_t *json_read_escape(const uint8_t *at, const uint8_t *end, uint16_t *unit)
{
    switch (at[1]) {
    case '"':
    case '\\':
    case '/': *unit = at[1]; return at + 2;
    case 'b': *unit = '\b'; return at + 2;
    case 'f': *unit = '\f'; return at + 2;
    case 'n': *unit = '\n'; return at + 2;
    case 'r': *unit = '\r'; return at + 2;
    case 't': *unit = '\t'; return at + 2;
    case 'u':
        if (end - at < 6 || (from_hex(at[2]) | from_hex(at[3]) | from_hex(at[4]) | from_hex(at[5])) < 0)
            return NULL;
        *unit = from_hex(at[2]) << 12 | from_hex(at[3]) << 8 | from_hex(at[4]) << 4 | from_hex(at[5]);
        return at + 6;
    default: return NULL;
    }
}

/* Decodes the inside of a string into at most as many UTF-16 units. Returns their count, or -1. */
static int json_decode(const uint8_t *at, const uint8_t *end, uint16_t *units, bool *wide)
{
    uint16_t *to = units;
    uint32_t seen = 0;
    while (at < end) {
        if (*at == '\\') {
            if (!(at = json_read_escape(at, end, to)))
                return -1;
            seen |= *to++;
        } else if (*at >= 0x80) {
            const uint8_t *lead = at;
            uint32_t c = utf8_decode_len(lead, end - lead, &at);
            if (at == lead + 1)
                return -1;
            seen |= c;
            if (c > 0xFFFF) {
                *to++ = get_hi_surrogate(c);
                c = get_lo_surrogate(c);
            }
            *to++ = c;
        } else {
            for (const uint8_t *plain_end = skip_plain_json(at, end); at < plain_end;)
                *to++ = *at++;
        }
    }
    *wide = seen > 0xFF;
    return to - units;
}

static no_inline const uint8_t *json_new_decoded_string(JSONParser *parser, const uint8_t *at, const uint8_t *end,
                                                        JSValue *value)
{
    uint16_t *units = js_malloc(parser->ctx, (end - at) * sizeof(uint16_t));
    if (!units)
        return json_threw(parser);
    bool wide;
    int count = json_decode(at, end, units, &wide);
    JSString *string = count < 0 ? NULL : js_alloc_string(parser->ctx, count, wide);
    if (string && wide) {
        copy_bytes(str16(string), units, count * sizeof(uint16_t));
    } else if (string) {
        uint8_t *to = str8(string);
        for (int i = 0; i < count; i++)
            to[i] = units[i];
        to[count] = '\0';
    }
    js_free(parser->ctx, units);
    if (!string)
        return count < 0 ? NULL : json_threw(parser);
    *value = JS_MKPTR(JS_TAG_STRING, string);
    return end + 1;
}

ALWAYS_INLINE const uint8_t *json_find_closing_quote(const uint8_t *at, const uint8_t *end)
{
    while (at < end) {
        if (end - at >= 16) {
            Bytes16 chunk = load16(at);
            uint32_t special = LANES((chunk < 0x20) | (chunk == '"') | (chunk == '\\'));
            at += ctz32(special | 1 << 16);
            if (!special)
                continue;
        }
        if (*at == '"')
            return at;
        if (*at < 0x20)
            break;
        at += *at == '\\' ? 2 : 1;
    }
    return NULL;
}

ALWAYS_INLINE const uint8_t *json_read_string(JSONParser *parser, const uint8_t *at, JSValue *value)
{
    const uint8_t *text = at + 1, *end = skip_plain_json(text, parser->end);
    bool plain = end < parser->end && *end == '"';
    if (!plain && !(end = json_find_closing_quote(end, parser->end)))
        return NULL;
    size_t length = end - text;

    JSONSharedString *shared = NULL;
    if (parser->shared && length <= JSON_SHARED_STRING_MAX) {
        /* The quotes make even the shortest string two bytes long. */
        uint64_t ends = length >= 8   ? get_u64(text) * 31 + get_u64(end - 8)
                        : length >= 4 ? get_u32(text) * 31ull + get_u32(end - 4)
                                      : get_u16(at) << 16 | get_u16(end - 1) << 8 | text[length / 2];
        shared = &parser->shared[(ends * 0x9E3779B97F4A7C15 >> 56) % JSON_SHARED_STRINGS];
        if (shared->text && shared->length == length && same_bytes(shared->text, text, length)) {
            *value = js_dup(shared->string);
            return end + 1;
        }
    }
    if (length > JS_STRING_LEN_MAX)
        return NULL;
    if (!plain) {
        if (!json_new_decoded_string(parser, text, end, value))
            return NULL;
    } else if (JS_IsException(*value = js_new_string8_len(parser->ctx, (const char *)text, length))) {
        return json_threw(parser);
    }
    if (shared) {
        if (shared->text)
            JS_FreeValue(parser->ctx, shared->string);
        *shared = (JSONSharedString){text, length, js_dup(*value)};
    }
    return end + 1;
}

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

ALWAYS_INLINE const uint8_t *json_read_number(JSONParser *parser, const uint8_t *at, JSValue *value)
{
    const uint8_t *end = parser->end, *digits = at + (*at == '-');
    if (end - digits > 1 && digits[0] == '0' && is_digit(digits[1]))
        return NULL;
    const uint8_t *after = read_short_decimal(at, end, value);
    return after && (after == end || (*after | 0x20) != 'e') ? after : json_read_long_number(parser, at, value);
}
