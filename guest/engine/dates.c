/* Dates in their commonest years and form. For any other text, the prelude gives a parser that reads what Node does.
   The time zone is always UTC. */

/* Reads a byte, unless `before` is 0, and then two digits up to `most`. Past a failure `*at` is NULL. */
ALWAYS_INLINE int read_two_digits(const uint8_t **at, uint8_t before, int most)
{
    const uint8_t *digits = *at && (!before || **at == before) ? *at + !!before : NULL;
    int number = digits && is_digit(digits[0]) && is_digit(digits[1]) ? (digits[0] - '0') * 10 + digits[1] - '0' : 100;
    *at = number <= most ? digits + 2 : NULL;
    return number;
}

/* `2026-06-12`, then perhaps `T08:30`, `:15`, `.250` and `Z` or `+08:00`. A space may stand for the T. */
static bool read_iso_date(const uint8_t *at, const uint8_t *end, double *time)
{
    int year = read_two_digits(&at, 0, 99) * 100;
    year += read_two_digits(&at, 0, 99);
    int month = read_two_digits(&at, '-', 12), day = read_two_digits(&at, '-', 31), minutes = 0, ms = 0;
    if (!at || year < 1000 || !month || !day)
        return false;
    if (*at == 'T' || *at == ' ') {
        minutes = read_two_digits(&at, *at, 23) * 60;
        minutes += read_two_digits(&at, ':', 59);
        if (at && *at == ':') {
            ms = read_two_digits(&at, ':', 59) * 1000;
            if (at && *at == '.' && is_digit(at[1]))
                for (int place = (at++, 100); is_digit(*at); place /= 10)
                    ms += (*at++ - '0') * place;
        }
        if (at && *at == 'Z') {
            at++;
        } else if (at && (*at == '+' || *at == '-')) {
            int sign = *at == '+' ? 1 : -1, offset = read_two_digits(&at, *at, 23) * 60;
            minutes -= sign * (offset + read_two_digits(&at, ':', 59));
        }
    }
    /* A year that starts in March has its leap day last, and 153 days in every five months. */
    year -= month < 3;
    int days = year * 365 + year / 4 - year / 100 + year / 400 + ((month + 9) % 12 * 153 + 2) / 5 + day - 719469;
    *time = ((int64_t)days * 1440 + minutes) * 60000 + ms;
    return at == end;
}

/* It takes the string if it returns true. */
static bool parse_date_quickly(JSContext *ctx, JSValue text, JSValue *result)
{
    JSString *string = JS_VALUE_GET_STRING(text);
    JSObject *parser = ctx->rt->engine.date_parser;
    double time;
    if (!parser)
        return false;
    /* Only such a string ends with a NUL, at which any reading stops. */
    bool is_terminated = !string->is_wide_char && string->kind == JS_STRING_KIND_NORMAL;
    if (is_terminated && read_iso_date(str8(string), str8(string) + string->len, &time))
        *result = js_float64(time);
    else
        *result = JS_Call(ctx, JS_MKPTR(JS_TAG_OBJECT, parser), JS_UNDEFINED, 1, vc(&text));
    JS_FreeValue(ctx, text);
    return true;
}

/* From the year to the weekday, as get_date_fields has them, for the years from 1970 to 9999. */
static bool split_time_quickly(int64_t time, double fields[8])
{
    FAST_PATH;
    if (time < 0 || time >= 253402300800000)
        return false;
    uint32_t days = (uint64_t)time / 86400000, ms = time - (int64_t)days * 86400000;
    /* Years start in March, as above. Counted in quarters of a day, centuries are all as long, and so are their years.
     */
    uint32_t quarters = (days + 719468) * 4 + 3, in_century = quarters % 146097 | 3;
    uint32_t day_of_year = in_century % 1461 / 4, month = (day_of_year * 5 + 2) / 153;
    fields[0] = quarters / 146097 * 100 + in_century / 1461 + (month >= 10);
    fields[1] = (month + 2) % 12;
    fields[2] = day_of_year - (month * 153 + 2) / 5 + 1;
    fields[3] = ms / 3600000;
    fields[4] = ms / 60000 % 60;
    fields[5] = ms / 1000 % 60;
    fields[6] = ms % 1000;
    fields[7] = (days + 4) % 7;
    return true;
}

static bool write_iso_date_quickly(JSContext *ctx, const double fields[8], JSValue *result)
{
    FAST_PATH;
    if (fields[0] < 0 || fields[0] > 9999)
        return false;
    char text[] = "0000-00-00T00:00:00.000Z";
    static const uint8_t last_digits[] = {3, 6, 9, 12, 15, 18, 22};
    for (int i = 0; i < countof(last_digits); i++)
        for (uint32_t number = fields[i] + (i == 1), at = last_digits[i]; number; number /= 10)
            text[at--] += number % 10;
    *result = js_new_string8_len(ctx, text, sizeof text - 1);
    return true;
}
