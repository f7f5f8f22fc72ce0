// A day's hours as [start, end] pairs, in minutes from its midnight. A night's end lies past DAY.

export const DAY = 24 * 60;

export function without(ranges, from, to) {
  const pieces = ranges.flatMap(([start, end]) => [[start, Math.min(end, from)], [Math.max(start, to), end]]);
  return pieces.filter(([start, end]) => start < end);
}

export function merged(ranges) {
  const joined = [];
  for (const [start, end] of ranges.toSorted((a, b) => a[0] - b[0])) {
    const last = joined.at(-1);
    if (last && start <= last[1]) last[1] = Math.max(last[1], end);
    else joined.push([start, end]);
  }
  // No span is longer than a day, so a longer run is split where the day's last minute begins.
  return joined.flatMap(([start, end]) => (end - start > DAY ? [[start, DAY - 1], [DAY - 1, end]] : [[start, end]]));
}

export function minutesWithin(ranges, from, to) {
  return merged(ranges).reduce((sum, [start, end]) => sum + Math.max(0, Math.min(end, to) - Math.max(start, from)), 0);
}

export function clock(minute) {
  const within = minute > DAY ? minute - DAY : minute;
  return [Math.floor(within / 60), within % 60].map((part) => String(part).padStart(2, "0")).join(":");
}

export function describe(ranges) {
  return ranges.map(([start, end]) => `${clock(start)}-${clock(end)}`).join(", ");
}
