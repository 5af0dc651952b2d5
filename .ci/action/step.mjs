// What a step and the runner say to each other: inputs, state, the log and the summary.
import { randomUUID } from "node:crypto";
import { appendFileSync } from "node:fs";

// GitHub drops a summary of over 1 MiB. The runner masks secrets in it, which can make it longer.
const summaryLimit = 1_000_000;

export function input(name) {
  return (process.env[`INPUT_${name.toUpperCase()}`] ?? "").trim();
}

export function flag(name) {
  const value = input(name).toLowerCase();
  if (value !== "true" && value !== "false") {
    throw new Error(`the input ${name} must be true or false, not "${input(name)}"`);
  }
  return value === "true";
}

// set adds a value to the runner's file of that name: GITHUB_STATE, GITHUB_ENV or GITHUB_OUTPUT.
export function set(file, name, value) {
  const end = randomUUID();
  appendFileSync(process.env[file], `${name}<<${end}\n${value}\n${end}\n`);
}

export function addPath(folder) {
  appendFileSync(process.env.GITHUB_PATH, `${folder}\n`);
}

// The state is one variable that is always set. The runner applies it last, so GITHUB_ENV cannot change any of it.
export function saveState(state) {
  set("GITHUB_STATE", "acrec", JSON.stringify(state));
}

export function savedState() {
  return JSON.parse(process.env.STATE_acrec ?? "null");
}

export function annotate(level, message) {
  const escaped = message.replaceAll("%", "%25").replaceAll("\r", "%0D").replaceAll("\n", "%0A");
  console.log(`::${level} title=acrec::${escaped}`);
}

// print shows text that the job may have chosen. The runner obeys no command in it.
export function print(text) {
  const resume = randomUUID();
  console.log(`::stop-commands::${resume}\n${text}\n::${resume}::`);
}

export function summarize(markdown) {
  const bytes = Buffer.from(markdown);
  if (bytes.length > summaryLimit) {
    const lines = bytes.subarray(0, bytes.lastIndexOf("\n", summaryLimit) + 1);
    markdown = `${lines}\nThe summary is cut off here. The report has the rest.`;
  }
  appendFileSync(process.env.GITHUB_STEP_SUMMARY, `${markdown}\n`);
}

// quoted is Markdown that shows text as it is.
export function quoted(text) {
  return `\n${text.trim().split(/\r\n?|\n/).map((line) => `    ${line}`).join("\n")}\n`;
}

// fail fails the job, or only warns.
export function fail(message, reportOnly) {
  annotate(reportOnly ? "warning" : "error", message);
  if (!reportOnly) {
    process.exitCode = 1;
  }
}
