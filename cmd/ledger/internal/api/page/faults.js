const problem = document.getElementById("problem");
const effect = document.querySelector("iframe");
const timeoutMs = 10_000;
const readingMs = 8_000; // for which the reason for a press that did not work stays

let lastUsed; // the switch
const failedPresses = new Map(); // by the name of a fault: what was wanted, why that failed, and when the state was next known
let presses = 0; // begun or ended, so that a list from before one does not undo it

async function ask(method, path) {
  const response = await fetch(path, { method, signal: AbortSignal.timeout(timeoutMs) }).catch(() => {
    throw new Error("The ledger does not answer.");
  });
  if (response.ok) return response.json();
  const refusal = await response.json().catch(() => ({})); // a proxy's is not JSON
  throw new Error(refusal.error ?? `HTTP ${response.status}`);
}

function show(fault) {
  const box = document.getElementById(fault.name) ?? addRow(fault);
  if (box.ariaBusy === "true") return;
  box.checked = fault.active;
  if (failedPresses.has(fault.name)) settle(box);
}

// settle ends the doubt that a failed press left. The request may have worked, although its answer was lost.
function settle(box) {
  const failed = failedPresses.get(box.id);
  const failure = box.closest(".fault").querySelector(".problem");
  box.indeterminate = false;
  if (box.checked === failed.wanted || Date.now() - failed.knownAt > readingMs) {
    failedPresses.delete(box.id);
    failure.textContent = "";
  } else if (!failed.knownAt) {
    failed.knownAt = Date.now();
    failure.textContent = `Not ${failed.wanted ? "set" : "cleared"}: ${failed.why}`;
  }
}

function addRow({ name, effect: what, verdict }) {
  const row = document.getElementById("fault").content.firstElementChild.cloneNode(true);
  row.querySelector("code").textContent = name;
  row.querySelector(".effect").textContent = what;
  row.querySelector(".verdict").textContent = verdict;
  row.querySelector("button").addEventListener("click", goToEffect);
  const box = row.querySelector("input");
  box.id = name;
  box.addEventListener("click", (event) => (box.ariaBusy === "true" ? event.preventDefault() : press(box, row)));
  document.getElementById("faults").append(row);
  return box;
}

async function press(box, row) {
  const wanted = box.checked;
  const failure = row.querySelector(".problem");
  lastUsed = box;
  // Only this switch has the button, so that it is the next stop of the Tab key and the others are no further.
  for (const button of document.querySelectorAll(".fault button")) button.hidden = !row.contains(button);
  failure.textContent = "";
  failedPresses.delete(box.id);
  box.ariaBusy = "true";
  presses++;
  try {
    box.checked = (await ask(wanted ? "POST" : "DELETE", `faults/${box.id}`)).active;
    if (box.checked !== wanted) failure.textContent = "Not cleared: this fault lasts until a restart.";
  } catch (error) {
    box.checked = !wanted;
    box.indeterminate = true;
    failedPresses.set(box.id, { wanted, why: error.message });
    failure.textContent = `Not confirmed: ${error.message}`;
  }
  box.ariaBusy = "false";
  presses++;
  if (failure.textContent) failure.scrollIntoView({ block: "nearest" });
}

function goToEffect() {
  const top = effect.contentDocument?.querySelector("h1");
  top?.setAttribute("tabindex", "-1");
  (top ?? effect).focus();
}

function goToSwitch() {
  (lastUsed ?? document.querySelector("input"))?.focus();
}

// In the status page's filter, Esc first empties the field.
function onKey({ key, target }) {
  if (key === "Escape" && !(target.type === "search" && target.value)) goToSwitch();
}

function listenToEffect() {
  effect.contentDocument?.addEventListener("keydown", onKey);
}

// Faults are set from terminals too.
async function refresh() {
  try {
    const before = presses;
    const faults = await ask("GET", "faults");
    if (presses === before) faults.forEach(show);
    problem.textContent = "";
  } catch (error) {
    if (problem.textContent !== error.message) problem.textContent = error.message;
  }
  setTimeout(refresh, 1000);
}

document.getElementById("back").addEventListener("click", goToSwitch);
document.getElementById("back").addEventListener("keydown", onKey);
effect.addEventListener("load", listenToEffect);
listenToEffect(); // it may have loaded already
refresh();
