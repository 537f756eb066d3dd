// One component's details. They are drawn by their shape, so that a later release's show too.

import { h } from './dom.js';
import { errorHistories, errorKinds } from './errors.js';
import { clock, duration, ranges, some, words } from './format.js';
import { worstFirst } from './model.js';
import { prose } from './prose.js';
import { stallName } from './stalls.js';

const FIELDS_SHOWN = 40;
const BY_HOSTS_NAME = new Set(['routes', 'contexts']);
const IN_A_PANEL = new Set(['clocks', 'chain', 'requestCycle']);
const OF_STALL_KINDS = new Set(['stalls', 'stalled', 'suspected', 'kind']);
// These names in the JSON are options, or words that only the manual explains.
const PLAIN_WORDS = new Map(Object.entries({
  heldBy: 'waiting for',
  trial: 'cause not known',
  putOff: 'restart delayed',
  restartsPutOff: 'restarts delayed',
  observeOnly: 'report only',
  failedTrials: 'restarts with no known cure',
  nextTrial: 'next restart',
  stallTimeout: 'limit on time without progress',
  maxInFlight: 'limit on commands in flight',
}));
const TIMESTAMP = /^\d{4}-\d\d-\d\dT[\d:.]+(Z|[+-]\d\d:\d\d)$/;

export function details(component, view) {
  const histories = errorHistories(component, view.errors);
  const cleared = histories.length > 0 && !histories.some(({ kinds }) => kinds.at(-1)?.ongoing);
  const all = fields(component.details ?? {}, '')
    .map(([name, value]) => [cleared && name.endsWith('last error') ? `${name} (cleared)` : name, value]);
  return h('div.details', { 'data-path': component.path },
    component.message && h('p', prose(component.message)),
    h('dl', all.slice(0, FIELDS_SHOWN).map(([name, value]) => [h('dt', name), h('dd', /error/.test(name) ? value : prose(value))])),
    all.length > FIELDS_SHOWN && h('p.quiet', 'The rest is in ', h('a', { href: 'report' }, 'the report'), '.'),
    histories.map((history) => [
      history.path !== component.path && h('h3', 'Errors of ', h('span.path', history.path)),
      errorKinds(`details:${component.path}:${history.path}`, history, view.now)]));
}

export function fields(object, prefix) {
  return Object.entries(object).flatMap(([key, value]) => {
    if (IN_A_PANEL.has(key) || value === null) return [];
    if (BY_HOSTS_NAME.has(key)) return namedFields(value);
    const stem = key.replace(/(Seconds|Bytes)$/, '');
    const name = prefix + (PLAIN_WORDS.get(stem) ?? words(stem));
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
  if (key === 'failureShare') return `${Math.round(100 * value)}%`;
  if (OF_STALL_KINDS.has(key)) return some([value].flat().map(stallName), 20);
  return key === 'by' ? PLAIN_WORDS.get(value) ?? value : describe(value);
}

function describe(value) {
  if (Array.isArray(value)) return value.every(Number.isInteger) ? ranges(value) : some(value.map(describe), 20);
  if (typeof value === 'object') return `(${Object.entries(value).map((entry) => measure(...entry)).join(', ')})`;
  if (typeof value === 'boolean') return value ? 'yes' : 'no';
  return TIMESTAMP.test(value) ? clock(value) : value?.toLocaleString() ?? 'none';
}
