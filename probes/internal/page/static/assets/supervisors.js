// The supervisors, each with its state and its errors.

import { limited } from './choices.js';
import { h } from './dom.js';
import { errorKinds } from './errors.js';
import { count } from './format.js';
import { worstFirst } from './model.js';
import { icon, tone } from './status.js';

export function supervisors(view) {
  const all = worstFirst(view.ofKind('supervisor').filter(({ details }) => details));
  if (all.length === 0) return null;
  return [h('h2', 'Supervisors'), h('ul.rows', limited('supervisors:', all, 5, (one) => row(one, view)))];
}

function row({ name, path, status, details }, { errors, now }) {
  const notes = [
    details.needsOperator && 'needs an operator',
    details.failedRuns > 0 && `${count(details.failedRuns, 'failed run')} in a row`,
    details.failedRuns > 0 && !details.everConnected && 'has never connected',
    details.recovery && `recovery ${details.recovery}`,
    details.required && 'required for readiness',
  ].filter(Boolean);
  return h('li', { 'data-path': path },
    h('p.line', icon(status), h('span.path', name), h(`code.state.${tone(status)}`, details.state)),
    notes.length > 0 && h('p.quiet', notes.join(' · ')),
    errorKinds(`errors:${path}`, errors.get(path), now));
}
