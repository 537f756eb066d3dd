// The node's peers: who is in reach, who restarts first for a stall, and who waits for that.

import { limited } from './choices.js';
import { h } from './dom.js';
import { clock, count } from './format.js';
import { worstFirst } from './model.js';
import { named, names, prose } from './prose.js';
import { icon, tone } from './status.js';

const OUTCOMES = {
  pending: 'restarts first. The others wait to see whether that cures the stall.',
  cured: 'restarted first, and that cured the stall. The others follow, a few at a time.',
  stalled_again: 'was restarted, and then stalled again.',
  not_back: 'was restarted and has not come back, so nothing is known yet.',
};

export function peers({ byPath, report }) {
  const component = byPath.get('peers');
  if (!component?.details) return null;
  const { inReach, unreachable, stalled } = component.details;
  const liveness = byPath.get('liveness')?.details ?? {};
  const tally = [
    `${inReach.count.toLocaleString()} in reach`,
    stalled.count > 0 && `${stalled.count.toLocaleString()} stalled`,
    unreachable.count > 0 && `${unreachable.count.toLocaleString()} out of reach`,
  ];
  const rows = [thisNode(report, liveness), ...worstFirst(others(component.details, liveness.shared))];
  return h('div', { 'data-path': 'peers' },
    h('header', h('h2', 'Peers'), h('p.quiet', tally.filter(Boolean).join(' · '))),
    component.message && h('p.degraded', prose(component.message)),
    turns(liveness.shared),
    h('ul.peers', limited('peers', rows, 6, ({ name, status, state }) => (
      h('li.line', icon(status), h('span.path', name), h(`span.state.${status === 'UP' ? 'quiet' : tone(status)}`, state))))),
    inReach.count > (inReach.names?.length ?? 0) && h('p.quiet', `The node names only some of its ${count(inReach.count, 'peer')}.`));
}

function turns({ first, outcome, lastFailure, lastFailureOn, nextTrial } = {}) {
  const story = (name, how) => OUTCOMES[how] && [name ? named(name) : 'A peer', ` ${OUTCOMES[how]} `];
  return outcome && h('p', outcome === 'pending' && story(lastFailureOn, lastFailure), story(first, outcome),
    nextTrial && `One more restarts at ${clock(nextTrial)}.`);
}

function thisNode({ node, live }, { putOff, shared }) {
  const row = (status, state) => ({ name: [h('b', node), h('span.quiet', ' (this node)')], status, state });
  if (!live) return row('DOWN', 'restarts now');
  if (putOff?.by === 'peers') return row('DEGRADED', ['stalled, waits for ', whom(shared?.waitsFor)]);
  return putOff ? row('DEGRADED', 'stalled, lets its turn pass') : row('UP', 'live');
}

// whom names the peers whose turn comes before this node's.
export function whom({ names: known = [], count: total } = {}) {
  return known.length > 0 ? names(known, 3, total) : 'its turn';
}

function others({ inReach, unreachable, restarting, stalled }, { first, outcome } = {}) {
  const has = (list, name) => list.names?.includes(name);
  const all = new Set([restarting, stalled, unreachable, inReach].flatMap((list) => list.names ?? []));
  return [...all].map((name) => {
    const row = (status, state) => ({ name, status, state });
    if (has(restarting, name)) return row('DOWN', name === first && outcome === 'pending' ? 'restarts first' : 'is restarting');
    if (has(unreachable, name)) return row('DEGRADED', 'out of reach');
    return has(stalled, name) ? row('DEGRADED', 'stalled, waits') : row('UP', 'in reach');
  });
}
