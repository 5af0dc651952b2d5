// Runs as root from the first step to the last, and holds all that decides the result.
// It reads the job's description from stdin, and answers on stdout once the job is recorded.
import { once } from "node:events";
import { chownSync, closeSync, openSync, readFileSync, writeSync } from "node:fs";
import { createServer } from "node:net";
import { json } from "node:stream/consumers";
import { watchPostStep } from "./guard.mjs";
import { Recording } from "./recording.mjs";
import { upload } from "./upload.mjs";

const watchInterval = 50;

// answer also lets go of the step's pipes, since the step waits for them to close.
function answer(value) {
  writeSync(1, JSON.stringify(value));
  for (const descriptor of [1, 2]) {
    closeSync(descriptor);
    openSync("/dev/null", "w");
  }
}

// startTime tells a process from a later one with its number. It is undefined once the process has ended.
function startTime(pid) {
  try {
    const fields = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ").at(-1).split(" ");
    return fields[0] === "Z" ? undefined : fields[19];
  } catch {
    return undefined;
  }
}

// workerEnd resolves when the worker has ended. It ends the worker itself if the post step
// is tampered with, as nothing else could then fail the job.
function workerEnd(job) {
  const started = startTime(job.worker);
  const isTampered = job.reportOnly ? () => false : watchPostStep();
  return new Promise((resolve) => {
    setInterval(() => {
      if (startTime(job.worker) !== started) {
        resolve();
      } else if (isTampered()) {
        process.kill(job.worker, "SIGKILL");
      }
    }, watchInterval);
  });
}

// firstCaller stops listening after one call. So if a step ends the recording early, the post step gets no result, and fails.
async function firstCaller(server) {
  const [caller] = await once(server, "connection");
  server.close();
  return caller.on("error", () => {});
}

async function conclude(job, recording) {
  const { result, files } = await recording.finish();
  const { notes, warnings } = await upload(job, files);
  return {
    ...result,
    summary: files.get("summary.md")?.toString(),
    notes: [`The policy and the trusted keys are those of commit ${job.policyCommit}.`, ...notes],
    warnings: [...result.warnings, ...warnings],
  };
}

async function supervise(job, recording) {
  const control = recording.path("control");
  const server = createServer().listen(control);
  server.maxConnections = 1;
  chownSync(control, job.uid, 0);
  const ends = [firstCaller(server), workerEnd(job)];
  try {
    answer({ control, key: await recording.start(job), bin: recording.bin, daemon: recording.socket });
  } catch (error) {
    answer({ error: error.message });
    return;
  }
  const caller = await Promise.race(ends);
  if (caller) {
    const result = await conclude(job, recording).catch((error) => ({ verdict: "inconclusive", problem: error.message }));
    await recording.remove();
    await new Promise((resolve) => caller.end(JSON.stringify(result), resolve));
  }
}

process.umask(0o022);
const job = await json(process.stdin);
const recording = new Recording();
try {
  await supervise(job, recording);
} finally {
  await recording.remove();
}
process.exit();
