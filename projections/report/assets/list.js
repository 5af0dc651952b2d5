// @ts-check

/** The height of a row, in pixels. */
const ROW = 22;

/**
 * A List draws only the rows in view, and is one stop for the Tab key.
 * @template T
 */
class List {
  /**
   * @param {HTMLElement} box
   * @param {object} how
   * @param {(item: T) => HTMLElement} how.draw
   * @param {(item: T) => void} [how.moved] Called when the user moves to an item.
   * @param {(item: T, click: MouseEvent) => void} [how.clicked]
   * @param {Record<string, (item: T) => void>} [how.keys]
   * @param {(item: T) => T | undefined} [how.header] The item that stays in view while this one is at the top.
   */
  constructor(box, how) {
    this.box = box;
    this.how = how;
    /** @type {T[]} */
    this.items = [];
    this.index = -1;
    /** How much of the top a header may cover. */
    this.covered = how.header ? ROW : 0;
    this.sheet = box.appendChild(element("div", ""));
    this.sheet.role = "presentation";
    box.addEventListener("scroll", () => this.draw());
    box.addEventListener("keydown", (press) => this.press(press));
    box.addEventListener("click", (click) => this.click(click));
  }

  /** @param {T[]} items @param {T} [current] */
  show(items, current) {
    this.items = items;
    this.sheet.style.height = `${items.length * ROW}px`;
    if (current === undefined || !items.includes(current)) this.box.scrollTop = 0;
    this.reveal(current);
  }

  /** Marks an item, and brings it to the middle if it is out of view. @param {T} [item] */
  reveal(item) {
    this.index = item === undefined ? -1 : this.items.indexOf(item);
    const { scrollTop, clientHeight } = this.box;
    const top = this.index * ROW;
    if (top >= 0 && (top < scrollTop + this.covered || top + ROW > scrollTop + clientHeight)) {
      this.box.scrollTop = top - Math.floor(clientHeight / ROW / 2) * ROW;
    }
    this.draw();
  }

  /** @param {number} index */
  move(index) {
    if (this.items.length === 0) return;
    this.index = clamp(index, 0, this.items.length - 1);
    const top = this.index * ROW;
    this.box.scrollTop = clamp(this.box.scrollTop, top + ROW - this.box.clientHeight, top - this.covered);
    this.draw();
    this.how.moved?.(this.items[this.index]);
  }

  draw() {
    const first = Math.max(0, Math.floor(this.box.scrollTop / ROW) - 4);
    const shown = this.items.slice(first, first + Math.ceil(this.box.clientHeight / ROW) + 8);
    this.sheet.replaceChildren(...shown.map((item, i) => this.place(this.how.draw(item), first + i)));
    const header = this.header();
    if (header) this.sheet.append(element("div", "header", this.how.draw(header)));
    this.sheet.querySelector(".header > *")?.classList.add("row");
    this.box.setAttribute("aria-activedescendant", this.index < 0 ? "" : `${this.box.id}-${this.index}`);
  }

  /** @returns {T | undefined} The item to repeat at the top, once its own row has begun to leave. */
  header() {
    const top = this.items[Math.floor(this.box.scrollTop / ROW)];
    const header = top && this.how.header?.(top);
    return header && this.items.indexOf(header) * ROW < this.box.scrollTop ? header : undefined;
  }

  /** @param {HTMLElement} row @param {number} index @returns {HTMLElement} */
  place(row, index) {
    row.id = `${this.box.id}-${index}`;
    row.classList.add("row");
    row.role ??= "option";
    row.ariaSelected = String(index === this.index);
    row.style.top = `${index * ROW}px`;
    return row;
  }

  /** @param {MouseEvent} click */
  click(click) {
    const header = click.clientY - this.box.getBoundingClientRect().top < ROW && this.header();
    const index = header ? this.items.indexOf(header) : Math.floor((click.clientY - this.sheet.getBoundingClientRect().top) / ROW);
    const item = this.items[index];
    if (item === undefined) return;
    this.move(index);
    this.how.clicked?.(item, click);
  }

  /** @param {KeyboardEvent} press */
  press(press) {
    const page = Math.floor(this.box.clientHeight / ROW) - 1;
    /** @type {Record<string, number>} */
    const steps = { ArrowDown: 1, ArrowUp: -1, PageDown: page, PageUp: -page, Home: -Infinity, End: Infinity };
    const action = this.how.keys?.[press.key];
    if (isShortcut(press) || !(action || press.key in steps)) return;
    press.preventDefault();
    if (!action) this.move(this.index + steps[press.key]);
    else if (this.index >= 0) action(this.items[this.index]);
    else this.move(0);
  }
}
