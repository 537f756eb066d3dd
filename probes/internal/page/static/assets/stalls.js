// The work that stands still, by the node's stall clocks, and the words for each kind of it.

import { named } from './prose.js';

// Each kind has a short name, a sentence about a piece of work, and the section in which that work is a component.
const KINDS = {
  dispatcher: { says: ['the dispatcher', 'has run nothing'] },
  drivers: { name: 'pool', says: ['the pool', 'has run nothing'] },
  reconcile: { says: ['a reconcile of', 'has not ended'], section: 'ownership' },
  kernel: { name: 'commands', says: ['no command of', 'has finished'], unnamed: 'no command has finished' },
  actor: { says: ['an actor of', 'has not moved'], section: 'actors' },
  runtime: { name: 'health checks', says: ['the health check of', 'has not answered'] },
  supervisor: { says: ['the supervisor', 'has been silent'], section: 'supervisors' },
  condition: { says: ['the condition', 'has been down'], section: 'conditions' },
  restart: { name: 'lasting error', says: ['an error of', 'has not cleared'] },
  route: { name: 'request', says: ['a request to', 'has not moved'], section: 'routes' },
  job: { says: ['the job', 'has shown no progress'], section: 'jobs' },
  listener: { says: ['the listener', 'has not been accepting'], section: 'listeners' },
  store: { name: 'calls', says: ['calls to', 'have had no answer'] },
  loop: { says: ['the loop', 'has not been running'], section: 'loops' },
  schedule: { says: ['the job', 'has been overdue'], section: 'jobs' },
  subscription: { says: ['a partition of', 'has not moved'], section: 'subscriptions' },
  mutex: { unnamed: 'a goroutine has been waiting on a mutex' },
};

// stallName is a kind of stall as a person would call it.
export function stallName(kind) {
  return KINDS[kind]?.name ?? kind;
}

// standstill says what some work has not done, in words to which a length of time can be added.
export function standstill({ kind, source }) {
  const { says, unnamed = `the ${stallName(kind)} has not moved` } = KINDS[kind] ?? {};
  return says && source ? [`${says[0]} `, named(source), ` ${says[1]}`] : unnamed;
}

// stillWork lists the clocks of the work that has noticeably stopped, that of the diagnosis first. Each gets the moment
// at which its work stopped, the path of that work's component if it has one, and whether it has stalled.
export function stillWork({ byPath, report }) {
  const { clocks = [], stalls = [] } = byPath.get('liveness')?.details ?? {};
  const isDiagnosed = ({ kind }) => kind === report.diagnosis?.stall;
  return clocks
    .filter(({ since, finding }) => since && finding !== 'moving')
    .map((clock) => ({
      ...clock,
      stopped: Date.parse(clock.since), // a clock's age is less, since that stands while its stores are probed
      path: clock.kind === 'mutex' ? 'process' : `${KINDS[clock.kind]?.section}/${clock.source}`,
      stalled: stalls.includes(clock.kind),
    }))
    .sort((a, b) => isDiagnosed(b) - isDiagnosed(a) || b.stalled - a.stalled);
}
