// The node's sentences, as a person reads them. They have names in double quotes, commands in backticks and times in UTC.

import { h } from './dom.js';
import { clock } from './format.js';

const MARKED = /((?<![\w=])"(?:[^"\\]|\\.)*"|`[^`]+`|\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[+-]\d\d:\d\d))/;

// prose sets the names apart, shows the commands as code and gives the times in the reader's zone. It is not for
// the text of an error, which is shown as it came.
export function prose(sentence = '') {
  return sentence.split(MARKED).map((part, i) => (i % 2 === 0 ? part : marked(part)));
}

function marked(part) {
  if (part.startsWith('"')) return part === '""' ? part : named(unquoted(part));
  if (part.startsWith('`')) return h('code.command', part.slice(1, -1));
  return Number.isNaN(Date.parse(part)) ? part : h('time', { datetime: part }, clock(part));
}

function unquoted(quoted) {
  return quoted.slice(1, -1).replace(/\\(["\\])/g, '$1');
}

export function named(name) {
  return h('span.proper', name);
}

// names sets the first few names of a list apart, and counts the rest. total is for a list that was cut already.
export function names(list, limit, total = list.length) {
  const shown = list.slice(0, limit);
  const rest = total - shown.length;
  return [shown.map((name, i) => [i > 0 && ', ', named(name)]), rest > 0 && ` and ${rest.toLocaleString()} more`];
}
