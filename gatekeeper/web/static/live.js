// Keeps a page up to date by fetching it again and changing only what differs.
// A form that someone is filling in is left as it is, with the digest of what they were shown.
"use strict";

const CALM_MS = 5000;
const BUSY_MS = 1000;
// After this many quick looks in a row, the change is not as near as it seemed.
const MOST_BUSY_LOOKS = 30;

const live = document.getElementById("live");
const connection = document.getElementById("connection");
const announcer = document.getElementById("announcer");
const edited = new WeakSet();
let timer;
let busyLooks = 0;

const isInUse = (form) => edited.has(form) || form.closest(".action[open], [data-draft]") !== null;
const formsInUse = (node) =>
  node instanceof Element ? [...node.querySelectorAll("form")].filter(isInUse) : [];
const isAlike = (a, b) => a.nodeName === b.nodeName && a.id === b.id;

function warn(form, text) {
  let note = form.querySelector(".changed");
  if (!note) {
    note = Object.assign(document.createElement("p"), { className: "notice waiting changed" });
    note.setAttribute("role", "alert");
    form.prepend(note);
  }
  if (note.textContent !== text) note.textContent = text;
}

function keepForm(form, fresh) {
  if (form.elements.digest?.value !== fresh.elements.digest?.value) {
    warn(form, "This has changed since you opened it. You will be asked to look at it again.");
  }
}

function copyAttributes(old, fresh) {
  const isOwn = (name) => name === "open" || name === "data-draft";
  for (const { name } of [...old.attributes]) {
    if (!isOwn(name) && !fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (!isOwn(name) && old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
}

function morph(old, fresh) {
  if (!(old instanceof Element)) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
  } else if (old.matches("form") && isInUse(old)) {
    keepForm(old, fresh);
  } else if (!old.isEqualNode(fresh)) {
    copyAttributes(old, fresh);
    morphChildren(old, fresh);
  }
}

function morphChildren(old, fresh) {
  const left = new Set(old.childNodes);
  const wanted = [...fresh.childNodes].map((node) => {
    for (const candidate of left) {
      if (!isAlike(candidate, node)) continue;
      left.delete(candidate);
      morph(candidate, node);
      return candidate;
    }
    return node;
  });
  for (const gone of left) {
    if (formsInUse(gone).length) keepGone(gone);
    else gone.remove();
  }
  let place = old.firstChild;
  for (const node of wanted) {
    while (place && left.has(place)) place = place.nextSibling;
    if (node === place) place = place.nextSibling;
    else old.insertBefore(node, place);
  }
}

// Of a part that is no longer on the page, only the rows that hold typed text stay.
function keepGone(part) {
  for (const row of part.querySelectorAll(".row")) {
    if (!formsInUse(row).length) row.remove();
  }
  for (const form of formsInUse(part)) {
    warn(form, "This no longer applies. It stays here so that you can copy what you typed.");
  }
}

function show(page) {
  const answer = () => document.getElementById("answer")?.textContent.trim();
  const [before, focused] = [answer(), document.activeElement];
  morph(live, page.getElementById("live"));
  if (focused?.isConnected && focused !== document.activeElement) focused.focus({ preventScroll: true });
  document.title = page.title;
  if (answer() !== before) announcer.textContent = answer() ?? "";
}

async function refresh() {
  let trouble = "";
  try {
    const reply = await fetch(live.dataset.source, { headers: { "X-Refresh": "1" } });
    const page = new DOMParser().parseFromString(await reply.text(), "text/html");
    const who = (of) => of.querySelector(".who")?.textContent;
    if (reply.status < 429 && who(document) && !who(page)) {
      trouble = "Your session has ended. Reload and sign in again; what you typed is kept.";
    } else if (page.getElementById("live")) {
      show(page);
    } else {
      trouble = "This page can't be updated just now, so it may be out of date. Trying again.";
    }
  } catch {
    trouble = "Gatekeeper can't be reached, so this page may be out of date. Trying again.";
  }
  if (connection.textContent !== trouble) connection.textContent = trouble;
  connection.hidden = !trouble;
  schedule();
}

function schedule() {
  clearTimeout(timer);
  busyLooks = "busy" in live.dataset ? busyLooks + 1 : 0;
  const isNear = busyLooks > 0 && busyLooks <= MOST_BUSY_LOOKS;
  if (!document.hidden) timer = setTimeout(refresh, isNear ? BUSY_MS : CALM_MS);
}

// A reason also outlasts a reload, or the sending of another form on the page.
const shelfOf = (action) => `${location.pathname}#${action.id}`;

live.addEventListener("input", ({ target }) => {
  edited.add(target.form);
  if (target.name === "reason") sessionStorage.setItem(shelfOf(target.closest(".action")), target.value);
});

live.addEventListener("submit", ({ target }) => {
  const action = target.closest(".action");
  if (action) sessionStorage.removeItem(shelfOf(action));
});

for (const field of live.querySelectorAll(".action:not([data-draft]) [name=reason]")) {
  const action = field.closest(".action");
  const shelved = sessionStorage.getItem(shelfOf(action));
  if (shelved) {
    field.value = shelved;
    action.open = true;
    edited.add(field.form);
  }
}

live.addEventListener("click", (event) => {
  const action = event.target.closest(".action > summary")?.parentElement;
  if (action && !action.open) {
    setTimeout(() => action.querySelector("textarea, input:not([type=hidden])")?.focus());
  }
});

live.addEventListener("keydown", (event) => {
  const action = event.target.closest(".action[open]");
  if (action && event.key === "Escape") {
    action.open = false;
    action.querySelector("summary").focus();
  } else if (action && event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
    action.querySelector("form").requestSubmit();
  }
});

document.addEventListener("visibilitychange", () => {
  clearTimeout(timer);
  if (!document.hidden) refresh();
});

schedule();
