/* Reads strings. A short one that was seen before is shared, which saves memory as well as time. */

#define JSON_SHARED_LENGTH_MAX 31
#define JSON_UNSHARED_MAX 256 /* the strings of a key that gets here are taken to be unique */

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
            uint32_t special = LANES(STOPS_JSON_STRING(chunk));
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

static no_inline const uint8_t *json_read_any_string(JSONParser *parser, const uint8_t *at, JSValue *value)
{
    const uint8_t *text = at + 1, *end = skip_plain_json(text, parser->end);
    bool plain = end < parser->end && *end == '"';
    if ((!plain && !(end = json_find_closing_quote(end, parser->end))) || end - text > JS_STRING_LEN_MAX)
        return NULL;
    if (!plain)
        return json_new_decoded_string(parser, text, end, value);
    *value = js_new_string8_len(parser->ctx, (const char *)text, end - text);
    return JS_IsException(*value) ? json_threw(parser) : end + 1;
}

ALWAYS_INLINE JSONSharedString *json_shared_slot(JSONParser *parser, const uint8_t *text, uint32_t length)
{
    /* From the opening quote, so that there is always a byte to keep. */
    uint64_t ends =
        length >= 8 ? get_u64(text) * 31 + get_u64(text + length - 8) : get_u64(text - 1) << (56 - 8 * length);
    return &parser->shared[(uint32_t)((ends ^ ends >> 29) * 0x9E3779B97F4A7C15 >> 48) & (parser->shared_count - 1)];
}

ALWAYS_INLINE const uint8_t *json_read_string(JSONParser *parser, const uint8_t *at, JSONKey *owner, JSValue *value)
{
    if (unlikely(at >= parser->window_end))
        return json_read_any_string(parser, at, value);
    const uint8_t *text = at + 1;
    uint64_t stops = 0, high = 0;
#pragma unroll
    for (int offset = 0; offset < 48 && !stops; offset += 16) {
        Bytes16 c = load16(text + offset);
        stops = (uint64_t)LANES(STOPS_JSON_STRING(c)) << offset;
        high |= (uint64_t)LANES(c > 0x7f) << offset;
    }
    uint32_t length = ctz64(stops | 1ull << 48);
    if (unlikely(text[length] != '"'))
        return json_read_any_string(parser, at, value);

    JSONSharedString *shared = NULL;
    if (parser->shared_count && owner->unshared < JSON_UNSHARED_MAX && length <= JSON_SHARED_LENGTH_MAX) {
        shared = json_shared_slot(parser, text, length);
        if (shared->length == length + 1 && common_prefix32(shared->text, text) >= length) {
            owner->unshared -= owner->unshared > 0;
            *value = js_dup(shared->string);
            return text + length + 1;
        }
    }
    if (high & ((1ull << length) - 1)) {
        if (!json_new_decoded_string(parser, text, text + length, value))
            return NULL;
    } else if (JS_IsException(*value = js_new_string8_len(parser->ctx, (const char *)text, length))) {
        return json_threw(parser);
    }
    if (shared) {
        owner->unshared++;
        if (shared->length)
            JS_FreeValue(parser->ctx, shared->string);
        *shared = (JSONSharedString){text, length + 1, js_dup(*value)};
    }
    return text + length + 1;
}
