// Snippets that cross each locale with many sets of options.

const LOCALES = (process.env.LOCALES ?? "en-US zh-CN en-GB en-CA de-DE fr-FR ja-JP sv-SE").split(" ");

/** Every combination of the values. `undefined` leaves an option out. */
const cross = (choices) =>
  Object.entries(choices).reduce(
    (sets, [name, values]) => sets.flatMap((set) => values.map((value) => ({ ...set, [name]: value }))),
    [{}],
  );

const _ = undefined;
const DIGITS = ["numeric", "2-digit"];
const WIDTHS = ["narrow", "short", "long"];
const STYLES = [_, "full", "long", "medium", "short"];
const ZONES = [
  "UTC",
  "Asia/Shanghai",
  "America/New_York",
  "Europe/Berlin",
  "Asia/Tokyo",
  "America/Los_Angeles",
  "Australia/Sydney",
  "Asia/Kolkata",
  "+05:45",
];

const DATES = {
  days: cross({
    weekday: [_, "short", "long"],
    year: [_, ...DIGITS],
    month: [_, ...DIGITS, ...WIDTHS],
    day: [_, ...DIGITS],
  }),
  times: cross({ hour: [_, ...DIGITS], minute: [_, ...DIGITS], second: [_, "2-digit"], hour12: [_, true, false] }),
  both: cross({
    weekday: [_, "short", "long"],
    year: [_, "numeric"],
    month: [_, "2-digit", "short", "long"],
    day: [_, "numeric"],
    hour: DIGITS,
    minute: ["2-digit"],
  }),
  styles: cross({ dateStyle: STYLES, timeStyle: STYLES, hour12: [_, true, false] }),
  cycles: cross({ hourCycle: ["h11", "h12", "h23", "h24"], hour: DIGITS, minute: [_, "numeric"] }),
  fractions: cross({
    fractionalSecondDigits: [1, 3],
    hour: [_, "numeric"],
    minute: ["numeric"],
    second: [_, "numeric"],
  }),
  periods: cross({ dayPeriod: WIDTHS, hour: [_, "numeric"], hour12: [_, true] }),
  eras: cross({ era: WIDTHS, year: [_, "numeric"], month: [_, "long"] }),
  zoned: cross({
    timeZone: ["Asia/Shanghai"],
    timeZoneName: ["short", "long"],
    month: [_, "short"],
    hour: [_, "2-digit"],
    minute: [_, "2-digit"],
    second: [_, "2-digit"],
  }),
};

// ICU4X has a later CLDR release than Node, and it changes London's generic name and its short name in Swedish.
const ZONE_NAMES = [
  ...cross({ timeZone: [...ZONES, "Europe/London"], timeZoneName: ["short", "long", "shortOffset", "longOffset"] }),
  ...cross({ timeZone: ZONES, timeZoneName: ["shortGeneric", "longGeneric"] }),
];

const NUMBERS = {
  digits: cross({
    minimumFractionDigits: [_, 0, 2],
    maximumFractionDigits: [_, 2, 5],
    minimumIntegerDigits: [_, 5],
    useGrouping: [_, false, "min2"],
  }),
  significant: cross({
    maximumSignificantDigits: [1, 3],
    maximumFractionDigits: [1],
    roundingPriority: [_, "morePrecision", "lessPrecision"],
  }),
  rounding: cross({
    roundingMode: ["ceil", "floor", "expand", "trunc", "halfEven", "halfFloor"],
    maximumFractionDigits: [0, 2],
  }),
  signs: cross({
    style: [_, "percent", "currency"],
    currency: ["USD"],
    currencySign: [_, "accounting"],
    signDisplay: [_, "always", "never", "exceptZero", "negative"],
  }),
  currencies: cross({
    style: ["currency"],
    currency: ["USD", "CNY", "EUR", "JPY", "GBP", "CHF", "KWD", "HKD"],
    currencyDisplay: [_, "narrowSymbol", "code", "name"],
  }),
  notations: cross({
    notation: ["compact", "scientific", "engineering"],
    compactDisplay: [_, "long"],
    style: [_, "currency"],
    currency: ["USD"],
    maximumFractionDigits: [_, 1],
  }),
  units: cross({
    style: ["unit"],
    unit: ["megabyte", "celsius", "kilometer-per-hour", "percent", "day", "gram-per-liter", "byte-per-acre"],
    unitDisplay: WIDTHS,
  }),
};

const WORDS =
  "a A á b B ä Z z ö o ø å ß ss a1 a10 a2 _x -x a-b ab 上海 北京 广州 重庆 あ ア か 東京 côte coté Ærø".split(" ");
const UNITS = ["second", "minute", "hour", "day", "week", "month", "quarter", "year"];

export function intlMatrix() {
  const json = JSON.stringify;
  return LOCALES.flatMap((locale) => {
    const snippet = (name, service, sets, use) =>
      `/* ${name} ${locale} */ ${json(sets)}.map((o) => { const f = new Intl.${service}("${locale}", o); return [o, ${use}] })`;
    const dates = `[1767582189045, 1781283900000, 1781222400000].map(f.format), f.formatToParts(0).map((p) => p.type).join()`;
    const numbers = `[0, -0.004, 1, 2.5, -1234.567, 99950, 123456789.125, 1e15].map(f.format), f.formatToParts(-12345.6).map((p) => p.type).join()`;
    return [
      ...Object.entries(DATES).map(([name, sets]) => snippet(`date ${name}`, "DateTimeFormat", sets, dates)),
      ...(locale !== "sv-SE" ? [snippet("date zones", "DateTimeFormat", ZONE_NAMES, dates)] : []),
      ...Object.entries(NUMBERS).map(([name, sets]) => snippet(`number ${name}`, "NumberFormat", sets, numbers)),
      snippet(
        "collation",
        "Collator",
        cross({
          sensitivity: [_, "base", "accent", "case"],
          numeric: [_, true],
          caseFirst: [_, "upper"],
          ignorePunctuation: [_, true],
        }),
        `${json(WORDS)}.sort(f.compare).join()`,
      ),
      snippet(
        "plurals",
        "PluralRules",
        cross({ type: [_, "ordinal"], minimumFractionDigits: [_, 1] }),
        `[0, 1, 1.5, 2, 3, 11, 21, 22, 1e6].map((n) => f.select(n))`,
      ),
      snippet(
        "lists",
        "ListFormat",
        cross({ type: [_, "disjunction", "unit"], style: WIDTHS }),
        `[[], ["a"], ["a", "b"], ["a", "b", "c", "d"]].map((items) => f.format(items))`,
      ),
      ...UNITS.map((unit) =>
        snippet(
          `relative ${unit}`,
          "RelativeTimeFormat",
          cross({ style: WIDTHS, numeric: [_, "auto"] }),
          `[-2, -1, 0, 1, 1.5, 1234].map((n) => f.format(n, "${unit}"))`,
        ),
      ),
    ];
  });
}
