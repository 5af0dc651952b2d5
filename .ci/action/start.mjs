// Starts the recording. This runs as the job's user, before any of the job's code.
import { spawnSync } from "node:child_process";
import { readFileSync, readlinkSync } from "node:fs";
import { basename, join } from "node:path";
import { install } from "./install.mjs";
import { run } from "./programs.mjs";
import { folderPrefix } from "./recording.mjs";
import { addPath, flag, input, set } from "./step.mjs";

const networkSettings = "http_proxy,https_proxy,no_proxy,HTTP_PROXY,HTTPS_PROXY,NO_PROXY,NODE_USE_ENV_PROXY,NODE_EXTRA_CA_CERTS";

const instead = "Where a whole job cannot be recorded, one command can, without root: " +
  "set report-only to true, and run `acrec record --check -- COMMAND` in a step.";

// start returns the state for the later steps: the supervisor's socket and key, or else why there is no recording.
export async function start() {
  const state = { reportOnly: false };
  try {
    state.reportOnly = flag("report-only");
    return { ...state, ...(await installAndAttach(state.reportOnly)) };
  } catch (error) {
    return { ...state, error: error.message };
  }
}

async function installAndAttach(reportOnly) {
  if (process.platform !== "linux") {
    throw new Error("acrec records only on Linux. Add `if: runner.os == 'Linux'` to this step.");
  }
  if (process.env.ACREC_DAEMON?.startsWith(folderPrefix)) {
    throw new Error("A job can use acrec's action only once, and an earlier step does. Remove this one.");
  }
  const job = {
    reportOnly,
    uploadArtifact: flag("upload-artifact"),
    uploadSarif: flag("upload-sarif"),
    name: input("name"),
    policy: input("policy"),
    token: input("token"),
    policyCommit: policyCommit(),
    step: process.pid,
    uid: process.getuid(),
    env: process.env,
  };
  const installed = await install();
  try {
    const { bin, daemon, ...state } = startSupervisor({ ...job, worker: findWorker(), program: join(installed, "acrec") });
    addPath(bin);
    set("GITHUB_ENV", "ACREC_DAEMON", daemon);
    return state;
  } catch (error) {
    addPath(installed);
    throw new Error(`${error.message}\n${instead}`, { cause: error });
  }
}

// policyCommit is the base of a proposed change, or else the commit that the job is for.
function policyCommit() {
  const event = JSON.parse(readFileSync(process.env.GITHUB_EVENT_PATH, "utf8"));
  return event.pull_request?.base.sha ?? event.merge_group?.base_sha ?? process.env.GITHUB_SHA;
}

// findWorker returns the process that starts each step. In a container job the step's parent is out of sight.
function findWorker() {
  try {
    if (basename(readlinkSync(`/proc/${process.ppid}/exe`)) === "Runner.Worker") {
      return process.ppid;
    }
  } catch {
    // The same advice holds.
  }
  throw new Error("This step was not started by Runner.Worker, as in a container job, so the other steps are out of sight.");
}

function startSupervisor(job) {
  const isRoot = process.getuid() === 0;
  if (!isRoot && spawnSync("sudo", ["-n", "true"]).status !== 0) {
    throw new Error("Recording a whole job needs root, and this runner has no sudo without a password.");
  }
  const sudo = isRoot ? [] : ["sudo", "-n", `--preserve-env=${networkSettings}`];
  // setsid takes the supervisor out of the worker's descendants, so it is not recorded.
  const [program, ...args] = [...sudo, "setsid", "--fork", process.execPath, join(import.meta.dirname, "supervisor.mjs")];
  const answer = JSON.parse(run(program, args, { input: JSON.stringify(job) }) || '{"error": "The supervisor did not start."}');
  if (answer.error) {
    throw new Error(answer.error);
  }
  return answer;
}
