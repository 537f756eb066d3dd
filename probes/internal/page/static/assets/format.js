// Numbers, times and lists, as a person reads them.

const UNITS = [['d', 86400], ['h', 3600], ['m', 60], ['s', 1]];

// duration gives seconds in at most two units, such as "3m 20s".
export function duration(seconds) {
  if (seconds < 1) return seconds < 0.1 ? '0s' : `${Math.floor(seconds * 10) / 10}s`;
  const first = UNITS.findIndex(([, size]) => seconds >= size);
  let left = seconds;
  return UNITS.slice(first, first + 2).flatMap(([unit, size]) => {
    const whole = Math.floor(left / size);
    left -= whole * size;
    return whole ? [whole + unit] : [];
  }).join(' ');
}

// age is the time from an RFC 3339 moment to now, which is in milliseconds by the node's clock.
export function age(moment, now) {
  const then = Date.parse(moment);
  return then > 0 ? duration(Math.floor((now - then) / 1000)) : '';
}

// lengthOf is the time between two moments, which are in milliseconds.
export function lengthOf(from, to) {
  return to - from < 100 ? '<0.1s' : duration((to - from) / 1000);
}

// clock gives the time of day, with the date unless it is today's.
export function clock(moment) {
  const date = new Date(moment);
  const time = date.toLocaleTimeString([], { hourCycle: 'h23', timeStyle: 'medium' });
  if (date.toDateString() === new Date().toDateString()) return time;
  return `${date.toLocaleDateString([], { dateStyle: 'medium' })} ${time}`;
}

export function count(n, noun) {
  return `${n.toLocaleString()} ${noun}${n === 1 ? '' : 's'}`;
}

// ranges gives sorted integers as "0–3, 7", and no more than a few lines of them.
export function ranges(numbers) {
  const runs = [];
  for (const n of numbers) {
    const last = runs.at(-1);
    if (last?.to === n - 1) last.to = n;
    else runs.push({ from: n, to: n });
  }
  return some(runs.map(({ from, to }) => (from === to ? from : `${from}–${to}`)), 48);
}

// partitionsIn names sorted partitions, as in "partitions 0–3, 7".
export function partitionsIn(numbers) {
  if (numbers.length === 0) return 'no partition';
  return `${numbers.length === 1 ? 'partition' : 'partitions'} ${ranges(numbers)}`;
}

// some joins the first items of a list, and counts the rest.
export function some(items, limit) {
  if (items.length === 0) return 'none';
  const head = items.slice(0, limit).join(', ');
  return items.length > limit ? `${head} and ${(items.length - limit).toLocaleString()} more` : head;
}

// words turns a code such as "lastSuccess" or "falling_behind" into plain words.
export function words(code) {
  return code.replace(/([a-z])([A-Z])/g, '$1 $2').replaceAll('_', ' ').toLowerCase();
}
