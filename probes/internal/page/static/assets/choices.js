// What the reader has opened, lengthened or picked. Each choice has a key, which its button carries.

import { h } from './dom.js';

const STEP = 50;
const choices = new Map();

export function chosen(key, fallback) {
  return choices.get(key) ?? fallback;
}

// latched is false until its condition first holds. From then on only the reader changes it.
export function latched(key, condition) {
  if (condition && !choices.has(key)) choices.set(key, true);
  return chosen(key, false);
}

// choice makes a button, or a link, that sets a key to a value. Buttons that share a key need a name each.
export function choice(spec, { key, value, name = '', ...attributes }, ...children) {
  const data = { 'data-key': key + name, 'data-choice': JSON.stringify([key, value]) };
  return h(spec, { type: attributes.href ? undefined : 'button', ...data, ...attributes }, ...children);
}

// limited draws the head of a list, and a button for more. It is what keeps the page small on a large node.
// An item that the reader has opened is drawn wherever it stands.
export function limited(key, items, initial, draw, isOpen = () => false) {
  const limit = chosen(`more:${key}`, initial);
  const shown = items.filter((item, i) => i < limit || isOpen(item));
  const hidden = items.length - shown.length;
  const label = hidden > STEP ? `Show ${STEP} more of ${hidden.toLocaleString()}` : `Show ${hidden} more`;
  return [
    shown.map(draw),
    hidden > 0 && h('li.more', choice('button.link', { key: `more:${key}`, value: limit + STEP }, label)),
  ];
}

export function onChoice(redraw) {
  document.addEventListener('click', (event) => {
    const button = event.target.closest('[data-choice]');
    if (!button) return;
    choices.set(...JSON.parse(button.dataset.choice));
    redraw();
  });
}
