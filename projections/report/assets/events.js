// @ts-check

/** An EventList shows the events that its filters let through. */
class EventList {
  /** @param {Actions} actions */
  constructor(actions) {
    this.actions = actions;
    /** @type {Row[]} */
    this.all = [];
    /** @type {Scope | undefined} */
    this.scope = undefined;
    /** @type {Row | undefined} */
    this.selected = undefined;
    /** @type {Trace[]} The runs of which the page has only a sample. */
    this.sampled = [];
    this.search = /** @type {HTMLInputElement} */ (byId("search"));
    this.kind = /** @type {HTMLSelectElement} */ (byId("class"));
    this.routine = /** @type {HTMLInputElement} */ (byId("routine"));
    /** @type {List<Row>} */
    this.list = new List(byId("events"), { draw: drawEvent, moved: actions.select });
    this.search.oninput = this.kind.onchange = this.routine.onchange = () => {
      this.filter();
      actions.filtered();
    };
    this.search.onkeydown = (press) => {
      if (press.key !== "Enter" && press.key !== "ArrowDown") return;
      press.preventDefault();
      this.list.box.focus();
      this.list.move(Math.max(0, this.list.index));
    };
    byId("scope").onclick = () => {
      this.scope = undefined;
      this.filter();
      actions.filtered();
      this.list.box.focus();
    };
  }

  /** @param {Scene} scene */
  show(scene) {
    this.all = scene.events;
    this.sampled = scene.runs.filter((run) => run.omittedEvents);
    this.selected = undefined;
    byId("detail").replaceChildren(element("dt", "", "Event"), element("dd", "quiet", "Choose one in the timeline or the list."));
    this.clear();
  }

  clear() {
    this.set({ routine: this.selected?.routine });
  }

  /** Replaces all the filters. @param {{words?: string, kind?: string, routine?: boolean, scope?: Scope}} filters */
  set({ words = "", kind = "", routine = false, scope }) {
    this.search.value = words;
    this.kind.value = kind;
    if (this.kind.selectedIndex < 0) this.kind.value = "";
    this.routine.checked = routine;
    this.scope = scope;
    this.filter();
  }

  /** Drops the filters if they hide the event. @param {Row} row */
  select(row) {
    this.selected = row;
    if (this.list.items.includes(row)) this.list.reveal(row);
    else this.clear();
    byId("detail").replaceChildren(...factsOf(row, this.actions).flatMap(([name, ...value]) => [element("dt", "", name), element("dd", "", ...value)]));
  }

  filter() {
    const words = this.search.value.toLowerCase().split(/\s+/).filter(Boolean);
    const matching = this.all.filter((row) => (this.scope?.holds(row) ?? true) && isOfKind(row, this.kind.value) && matches(row, words));
    const isAskedFor = (/** @type {Row} */ row) => words.some((word) => isNumberOf(row, word));
    const notable = matching.filter((row) => this.routine.checked || !row.routine || isAskedFor(row));
    // What was searched for is shown even if all of it is routine.
    const shown = notable.length === 0 && (words.length > 0 || this.scope) ? matching : notable;
    const hidden = matching.length - shown.length;
    this.list.show(shown, this.selected);
    byId("scope").hidden = !this.scope;
    byId("scope").textContent = this.scope?.name ?? "";
    byId("count").textContent = counted(shown.length, this.sampled.length > 0 ? "sampled event" : "event") + (hidden ? `, ${counted(hidden)} routine hidden` : "");
    byId("nothing").hidden = shown.length > 0;
    byId("nothing").textContent = [hidden ? "Only routine events match." : "No event matches.", ...this.sampled.map(sampleWarning)].join(" ");
  }
}

/** @param {Trace} run @returns {string} */
function sampleWarning(run) {
  const lost = (run.omittedEvents ?? []).reduce((sum, { count }) => sum + count, 0);
  return `This searched a sample: ${counted(run.events.length)} of ${counted(run.events.length + lost, "event")}. “acrec search ${run.id}” searches them all.`;
}

/** @param {Row} row @param {string} kind @returns {boolean} */
function isOfKind(row, kind) {
  switch (kind) {
    case "": return true;
    case "forbidden": return Boolean(row.judgement);
    case "denied": return isDenied(row);
    default: return row.kind === kind || row.secondKind === kind;
  }
}

/** @param {Row} row @param {string} word @returns {boolean} Whether the word is its number, as 12 or #12. */
function isNumberOf(row, word) {
  return word === String(row.seq) || word === `#${row.seq}`;
}

/** @param {Row} row @param {string[]} words All must be in it, but for those after a minus. @returns {boolean} */
function matches(row, words) {
  // #12 is event 12 and what it caused, if it is a claim. It is not part of #123.
  const has = (/** @type {string} */ word) => isNumberOf(row, word) || (/^#\d+$/.test(word) ? row.call === word : textOf(row).includes(word));
  // In a pasted command, such as rm -rf, a minus starts a flag.
  const hasFlag = words.slice(1).some((word) => word.startsWith("-"));
  if (hasFlag && textOf(row).includes(words.join(" "))) return true;
  return words.every((word) => (/^-[^-]/.test(word) ? !has(word.slice(1)) : has(word)));
}

/** @param {Row} row @returns {string} All that the filter finds it by. */
function textOf(row) {
  if (row.text === undefined) {
    const absolute = row.object.replace(/(?<=^| )(\.(?=\/)|~)/g, (short) => (short === "~" ? row.run.home : row.run.workspace));
    row.text = [actorOf(row), row.role, row.verb, row.object, absolute, endingOf(row), row.judgement, row.call, ...(row.rules ?? [])].join(" ").toLowerCase();
  }
  return row.text;
}

/** @param {Row} row @returns {string} How it ended, and what the kernel and the policy say to that. */
function endingOf(row) {
  const kernel = row.kernel === "unchecked" ? "" : row.kernel;
  const result = row.result === "unknown" && row.kernel ? "" : row.result; // a later record has the call's result
  return [result, kernel, row.kernel && row.ambiguous && "ambiguous", row.judgement].filter(Boolean).join(", ");
}

/** @param {Row} row @returns {HTMLElement} */
function drawEvent(row) {
  const tone = toneOf(row) === "other" ? "" : `toned ${toneOf(row)}`;
  return element("div", `event ${row.judgement ?? (row.routine ? "routine" : "")}`,
    element("span", "number", String(row.seq)),
    element("span", "number seconds", (row.at / 1e6).toFixed(3)),
    element("span", "actor", actorOf(row)),
    element("span", tone, row.verb),
    element("span", "", row.object),
    element("span", "quiet role", row.role ?? ""),
    element("span", tone, endingOf(row)));
}

/** @typedef {[string, ...(Node | string)[]]} Fact A name, and what is said under it. */

/** @param {Row} row @param {Actions} actions @returns {Fact[]} */
function factsOf(row, actions) {
  /** @type {Fact[]} */
  const facts = [[`Event ${row.seq}`, element("code", "", [row.verb, row.object, row.result].filter(Boolean).join(" "))]];
  if (row.pid) facts.push([`Process ${row.pid}`, element("code", "", row.command ?? row.by?.command ?? (row.by ? `${row.by.name} (forked)` : "left out of this page"))]);
  if (row.role) facts.push(["Role", row.role]);
  for (const number of row.findings ?? []) {
    const parts = [...byId(`finding-${number}`).querySelectorAll("summary > span")].map((part) => part.textContent);
    facts.push(["Proves", link(`#finding-${number}`, parts.join(": "))]);
  }
  if (row.kernel) facts.push(["Kernel's answer", row.kernel + (row.ambiguous ? ", ambiguous" : "")]);
  if (row.claim) facts.push(claimFact(row, actions));
  if (row.peer) facts.push(["Connection", link(row.peer, "Go to its other end")]);
  return facts;
}

/** @param {Row} row @param {Actions} actions @returns {Fact} */
function claimFact(row, actions) {
  const call = row.run.calls?.find((one) => one.seq === row.claim);
  const button = element("button", "", "List its events");
  button.onclick = () => {
    actions.narrow(callScope(row.run, row.claim ?? 0));
    byId("events").focus();
  };
  const cause = row.ambiguous ? "Perhaps caused by" : "Caused by";
  const text = [call?.name ?? row.call, call?.what].filter(Boolean).join("  ");
  return [row.kind === "claim" ? "Claim" : cause, element("code", "", text), button];
}

/** @param {string} fragment @param {string} text @returns {HTMLElement} */
function link(fragment, text) {
  const made = element("a", "", text);
  made.setAttribute("href", fragment);
  return made;
}
