// What stuck work waits for, as a picture: a box for each step, and an arrow to the step that it waits for.

import { limited } from './choices.js';
import { h } from './dom.js';
import { captureFor, captureOfStall, placeOf, stackLink } from './evidence.js';
import { lengthOf } from './format.js';
import { named, prose } from './prose.js';
import { standstill } from './stalls.js';

const STEPS_IN_A_ROW = 4; // a longer chain runs down the page, as any does on a phone

export function chains(view) {
  const isDiagnosed = ({ path }) => path === view.report.diagnosis?.component;
  const all = distinct([...ofStalls(view), ...ofComponents(view)]).sort((a, b) => isDiagnosed(b) - isDiagnosed(a));
  if (all.length === 0) return null;
  return [h('h2', 'What is waiting for what'), h('ul.rows', limited('chains', all, 1, figure))];
}

function ofStalls({ still, report, now }) {
  return still.filter(({ chain }) => chain?.length).map((clock) => ({
    path: 'liveness',
    title: [standstill(clock), ` for ${lengthOf(clock.stopped, now)}`],
    links: clock.chain,
    captured: captureOfStall(clock.kind, report),
  }));
}

function ofComponents({ ofKind, report }) {
  const cycles = ofKind('actors').filter(({ details }) => details?.requestCycle).map(({ path, details }) => (
    { path, title: 'requests time out, because these actors wait for each other', links: details.requestCycle.chain }));
  const mutexes = ofKind('process').filter(({ details }) => details?.mutexWait?.chain).map((process) => (
    { path: process.path, title: standstill({ kind: 'mutex' }), links: process.details.mutexWait.chain, captured: captureFor(process, report) }));
  return [...cycles, ...mutexes];
}

// Each kind of actor in a cycle reports that cycle, and a critical process has a clock for its mutex as well.
function distinct(all) {
  return [...Map.groupBy(all, ({ links }) => JSON.stringify(links)).values()].map(([first]) => first);
}

function figure({ path, title, links, captured }, position) {
  const steps = (some) => some.map((link) => step(link, links.indexOf(link), captured, position));
  const cycle = links.filter((link) => link.cycle);
  const { store } = links.at(-1);
  return h('li', { 'data-path': path }, h('figure',
    h('figcaption.sentence', title, '.'),
    h(links.length + Boolean(store) > STEPS_IN_A_ROW ? 'ol.chain.long' : 'ol.chain',
      steps(links.filter((link) => !link.cycle)),
      cycle.length > 0 && h('li.cycle', h('ol', { 'aria-label': 'A cycle' }, steps(cycle)),
        h('p.back', h('span', 'a cycle: back to ', prose(cycle[0].who)))),
      store && h('li.step', h('div', h('b', named(store)), h('p', 'is what the call waits for'))))));
}

function step({ who, doing, line, sure }, index, captured, position) {
  const place = line && placeOf(line);
  return h(sure ? 'li.step' : 'li.step.guess', h('div',
    !sure && h('span.quiet', 'probably '), h('b', prose(who)),
    h('p', prose(doing)),
    place && h('p', (captured && stackLink(captured, `chain:${position}:${index}`, place)) ?? place)));
}
