// Asks the supervisor for the result. The job has had its say over this step's environment and
// inputs, so it runs no program, and takes nothing but the state and the summary's file.
import { connect } from "node:net";
import { json } from "node:stream/consumers";
import { annotate, fail, print, quoted, savedState, summarize } from "./step.mjs";

const state = savedState();

async function askSupervisor() {
  try {
    return await json(connect(state.control));
  } catch (error) {
    return { verdict: "inconclusive", problem: `The recording was ended before the job was (${error.message}).` };
  }
}

function show({ verdict, problem, log = "", summary = "", notes = [], warnings = [] }) {
  if (verdict !== "pass") {
    const outcome = verdict === "fail" ? "This job broke the policy." : "The result is inconclusive.";
    fail(`${outcome} ${problem ?? "See the job's summary."}`, state.reportOnly);
  }
  print(log);
  warnings.forEach((warning) => annotate("warning", warning));
  summarize([
    problem && `## acrec: INCONCLUSIVE\n${quoted(problem)}`,
    state.reportOnly && "acrec only reports: this result does not fail the job.",
    state.late && "Steps before acrec's were not recorded.",
    summary,
    ...notes,
    ...warnings.map(quoted),
  ].filter(Boolean).join("\n\n"));
}

// If the step was skipped, the supervisor clears up when the worker ends.
if (state.wanted && !state.error) {
  show(await askSupervisor());
}
