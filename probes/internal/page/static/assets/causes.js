// What is wrong, gravest first, and what the run before this one left to say.

import { limited } from './choices.js';
import { breakable, h } from './dom.js';
import { byRelevance, errorHistories, newestText } from './errors.js';
import { captureFor, stackLink } from './evidence.js';
import { age, clock, count } from './format.js';
import { icon, verdict } from './status.js';

const ENDINGS = {
  stalled: 'stalled',
  fatal: 'ended with a fatal error',
  crashed: 'crashed',
  killed: 'was killed with no warning',
};

// These reasons outlast the errors that they count.
const OF_PAST_ERRORS = new Set(['recent_failures', 'lease_store_failing', 'mostly_failing', 'panicked']);
const NOTICED_WITHIN_MS = 2_000; // two ticks, from an error to its status

export function causes(view) {
  const { report, byPath, leaves } = view;
  const found = report.causes.map((path) => byPath.get(path)).filter(Boolean);
  const list = found.length === 0
    ? h('p.quiet', `None. All ${count(leaves.length, 'component')} are up.`)
    : h('ol.rows', limited('causes', found, 5, (component) => cause(component, view)));
  return [h('h2', 'Causes'), list, postMortem(report.postMortem)];
}

function cause(component, view) {
  const captured = captureFor(component, view.report);
  const error = errorBehind(component, view);
  return h('li.cause', { 'data-path': component.path }, icon(component.status), h('div',
    h('p.line', h('strong.path', breakable(component.path)), verdict(component),
      h('span.age', { title: component.since }, `for ${age(component.since, view.now)}`)),
    h('p', component.message),
    captured && h('p', h('b', captured.summary), ' ', stackLink(captured, component.path)),
    error && h('p.error', !error.kind.ongoing && h('b.quiet', 'Cleared: '), newestText(error.history, error.kind))));
}

// errorBehind is an error of this trouble. One from an earlier trouble may be the last, and even
// ongoing if its operation has not been tried since.
function errorBehind(component, { errors, spellsOf }) {
  const { path, reason, since } = component;
  const spell = spellsOf.get(path)?.at(-1);
  const began = (spell && !spell.to ? spell.from : Date.parse(since)) - NOTICED_WITHIN_MS;
  const belongs = ({ kind }) => (reason === 'fatal'
    ? kind.operation === 'fatal'
    : Date.parse(kind.times.at(-1)) >= began && (kind.ongoing || OF_PAST_ERRORS.has(reason)));
  // A server's sentence is about one of its routes, and the errors of the others are no part of that.
  const ofItsRoute = ({ kind }) => component.kind !== 'routes' || component.message.includes(` to ${kind.operation} ha`);
  return errorHistories(component, errors).flatMap((history) => history.kinds.map((kind) => ({ history, kind })))
    .filter(belongs).filter(ofItsRoute).sort((a, b) => byRelevance(a.kind, b.kind))[0];
}

function postMortem({ previous, problem } = {}) {
  return [
    previous && previous.ending !== 'clean' && h('p.aside',
      h('b', `The previous run ${ENDINGS[previous.ending] ?? previous.ending}`),
      `, last seen at ${clock(previous.lastSeen)}. `,
      previous.restarts > 1 && `That makes ${previous.restarts} restarts in a row. `,
      previous.cause),
    problem && h('p.aside', h('b', 'The post-mortem is not being recorded: '), problem),
  ];
}
