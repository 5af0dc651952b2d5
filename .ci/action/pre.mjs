// The runner runs this even if the step's own `if` is false, so it leaves any failure for main.mjs to report.
import { start } from "./start.mjs";
import { saveState } from "./step.mjs";

saveState(await start());
