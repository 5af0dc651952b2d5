// @ts-check

/** A Tree shows who started whom. */
class Tree {
  /** @param {Actions} actions */
  constructor(actions) {
    this.actions = actions;
    /** @type {Process[]} */
    this.all = [];
    /** @type {Set<Process | undefined>} */
    this.parents = new Set();
    /** @type {Set<Process>} */
    this.folded = new Set();
    /** @type {List<Process>} */
    this.list = new List(byId("tree"), {
      draw: (process) => this.draw(process),
      clicked: (process, click) => {
        if (click.target instanceof Element && click.target.matches(".twist")) this.fold(process, !this.folded.has(process));
        else this.narrow(process);
      },
      keys: {
        ArrowLeft: (process) => (this.isOpen(process) ? this.fold(process, true) : this.list.reveal(process.parent ?? process)),
        ArrowRight: (process) => (this.isOpen(process) ? this.list.move(this.list.index + 1) : this.fold(process, false)),
        Enter: (process) => this.narrow(process),
      },
    });
  }

  /** @param {Scene} scene */
  show(scene) {
    this.all = scene.runs.flatMap((run) => run.processes);
    this.parents = new Set(this.all.map((process) => process.parent));
    this.folded.clear();
    this.list.show(this.all);
  }

  /** @param {Row} row */
  select(row) {
    for (let above = row.by?.parent; above; above = above.parent) this.folded.delete(above);
    if (row.by) this.list.show(this.visible(), row.by);
    else this.list.reveal();
  }

  /** @param {Process} process @returns {boolean} */
  isOpen(process) {
    return this.parents.has(process) && !this.folded.has(process);
  }

  /** @param {Process} process @param {boolean} folded */
  fold(process, folded) {
    if (folded) this.folded.add(process);
    else this.folded.delete(process);
    this.list.show(this.visible(), process);
  }

  /** @returns {Process[]} */
  visible() {
    let hiddenBelow = Infinity;
    return this.all.filter((process) => {
      if (process.depth > hiddenBelow) return false;
      hiddenBelow = this.folded.has(process) ? process.depth : Infinity;
      return true;
    });
  }

  /** @param {Process} top */
  narrow(top) {
    const scope = this.scope(this.all.indexOf(top));
    if (scope) this.actions.narrow(scope);
    this.list.reveal(top);
  }

  /** @param {number} index @returns {Scope | undefined} The events of a process, and of all that it started. */
  scope(index) {
    const top = this.all[index];
    /** @type {Set<Process | undefined>} */
    const family = new Set([top]);
    for (const process of this.all) if (family.has(process.parent)) family.add(process);
    return top && { key: `tree-${index}`, name: `${top.name} ${top.pid}${family.size > 1 ? " and below" : ""}`, holds: (row) => family.has(row.by) };
  }

  /** @param {Process} process @returns {HTMLElement} */
  draw(process) {
    const isParent = this.parents.has(process);
    const twist = element("span", "twist", !isParent ? "" : this.isOpen(process) ? "▾" : "▸");
    twist.style.marginLeft = `${Math.min(process.depth, 10) * 10}px`;
    twist.ariaHidden = "true";
    // An earlier program is named only, so that the last one's arguments have room.
    const word = (/** @type {Program} */ program) =>
      program !== process.programs.at(-1) ? program.name : program.command?.replace(/^\/\S*\//, "") ?? `${program.name} (forked)`;
    const row = element("div", "node", twist,
      element("span", `grow ${process.command ? "" : "quiet"}`, ...chainOf(process.programs, word)),
      element("span", "quiet role", process.role === process.parent?.role ? "" : process.role ?? ""),
      element("span", "toned denied", process.exit ?? ""),
      element("span", "quiet", counted(process.events)));
    row.role = "treeitem";
    row.ariaLevel = String(process.depth + 1);
    if (isParent) row.ariaExpanded = String(this.isOpen(process));
    return row;
  }
}
