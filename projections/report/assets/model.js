// @ts-check
"use strict";

// The data that trace.go writes, and the words for it. Times are in microseconds.

/**
 * @typedef {object} Row One event.
 * @property {number} seq
 * @property {number} at
 * @property {string} kind
 * @property {string} [secondKind]
 * @property {boolean} [routine]
 * @property {number} [pid]
 * @property {number} [process] Counts from 1.
 * @property {string} [program] What the process was running then, if not its last program.
 * @property {string} [command]
 * @property {string} [role] Such as "install script of left-pad".
 * @property {string} verb
 * @property {string} object
 * @property {string} [result]
 * @property {string} [host]
 * @property {string} [peer]
 * @property {"finding" | "blocked" | "waived"} [judgement]
 * @property {number[]} [findings]
 * @property {string[]} [rules]
 * @property {number} [claim]
 * @property {string} [call]
 * @property {boolean} [ambiguous]
 * @property {string} [kernel]
 * @property {Trace} run Added by Scene, as is the next.
 * @property {Process} [by]
 * @property {string} [text] What the filter searches, once it has.
 */

/**
 * @typedef {object} Process
 * @property {number} pid
 * @property {number} depth
 * @property {string} name
 * @property {string} [command]
 * @property {string} [role]
 * @property {string} [exit]
 * @property {number} begin
 * @property {number} end
 * @property {number} events
 * @property {Process} [parent] Added by Scene, as is the next.
 * @property {Program[]} programs The last, after any earlier ones that did more than start it.
 */

/** @typedef {{name: string, command?: string, guilty: boolean}} Program A guilty one has a finding. */

/**
 * @typedef {object} Call A claim with what it really did, or something that the log left out.
 * @property {number} seq
 * @property {string} [name]
 * @property {string} what
 * @property {string} [said]
 * @property {string} kernel
 * @property {boolean} [wrong]
 * @property {string[]} [discrepancies]
 * @property {string} [ambiguous]
 * @property {string[]} [effects]
 * @property {Trace} run Added by Scene.
 */

/**
 * @typedef {object} Trace One run.
 * @property {string} id
 * @property {string} name
 * @property {string} host
 * @property {string} status
 * @property {string} summary
 * @property {string} workspace
 * @property {string} home
 * @property {number} scene
 * @property {Call[]} [calls]
 * @property {number} [omittedCalls]
 * @property {Row[]} events
 * @property {Process[]} processes Parents come first.
 * @property {{class: string, count: number, distinct?: number}[]} [omittedEvents]
 * @property {number} [omittedProcesses]
 */

/**
 * @typedef {object} Scope A named part of the events.
 * @property {string} key Names it in the address, as in "tree-3".
 * @property {string} name
 * @property {(row: Row) => boolean} holds
 */

/**
 * @typedef {object} Actions What one pane can ask of the others.
 * @property {(row: Row) => void} select
 * @property {(scope: Scope) => void} narrow
 * @property {() => void} filtered Called when the user has changed a filter.
 */

/** A Scene is the runs that share a timeline. */
class Scene {
  /** @param {Trace[]} runs */
  constructor(runs) {
    this.runs = runs;
    runs.forEach(Scene.link);
    this.events = runs.flatMap((run) => run.events).sort((a, b) => a.at - b.at);
    this.end = Math.max(1, this.events.at(-1)?.at ?? 0);
  }

  /** @param {Trace} run */
  static link(run) {
    /** @type {Process[]} */
    const line = [];
    for (const process of run.processes) {
      process.parent = line[process.depth - 1];
      line[process.depth] = process;
      process.programs = [{ name: process.name, command: process.command, guilty: false }];
    }
    for (const row of (run.events ??= [])) {
      row.run = run;
      row.by = run.processes[(row.process ?? 0) - 1];
      if (row.by) Scene.credit(row, row.by.programs);
    }
    for (const call of run.calls ?? []) call.run = run;
  }

  /** Gives an event to the program that made it, which a later exec must not be blamed for. @param {Row} row @param {Program[]} programs */
  static credit(row, programs) {
    const isMinor = !row.judgement && (row.routine || row.kind === "process");
    if (isMinor) return;
    if (row.program && programs.at(-2)?.command !== row.command) programs.splice(-1, 0, { name: row.program, command: row.command, guilty: false });
    programs[programs.length - (row.program ? 2 : 1)].guilty ||= row.judgement === "finding";
  }
}

/** The kernel's answers that make a claim false. */
const FALSE_ANSWERS = ["unobserved", "misreported"];

/** @param {Row} row @returns {string} The CSS class that colours it. */
function toneOf(row) {
  if (row.judgement === "finding" || FALSE_ANSWERS.includes(row.kernel ?? "")) return "finding";
  if (row.judgement === "blocked" || isDenied(row)) return "denied";
  if (row.kernel && (row.ambiguous || row.kernel === "doubtful")) return "denied";
  return !row.routine && ["claim", "network", "change"].includes(row.kind) ? row.kind : "other";
}

/** @param {Row} row @returns {boolean} */
function isDenied(row) {
  return Boolean(row.result?.startsWith("denied"));
}

/** @param {Program[]} programs @param {(program: Program) => string} word @returns {(Node | string)[]} As in "sh → gcc", with the guilty in red. */
function chainOf(programs, word) {
  return programs.flatMap((program) => [" → ", element("span", program.guilty ? "toned finding" : "", word(program))]).slice(1);
}

/** @param {Row} row @returns {string} */
function actorOf(row) {
  if (row.pid) return `${row.program ?? row.by?.name ?? "pid"} ${row.pid}`;
  return row.kind === "claim" ? "app's log" : "acrec";
}

/** @param {number} n @param {string} [one] @param {string} [many] @returns {string} */
function counted(n, one = "", many = one && one + "s") {
  return `${n.toLocaleString("en")} ${n === 1 ? one : many}`.trim();
}

/**
 * Makes an element. A string among its children becomes a text node, never markup.
 * @param {string} tag @param {string} className @param {...(Node | string)} children
 * @returns {HTMLElement}
 */
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

/** @param {string} id @returns {HTMLElement} */
function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {number} n @param {number} least @param {number} most @returns {number} */
function clamp(n, least, most) {
  return Math.max(least, Math.min(most, n));
}

/** @param {KeyboardEvent | MouseEvent} press @returns {boolean} Whether it is the browser's to handle. */
function isShortcut(press) {
  return press.ctrlKey || press.metaKey || press.altKey;
}
