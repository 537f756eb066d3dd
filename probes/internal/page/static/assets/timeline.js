// Each component's status over time, and a list of what happened. The worse a status, the taller its bar.

import { choice, chosen, limited } from './choices.js';
import { breakable, h, svg } from './dom.js';
import { errorDuring } from './errors.js';
import { clock, count, duration, lengthOf } from './format.js';
import { gravity } from './model.js';
import { prose } from './prose.js';
import { tone, verdict } from './status.js';

const ALL = 0;
const SPANS = [60, 300, 3600, 86400, ALL]; // in seconds
const BAR_HEIGHTS = [3, 9, 16]; // by gravity
const STEPS_SHOWN = 6;

export function timeline(view) {
  const { spellsOf, historyFrom, leaves, now, found } = view;
  const events = happenings(view);
  const span = chosen('span', fittingSpan(events, now));
  const earliest = () => events.reduce((least, { from }) => Math.min(least, from), now - 1000);
  const axis = { from: span === ALL ? earliest() : now - span * 1000, to: now, historyFrom };

  const lastTrouble = ({ path }) => spellsOf.get(path)?.findLast(({ isStart }) => !isStart)?.from ?? 0;
  const lanes = leaves.filter(({ path }) => !found || found.hints.has(path))
    .sort((a, b) => gravity(b.status) - gravity(a.status) || lastTrouble(b) - lastTrouble(a));
  const matching = found ? events.filter((event) => found.hints.has(event.path) || found.matches(event)) : events;
  const listed = matching.filter((event) => endOf(event) >= axis.from);
  const earlier = matching.length - listed.length;

  return [
    h('header', h('h2', 'Timeline'), h('div.spans', { role: 'group', 'aria-label': 'Time span' }, SPANS.map((value) => (
      choice('button', { key: 'span', name: value, value, 'aria-pressed': value === span }, value === ALL ? 'all' : duration(value)))))),
    h('p.lane.quiet', h('span'), h('span.axis', h('span', `${lengthOf(axis.from, now)} ago`), h('span', 'now'))),
    h('ul.lanes', limited('lanes', lanes, 6, (component) => lane(component, spellsOf.get(component.path) ?? [], axis))),
    h('ol.changes', { 'aria-label': 'What happened' },
      listed.length === 0 && h('li.quiet', found ? 'Nothing matches in this time.' : 'Nothing happened in this time.'),
      limited('changes', listed, 6, (event) => row(event, view))),
    earlier > 0 && h('p.more.earlier', choice('button.link', { key: 'span', value: ALL }, `Show ${count(earlier, 'earlier event')}`)),
  ];
}

const endOf = ({ over, to }) => over ?? to ?? Number.MAX_SAFE_INTEGER;

// happenings are the spells and the moves. What goes on comes first, and then what ended last. The node's start
// stands for those of its components.
function happenings({ spellsOf, nodeSpells, moves }) {
  // Newest first already, since the sort cannot tell apart the moves of one millisecond.
  const instants = moves.toReversed().map((move) => ({ ...move, from: Date.parse(move.at), to: Date.parse(move.at) }));
  const troubles = [...spellsOf.values()].flat().filter(({ isStart }) => !isStart);
  return [...nodeSpells, ...troubles, ...instants].sort((a, b) => endOf(b) - endOf(a) || b.from - a.from);
}

// fittingSpan is the shortest span that holds the last few happenings.
function fittingSpan(events, now) {
  const seconds = (now - Math.min(now, ...events.slice(0, 3).map(({ from }) => from))) / 1000;
  return SPANS.find((span) => span >= seconds) ?? ALL;
}

function row(event, view) {
  if (!event.steps) return moveRow(event);
  return event.isStart ? startRow(event, view.now) : spellRow(event, view);
}

function startRow({ from, to }, now) {
  return h('li',
    h('p.line', h('b', to ? 'Started' : 'Starting'), h('span.age', to ? `ready after ${lengthOf(from, to)}` : `${lengthOf(from, now)} so far`)),
    h('p.quiet', clock(from)));
}

function spellRow(spell, { now, byPath, errors }) {
  const { name, path, from, to, over, steps, worst, beganEarlier } = spell;
  const end = over ?? to;
  const present = byPath.get(path);
  // A sentence may change while its reason stays, and the history has only the first.
  const shown = end ? worst : [present, steps.at(-1)].find((one) => one?.reason === steps.at(-1).reason);
  const turns = steps.filter((step, i) => step.status !== steps[i - 1]?.status && (!over || step.from < over));
  const way = turns.map((step, i) => `${step.status} ${lengthOf(step.from, turns[i + 1]?.from ?? end ?? now)}`).slice(-STEPS_SHOWN);
  const error = path && errorDuring(present ?? { path }, errors, from, end ?? now);
  return h('li',
    h('p.line', name ? h('b.down', name) : [h('span.path', breakable(path)), verdict(shown)],
      h('span.age', beganEarlier && 'over ', lengthOf(from, end ?? now), !end && ' so far')),
    path && h('p.said', prose(shown.message)),
    error && h('p.said.excerpt', { title: error }, error),
    h('p.quiet', beganEarlier && 'before ', clock(from), ' – ', end ? clock(end) : 'now',
      path && turns.length > 1 && [' · ', turns.length > STEPS_SHOWN && '… → ', way.join(' → ')],
      over && ` · then shown as DEGRADED for ${lengthOf(over, to ?? now)}${to ? '' : ' so far'}`));
}

function moveRow({ path, from, owned, message }) {
  return h('li',
    h('p.line', h('span.path', breakable(path)), h('span.age', `owns ${count(owned, 'partition')}`)),
    h('p.quiet', clock(from), ' · ', prose(message)));
}

function lane(component, spells, axis) {
  const stretches = stretchesOf(component, spells, axis).filter(({ to }) => to > axis.from);
  const percent = (moment) => (100 * (Math.max(moment, axis.from) - axis.from)) / (axis.to - axis.from);
  const label = ({ what, from, to }) => `${what} for ${lengthOf(from, to)}, ${clock(from)} – ${clock(to)}`;
  return h('li.lane', h('span.path', { title: component.path }, component.path),
    svg('svg', { height: 16, role: 'img', 'aria-label': stretches.slice(-5).map(label).join(', ') },
      stretches.map((stretch) => {
        const { height, look } = stretch;
        const width = Math.max(percent(stretch.to) - percent(stretch.from), 0.5); // a blip stays visible
        const x = Math.min(percent(stretch.from), 100 - width);
        return svg(`rect.${look}`,
          { x: `${x.toFixed(1)}%`, width: `${width.toFixed(1)}%`, y: (16 - height) / 2, height },
          svg('title', label(stretch)));
      })));
}

// stretchesOf draws nothing before the node's memory of a component begins.
function stretchesOf(component, spells, axis) {
  const stretches = [];
  const add = (status, what, from, to, look = tone(status)) => {
    if (from <= to) stretches.push({ what, from, to, look, height: BAR_HEIGHTS[gravity(status)] });
  };
  let upSince = spells.length > 0 ? axis.historyFrom : Date.parse(component.since);
  for (const { from, to = axis.to, over = to, steps, added, beganEarlier, isStart } of spells) {
    if (!added && !beganEarlier) add('UP', 'UP', upSince, steps[0].from);
    if (isStart) add('UP', 'starting', from, to, 'quiet');
    for (const step of isStart ? [] : steps.filter((one, i) => i === 0 || one.from < over || over === to)) {
      add(step.status, `${step.status} ${step.reason}`, step.from, Math.min(step.to ?? to, over));
    }
    if (over < to) add('DEGRADED', 'working again', over, to, 'degraded.afterwards');
    upSince = to;
  }
  if (upSince < axis.to) add('UP', 'UP', upSince, axis.to);
  return stretches;
}
