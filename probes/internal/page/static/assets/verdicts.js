// The two verdicts, and what each means for the reader. Whether a restart helps is for the diagnosis alone to say.

import { h } from './dom.js';
import { clock, lengthOf } from './format.js';
import { whom } from './peers.js';
import { names, prose } from './prose.js';
import { standstill } from './stalls.js';
import { icon, tone } from './status.js';

const READINESS = /^(stores|ownership|topics)\//;

export function verdicts(view) {
  const { report, leaves, byPath } = view;
  const node = byPath.get('node');
  const liveness = byPath.get('liveness')?.details ?? {};
  return [
    report.ready
      ? card('node', 'Ready', ...howItServes(view, node?.details))
      : card('node', 'Not ready', 'DOWN', node?.status === 'DOWN' ? prose(node.message) : whyUnready(leaves)),
    report.live
      ? card('liveness', 'Live', ...howItLives(view, liveness))
      : card('liveness', 'Not live', 'DOWN', whyNotLive(view, liveness)),
  ];
}

// A job may be silent on purpose, so it worries nobody until the node suspects it.
const isWorrying = ({ kind, checkpoints }) => kind !== 'job' || checkpoints > 0;

// Ready says only that a balancer sends it traffic. It may do nothing with that.
function howItServes({ report, still }, { standby } = {}) {
  if (still.some(isWorrying)) return ['DEGRADED', 'It is still sent traffic, and some of that may hang.'];
  if (standby) return ['UP', 'It is on standby: it serves reads, and has joined no group.'];
  return ['UP', report.status === 'UP' ? 'It can serve traffic.' : 'It is sent traffic, and is degraded.'];
}

function howItLives({ still, now }, { putOff, shared }) {
  const [work] = still;
  if (putOff) return ['DEGRADED', ['It has stalled, and ', whyItWaits(putOff, shared), '.']];
  if (!work) return ['UP', 'It passes its liveness check.'];
  const fact = [standstill(work), ` for ${lengthOf(work.stopped, now)}`];
  if (still.every(({ heldBy }) => heldBy?.length)) {
    return ['UP', [fact, '. That work waits for ', names(work.heldBy, 3), ', so liveness passes.']];
  }
  return [still.some(isWorrying) ? 'DEGRADED' : 'UP', [fact, work.finding ? '. Liveness still passes.' : '. It is too early to say why.']];
}

// The time that peers name in until is only the latest that the restart can be, so it is left out.
function whyItWaits({ by, until }, { waitsFor, nextTrial } = {}) {
  switch (by) {
    case 'observeOnly': return 'is set to report that without failing liveness';
    case 'memory': return `did so before its last restart too. Liveness passes until ${clock(until)}`;
    case 'maintenance': return `is under maintenance. Liveness passes until ${clock(until)}`;
    case 'peers': return nextTrial
      ? `so have its peers. The next of them restarts at ${clock(nextTrial)}`
      : ['its restart waits for ', whom(waitsFor)];
    default: return 'its restart is delayed';
  }
}

// The first of the causes may be one that readiness does not depend on.
function whyUnready(leaves) {
  const paths = leaves
    .filter(({ path, status, details }) => status === 'DOWN' && (READINESS.test(path) || details?.required))
    .map(({ path }) => path);
  return ['It cannot serve traffic', paths.length > 0 && [', because of ', names(paths, 2)], '.'];
}

function whyNotLive({ still: [work], now }, { fatal }) {
  if (fatal) return 'Its liveness check fails, after a fatal error.';
  return ['Its liveness check fails', work && [': ', standstill(work), ` for ${lengthOf(work.stopped, now)}`], '.'];
}

// headline is the node's health in a word or two.
export function headline(report) {
  if (!report.live) return 'Not live';
  if (!report.ready) return 'Not ready';
  return report.status === 'UP' ? 'Healthy' : 'Degraded';
}

function card(path, answer, status, meaning) {
  return h(`div.card.${tone(status)}`, { 'data-path': path }, icon(status), h('div', h('h2', answer), h('p.sentence', meaning)));
}
