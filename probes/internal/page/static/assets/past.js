// Turns the history of changes into spells of trouble.
//
// A spell has a start, from. It has to once the component is UP again. The failure itself may have ended before that,
// at over, since a store or the process stays DEGRADED for a while afterwards. Each reason on the way is a step.

import { errorHistories } from './errors.js';
import { worstFirst } from './model.js';

// The history has no gaps among its newest changes. Before those it may keep only the troubles that last.
const UNBROKEN_CHANGES = 800;
// A component may keep one of these reasons after its failure has ended.
const LINGERING = new Set(['recent_failures', 'lease_store_failing', 'paused']);
// A component has one of these until it has first worked. That takes no longer than a sample, once the node runs.
const NOT_YET = new Set([
  'not_running', 'not_watched', 'never_connected', 'lease_store_down', 'unknown', 'joining', 'rebalancing', 'never_ran',
]);
const SETTLES_WITHIN_MS = 12_000;

// recall gives each component's spells by path, the node's spells out of service, and the moves.
export function recall({ changes = [], moves = [] } = {}, view) {
  const changesOf = Map.groupBy(changes.filter((change) => !change.derived), (change) => change.path);
  const spellsOf = new Map([...changesOf].map(([path, own]) => [path, spells(own)]));
  for (const component of view.leaves.filter(({ status }) => status !== 'UP')) {
    // With thousands of troubles the history cannot keep the start of each, but the report has it.
    if (!spellsOf.has(component.path)) spellsOf.set(component.path, spells([{ ...component, at: component.since, from: 'UP' }]));
    bringUpToDate(spellsOf.get(component.path).at(-1), component, view);
  }
  const all = [...spellsOf.values()].flat();
  markStarts(all, spellsOf.get('node')?.[0], view);
  return {
    spellsOf, moves,
    historyFrom: Date.parse((changes.at(-UNBROKEN_CHANGES) ?? changes[0])?.at),
    nodeSpells: nodeSpells(changes, all, view.report),
  };
}

function spells(changes) {
  const all = [];
  for (const change of changes) {
    const { path, from: before, status = 'UP', reason, message } = change;
    const [at, began, ended] = [change.at, change.began, change.ended].map(Date.parse);
    const last = all.at(-1);
    const open = last && !last.to && last;
    if (open) open.steps.at(-1).to = at;
    if (open && (status === 'UP' || open.over)) {
      open.to = at;
      noteEnd(open, ended);
    }
    if (status === 'UP') continue;
    const step = { status, reason, message, from: at };
    if (open && !open.to) {
      open.steps.push(step);
    } else {
      const from = began < at ? Math.max(began, last?.over ?? last?.to ?? began) : at;
      if (ended) step.from = from; // it was noticed only afterwards, as a pause is
      const beganEarlier = !open && Boolean(before) && before !== 'UP';
      all.push({ path, from, steps: [step], added: !before, beganEarlier });
    }
    noteEnd(all.at(-1), ended);
  }
  return all.map((spell) => ({ ...spell, worst: worstFirst(spell.steps)[0] }));
}

// noteEnd takes the end of a component's latest failure, which may be that of an earlier spell.
function noteEnd(spell, ended) {
  const step = spell.steps.at(-1);
  if (LINGERING.has(step.reason) && ended >= spell.from) spell.over ??= Math.max(ended, step.from);
}

// bringUpToDate adds what only the report knows of a spell that goes on: when its work stopped, and whether its store
// answers now. A store that fails briefly, or fails again, keeps its reason.
function bringUpToDate(spell, { path, details }, { still }) {
  if (!spell || spell.to) return;
  spell.from = Math.min(spell.from, still.find((work) => work.path === path)?.stopped ?? spell.from);
  const store = details?.leaseStore ?? details;
  if (!store?.troubleSince) return;
  if (store.troubleEnded) noteEnd(spell, Date.parse(store.troubleEnded));
  else spell.over = undefined;
}

// markStarts finds the spells that are only a component's start, which is no incident.
function markStarts(all, nodesFirst, { byPath, errors, now }) {
  const running = nodesFirst?.added ? nodesFirst.to ?? now : 0;
  const failedAtFirst = (path) => errorHistories(byPath.get(path) ?? { path }, errors)
    .some((history) => history.errors.some(({ initialConnection, earlierRun }) => initialConnection && !earlierRun));
  for (const spell of all.filter(({ added }) => added)) {
    spell.isStart = spell.steps.every(({ reason }) => NOT_YET.has(reason)) && !failedAtFirst(spell.path)
      && (spell.to ?? now) - Math.max(spell.from, running) < SETTLES_WITHIN_MS;
  }
}

function nodeSpells(changes, componentSpells, report) {
  // A node is unready from when it is made, and its root may not change until that ends.
  const root = changes.filter(({ path, from }) => path === '' || (path === 'node' && !from));
  const outOfService = (verdict, name) => {
    const known = root.length > 0 || report[verdict] ? root : [{ at: report.since }];
    return spells(known.map((change) => (
      { at: change.at, status: change[verdict] ? 'UP' : 'DOWN', from: change.path === 'node' ? undefined : 'UP' })))
      .map((spell) => ({ ...spell, name }));
  };
  const unready = outOfService('ready', 'Not ready');
  const [first] = unready;
  if (first?.added) {
    const keptItUnready = ({ isStart, worst, from }) => !isStart && worst.status === 'DOWN' && from < (first.to ?? Infinity);
    first.isStart = !componentSpells.some(keptItUnready);
  }
  return [...unready, ...outOfService('live', 'Not live')];
}
