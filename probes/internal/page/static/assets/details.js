// One component's details. They are drawn by their shape, so that a later release's show too.

import { h } from './dom.js';
import { errorHistories, errorKinds } from './errors.js';
import { clock, duration, ranges, some, words } from './format.js';
import { worstFirst } from './model.js';

const FIELDS_SHOWN = 40;
const BY_HOSTS_NAME = new Set(['routes', 'contexts']);
const TIMESTAMP = /^\d{4}-\d\d-\d\dT[\d:.]+(Z|[+-]\d\d:\d\d)$/;

export function details(component, view) {
  const histories = errorHistories(component, view.errors);
  const cleared = histories.length > 0 && !histories.some(({ kinds }) => kinds.some(({ ongoing }) => ongoing));
  const all = fields(component.details ?? {}, '')
    .map(([name, value]) => [cleared && name.endsWith('last error') ? `${name} (cleared)` : name, value]);
  return h('div.details', { 'data-path': component.path },
    component.message && h('p', component.message),
    h('dl', all.slice(0, FIELDS_SHOWN).map(([name, value]) => [h('dt', name), h('dd', value)])),
    all.length > FIELDS_SHOWN && h('p.quiet', 'The rest is in ', h('a', { href: 'report' }, 'the report'), '.'),
    histories.map((history) => [
      history.path !== component.path && h('h3', 'Errors of ', h('span.path', history.path)),
      errorKinds(`details:${component.path}:${history.path}`, history, view.now)]));
}

export function fields(object, prefix) {
  return Object.entries(object).flatMap(([key, value]) => {
    if (key === 'clocks' || value === null) return []; // the clocks have a panel
    if (BY_HOSTS_NAME.has(key)) return namedFields(value);
    const name = prefix + words(key.replace(/(Seconds|Bytes)$/, ''));
    if (typeof value === 'object' && !Array.isArray(value)) {
      return fields(value, `${name} › `);
    }
    return [[name, measure(key, value)]];
  });
}

// namedFields gives each route or context one line, the worst first, under its name as the host wrote it.
function namedFields(byName) {
  return worstFirst(Object.entries(byName).map(([name, { status = 'UP', ...rest }]) => ({ name, status, rest })))
    .map(({ name, status, rest: { reason, message, ...counts } }) => [name, [
      status !== 'UP' && `${status} ${reason}: ${message}`,
      fields(counts, '').map((field) => field.join(' ')).join(' · '),
    ].filter(Boolean).join(' ')]);
}

function measure(key, value) {
  if (key.endsWith('Seconds')) return duration(value);
  if (key.endsWith('Bytes')) return `${Math.round(value / 2 ** 20).toLocaleString()} MiB`;
  return key === 'failureShare' ? `${Math.round(100 * value)}%` : describe(value);
}

function describe(value) {
  if (Array.isArray(value)) return value.every(Number.isInteger) ? ranges(value) : some(value.map(describe), 20);
  if (typeof value === 'object') return `(${Object.values(value).map(describe).join(', ')})`;
  if (typeof value === 'boolean') return value ? 'yes' : 'no';
  return TIMESTAMP.test(value) ? clock(value) : value.toLocaleString();
}
