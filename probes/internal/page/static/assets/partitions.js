// Who owns which partition. A node knows what it owns itself; of the others it knows only their shares.

import { limited } from './choices.js';
import { h } from './dom.js';
import { count, partitionsIn } from './format.js';
import { worstFirst } from './model.js';
import { shares } from './rendezvous.js';
import { icon } from './status.js';

const CELLS_DRAWN = 64;
const HASHES_ALLOWED = 20_000;
const CACHED = 64;

const knownShares = new Map();

export function partitions({ ofKind, report }) {
  const groups = worstFirst(ofKind('leaseGroup').filter(({ details }) => details));
  if (groups.length === 0) return null;
  return [h('h2', 'Partitions'), h('ul.rows', limited('groups', groups, 3, (group) => row(group, report.node)))];
}

function row({ name, path, status, details }, node) {
  const owned = new Set(details.owned);
  const share = new Set(details.share);
  const awaited = details.share.filter((partition) => !owned.has(partition));
  const surplus = details.owned.filter((partition) => !share.has(partition));
  const summary = details.running
    ? `owns ${owned.size} of ${count(details.partitions, 'partition')} · ${count(details.members.length, 'member')}`
    : (details.standby ? 'on standby' : 'not running');
  return h('li', { 'data-path': path },
    h('p.line', icon(status), h('span.path', name), h('span.age', summary)),
    details.partitions <= CELLS_DRAWN && cells(details.partitions, owned, share),
    h('ul.owners',
      owner(h('b', node), 'owns ', partitionsIn(details.owned),
        details.running && awaited.length > 0 && h('span.degraded', `; awaits ${partitionsIn(awaited)}`),
        details.running && surplus.length > 0 && h('span.degraded', `; should give up ${partitionsIn(surplus)}`)),
      limited(`members:${path}`, otherShares(details, node), 5, ([member, theirs]) => (
        owner(member, theirs ? `should own ${partitionsIn(theirs)}` : 'is a member')))));
}

function owner(name, ...facts) {
  return h('li', h('span.path', name), h('span', facts));
}

function cells(partitionCount, owned, share) {
  return h('p.cells', { 'aria-hidden': true }, Array.from({ length: partitionCount }, (_, partition) => {
    if (owned.has(partition)) return h('span.owned', partition);
    return h(share.has(partition) ? 'span.awaited' : 'span', partition);
  }));
}

// otherShares pairs each other member with its share. It gives none where the host has an assignor of its
// own, which shows in this node's share not being the one that hashing gives.
function otherShares({ members, partitions: partitionCount, share }, node) {
  const everyone = members.includes(node) ? members : [...members, node].sort();
  const hashed = everyone.length * partitionCount <= HASHES_ALLOWED ? cachedShares(everyone, partitionCount) : null;
  const trusted = hashed?.get(node).join() === share.join();
  return members.filter((member) => member !== node).map((member) => [member, trusted && hashed.get(member)]);
}

function cachedShares(members, partitionCount) {
  const key = JSON.stringify([members, partitionCount]);
  if (!knownShares.has(key)) {
    if (knownShares.size === CACHED) knownShares.clear();
    knownShares.set(key, shares(members, partitionCount));
  }
  return knownShares.get(key);
}
