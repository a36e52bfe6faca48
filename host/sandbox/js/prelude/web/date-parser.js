// Reads a date from text. The standard defines only the ISO form; the rest follows what Node accepts.

const { UTC } = Date;

const ISO =
  /^(\d{4}|[+-]\d{6})(?:-(\d\d)(?:-(\d\d))?)?(?:T(\d\d):(\d\d)(?::(\d\d)(?:\.(\d+))?)?(?:Z|([+-])([01]\d|2[0-3]):?([0-5]\d))?)?$/i;
/** A comment in parentheses, a number, a word or a sign. Other characters only separate them. */
const TOKEN = /\([^)]*\)?|(\d+)(:|\.\d+|-)?|((?:[A-Za-z]|[^\s -~])+)|([+-])(\d*)(:\d*)?/y;

const MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
const ZONE_HOURS = new Map(
  Object.entries({
    z: 0,
    ut: 0,
    utc: 0,
    gmt: 0,
    edt: -4,
    est: -5,
    cdt: -5,
    cst: -6,
    mdt: -6,
    mst: -7,
    pdt: -7,
    pst: -8,
  }),
);

/**
 * Milliseconds since 1970, or `NaN`.
 * @param {string} text
 */
export function parseDate(text) {
  const iso = ISO.exec(text);
  // What follows the day in `2026-06-12-08:30` is a zone, and must not be read as a time.
  if (!iso) return /^\d{4}-\d\d-\d\d-\d\d:/.test(text) ? NaN : parseLoosely(text);
  const [, year, month = 1, day = 1, hour = 0, minute = 0, second = 0, fraction = "", sign, zoneHour, zoneMinute] = iso;
  if (year === "-000000") return NaN;
  const offset = sign ? Number(`${sign}1`) * (Number(zoneHour) * 60 + Number(zoneMinute)) : 0;
  return instant([year, month, day].map(Number), [hour, minute, second, millisecondsOf(fraction)].map(Number), offset);
}

/** @param {string} digits Those after the point. */
const millisecondsOf = (digits) => Number(digits.padEnd(3, "0").slice(0, 3));

/**
 * @param {number[]} date
 * @param {number[]} time
 * @param {number} offsetMinutes
 */
function instant([year, month, day], [hour = 0, minute = 0, second = 0, millisecond = 0], offsetMinutes) {
  const endOfDay = hour === 24 && minute + second + millisecond === 0;
  if (!(month >= 1 && month <= 12 && day >= 1 && day <= 31) || (hour > 23 && !endOfDay) || minute > 59 || second > 59) {
    return NaN;
  }
  // `UTC` reads the years 0 to 99 as 19xx. The calendar repeats every 400 years, which are 146,097 days.
  const shifted = year >= 0 && year < 100;
  return UTC(
    shifted ? year + 400 : year,
    month - 1,
    shifted ? day - 146097 : day,
    hour,
    minute - offsetMinutes,
    second,
    millisecond,
  );
}

/** @param {string} text */
function parseLoosely(text) {
  /** @type {number[]} */
  const date = [];
  /** @type {number[]} */
  const time = [];
  /** @type {number | undefined} */
  let namedMonth, offset, meridiem;
  let inTime = false;
  let sawNumber = false;

  for (let at = 0; at < text.length;) {
    TOKEN.lastIndex = at;
    const [token, digits, after = "", word, sign, zoneDigits, zoneMinutes] = TOKEN.exec(text) ?? [text[at]];
    at += token.length;
    if (digits) {
      const fraction = after.startsWith(".");
      const inTheTime = inTime || after === ":";
      (inTheTime ? time : date).push(Number(digits));
      if (inTime && fraction) time.push(millisecondsOf(after.slice(1)));
      // Only a fraction of a second belongs to its number, and a dash after a time starts its zone.
      else if (fraction || (inTime && after === "-")) at -= after.length;
      inTime = after === ":";
      sawNumber = true;
    } else if (word) {
      const name = word.toLowerCase();
      const month = MONTHS.indexOf(name.slice(0, 3));
      const zone = ZONE_HOURS.get(name);
      if ((name === "am" || name === "pm") && time.length > 0) meridiem = name === "am" ? 0 : 12;
      else if (month >= 0) namedMonth = month + 1;
      else if (zone !== undefined && sawNumber) offset = zone * 60;
      else if (sawNumber || /\d/.test(text[at] ?? "")) return NaN;
      if (month >= 0 && text[at] === "-") at++;
    } else if (sign && (offset === 0 || time.length > 0)) {
      const hoursOnly = zoneMinutes !== undefined || zoneDigits.length <= 2;
      if (!hoursOnly && zoneDigits.length > 4) return NaN;
      const hours = Number(hoursOnly ? zoneDigits : zoneDigits.slice(0, -2));
      const minutes = Number(hoursOnly ? (zoneMinutes?.slice(1) ?? 0) : zoneDigits.slice(-2));
      offset = Number(`${sign}1`) * (hours * 60 + minutes);
    } else if (sign) {
      if (sawNumber) return NaN;
      at -= token.length - 1;
    }
  }

  if (date.length === 0 || date.length > 3 || time.length > 4) return NaN;
  if (meridiem !== undefined) {
    if (time[0] > 12) return NaN;
    time[0] = (time[0] % 12) + meridiem;
  }
  return instant(yearMonthDay(date, namedMonth, /^\d{4}-\d\d-\d\d/.test(text)), time, offset ?? 0);
}

/**
 * Tells the numbers of a date apart: the year is first if it cannot be a day, and otherwise last.
 * @param {number[]} numbers
 * @param {number | undefined} namedMonth
 * @param {boolean} fullYear
 */
function yearMonthDay([first, second = 1, third = 1], namedMonth, fullYear) {
  const yearFirst = fullYear || first < 1 || first > 31;
  const [year, month, day] = namedMonth
    ? [yearFirst ? first : second, namedMonth, yearFirst ? second : first]
    : yearFirst
      ? [first, second, third]
      : [third, first, second];
  return [year < 100 && !fullYear ? year + (year < 50 ? 2000 : 1900) : year, month, day];
}
