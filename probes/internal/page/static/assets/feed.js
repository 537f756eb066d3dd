// Keeps the page's data current, by asking again and again. It holds no stream open: a browser allows six
// connections to a host over HTTP/1.1, so six tabs would leave none for anything else.

const REST_MS = 1_000;
const REQUEST_MS = 15_000;
const COMPANY_MS = 300; // for which a report waits for the history and the errors that go with it

const sleep = (ms) => new Promise((resolve) => { setTimeout(resolve, ms); });

// source keeps a route's latest answer, and why the latest request failed, if it did.
function source(name) {
  return { name, data: undefined, failure: undefined, askedAt: 0, answeredAt: 0, busy: false };
}

const sources = { report: source('report'), history: source('history'), errors: source('errors') };

async function ask(from) {
  // A page opened as user:secret@host may not fetch relative URLs, which would inherit those.
  const url = new URL(from.name, location.origin + location.pathname);
  const askedAt = Date.now();
  from.busy = true;
  try {
    const response = await fetch(url, { signal: AbortSignal.timeout(REQUEST_MS) });
    if (!response.ok) throw new Error(`HTTP ${response.status}`);
    Object.assign(from, { data: await response.json(), failure: undefined, askedAt, answeredAt: Date.now() });
  } catch (error) {
    from.failure = error.message;
  }
  from.busy = false;
}

// The history and the errors can be megabytes. The longer one takes, the less often it is asked for, so that
// an open page is no load on a struggling node.
function isDue({ askedAt, answeredAt }) {
  return Date.now() - answeredAt >= Math.min(10 * (answeredAt - askedAt), REQUEST_MS);
}

function troubles({ components = {} }) {
  return Object.entries(components).filter(([, { status }]) => status !== 'UP')
    .map(([name, component]) => `${name} ${component.reason} ${troubles(component)}`).join();
}

// follow gives onNews the sources as they stand, whenever there is more to draw. The errors are asked for after
// the report, so that they are never older than the statuses that they explain.
export async function follow(onNews) {
  const { report, history, errors } = sources;
  const tell = () => onNews({ report: { ...report }, history: { ...history }, errors: { ...errors } });
  tell();
  for (let known; ; await sleep(REST_MS)) {
    await ask(report);
    const before = known;
    if (report.data) known = troubles(report.data);
    const asked = Promise.all([history, errors].filter((one) => !one.busy && (known !== before || isDue(one))).map(ask));
    const late = await Promise.race([asked.then(() => false), sleep(COMPANY_MS).then(() => true)]);
    tell();
    if (late) asked.then(tell);
  }
}
