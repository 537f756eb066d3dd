// The tree of components. A parent lists its worst children first; a leaf opens to show its details.

import { choice, chosen, latched, limited } from './choices.js';
import { details } from './details.js';
import { breakable, h } from './dom.js';
import { age, clock } from './format.js';
import { worstFirst } from './model.js';
import { prose } from './prose.js';
import { icon, verdict } from './status.js';

const CHILDREN_SHOWN = 10;

let listed = { filter: '', paths: new Set() }; // by the latest search

export function tree(view) {
  const { found } = view;
  // A row that is being read stays, even when what it was found by has passed.
  const stays = (component) => listed.filter === found.filter && listed.paths.has(component.path) && isBeingRead(component);
  const matches = found && worstFirst([...view.byPath.values()].filter((one) => found.hints.has(one.path) || stays(one)));
  listed = { filter: found?.filter, paths: new Set(matches?.map(({ path }) => path)) };
  if (!found) return h('ul.tree', view.top.map((component) => branch(component, component.name, view)));
  if (matches.length === 0) return h('p.quiet', 'No component matches now.');
  return h('ul.tree', limited('matches', matches, 25, (component) => branch(component, component.path, view), isBeingRead));
}

function isBeingRead({ path, children }) {
  return children.length > 0 ? children.some(isBeingRead) : chosen(`open:${path}`, false);
}

function branch(component, label, view) {
  const { path, children, status } = component;
  const isParent = children.length > 0;
  const key = `open:${path}`;
  const open = latched(key, isParent && status !== 'UP');
  const hint = !open && view.found?.hints.get(path);
  const stalledPeers = component.kind === 'peers' && component.details?.stalled.count;
  const line = [
    icon(status),
    h('span.line',
      h('span.name', breakable(label), isParent && h('span.quiet', ` ${children.length.toLocaleString()}`)),
      status !== 'UP' && verdict(component),
      stalledPeers > 0 && h('span.degraded', `${stalledPeers.toLocaleString()} stalled`)),
    h('span.age', { title: component.since && `${status} since ${clock(component.since)}` }, isParent || component.kind ? age(component.since, view.now) : 'none'),
  ];
  if (!isParent && !component.kind) return h('li', h('div.row', line));
  return h('li',
    choice('button.row', { key, value: !open, 'aria-expanded': open }, line),
    hint && h('p.hint.quiet', prose(hint)),
    open && (isParent
      ? h('ul', limited(path, worstFirst(children), CHILDREN_SHOWN, (child) => branch(child, child.name, view), isBeingRead))
      : details(component, view)));
}
