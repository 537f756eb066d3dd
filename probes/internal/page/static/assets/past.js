// Turns the history of changes into spells of trouble, each with a start and, once it is over, an end.

import { worstFirst } from './model.js';

// recall gives the components' own changes and spells by path, the node's spells out of service, and the moves.
export function recall({ changes = [], moves = [] } = {}) {
  const changesOf = Map.groupBy(changes.filter((change) => !change.derived), (change) => change.path);
  const root = changes.filter(({ path }) => path === '');
  const outOfService = (verdict, name) => spells(root.map((change) => ({ at: change.at, status: change[verdict] ? 'UP' : 'DOWN' })))
    .map((spell) => ({ ...spell, name }));
  return {
    changesOf, moves,
    historyFrom: Date.parse(changes[0]?.at),
    spellsOf: new Map([...changesOf].map(([path, own]) => [path, spells(own)])),
    nodeSpells: [...outOfService('ready', 'Not ready'), ...outOfService('live', 'Not live')],
  };
}

// A spell lasts from when a component leaves UP until it is back, or removed. Each reason on the way is a step.
function spells(changes) {
  const all = [];
  for (const { at, path, from: before, status = 'UP', reason, message } of changes) {
    const moment = Date.parse(at);
    const open = all.at(-1)?.to === undefined && all.at(-1);
    if (open) open.steps.at(-1).to = moment;
    if (status === 'UP') {
      if (open) open.to = moment;
      continue;
    }
    const step = { status, reason, message, from: moment };
    if (open) open.steps.push(step);
    else all.push({ path, from: moment, steps: [step], beganEarlier: Boolean(before) && before !== 'UP' });
  }
  return all.map((spell) => ({ ...spell, worst: worstFirst(spell.steps)[0] }));
}
