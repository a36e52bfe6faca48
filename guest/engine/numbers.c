/* Numbers of up to fifteen digits, to and from text. A double holds those exactly, so one division or multiplication
   does what takes dtoa.c big integers. */

static const double powers_of_ten[] = {1e0, 1e1, 1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                       1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};

/* Reads `-?digits(.digits)?` and returns its end, or NULL if that is not there or is too long. */
ALWAYS_INLINE const uint8_t *read_short_decimal(const uint8_t *at, const uint8_t *end, JSValue *value)
{
    bool negative = at < end && *at == '-';
    const uint8_t *first = at += negative;
    uint64_t digits = 0;
    for (; at < end && is_digit(*at); at++)
        digits = digits * 10 + (*at - '0');
    size_t whole = at - first, decimals = 0;
    if (at < end && *at == '.') {
        for (at++; at < end && is_digit(*at); at++, decimals++)
            digits = digits * 10 + (*at - '0');
        if (!decimals)
            return NULL;
    } else if (whole - 1 < 9 && !negative) {
        *value = js_int32(digits);
        return at;
    }
    if (!whole || whole + decimals > 15)
        return NULL;
    double magnitude = (int64_t)digits / powers_of_ten[decimals];
    *value = js_number(negative ? -magnitude : magnitude);
    return at;
}

/* Writes a number below 10^9 with up to six decimals as ToString does, in up to 18 bytes. Returns 0 for any other. */
static size_t write_short_decimal(char *text, double number)
{
    double magnitude = fabs(number), millionths = rint(magnitude * 1e6);
    if (!(magnitude < 1e9) || millionths / 1e6 != magnitude)
        return 0;
    char *at = text;
    if (number < 0)
        *at++ = '-';
    at += u32toa(at, (uint64_t)millionths / 1000000);
    uint32_t fraction = (uint64_t)millionths % 1000000;
    if (fraction)
        *at++ = '.';
    for (; fraction; fraction = fraction % 100000 * 10)
        *at++ = '0' + fraction / 100000;
    return at - text;
}
