// Each subscription's lag and trend, with a sketch of the samples seen since the page was opened.

import { limited } from './choices.js';
import { breakable, h, svg } from './dom.js';
import { clock, duration, partitionsIn, words } from './format.js';
import { gravity } from './model.js';
import { icon } from './status.js';

const SAMPLES_KEPT = 60;
const ARROWS = { falling_behind: '↗', catching_up: '↘', keeping_up: '→', rewound: '↩' };

let samples = new Map(); // by path

export function lag({ ofKind }) {
  const subscriptions = ofKind('subscription').filter(({ details }) => details)
    .sort((a, b) => gravity(b.status) - gravity(a.status) || b.details.lag - a.details.lag);
  samples = new Map(subscriptions.map((subscription) => [subscription.path, withNewSample(subscription)]));
  if (subscriptions.length === 0) return null;
  return [h('header', h('h2', 'Lag'), h('p.quiet', 'entries still to handle')), h('ul.rows', limited('lag', subscriptions, 5, row))];
}

function withNewSample({ path, details: { sampledAt, lag: value } }) {
  const seen = samples.get(path) ?? [];
  if (!sampledAt || seen.at(-1)?.sampledAt === sampledAt) return seen;
  return [...seen, { sampledAt, value }].slice(-SAMPLES_KEPT);
}

const entries = (n) => `${n.toLocaleString()} ${n === 1 ? 'entry' : 'entries'}`;

function progress({ lag: value, trend, catchUpSeconds, stuckPartitions, sampledAt, stale }) {
  if (!sampledAt) return 'not read yet';
  if (stale) return `not known now; it was ${entries(value)} at ${clock(sampledAt)}`;
  if (stuckPartitions?.length) return `stuck on ${partitionsIn(stuckPartitions)}`;
  return trend && `${ARROWS[trend] ?? ''} ${words(trend)}${catchUpSeconds ? `, done in ${duration(catchUpSeconds)}` : ''}`.trim();
}

function row({ path, status, details }) {
  const { parked, paused, sampledAt, stale } = details;
  const notes = [
    progress(details),
    paused?.length && `paused on ${partitionsIn(paused.map(({ partition }) => partition))}`,
    parked && `${entries(parked)} parked`,
  ];
  return h('li.subscription', { 'data-path': path }, icon(status),
    h('div', h('p.path', breakable(path.replace('subscriptions/', ''))), h('p.quiet', notes.filter(Boolean).join(' · '))),
    sketch(samples.get(path).map(({ value }) => value)),
    h('strong', sampledAt && !stale ? details.lag.toLocaleString() : '?'));
}

function sketch(values) {
  const top = Math.max(...values, 1);
  const point = (value, i) => `${((80 * i) / (values.length - 1)).toFixed(1)},${(22 - (20 * value) / top).toFixed(1)}`;
  return svg('svg.sketch', { viewBox: '0 0 80 24', 'aria-hidden': true },
    values.length > 1 && svg('polyline', { points: values.map(point).join(' ') }));
}
