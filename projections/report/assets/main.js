// @ts-check

/** The Explorer keeps the calls, the timeline, the tree and the list on one scene and one event. */
class Explorer {
  /** @param {Trace[]} runs @param {(isStep: boolean) => void} changed Told of what the user changes. Back undoes a step. */
  constructor(runs, changed) {
    this.runs = runs;
    this.changed = changed;
    /** @type {Actions} */
    this.actions = {
      select: (row) => { this.select(row); changed(false); },
      narrow: (scope) => { this.narrow(scope); changed(true); },
      filtered: () => changed(false),
    };
    this.timeline = new Timeline(this.actions);
    this.tree = new Tree(this.actions);
    this.events = new EventList(this.actions);
    this.panes = [new CallList(this.actions), this.timeline, this.tree, this.events];
    this.scenes = Map.groupBy(runs, (run) => run.scene);
    this.picker = /** @type {HTMLSelectElement} */ (byId("scene"));
    for (const [scene, members] of this.scenes) {
      this.picker.add(new Option(members.map((run) => `${run.status}: ${run.name} (${run.id})`).join(" + "), String(scene)));
    }
    byId("picker").hidden = this.scenes.size === 1;
    this.picker.onchange = () => {
      this.restore({ run: this.picker.value });
      changed(true);
    };
  }

  /** @param {number} number */
  show(number) {
    const scene = new Scene(this.scenes.get(number) ?? []);
    this.picker.value = String(number);
    for (const pane of this.panes) pane.show(scene);
    byId("summary").textContent = scene.runs.map((run) => run.summary).join("\n");
    byId("omitted").textContent = scene.runs.map(omissionsOf).join(" ").trim();
    byId("omitted").hidden = !byId("omitted").textContent;
  }

  /** @param {Row} row */
  select(row) {
    for (const pane of this.panes) pane.select(row);
  }

  /** @param {Scope} scope */
  narrow(scope) {
    this.events.set({ scope });
    const { items, index } = this.events.list;
    if (index < 0 && items.length > 0) this.select(items[0]);
  }

  /** @returns {Address["values"]} */
  state() {
    const { selected, search, kind, routine, scope } = this.events;
    return {
      run: selected ? String(this.runs.indexOf(selected.run)) : this.picker.value, event: selected && String(selected.seq),
      only: scope?.key, kind: kind.value, routine: routine.checked ? "1" : "", q: search.value,
    };
  }

  /** Shows what an address names. By default that is the first finding of the worst run. @param {Address["values"]} state */
  restore(state) {
    const { runs, events } = this;
    const run = runs[Number(state.run)] ?? runs.find((one) => one.status === "fail") ?? runs.find((one) => one.status !== "pass") ?? runs[runs.length - 1];
    this.show(run.scene);
    const scope = this.scopeOf(state.only ?? "", run);
    const isFirst = (/** @type {Row} */ row) => (scope ? scope.holds(row) : row.judgement === "finding");
    const row = run.events.find(state.event ? (one) => String(one.seq) === state.event : isFirst);
    if (row) this.select(row);
    const isFiltered = Boolean(scope || state.kind || state.q);
    events.set({ scope, kind: state.kind, words: state.q, routine: Boolean(state.routine) || (!isFiltered && row?.routine) });
    if (state.event && !row) byId("detail").lastElementChild?.replaceChildren(`Event ${state.event} is not on this page. “acrec replay ${run.id}” lists all.`);
  }

  /** @param {string} key @param {Trace} run @returns {Scope | undefined} */
  scopeOf(key, run) {
    const [, kind, digits] = /^(\w+)-(\d+)$/.exec(key) ?? [];
    const number = Number(digits);
    switch (kind) {
      case "finding": return { key, name: "this finding", holds: (row) => row.run === run && Boolean(row.findings?.includes(number)) };
      case "call": return callScope(run, number);
      case "lane": return this.timeline.scope(number);
      case "tree": return this.tree.scope(number);
      default: return undefined;
    }
  }

  /** Scrolls to the panes, and on as far as the selected event and its details need. */
  reveal() {
    byId("explorer").scrollIntoView();
    const { event, only, kind, q } = this.state();
    const isAboutEvents = Boolean(event || only || kind || q);
    if (isAboutEvents) byId("detail").scrollIntoView({ block: "nearest" });
    byId("events").querySelector('[aria-selected="true"]')?.scrollIntoView({ block: "nearest" });
    byId(isAboutEvents ? "events" : "lanes").focus({ preventScroll: true });
  }

  /** Goes to the next or the previous forbidden event, round and round. @param {1 | -1} by */
  skip(by) {
    const { all, selected } = this.events;
    const stops = all.filter((row) => row.judgement || row === selected);
    const index = selected ? stops.indexOf(selected) + by : Math.min(by, 0);
    const next = stops.at(index % stops.length);
    if (next) this.actions.select(next);
  }

  /** @param {KeyboardEvent} press */
  press(press) {
    const inField = press.target === this.events.search || press.target instanceof HTMLSelectElement;
    const inExplorer = press.target instanceof Node && byId("explorer").contains(press.target);
    /** @type {Record<string, () => void>} */
    const keys = {
      "/": () => this.events.search.focus(),
      Escape: () => { this.events.clear(); this.changed(false); },
      n: () => this.skip(1),
      p: () => this.skip(-1),
      "+": () => this.timeline.zoom(0.5),
      "=": () => this.timeline.zoom(0.5),
      "-": () => this.timeline.zoom(2),
      0: () => this.timeline.view(0, Infinity),
    };
    if (!keys[press.key] || isShortcut(press) || (inField && press.key !== "Escape")) return;
    press.preventDefault();
    keys[press.key]();
    if (!inExplorer && !["Escape", "/"].includes(press.key)) this.reveal();
  }
}

/** @param {Trace} run @returns {string} What the page lacks of a run. */
function omissionsOf(run) {
  const lost = run.omittedEvents ?? [];
  const total = lost.reduce((sum, { count }) => sum + count, 0);
  const parts = [];
  if (total) parts.push(`${counted(total)} of ${counted(total + run.events.length, "event")} (${lost.map((one) => `${one.class}: ${counted(one.count)}`).join(", ")})`);
  if (run.omittedProcesses) parts.push(counted(run.omittedProcesses, "process", "processes"));
  if (parts.length === 0) return "";
  const distinct = lost.reduce((sum, one) => sum + (one.distinct ?? 0), 0);
  const repeats = distinct ? `${counted(distinct)} of the events repeat no earlier access.` : "Each distinct access is here.";
  return `Left out of this page: ${parts.join(" and ")}. ${repeats} All were judged, and “acrec replay ${run.id}” lists them.`;
}

/** The Page keeps what is shown and the address the same. */
class Page {
  /** @param {Trace[]} runs */
  constructor(runs) {
    this.trail = new Trail();
    byId("theme").hidden = false;
    byId("theme").onclick = () => this.switchTheme();
    if (runs.length > 0) {
      byId("needs-script").hidden = true;
      byId("panes").hidden = false;
      this.explorer = new Explorer(runs, (isStep) => this.remember(isStep));
    }
    addEventListener("keydown", (press) => this.explorer?.press(press));
    addEventListener("click", (click) => this.followLink(click));
    // The browser knows where an entry that was visited had been scrolled to.
    addEventListener("popstate", (pop) => this.arrive(pop.state === null));
    this.arrive(true);
  }

  /** Shows the browser's address. A theme lasts until another is chosen. @param {boolean} scrolls */
  arrive(scrolls) {
    const address = new Address(location.hash);
    const kept = document.documentElement.dataset.theme;
    address.values.theme = scrolls ? address.values.theme ?? kept : kept ?? address.values.theme;
    this.trail.forget();
    this.trail.address = address;
    if (String(address) !== String(new Address(location.hash))) this.trail.write();
    this.showTheme(address.values.theme);
    this.explorer?.restore(address.values);
    if (scrolls) this.reveal(address);
  }

  /** @param {Address} address */
  reveal({ anchor, values }) {
    const target = anchor ? document.getElementById(anchor) : null;
    const finding = document.getElementById(values.only ?? "");
    document.querySelector(".linked")?.classList.remove("linked");
    for (const entry of [target, finding]) if (entry?.matches(".entry")) entry.querySelector("details")?.setAttribute("open", "");
    if (target) {
      target.classList.add("linked");
      target.scrollIntoView();
      if (target.tabIndex < 0) target.tabIndex = -1;
      target.focus({ preventScroll: true });
    } else if (Object.entries(values).some(([key, value]) => value && key !== "theme")) {
      this.explorer?.reveal();
    }
  }

  /** A link to a part of the page leaves the panes as they are. @param {MouseEvent} click */
  followLink(click) {
    const link = click.target instanceof Element && click.target.closest("a");
    if (!link || isShortcut(click) || click.shiftKey) return;
    click.preventDefault();
    const address = new Address(link.hash);
    const { values } = this.trail.address;
    address.values = address.anchor ? { ...values } : { ...address.values, theme: values.theme };
    this.trail.push(address);
    if (!address.anchor) this.explorer?.restore(address.values);
    this.reveal(address);
  }

  /** @param {boolean} isStep */
  remember(isStep) {
    const address = new Address("");
    address.values = { ...this.explorer?.state(), theme: this.trail.address.values.theme };
    // Going from one call or process to the next is one step, however many there are.
    const [from, to] = [this.trail.address, address].map(({ values }) => `${values.run} ${values.only?.split("-")[0]}`);
    if (isStep && from !== to) this.trail.push(address);
    else this.trail.replace(address);
  }

  switchTheme() {
    this.trail.address.values.theme = byId("theme").textContent?.toLowerCase();
    this.showTheme(this.trail.address.values.theme);
    this.trail.write();
  }

  /** @param {string} [theme] */
  showTheme(theme) {
    const isChosen = theme === "dark" || theme === "light";
    if (isChosen) document.documentElement.dataset.theme = theme;
    const isDark = isChosen ? theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
    byId("theme").textContent = isDark ? "Light" : "Dark";
  }
}

new Page(JSON.parse(byId("traces").textContent ?? ""));
