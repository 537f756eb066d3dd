// A component's errors by kind: the ongoing ones first, then those that cleared last.

import { limited } from './choices.js';
import { h } from './dom.js';
import { age, clock, count } from './format.js';

export const NOTICED_WITHIN_MS = 2_000; // two ticks, from an error to its status

// errorHistories are a component's own, and those of what it stands for in the tree.
export function errorHistories({ path, kind, details }, errors) {
  const store = details?.leaseStore?.lastError && details.leaseStore.name;
  return [
    errors.get(path),
    store && (errors.get(`leaseStores/${store}`) ?? errors.get(`stores/${store}`)),
    kind === 'liveness' && [...errors.values()].filter((history) => /^(pools|dispatchers)\//.test(history.path)),
  ].flat().filter(Boolean);
}

// errorDuring is the text of a component's latest error between two moments, if the node still has one.
export function errorDuring(component, errors, from, to) {
  const isDuring = (at) => Date.parse(at) >= from - NOTICED_WITHIN_MS && Date.parse(at) <= to;
  return errorHistories(component, errors).map((history) => {
    const entry = history.errors.findLast(({ at }) => isDuring(at));
    const kind = history.kinds.findLast(({ times }) => times.some(isDuring));
    // In a flood an entry has only a note, which its kind's text does not start.
    return (entry && history.kinds.some(({ message }) => entry.message.startsWith(message)) ? entry : kind)?.message;
  }).find(Boolean);
}

// byRelevance does not go by time among ongoing kinds, which would change places at each retry. A probe's
// error says the most about a store.
export function byRelevance(a, b) {
  if (a.ongoing !== b.ongoing) return b.ongoing - a.ongoing;
  const later = Date.parse(b.times.at(-1)) - Date.parse(a.times.at(-1));
  if (!a.ongoing) return later;
  return (b.operation === 'probe') - (a.operation === 'probe') || a.operation.localeCompare(b.operation) || later;
}

export function errorKinds(key, history, now) {
  if (!history?.kinds.length) return null;
  const kinds = history.kinds.toSorted(byRelevance);
  return h('ul.errors', limited(key, kinds, 3, (kind) => h('li',
    h('p.line',
      kind.ongoing ? h('b.down', 'Ongoing') : h('b.quiet', 'Cleared'),
      h('span', `in ${kind.operation} · ${count(kind.count, 'time')}`,
        kind.ongoing && [' · ', outlook(kind)]),
      h('span.age', { title: clock(kind.times.at(-1)) }, `${age(kind.times.at(-1), now)} ago`)),
    h('p.error', { title: kind.type }, newestText(history, kind)))));
}

function outlook({ operation, needsOperator, dropped }) {
  if (operation === 'fatal') return h('b', 'needs a restart');
  if (dropped) return 'the message was dropped';
  return needsOperator ? h('b', 'needs an operator') : 'retried';
}

// A kind keeps only the start of a text. Its newest entry has the rest, or in a flood only a note.
export function newestText(history, { type, operation, message }) {
  const isOfKind = (entry) => entry.type === type && entry.operation === operation && entry.message.startsWith(message);
  return history.errors.findLast(isOfKind)?.message ?? message;
}
