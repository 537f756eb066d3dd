// The two verdicts, and what each means for the reader.

import { h } from './dom.js';
import { some, stallName } from './format.js';
import { icon, tone } from './status.js';

const STALLS = {
  dispatcher: 'a dispatcher runs nothing',
  drivers: 'a pool runs nothing',
  reconcile: 'a reconcile does not end',
  kernel: 'commands begin and none finishes',
  actor: 'a critical actor is stuck',
  runtime: 'the health runtime is stuck',
  supervisor: 'a critical supervisor is silent',
  condition: 'a critical condition is down',
  restart: 'an error will not clear without one',
};

const READINESS = /^(stores|ownership|topics)\//;

export function verdicts({ report, leaves, byPath }) {
  return [
    report.ready
      ? card('UP', 'Ready', 'It can serve traffic.')
      : card('DOWN', 'Not ready', byPath.get('node')?.status === 'DOWN' ? byPath.get('node').message : whyUnready(leaves)),
    report.live
      ? card('UP', 'Live', whyLive(report, byPath.get('liveness')?.details))
      : card('DOWN', 'Not live', whyNotLive(byPath.get('liveness')?.details)),
  ];
}

// The first of the causes may be one that readiness does not depend on.
function whyUnready(leaves) {
  const paths = leaves
    .filter(({ path, status, details }) => status === 'DOWN' && (READINESS.test(path) || details?.required))
    .map(({ path }) => path);
  return paths.length > 0 ? `It cannot serve traffic, because of ${some(paths, 2)}.` : 'It cannot serve traffic.';
}

function whyLive(report, { putOff } = {}) {
  if (putOff) return 'It is stuck, and its restart is put off.';
  return report.status === 'UP' ? 'Nothing is stuck.' : 'Nothing calls for a restart.';
}

function whyNotLive({ fatal, stalls } = {}) {
  if (fatal) return 'It needs a restart, after a fatal error.';
  const reasons = stalls?.map((kind) => STALLS[kind] ?? `a ${stallName(kind)} is stuck`);
  return reasons?.length ? `It needs a restart: ${reasons.join(', and ')}.` : 'It needs a restart.';
}

// headline is the node's health in a word or two.
export function headline(report) {
  if (!report.live) return 'Not live';
  if (!report.ready) return 'Not ready';
  return report.status === 'UP' ? 'Healthy' : 'Degraded';
}

function card(status, answer, meaning) {
  return h(`div.card.${tone(status)}`, icon(status), h('div', h('h2', answer), h('p', meaning)));
}
