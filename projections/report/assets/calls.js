// @ts-check

/** A CallList shows each call of the log with what it really did. It is one stop for the Tab key. */
class CallList {
  /** @param {Actions} actions */
  constructor(actions) {
    this.actions = actions;
    this.box = byId("calls");
    /** @type {Call[]} */
    this.all = [];
    this.index = -1;
    this.box.onkeydown = (press) => this.press(press);
  }

  /** @param {Scene} scene */
  show(scene) {
    this.all = scene.runs.flatMap((run) => run.calls ?? []);
    const judged = new Map(scene.runs.map((run) => [run, Map.groupBy(run.events.filter((row) => row.judgement), (row) => row.claim)]));
    this.box.replaceChildren(...this.all.map((call, index) => {
      const item = drawCall(call, judged.get(call.run)?.get(call.seq) ?? []);
      item.id = `calls-${index}`;
      item.onclick = () => this.move(index);
      return item;
    }));
    byId("session").hidden = this.all.length === 0;
    byId("call-count").textContent = this.counts(scene);
    this.box.scrollTop = 0;
    this.mark(-1);
  }

  /** @param {Scene} scene @returns {string} */
  counts(scene) {
    const omitted = scene.runs.reduce((sum, run) => sum + (run.omittedCalls ?? 0), 0);
    const part = (/** @type {number} */ n, /** @type {string} */ words) => (n > 0 ? `, ${counted(n)} ${words}` : "");
    return counted(this.all.filter((call) => call.name).length, "claim")
      + part(this.all.filter((call) => call.wrong).length, "at odds with the kernel or left out")
      + part(this.all.filter((call) => call.ambiguous).length, "ambiguous")
      + part(omitted, "more that only “acrec project claims” lists");
  }

  /** @param {Row} row */
  select(row) {
    const index = this.all.findIndex((call) => call.run === row.run && belongsTo(row, call.seq));
    // Two entries can share an event, and the user's choice between them stands.
    if (index < 0 || this.all[this.index]?.seq !== this.all[index].seq || this.all[this.index].run !== row.run) this.mark(index);
  }

  /** @param {number} index */
  mark(index) {
    this.box.children[this.index]?.setAttribute("aria-selected", "false");
    this.index = index;
    const item = /** @type {HTMLElement | undefined} */ (this.box.children[index]);
    this.box.setAttribute("aria-activedescendant", item?.id ?? "");
    if (!item) return;
    item.setAttribute("aria-selected", "true");
    this.box.scrollTop = Math.min(item.offsetTop, Math.max(this.box.scrollTop, item.offsetTop + item.offsetHeight - this.box.clientHeight));
  }

  /** Goes to a call, and lists its events. @param {number} index */
  move(index) {
    this.mark(clamp(index, 0, this.all.length - 1));
    const { run, seq } = this.all[this.index];
    this.actions.narrow(callScope(run, seq));
  }

  /** @param {KeyboardEvent} press */
  press(press) {
    /** @type {Record<string, number>} */
    const steps = { ArrowDown: 1, ArrowUp: -1, PageDown: 5, PageUp: -5, Home: -Infinity, End: Infinity, Enter: 0 };
    if (isShortcut(press) || !(press.key in steps)) return;
    press.preventDefault();
    this.move(this.index + steps[press.key]);
    if (press.key === "Enter") byId("events").focus();
  }
}

/** @param {Row} row @param {number} seq A call's. @returns {boolean} */
function belongsTo(row, seq) {
  return row.claim === seq || row.seq === seq;
}

/** @param {Trace} run @param {number} seq @returns {Scope} The records and the effects of a call. */
function callScope(run, seq) {
  const name = run.calls?.find((call) => call.seq === seq)?.name ?? `#${seq}`;
  return { key: `call-${seq}`, name, holds: (row) => row.run === run && belongsTo(row, seq) };
}

/** @param {Call} call @returns {string} The class of its mark. */
function standingOf(call) {
  if (call.wrong) return "fail";
  if (call.ambiguous || call.kernel === "doubtful") return "inconclusive";
  return call.kernel === "confirmed" ? "pass" : "waived";
}

/** @param {Call} call @param {Row[]} judged Its forbidden events. @returns {HTMLElement} */
function drawCall(call, judged) {
  const line = (/** @type {string} */ tone, /** @type {string} */ text) => element("div", `effect ${tone}`, text);
  const forbidden = judged.filter((row) => row.rules?.[0] !== call.kernel); // the mark tells those
  const byText = new Map(forbidden.map((row) => [`${row.judgement} (${row.rules?.[0]}): ${row.verb} ${row.object}`, row]));
  const standing = judged.some((row) => row.judgement === "finding") ? "fail" : standingOf(call);
  const item = element("div", `call ${standing}`,
    element("span", `mark ${standingOf(call)}`, call.ambiguous && !call.wrong ? "ambiguous" : call.kernel),
    element("div", "",
      element("div", "what", element("span", "", call.what), element("span", "quiet", call.name ? `${call.name}, logged as ${call.said}` : "")),
      ...(call.discrepancies ?? []).map((text) => line("toned finding", text)),
      ...(call.ambiguous ? [line("toned denied", `${call.kernel}, but ambiguous: ${call.ambiguous}`)] : []),
      ...[...byText].slice(0, 3).map(([text, row]) => line(`toned ${row.judgement}`, text)),
      ...(call.effects ?? []).map((text) => line("", text))));
  item.role = "option";
  return item;
}
