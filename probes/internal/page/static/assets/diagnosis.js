// The node's own account of its trouble: what is wrong, whether a restart will help, and what to do.

import { h } from './dom.js';
import { captureFor, captureOfStall, stackLink } from './evidence.js';
import { prose } from './prose.js';
import { tone } from './status.js';
import { headline } from './verdicts.js';

const RESTART = {
  yes: 'A restart will help.',
  no: 'A restart will not help.',
};

export function diagnosis({ report, byPath }) {
  if (!report.diagnosis) return null;
  const { summary, nextStep, restartHelps, stall } = report.diagnosis;
  const root = byPath.get(report.diagnosis.component);
  const captured = stall ? captureOfStall(stall, report) : root && captureFor(root, report);
  return h('div', { 'data-path': root?.path },
    h('h2', h(`span.${tone(report.status)}`, `${headline(report)}.`), ' ',
      RESTART[restartHelps] ?? 'It is not known whether a restart will help.'),
    h('p', prose(summary), captured && [' ', stackLink(captured, 'diagnosis')]),
    h('p', h('b', 'Next step: '), prose(nextStep)));
}
