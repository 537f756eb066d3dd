// Joins the feed to the panels.

import { causes } from './causes.js';
import { chains } from './chains.js';
import { onChoice } from './choices.js';
import { clocks } from './clocks.js';
import { drawConnection } from './connection.js';
import { diagnosis } from './diagnosis.js';
import { show } from './dom.js';
import { evidence } from './evidence.js';
import { follow } from './feed.js';
import { search } from './filter.js';
import { lag } from './lag.js';
import { index } from './model.js';
import { partitions } from './partitions.js';
import { recall } from './past.js';
import { peers } from './peers.js';
import { stillWork } from './stalls.js';
import { supervisors } from './supervisors.js';
import { timeline } from './timeline.js';
import { tree } from './tree.js';
import { verdicts } from './verdicts.js';

const PANELS = { diagnosis, verdicts, chains, causes, peers, clocks, lag, partitions, supervisors, evidence };
const FILTERED_PANELS = { tree, timeline };
const filter = document.getElementById('filter');

let sources;
let view; // once there is a report

function draw() {
  if (!view) return;
  for (const [id, panel] of Object.entries(PANELS)) show(id, panel(view));
  const found = search(filter.value, view); // after those, since it reads what they show
  for (const [id, panel] of Object.entries(FILTERED_PANELS)) show(id, panel({ ...view, found }));
  show('node', view.report.node);
  document.querySelector('main').hidden = false;
}

follow((latest) => {
  sources = latest;
  const { report, history, errors } = sources;
  if (report.data) {
    const present = { ...index(report.data), errors: new Map(errors.data?.components.map((one) => [one.path, one])) };
    present.still = stillWork(present);
    view = { ...present, ...recall(history.data, present) };
  }
  draw();
  drawConnection(sources);
});
setInterval(() => drawConnection(sources), 200); // an answer ages with no news

onChoice(draw);
filter.addEventListener('input', draw);
