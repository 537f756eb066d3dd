// One component's details. They are drawn by their shape, so that a later release's show too.

import { h } from './dom.js';
import { errorHistories, errorKinds } from './errors.js';
import { clock, duration, ranges, some, words } from './format.js';

const FIELDS_SHOWN = 40;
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
    const name = prefix + words(key.replace(/Seconds$/, ''));
    if (typeof value === 'object' && !Array.isArray(value)) {
      return fields(value, `${name} › `);
    }
    return [[name, key.endsWith('Seconds') ? duration(value) : describe(value)]];
  });
}

function describe(value) {
  if (Array.isArray(value)) return value.every(Number.isInteger) ? ranges(value) : some(value.map(describe), 20);
  if (typeof value === 'object') return `(${Object.values(value).map(describe).join(', ')})`;
  if (typeof value === 'boolean') return value ? 'yes' : 'no';
  return TIMESTAMP.test(value) ? clock(value) : value.toLocaleString();
}
