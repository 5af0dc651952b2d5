// @ts-check

/**
 * @typedef {object} Lane
 * @property {"heading" | "claim" | "process" | "network"} kind
 * @property {string} name
 * @property {Row[]} events
 * @property {[number, number][]} spans
 * @property {Process} [process]
 * @property {Lane} [claims] The lane of its run's claims, which stays in view above it.
 */

/** A lane is drawn this many units wide, and stretched to fit. */
const WIDTH = 1000;

/** How far a tick reaches from the middle of its lane. Later ones are drawn on top. */
const TICKS = { other: 3, change: 5, network: 6, claim: 6, denied: 7, finding: 9 };

/** The hosts that get a lane of their own, in one run. */
const MAX_HOSTS = 200;

/** @param {Trace} run @returns {Lane[]} The app's claims, then the kernel's processes, then the hosts that they reached. */
function lanesOf(run) {
  /** @type {(kind: Lane["kind"], name: string, events?: Row[]) => Lane} */
  const lane = (kind, name, events = []) => ({ kind, name, events, spans: [] });
  const byProcess = Map.groupBy(run.events.filter((row) => row.pid), (row) => row.by);
  const byHost = [...Map.groupBy(run.events.filter((row) => row.host), (row) => row.host ?? "")];
  const claims = { ...lane("claim", "app's claims", run.events.filter((row) => row.kind === "claim")), spans: claimSpans(run) };
  /** @type {Lane[]} */
  const processes = run.processes.map((process) => ({
    ...lane("process", `${process.programs.map((program) => program.name).join(" → ")} ${process.pid}`, byProcess.get(process)),
    spans: [[process.begin, process.end]],
    process,
  }));
  return [
    lane("heading", [run.host, run.name].filter(Boolean).join(" · ")),
    claims,
    ...processes,
    lane("process", "other processes", byProcess.get(undefined)),
    ...byHost.slice(0, MAX_HOSTS).map(([host, events]) => lane("network", `→ ${host}`, events)),
    lane("network", "→ other hosts", byHost.slice(MAX_HOSTS).flatMap(([, events]) => events).sort((a, b) => a.seq - b.seq)),
  ].filter((one) => one.kind === "heading" || one.process || one.events.length > 0)
    .map((one) => Object.assign(one, { claims: claims.events.length > 0 ? claims : undefined }));
}

/** @param {Trace} run @returns {[number, number][]} From each claim's first record or effect to its last. */
function claimSpans(run) {
  const groups = Map.groupBy(run.events.filter((row) => row.claim), (row) => row.claim);
  return [...groups.values()].map((rows) => [rows[0].at, rows[rows.length - 1].at]);
}

/** @param {string} className @param {string[]} strokes @returns {SVGElement} */
function path(className, strokes) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", "path");
  made.setAttribute("class", className);
  made.setAttribute("d", [...new Set(strokes)].join(""));
  return made;
}

/** A Timeline has a lane for each run's claims, processes and hosts. */
class Timeline {
  /** @param {Actions} actions */
  constructor(actions) {
    this.actions = actions;
    this.from = 0;
    this.to = this.end = 1;
    /** @type {Row | undefined} */
    this.selected = undefined;
    /** @type {[number, number] | undefined} The times between which the user is dragging. */
    this.brush = undefined;
    /** @type {List<Lane>} */
    this.list = new List(byId("lanes"), {
      draw: (lane) => this.draw(lane),
      clicked: (lane, click) => this.click(lane, click),
      header: (lane) => lane.claims,
      keys: {
        ArrowLeft: (lane) => this.step(lane, -1),
        ArrowRight: (lane) => this.step(lane, 1),
        Enter: (lane) => this.narrow(lane),
      },
    });
    byId("zoom-in").onclick = () => this.zoom(0.5);
    byId("zoom-out").onclick = () => this.zoom(2);
    byId("zoom-all").onclick = () => this.view(0, this.end);
    this.list.box.onmousedown = (down) => this.drag(down);
  }

  /** @param {Scene} scene */
  show(scene) {
    this.end = scene.end;
    this.selected = undefined;
    this.list.show(scene.runs.flatMap(lanesOf));
    this.view(0, this.end);
  }

  /** @param {Row} row */
  select(row) {
    const { items, index } = this.list;
    const half = (this.to - this.from) / 2;
    this.selected = row;
    if (row.at < this.from || row.at > this.to) this.view(row.at - half, row.at + half);
    this.list.reveal([items[index], ...items].find((lane) => lane?.events.includes(row)));
  }

  /** @param {number} from @param {number} to */
  view(from, to) {
    const length = Math.min(this.end, Math.max(20, to - from));
    this.from = clamp(from, 0, this.end - length);
    this.to = this.from + length;
    byId("axis").replaceChildren(...this.marks().map(({ at, label }) => {
      const mark = element("span", "", label);
      mark.style.left = `${(100 * this.x(at)) / WIDTH}%`;
      return mark;
    }));
    this.list.draw();
  }

  /** Zooms about the selected event. @param {number} factor */
  zoom(factor) {
    const centre = clamp(this.selected?.at ?? (this.from + this.to) / 2, this.from, this.to);
    this.view(centre - (centre - this.from) * factor, centre + (this.to - centre) * factor);
  }

  /** @returns {{at: number, label: string}[]} Round times in view. */
  marks() {
    const rough = Math.max(1, (this.to - this.from) / 9);
    const power = 10 ** Math.floor(Math.log10(rough));
    const step = power * ([1, 2, 5].find((n) => n * power >= rough) ?? 10);
    const digits = clamp(6 - Math.floor(Math.log10(step)), 0, 6);
    const marks = [];
    for (let at = Math.ceil(this.from / step) * step; this.x(at) < 0.95 * WIDTH; at += step) {
      marks.push({ at, label: `${(at / 1e6).toFixed(digits)} s` });
    }
    return marks;
  }

  /** @param {number} at @returns {number} A little room is left at each end, for a tick's width. */
  x(at) {
    return Math.round(2 + ((WIDTH - 4) * (at - this.from)) / (this.to - this.from));
  }

  /** @param {MouseEvent} mouse @returns {number} */
  timeAt(mouse) {
    const axis = byId("axis").getBoundingClientRect();
    return this.from + ((mouse.clientX - axis.left) / axis.width) * (this.to - this.from);
  }

  /** @param {Lane} lane @returns {HTMLElement} */
  draw(lane) {
    if (lane.kind === "heading") return element("div", "lane heading", element("div", "", lane.name));
    const failed = lane.events.some((row) => row.judgement === "finding");
    const label = lane.process
      ? element("span", "", ...chainOf(lane.process.programs, (program) => program.name), ` ${lane.process.pid}`)
      : element("span", `toned ${failed ? "finding" : lane.kind}`, lane.name);
    label.style.paddingLeft = `${Math.min(lane.process?.depth ?? 0, 10) * 10}px`;
    const track = document.createElementNS("http://www.w3.org/2000/svg", "svg");
    track.setAttribute("viewBox", `0 0 ${WIDTH} ${ROW}`);
    track.setAttribute("preserveAspectRatio", "none");
    track.append(...this.backdrop(lane), ...this.ticks(lane));
    const row = element("div", "lane", label, track);
    row.ariaLabel = `${lane.name}, ${counted(lane.events.length, "event")}${failed ? ", with a finding" : ""}`;
    return row;
  }

  /** @param {Lane} lane @returns {SVGElement[]} */
  backdrop(lane) {
    const edge = (/** @type {number} */ at) => clamp(this.x(at), -2, WIDTH + 2);
    const line = (/** @type {number} */ at) => `M${edge(at)} 0v${ROW}`;
    const box = (/** @type {number[]} */ [from, to], inset = 0) => `M${edge(from)} ${inset}H${edge(to) + 1}V${ROW - inset}H${edge(from)}z`;
    return [
      path("rule", this.marks().map((mark) => line(mark.at))),
      path(`span ${lane.kind}`, lane.spans.map((span) => box(span, 6))),
      path("brush", this.brush ? [box(this.brush)] : []),
      path("cursor", this.selected ? [line(this.selected.at)] : []),
    ];
  }

  /** @param {Lane} lane @returns {SVGElement[]} */
  ticks(lane) {
    const byTone = Map.groupBy(lane.events.filter((row) => row.at >= this.from && row.at <= this.to), toneOf);
    return Object.entries(TICKS).map(([tone, reach]) =>
      path(tone, (byTone.get(tone) ?? []).map((row) => `M${this.x(row.at)} ${ROW / 2 - reach}v${2 * reach}`)));
  }

  /** @param {Lane} lane @param {MouseEvent} click */
  click(lane, click) {
    if (click.clientX < byId("axis").getBoundingClientRect().left) return this.narrow(lane);
    const at = this.timeAt(click);
    // A finding wins over its neighbours in the same few pixels.
    const distance = (/** @type {Row} */ row) => Math.abs(row.at - at) - (row.judgement ? (this.to - this.from) / 200 : 0);
    if (lane.events.length > 0) this.actions.select(lane.events.reduce((a, b) => (distance(b) < distance(a) ? b : a)));
  }

  /** @param {MouseEvent} down */
  drag(down) {
    const dragging = new AbortController();
    addEventListener("mousemove", (move) => {
      if (!(down.target instanceof SVGElement) || (!this.brush && Math.abs(move.clientX - down.clientX) < 5)) return;
      this.brush = [this.timeAt(down), this.timeAt(move)];
      this.list.draw();
    }, { signal: dragging.signal });
    addEventListener("mouseup", () => {
      const brush = this.brush;
      dragging.abort();
      this.brush = undefined;
      if (brush) this.view(Math.min(...brush), Math.max(...brush));
    }, { signal: dragging.signal });
  }

  /** @param {Lane} lane @param {1 | -1} by */
  step(lane, by) {
    const { events } = lane;
    const now = this.selected;
    const index = now ? events.indexOf(now) : -1;
    const nearest = by > 0 ? events.find((row) => row.at >= (now?.at ?? 0)) : events.findLast((row) => row.at <= (now?.at ?? this.end));
    const next = index >= 0 ? events[index + by] : nearest ?? events.at(by > 0 ? -1 : 0);
    if (next) this.actions.select(next);
  }

  /** @param {Lane} lane */
  narrow(lane) {
    const scope = this.scope(this.list.items.indexOf(lane));
    if (scope) this.actions.narrow(scope);
  }

  /** @param {number} index @returns {Scope | undefined} The events of a lane. */
  scope(index) {
    const lane = this.list.items[index];
    const own = new Set(lane?.events);
    return own.size > 0 ? { key: `lane-${index}`, name: lane.name, holds: (row) => own.has(row) } : undefined;
  }
}
