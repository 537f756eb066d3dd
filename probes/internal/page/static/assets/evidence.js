// What the goroutines that matter were doing at a stall or a fatal error, newest first.

import { choice, chosen, limited } from './choices.js';
import { breakable, h } from './dom.js';
import { clock, count, stallName } from './format.js';

export function evidence({ report }) {
  if (!report.evidence?.length) return null;
  const newestFirst = report.evidence.toSorted((a, b) => Date.parse(b.at) - Date.parse(a.at));
  return [h('h2', 'Evidence'), h('ul.rows', limited('evidence', newestFirst, 3, capture))];
}

function capture({ at, trigger, stall, summary, stacks }, position) {
  const key = `capture:${at}:${stall}`;
  const open = chosen(key, position === 0);
  return h('li',
    h('p.line', h('time.quiet', { datetime: at }, clock(at)), h('code', trigger), stallName(stall)),
    h('p', h('b', summary), ' ', stacks?.length > 0
      && choice('button.link', { key, value: !open, 'aria-expanded': open }, open ? 'Hide stacks' : 'Show stacks')),
    open && h('ul.stacks', limited(key, stacks ?? [], 3, stack)));
}

function stack({ goroutines, waiting, frames }) {
  return h('li',
    h('p.quiet', count(goroutines, 'goroutine'), waiting && `, waiting on ${waiting}`),
    h('ol.frames', frames.map(frame)));
}

// Whole import paths and folders would bury the names, so they are in the titles.
function frame({ function: name, file, line }) {
  return h('li',
    h('span', { title: name }, name.replace(/^[^[]*\//, '')), ' ',
    h('span.quiet', { title: file }, breakable(`${file.split('/').slice(-2).join('/')}:${line}`)));
}
