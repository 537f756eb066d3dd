// Each component's status over time, and a list of what happened. The worse a status, the taller its bar.

import { choice, chosen, limited } from './choices.js';
import { breakable, h, svg } from './dom.js';
import { clock, duration } from './format.js';
import { gravity } from './model.js';
import { tone, verdict } from './status.js';

const SPANS = [60, 300, 3600, 86400]; // in seconds
const BAR_HEIGHTS = [3, 9, 16]; // by gravity
const STEPS_SHOWN = 6;

export function timeline(view) {
  const { changesOf, historyFrom, leaves, now, found } = view;
  const events = happenings(view);
  const span = chosen('span', fittingSpan(events, now));
  const axis = { from: now - span * 1000, to: now, historyFrom };

  const lastChange = ({ path }) => Date.parse(changesOf.get(path)?.at(-1).at) || 0;
  const lanes = leaves.filter(({ path }) => !found || found.hints.has(path))
    .sort((a, b) => gravity(b.status) - gravity(a.status) || lastChange(b) - lastChange(a));
  const listed = found ? events.filter((event) => found.hints.has(event.path) || found.matches(textOf(event))) : events;

  return [
    h('header', h('h2', 'Timeline'), h('div.spans', { role: 'group', 'aria-label': 'Time span' }, SPANS.map((value) => (
      choice('button', { key: 'span', name: value, value, 'aria-pressed': value === span }, duration(value)))))),
    h('p.lane.quiet', h('span'), h('span.axis', h('span', `${duration(span)} ago`), h('span', 'now'))),
    h('ul.lanes', limited('lanes', lanes, 6, (component) => lane(component, changesOf.get(component.path), axis))),
    listed.length > 0 && h('ol.changes', { 'aria-label': 'What happened' },
      limited('changes', listed, 6, (event) => (event.steps ? spellRow(event, now) : moveRow(event)))),
  ];
}

// happenings are the spells and the moves. What goes on comes first, and then what ended last.
function happenings({ spellsOf, nodeSpells, moves }) {
  // Newest first already, since the sort cannot tell apart the moves of one millisecond.
  const instants = moves.toReversed().map((move) => ({ ...move, from: Date.parse(move.at), to: Date.parse(move.at) }));
  const end = ({ to = Number.MAX_SAFE_INTEGER }) => to;
  return [...nodeSpells, ...[...spellsOf.values()].flat(), ...instants].sort((a, b) => end(b) - end(a) || b.from - a.from);
}

function textOf({ name, path, message, steps = [] }) {
  return [name, path, message, ...steps.flatMap((step) => [step.status, step.reason])].join(' ');
}

// fittingSpan is the shortest span that holds the last few happenings.
function fittingSpan(events, now) {
  const seconds = (now - Math.min(now, ...events.slice(0, 3).map(({ from }) => from))) / 1000;
  return SPANS.find((span) => span >= seconds) ?? SPANS.at(-1);
}

function lengthOf({ from, to }, now) {
  const seconds = ((to ?? now) - from) / 1000;
  return seconds < 0.1 ? '<0.1s' : duration(seconds);
}

function spellRow(spell, now) {
  const { name, path, from, to, steps, worst, beganEarlier } = spell;
  const way = steps.slice(-STEPS_SHOWN).map((step) => `${step.status} ${step.reason} ${lengthOf(step, now)}`);
  return h('li',
    h('p.line', name ? h('b.down', name) : [h('span.path', breakable(path)), verdict(to ? worst : steps.at(-1))],
      h('span.age', beganEarlier && 'over ', lengthOf(spell, now), !to && ' so far')),
    h('p.quiet', beganEarlier && 'before ', clock(from), ' – ', to ? clock(to) : 'now',
      path && steps.length > 1 && [' · ', steps.length > STEPS_SHOWN && '… → ', way.join(' → ')]));
}

function moveRow({ path, from, owned, message }) {
  return h('li',
    h('p.line', h('span.path', breakable(path)), h('span.age', `owns ${owned.toLocaleString()}`)),
    h('p.quiet', clock(from), ' · ', message));
}

function lane(component, changes, axis) {
  const stretches = stretchesOf(component, changes ?? [], axis).filter(({ status, to }) => status && to > axis.from);
  const percent = (moment) => (100 * (Math.max(moment, axis.from) - axis.from)) / (axis.to - axis.from);
  const label = ({ status, reason = '', from, to }) => `${status} ${reason} for ${lengthOf({ from, to })}, ${clock(from)} – ${clock(to)}`;
  return h('li.lane', h('span.path', { title: component.path }, component.path),
    svg('svg', { height: 16, role: 'img', 'aria-label': stretches.slice(-5).map(label).join(', ') },
      stretches.map((stretch) => {
        const height = BAR_HEIGHTS[gravity(stretch.status)];
        const width = Math.max(percent(stretch.to) - percent(stretch.from), 0.5); // a blip stays visible
        const x = Math.min(percent(stretch.from), 100 - width);
        return svg(`rect.${tone(stretch.status)}`,
          { x: `${x.toFixed(1)}%`, width: `${width.toFixed(1)}%`, y: (16 - height) / 2, height },
          svg('title', label(stretch)));
      })));
}

// stretchesOf draws nothing before the node's memory begins.
function stretchesOf(component, changes, axis) {
  const starts = changes.map(({ status, reason, at }) => ({ status, reason, from: Date.parse(at) }));
  if (changes.length > 0) starts.unshift({ status: changes[0].from, from: axis.historyFrom });
  if (starts.at(-1)?.status !== component.status) {
    starts.push({ status: component.status, reason: component.reason, from: Date.parse(component.since) });
  }
  return starts.map((start, i) => ({ ...start, to: starts[i + 1]?.from ?? axis.to }));
}
