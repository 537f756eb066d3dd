// What the goroutines that matter were doing. Trouble that lasts comes first, and then the newest.

import { choice, chosen, limited } from './choices.js';
import { breakable, h } from './dom.js';
import { clock, count } from './format.js';
import { prose } from './prose.js';
import { stallName } from './stalls.js';

const keyOf = ({ at, stall, component, source }) => encodeURIComponent(['capture', at, stall, component, source].join(':'));

function inOrder({ evidence: all = [] }) {
  return all.toSorted((a, b) => Boolean(a.endedAt) - Boolean(b.endedAt) || Date.parse(b.at) - Date.parse(a.at));
}

// captureFor finds the evidence of a component's present trouble, and never of one that has ended.
export function captureFor({ path, kind, reason, details }, report) {
  const lasting = inOrder(report).filter(({ endedAt }) => !endedAt);
  if (kind !== 'liveness') return lasting.find(({ component }) => component === path);
  if (reason === 'fatal') return lasting.find(({ trigger }) => trigger === 'fatal');
  const stalls = details?.stalls.length ? details.stalls : details?.suspected ?? [];
  return stalls.map((one) => captureOfStall(one, report)).find(Boolean);
}

export function captureOfStall(kind, report) {
  return inOrder(report).find(({ stall, endedAt }) => stall === kind && !endedAt);
}

// placeOf is a frame's file and line, with the rest of what is known of it in the title.
export function placeOf({ function: name, file, line }) {
  return h('code', { title: `${name}\n${file}` }, `${file.split('/').at(-1)}:${line}`);
}

// stackLink opens a capture, and goes to it.
export function stackLink(captured, name, label = 'See the stack') {
  if (!captured.stacks?.length) return null;
  const key = keyOf(captured);
  return choice('a', { key, name, value: true, href: `#${key}` }, label);
}

export function evidence({ report }) {
  if (!report.evidence?.length) return null;
  return [h('h2', 'Evidence'), h('ul.rows', limited('evidence', inOrder(report), 3, capture, (one) => chosen(keyOf(one), false)))];
}

function capture(captured, position) {
  const { at, endedAt, trigger, stall, component, summary, stacks } = captured;
  const key = keyOf(captured);
  const open = chosen(key, position === 0);
  return h('li', { id: key, 'data-path': component ?? 'liveness' },
    h('p.line', h('time.quiet', { datetime: at }, `As seen at ${clock(at)}`), h('code', trigger), h('span.path', component ?? stallName(stall)),
      endedAt ? h('b.quiet', `Ended at ${clock(endedAt)}`) : h('b.down', 'Ongoing')),
    h('p', h(endedAt ? 'span.quiet' : 'span', prose(summary)), ' ', stacks?.length > 0
      && choice('button.link', { key, value: !open, 'aria-expanded': open }, open ? 'Hide stacks' : 'Show stacks')),
    open && h('ul.stacks', limited(key, stacks ?? [], 3, (one) => stack(one, captured.line))));
}

function stack({ goroutines, waiting, leaked, frames }, named) {
  return h('li',
    h('p.quiet', count(goroutines, 'goroutine'), waiting && `, waiting on ${waiting}`, leaked && '; nothing can ever wake it'),
    h('ol.frames', frames.map((one) => frame(one, named))));
}

// Whole import paths and folders would bury the names, so they are in the titles.
function frame({ function: name, file, line }, named) {
  return h(file === named?.file && line === named.line ? 'li.named' : 'li',
    h('span', { title: name }, name.replace(/^[^[]*\//, '')), ' ',
    h('span.quiet', { title: file }, breakable(`${file.split('/').slice(-2).join('/')}:${line}`)));
}
