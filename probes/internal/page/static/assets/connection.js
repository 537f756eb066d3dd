// How old the node's answer is. An old verdict must not pass for a current one.

import { h, show } from './dom.js';
import { clock, duration } from './format.js';
import { headline } from './verdicts.js';

const PATIENCE_MS = 2_250;
const openedAt = Date.now();

export function drawConnection({ report, ...others }) {
  const trouble = troubleWith(report);
  const age = duration(Math.round((Date.now() - (report.askedAt || openedAt)) / 1000));
  // An alert is read aloud at each change, so the seconds are kept out of it.
  const ticking = (text) => h('span', { 'aria-hidden': true }, text);
  show('connection', trouble
    ? h('p.notice', h('b', trouble), report.data
      ? [` What you see is from ${clock(report.data.at)}`, ticking(`, ${age} ago`), '.']
      : ticking(` No answer for ${age}.`), ' Trying again…')
    : Object.values(others).filter(({ failure }) => failure).map(({ name, failure }) => (
      h('p.notice', h('b', `Cannot fetch the node's ${name}: ${failure}.`), ' Trying again…'))));
  document.body.classList.toggle('stale', Boolean(trouble));
  if (!report.data) return;
  show('updated', trouble ? `Last heard ${age} ago` : `Updated ${clock(report.data.at)}`);
  document.title = `${trouble ? 'No connection' : headline(report.data)} · ${report.data.node}`;
}

function troubleWith({ failure, askedAt, answeredAt }) {
  if (failure) return failure === 'HTTP 503' ? 'The node gives no report (HTTP 503).' : 'Connection lost.';
  const slow = answeredAt - askedAt > PATIENCE_MS || Date.now() - (answeredAt || openedAt) > PATIENCE_MS;
  return slow ? 'The node is slow to answer.' : undefined;
}
