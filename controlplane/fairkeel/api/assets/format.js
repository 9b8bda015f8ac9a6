// Figures and lists, for people.

const plain = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const UNITS = [
  ["d", 86400],
  ["h", 3600],
  ["min", 60],
];

/** What is not known never looks like 0. */
export const number = (value) =>
  value === null ? "?" : (value < 100 ? plain : whole).format(value);

export const rate = (value) =>
  number(value && Math.max(Number(value.toFixed(value < 10 ? 1 : 0)), 0.1));

export const count = (value, one, many = `${one}s`) =>
  `${number(value)} ${value === 1 ? one : many}`;

export function duration(seconds) {
  const [unit, size] = UNITS.find(([, size]) => seconds >= 2 * size) ?? ["s", 1];
  return `${Math.round(seconds / size)} ${unit}`;
}

export function some(names, most = 3) {
  const rest = names.length - most;
  return names.slice(0, most).join(", ") + (rest > 0 ? ` and ${number(rest)} more` : "");
}

export const sum = (items, value = (it) => it) => items.reduce((all, it) => all + value(it), 0);
