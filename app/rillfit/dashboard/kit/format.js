// Numbers as people read them.

const format = (options) => new Intl.NumberFormat("en", options).format;
const whole = format({ maximumFractionDigits: 0 });
const short = format({ maximumSignificantDigits: 4 });
const tenths = format({ style: "percent", maximumFractionDigits: 1 });

export const ABSENT = "–";

export function number(value) {
  if (value == null) return ABSENT;
  const size = Math.abs(value);
  if (size === 0) return "0";
  const text =
    size >= 1e12 || size < 1e-4
      ? value.toExponential(2)
      : size >= 1e3
        ? whole(value)
        : short(value);
  return text.replace(/^-/, "−");
}

export const count = (value, noun) =>
  noun ? `${whole(value)} ${noun}${value === 1 ? "" : "s"}` : whole(value);

export const percent = (share) => (share == null ? ABSENT : tenths(share));

export const rate = (perSecond) =>
  perSecond < 0.05 ? "idle" : `${number(+perSecond.toPrecision(2))}/s`;

export const range = (lower, upper) =>
  lower == null ? ABSENT : `${number(lower)} to ${number(upper)}`;
