const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const precise = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const dateAndTime = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });

export const count = (value: number): string => compact.format(value);
export const megabytes = (bytes: number): string => `${precise.format(bytes / 2 ** 20)} MB`;
export const duration = (ms: number): string =>
  ms < 1000 ? `${precise.format(ms)} ms` : `${precise.format(ms / 1000)} s`;

export function moment(iso: string): string {
  const date = new Date(iso);
  return Number.isNaN(date.getTime()) ? iso : dateAndTime.format(date);
}

/** Characters that reorder or hide text are written as escapes, so that arguments cannot look like something else. */
export const json = (value: unknown): string =>
  JSON.stringify(value ?? null, null, 2).replace(/[\u200b\u200e\u200f\u202a-\u202e\u2060-\u2069\ufeff]/g, escaped);

const escaped = (character: string): string => `\\u${character.charCodeAt(0).toString(16)}`;
