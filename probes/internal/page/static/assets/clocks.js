// The stall clocks. Each must pass three checkpoints, where its stores are probed, before the stall holds.

import { h, svg } from './dom.js';
import { duration, some, stallName } from './format.js';
import { tone } from './status.js';

export function clocks({ byPath }) {
  const liveness = byPath.get('liveness')?.details;
  if (!liveness?.clocks) return null;
  const timeout = liveness.stallTimeoutSeconds;
  return [
    h('header', h('h2', 'Stall clocks'), h('p.quiet', `3 checkpoints in ${duration(timeout)}`)),
    h('ul.clocks', { 'data-path': 'liveness' }, liveness.clocks.map((clock) => row(clock, timeout))),
  ];
}

function row(clock, timeout) {
  const { status, note } = standing(clock, timeout);
  const progress = Math.min((100 * clock.ageSeconds) / timeout, 100);
  const label = `${clock.checkpoints} of 3 checkpoints passed`;
  return h('li',
    h('span', { title: clock.kind }, stallName(clock.kind)),
    svg(`svg.${tone(status)}`, { height: 12, role: 'img', 'aria-label': label },
      svg('rect.track', { width: '100%', y: 4, height: 4, rx: 2 }),
      svg('rect', { width: `${progress.toFixed(1)}%`, y: 4, height: 4, rx: 2 }),
      [1, 2, 3].map((n) => (
        svg(n <= clock.checkpoints ? 'circle' : 'circle.ahead', { cx: `${(100 * n) / 3}%`, cy: 6, r: 4 })))),
    h('span.age', duration(clock.ageSeconds)),
    note && h(`p.note.${tone(status)}`, clock.source && `${clock.source}: `, note));
}

function standing({ checkpoints, heldBy, ageSeconds, finding, trial, trialInSeconds }, timeout) {
  if (trial) return { status: 'DOWN', note: 'unclear for so long that a restart is worth a trial' };
  if (checkpoints === 3) return { status: 'DOWN', note: 'stalled, although its stores answer' };
  if (heldBy?.length) {
    return { status: 'DEGRADED', note: `held at checkpoint ${checkpoints + 1}, waiting for ${some(heldBy, 5)}` };
  }
  if (finding === 'moving') return { status: 'DEGRADED', note: 'its queue is long, and still gives out work' };
  if (finding === 'unclear') {
    return { status: 'DEGRADED', note: ['unclear what it waits for', trialInSeconds && `; a trial in ${duration(trialInSeconds)}`] };
  }
  if (ageSeconds >= timeout / 3) return { status: 'DEGRADED', note: `suspected, past ${checkpoints} of 3 checkpoints` };
  return { status: 'UP' };
}
