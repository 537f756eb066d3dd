// The two verdicts, and what each means for the reader.

import { h } from './dom.js';
import { clock, some, stallName, words } from './format.js';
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
  restart: 'an error will not clear without a restart',
};

const PUT_OFF = {
  observeOnly: 'it only observes',
  memory: 'the last one did not help',
  maintenance: 'it is under maintenance',
};

const READINESS = /^(stores|ownership|topics)\//;

export function verdicts({ report, leaves, byPath }) {
  const node = byPath.get('node');
  const liveness = byPath.get('liveness');
  return [
    report.ready
      ? card('node', 'Ready', ...howItServes(report, node?.details, liveness?.details))
      : card('node', 'Not ready', 'DOWN', node?.status === 'DOWN' ? node.message : whyUnready(leaves)),
    report.live
      ? card('liveness', 'Live', ...howItLives(report, liveness))
      : card('liveness', 'Not live', 'DOWN', whyNotLive(report, liveness?.details)),
  ];
}

// Ready says only that a balancer sends it traffic. It may do nothing with that.
function howItServes({ status }, { standby } = {}, { stalls = [], suspected = [] } = {}) {
  if (stalls.length > 0) return ['DEGRADED', `It is still sent traffic, though ${stuck(stalls)}.`];
  if (suspected.length > 0) return ['DEGRADED', `It is sent traffic, which may wait: ${stuck(suspected)}.`];
  if (standby) return ['UP', 'It is on standby: it serves reads, and has joined no group.'];
  return ['UP', status === 'UP' ? 'It can serve traffic.' : 'It is sent traffic, and is degraded.'];
}

function howItLives({ status }, { reason, details: { putOff, shared, suspected = [] } = {} } = {}) {
  if (putOff?.by === 'peers') return ['DEGRADED', `It has stalled, and its restart is put off: ${whomItAwaits(shared)}.`];
  if (putOff) {
    const until = putOff.until ? ` until ${clock(putOff.until)}` : '';
    return ['DEGRADED', `It has stalled, and its restart is put off${until}: ${PUT_OFF[putOff.by] ?? words(putOff.by)}.`];
  }
  if (reason === 'held') return ['UP', 'Its work waits for a store, so it is not restarted.'];
  if (suspected.length > 0) return ['DEGRADED', 'Some work has stopped, and has not been found stalled yet.'];
  return ['UP', status === 'UP' ? 'Nothing is stuck.' : 'No stall calls for a restart.'];
}

// The time that peers name is only the latest that the restart can be, so it is left out.
function whomItAwaits({ waitsFor, nextTrial } = {}) {
  if (nextTrial) return `its peers have the same stall, and the next of them is tried at ${clock(nextTrial)}`;
  if (!waitsFor) return 'it waits for its turn among its peers';
  return `it waits for ${waitsFor.count > 3 ? `${waitsFor.count} peers` : some(waitsFor.names, 3)}`;
}

function stuck(kinds) {
  return kinds.map((kind) => STALLS[kind] ?? `a ${stallName(kind)} is stuck`).join(', and ');
}

// The first of the causes may be one that readiness does not depend on.
function whyUnready(leaves) {
  const paths = leaves
    .filter(({ path, status, details }) => status === 'DOWN' && (READINESS.test(path) || details?.required))
    .map(({ path }) => path);
  return paths.length > 0 ? `It cannot serve traffic, because of ${some(paths, 2)}.` : 'It cannot serve traffic.';
}

function whyNotLive({ diagnosis }, { fatal, stalls } = {}) {
  const wish = diagnosis?.restartHelps === 'yes' ? 'It needs a restart' : 'It asks for a restart';
  if (fatal) return `${wish}, after a fatal error.`;
  return stalls?.length ? `${wish}: ${stuck(stalls)}.` : `${wish}.`;
}

// headline is the node's health in a word or two.
export function headline(report) {
  if (!report.live) return 'Not live';
  if (!report.ready) return 'Not ready';
  return report.status === 'UP' ? 'Healthy' : 'Degraded';
}

function card(path, answer, status, meaning) {
  return h(`div.card.${tone(status)}`, { 'data-path': path }, icon(status), h('div', h('h2', answer), h('p', meaning)));
}
