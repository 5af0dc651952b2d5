import { start } from "./start.mjs";
import { fail, quoted, saveState, savedState, set, summarize } from "./step.mjs";

// An action that is named by a local path gets no pre step.
const state = savedState() ?? { ...(await start()), late: true };
saveState({ ...state, wanted: true });

if (state.error) {
  summarize(`## acrec: this job was not recorded\n${quoted(state.error)}`);
  fail(`This job is not recorded. ${state.error}`, state.reportOnly);
} else {
  set("GITHUB_OUTPUT", "key", state.key);
  console.log(`Recording this job. Its runs are sealed by ${state.key}`);
}
