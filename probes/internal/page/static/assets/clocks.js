// The stall clocks. Each must pass three checkpoints, where its stores are probed, before its work counts as stalled.

import { h, svg } from './dom.js';
import { clock as timeOfDay, duration, lengthOf } from './format.js';
import { named, names } from './prose.js';
import { stallName } from './stalls.js';
import { tone } from './status.js';

export function clocks({ byPath, still, now }) {
  const liveness = byPath.get('liveness')?.details;
  if (!liveness?.clocks) return null;
  const timeout = liveness.stallTimeoutSeconds;
  return [
    h('header', h('h2', 'Time without progress'), h('p.quiet', `the limit is ${duration(timeout)}`)),
    h('ul.clocks', { 'data-path': 'liveness' },
      liveness.clocks.map((clock) => row(still.find(({ kind }) => kind === clock.kind) ?? clock, timeout, now))),
  ];
}

function row(clock, timeout, now) {
  const { status, note } = standing(clock);
  const progress = clock.checkpoints === 3 ? 100 : Math.min((100 * clock.ageSeconds) / timeout, 100);
  const label = `${clock.checkpoints} of the 3 checks before a stall`;
  return h('li',
    h('span', stallName(clock.kind)),
    svg(`svg.${tone(status)}`, { height: 12, role: 'img', 'aria-label': label },
      svg('rect.track', { width: '100%', y: 4, height: 4, rx: 2 }),
      svg('rect', { width: `${progress.toFixed(1)}%`, y: 4, height: 4, rx: 2 }),
      [1, 2, 3].map((n) => (
        svg(n <= clock.checkpoints ? 'circle' : 'circle.ahead', { cx: `${(100 * n) / 3}%`, cy: 6, r: 4 })))),
    h('span.age', clock.stopped ? lengthOf(clock.stopped, now) : duration(clock.ageSeconds)),
    note && h(`p.note.${tone(status)}`, clock.source && [named(clock.source), ' '], note));
}

function standing({ stalled, stopped, heldBy, finding, trial, failsAt }) {
  const doubt = 'may be waiting for something beyond this process';
  if (stalled) return { status: 'DOWN', note: trial ? `stalled, and ${doubt}` : 'stalled' };
  if (heldBy?.length) return { status: 'DEGRADED', note: ['waiting for ', names(heldBy, 5)] };
  if (finding === 'moving') return { status: 'DEGRADED', note: 'overloaded: work queues, but is getting done' };
  if (finding === 'unclear') return { status: 'DEGRADED', note: [doubt, failsAt && `, so it has until ${timeOfDay(failsAt)}`] };
  return stopped ? { status: 'DEGRADED', note: 'standing still' } : { status: 'UP' };
}
