// Numbers as people read them.

const format = (options) => new Intl.NumberFormat("en", options).format;
const whole = format({ maximumFractionDigits: 0 });
const tenths = format({ style: "percent", maximumFractionDigits: 1 });

export const ABSENT = "–";

// `width` is that of the value's interval, which the last digit shown must be well within.
export function number(value, width = 0) {
  if (value == null) return ABSENT;
  const size = Math.abs(value);
  if (size === 0) return "0";
  const magnitude = (of) => Math.floor(Math.log10(of));
  const plain = size < 1e12 && size >= 1e-4;
  const usual = plain ? Math.max(4, magnitude(size) + 1) : 3;
  const needed = width > size * 1e-12 ? magnitude(size) - magnitude(width) + 2 : 0;
  const digits = Math.max(usual, needed);
  const text = plain
    ? value.toLocaleString("en", { maximumSignificantDigits: digits })
    : value.toExponential(digits - 1);
  return text.replace(/^-/, "−");
}

export const count = (value, noun) =>
  noun ? `${whole(value)} ${noun}${value === 1 ? "" : "s"}` : whole(value);

export const percent = (share) => (share == null ? ABSENT : tenths(share).replace(/^-/, "−"));

export const rate = (perSecond) =>
  perSecond < 0.05 ? "idle" : `${number(+perSecond.toPrecision(2))}/s`;

export const range = (lower, upper) =>
  lower == null ? ABSENT : `${number(lower, upper - lower)} to ${number(upper, upper - lower)}`;
