// Numbers and times, as a person reads them. Times are epoch seconds, shown in the browser's zone.

export const seconds = (moment) => Date.parse(moment) / 1000;
export const count = (number) => number.toLocaleString("en");
export const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
export const score = (value) =>
  value == null ? "–" : value < 100 ? value.toFixed(1) : number(value, value * 10);

// With the digits that tell values apart across `span`.
export function number(value, span) {
  const size = Math.abs(value);
  if (size >= 1e12 || (size > 0 && size < 1e-5)) return value.toExponential(2);
  const decimals = 2 - Math.floor(Math.log10(span || size || 1));
  return String(Number(value.toFixed(Math.min(Math.max(decimals, 0), 12))));
}

export function duration(length) {
  const units = [
    [86400, "d"],
    [3600, "h"],
    [60, "min"],
  ];
  const [size, unit] = units.find(([size]) => length >= 1.5 * size) ?? [1, "s"];
  return `${Math.round(Math.max(length, 0) / size)} ${unit}`;
}

export function when(time, now) {
  const date = new Date(time * 1000);
  const isToday = date.toDateString() === new Date(now * 1000).toDateString();
  const year = Math.abs(now - time) > 300 * 86400 ? "numeric" : undefined;
  return isToday ? clock(time, true) : `${day(time, year)}, ${clock(time, true)}`;
}

export function clock(time, withSeconds) {
  const parts = { hour: "2-digit", minute: "2-digit", second: withSeconds ? "2-digit" : undefined };
  return new Date(time * 1000).toLocaleTimeString([], { ...parts, hourCycle: "h23" });
}

export function day(time, year) {
  return new Date(time * 1000).toLocaleDateString([], { day: "numeric", month: "short", year });
}
