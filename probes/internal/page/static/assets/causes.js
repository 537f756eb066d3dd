// What is wrong, gravest first, and what the run before this one left to say.

import { limited } from './choices.js';
import { breakable, h } from './dom.js';
import { byRelevance, errorHistories, newestText, NOTICED_WITHIN_MS } from './errors.js';
import { captureFor, placeOf, stackLink } from './evidence.js';
import { clock, count, lengthOf } from './format.js';
import { named, prose } from './prose.js';
import { icon, verdict } from './status.js';

const ENDINGS = {
  stalled: 'stalled',
  fatal: 'ended with a fatal error',
  crashed: 'crashed',
  killed: 'was killed with no warning',
};

// These reasons outlast the errors that they count.
const OF_PAST_ERRORS = new Set(['recent_failures', 'lease_store_failing', 'mostly_failing', 'panicked']);

export function causes(view) {
  const { report, byPath, leaves, still } = view;
  const found = report.causes.map((path) => byPath.get(path)).filter(Boolean);
  const list = found.length === 0
    ? h('p.quiet', still.length > 0 ? 'None is known yet.' : `None. All ${count(leaves.length, 'component')} are up.`)
    : h('ol.rows', limited('causes', found, 5, (component) => cause(component, view)));
  return [h('h2', 'Causes'), list, missingStacks(byPath.get('liveness')?.details), postMortem(report.postMortem)];
}

function cause(component, view) {
  const captured = captureFor(component, view.report);
  const place = captured?.line && placeOf(captured.line);
  const error = errorBehind(component, view);
  return h('li.cause', { 'data-path': component.path }, icon(component.status), h('div',
    h('p.line', h('strong.path', breakable(component.path)), verdict(component),
      howLong(component, view)),
    h('p', sentenceOf(component)),
    // The evidence's own sentence has the age of the trouble when that was taken, which is out of date by now.
    captured && h('p', place && !component.message.includes(place.textContent) && [captured.sure ? 'At ' : 'Probably at ', place, '. '],
      stackLink(captured, component.path)),
    error && h('p.error', standingOf(error.kind, component), newestText(error.history, error.kind))));
}

// A group's own sentence stays the same when its lease store answers again.
function sentenceOf({ reason, message, details }) {
  const store = reason === 'lease_store_failing' && details?.leaseStore;
  return store?.troubleEnded ? ['Its lease store, ', named(store.name), ', had failures. ', prose(store.message)] : prose(message);
}

// howLong goes by when the trouble began, which is earlier than its present status. Work stands still for a while
// before it has any, and an outage is DEGRADED before it is DOWN.
function howLong({ path, since, details }, { report: { diagnosis }, spellsOf, still, now }) {
  const spell = spellsOf.get(path)?.findLast(({ to }) => !to);
  if (spell?.over) return h('span.age', `lasted ${lengthOf(spell.from, spell.over)}, ended at ${clock(spell.over)}`);
  const work = details?.fatal ? undefined : still.find((one) => path === 'liveness' || one.path === path);
  const stuckSince = details?.stuckSeconds && now - 1000 * details.stuckSeconds;
  const diagnosed = diagnosis?.component === path && Date.parse(diagnosis.since);
  const began = work?.stopped ?? Math.min(...[diagnosed, stuckSince, spell?.from, Date.parse(since)].filter(Boolean));
  return h('span.age', { title: `since ${clock(began)}` }, `for ${lengthOf(began, now)}`);
}

// An operation that is not called again keeps its error, although its store may have answered other calls since.
function standingOf({ ongoing, clearedAt, operation, times }, { details }) {
  const store = details?.leaseStore ?? details;
  if (!ongoing) return h('b.quiet', `Cleared at ${clock(clearedAt)}: `);
  return store?.troubleSince && !store.failingSince && h('b.quiet', `The latest ${operation} failed, at ${clock(times.at(-1))}: `);
}

function missingStacks({ stacksError } = {}) {
  return stacksError && h('p.aside', { 'data-path': 'liveness' }, h('b', 'The node cannot read its goroutines. '),
    'It cannot say where stuck work waits, and such work takes longer to fail liveness.', h('span.error', stacksError));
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
  const ofItsRoute = ({ kind }) => component.kind !== 'routes' || component.message.includes(JSON.stringify(kind.operation));
  return errorHistories(component, errors).flatMap((history) => history.kinds.map((kind) => ({ history, kind })))
    .filter(belongs).filter(ofItsRoute).sort((a, b) => byRelevance(a.kind, b.kind))[0];
}

function postMortem({ previous, problem } = {}) {
  return [
    previous && previous.ending !== 'clean' && h('p.aside',
      h('b', `The previous run ${ENDINGS[previous.ending] ?? previous.ending}`),
      `, last seen at ${clock(previous.lastSeen)}. `,
      previous.restarts > 1 && `That makes ${previous.restarts} restarts in a row. `,
      prose(previous.cause)),
    problem && h('p.aside', h('b', 'The post-mortem is not being recorded: '), problem),
  ];
}
