// Finds the components that have every word of the filter, in what they say now or have said.

import { fields } from './details.js';
import { errorHistories } from './errors.js';
import { clock } from './format.js';

const plain = (text) => text.toLowerCase().replaceAll('_', ' ');

// search returns nothing for an empty filter. Otherwise hints has each match by its path, with the text that
// made it one if its row does not show that.
export function search(filter, view) {
  const terms = filter.split(/\s+/).filter(Boolean).map(plain);
  if (terms.length === 0) return undefined;
  const missingFrom = (text, wanted) => wanted.filter((term) => !plain(text).includes(term));
  // A panel marks what it says of a component with that one's path.
  const onScreen = Map.groupBy(document.querySelectorAll('[data-path]'), (element) => element.dataset.path);
  const hints = new Map();
  for (const component of view.byPath.values()) {
    const { path, status, reason = '', children } = component;
    if (children.length > 0) continue;
    let missing = missingFrom(`${path} ${status} ${reason}`, terms);
    let hint;
    for (const [text, shown = text] of missing.length > 0 ? sayings(component, view) : []) {
      const still = missingFrom(text, missing);
      if (still.length < missing.length) hint ??= shown;
      missing = still;
    }
    for (const element of onScreen.get(path) ?? []) missing = missingFrom(element.textContent, missing);
    if (missing.length === 0) hints.set(path, hint);
  }
  return { filter, hints, matches: (text) => missingFrom(text, terms).length === 0 };
}

// sayings are texts to search, newest first, each with a way to show it if it does not speak for itself.
function sayings(component, { spellsOf, moves, errors }) {
  const { path, message = '', details = {} } = component;
  const steps = spellsOf.get(path)?.flatMap((spell) => spell.steps) ?? [];
  return [
    [message],
    ...steps.toReversed().map((step) => [
      `${step.status} ${step.reason} ${step.message}`, `${step.status} ${step.reason} at ${clock(step.from)}: ${step.message}`]),
    ...errorHistories(component, errors).flatMap(({ kinds }) => kinds.toReversed().map((kind) => [`${kind.operation}: ${kind.message}`])),
    ...fields(details, '').map(([name, value]) => [value, `${name}: ${value}`]),
    ...moves.filter((move) => move.path === path).reverse().map((move) => [move.message]),
  ];
}
