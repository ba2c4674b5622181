// Numbers and times as people read them.

const rewards = new Intl.NumberFormat("en", { maximumFractionDigits: 3, maximumSignificantDigits: 3, roundingPriority: "morePrecision", signDisplay: "negative" });
const counts = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });

export const number = (n) => rewards.format(n).replace("-", "−");

export const count = (n) => counts.format(n);

const shares = new Intl.NumberFormat("en", { style: "percent", maximumFractionDigits: 1, maximumSignificantDigits: 1, roundingPriority: "morePrecision" });

export const percent = (share) => shares.format(share);

export const plural = (n, noun) => `${count(n)} ${noun}${n === 1 ? "" : "s"}`;

export const duration = (seconds) => (seconds < 120 ? `${Math.floor(seconds)} s` : `${Math.floor(seconds / 60)} min`);

/** Gives the time of day, and the date unless it is today. */
export function moment(time) {
  const date = new Date(time);
  const clock = date.toLocaleTimeString("en-GB");
  return date.toDateString() === new Date().toDateString() ? clock : `${date.toLocaleDateString("en", { month: "short", day: "numeric" })}, ${clock}`;
}

export const clip = (text, limit) => (text.length > limit ? `${text.slice(0, limit)}…` : text);
