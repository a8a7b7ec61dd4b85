// Numbers as people read them.

export function number(value, digits = 5) {
  if (!Number.isFinite(value)) return "–";
  const size = Math.abs(value);
  const text =
    size && (size >= 1e7 || size < 1e-4)
      ? value.toExponential(digits - 1).replace(/\.?0*e\+?/, "e")
      : (value + 0).toLocaleString("en", {
          maximumSignificantDigits: Math.max(digits, size.toFixed().length),
        });
  return text.replaceAll("-", "−");
}

export function tick(value) {
  const size = Math.abs(value);
  if (size < 1e4 || size >= 1e15) return number(value);
  return value
    .toLocaleString("en", { notation: "compact", maximumSignificantDigits: 5 })
    .replace("-", "−");
}

export const whole = (value) => value.toLocaleString("en");
export const count = (value, noun) => `${whole(value)} ${noun}${value === 1 ? "" : "s"}`;
