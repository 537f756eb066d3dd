// Finds the components that have every word of the filter, in what they are, what they say now or have said.

import { fields } from './details.js';
import { errorHistories } from './errors.js';
import { clock } from './format.js';

// What a person may call each kind of component, or expects to find in one.
const TOPICS = {
  subscription: 'lag backlog behind consumer',
  process: 'goroutines memory cpu descriptors',
  store: 'database storage dependency',
  leaseGroup: 'partitions leases',
  actors: 'mailbox',
  routes: 'http requests endpoints',
  peers: 'cluster fleet gossip',
};

// These words ask for a state. They go by the reason, since a healthy component may have the word in a detail.
const STATES = [{
  word: /^(stuck|stall|stalled|hang|hanging|hung|deadlock|deadlocked|blocked|frozen|wedged)$/,
  reason: /stuck|stalled|suspected|^held$|unclear|put_off|overdue|request_cycle|calls_waiting|not_accepting|loop_ended/,
  coversStillWork: true,
}, {
  word: /^(outage|unreachable)$/,
  reason: /never_connected|lost_contact|^(calls|operation)_failing|lease_store_down|unreachable|isolated/,
}, {
  word: /^(unhealthy|broken|problem|trouble|wrong)$/,
  reason: /./,
}];

const plain = (text) => text.toLowerCase().replaceAll('_', ' ');
const singular = (word) => word.replace(/(?<=[a-z]{3})s$/, '');
const missingFrom = (text, wanted) => wanted.filter((term) => !plain(text).includes(term));

// search returns nothing for an empty filter. Otherwise hints has each match by its path, with the text that
// made it one if its row does not show that. matches is for an event of the timeline.
export function search(filter, view) {
  const all = filter.split(/\s+/).filter(Boolean).map((word) => singular(plain(word)));
  if (all.length === 0) return undefined;
  const stateOf = (term) => STATES.find(({ word }) => word.test(term));
  const [asked, terms] = [all.filter(stateOf), all.filter((term) => !stateOf(term))];
  const stillPaths = new Set(view.still.flatMap(({ path }) => ['liveness', path]));
  if (view.byPath.get('peers')?.details?.stalled.count > 0) stillPaths.add('peers');
  const inState = ({ path = '', reason = '' }, isNow) => asked.every((term) => (
    stateOf(term).reason.test(reason) || plain(path).includes(term) || (isNow && stateOf(term).coversStillWork && stillPaths.has(path))));

  // A panel marks what it says of a component with that one's path.
  const onScreen = Map.groupBy(document.querySelectorAll('[data-path]'), (element) => element.dataset.path);
  const hints = new Map();
  for (const component of view.byPath.values()) {
    const { path, status, reason = '', kind, children } = component;
    if (children.length > 0 || !inState(component, true)) continue;
    let missing = missingFrom(`${path} ${status} ${reason}`, terms);
    let hint;
    for (const [text, shown = text] of missing.length > 0 ? sayings(component, view) : []) {
      const still = missingFrom(text, missing);
      if (still.length < missing.length) hint ??= shown;
      missing = still;
    }
    missing = missingFrom(TOPICS[kind] ?? '', missing);
    for (const element of onScreen.get(path) ?? []) missing = missingFrom(element.textContent, missing);
    if (missing.length === 0) hints.set(path, hint);
  }
  const matches = ({ name, path, message, steps = [{}] }) => steps.some(({ reason }) => inState({ path, reason }, false))
    && missingFrom([name, path, message, ...steps.flatMap((step) => [step.status, step.reason, step.message])].join(' '), terms).length === 0;
  return { filter, hints, matches };
}

// sayings are texts to search, newest first, each with a way to show it if it does not speak for itself.
function sayings(component, { spellsOf, moves, errors }) {
  const { path, message = '', details = {} } = component;
  const steps = spellsOf.get(path)?.filter(({ isStart }) => !isStart).flatMap((spell) => spell.steps) ?? [];
  return [
    [message],
    // The name of a detail counts only if there is something of it: "failures: 0" is no match for "failures".
    ...fields(details, '').filter(([, value]) => !/^(0|no|none)$/.test(value)).map(([name, value]) => [`${name}: ${value}`]),
    ...steps.toReversed().map((step) => [
      `${step.status} ${step.reason} ${step.message}`, `${step.status} ${step.reason} at ${clock(step.from)}: ${step.message}`]),
    ...errorHistories(component, errors).flatMap(({ kinds }) => kinds.toReversed().map((kind) => [`${kind.operation}: ${kind.message}`])),
    ...moves.filter((move) => move.path === path).reverse().map((move) => [move.message]),
  ];
}
