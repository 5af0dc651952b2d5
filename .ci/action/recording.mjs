// The daemon and the recorder of one job, and their files, in a folder that only root can change.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, existsSync, mkdirSync, mkdtempSync, readFileSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fetchBase } from "./base.mjs";
import { run } from "./programs.mjs";

export const folderPrefix = "/var/lib/acrec-job-";

const verdicts = { 0: "pass", 1: "fail", 3: "inconclusive" };
const startLimit = 5 * 60_000;

// A Child is an acrec command in the background.
class Child {
  log = "";
  running = true;

  constructor(program, args, options) {
    this.process = spawn(program, args, { ...options, stdio: ["ignore", "pipe", "pipe"] });
    for (const stream of [this.process.stdout, this.process.stderr]) {
      stream.setEncoding("utf8").on("data", (text) => (this.log += text));
    }
    this.status = once(this.process, "close").then(([status]) => status, () => null).finally(() => (this.running = false));
  }

  async until(isReady) {
    const deadline = Date.now() + startLimit;
    while (!isReady()) {
      if (!this.running || Date.now() > deadline) {
        throw new Error(this.log.trim() || "acrec did not start.");
      }
      await sleep(20);
    }
  }

  stop() {
    this.process.kill("SIGTERM");
    return this.status;
  }
}

export class Recording {
  constructor() {
    this.folder = mkdtempSync(folderPrefix);
    chmodSync(this.folder, 0o755);
    this.bin = this.path("bin");
    this.program = this.path("bin/acrec");
    this.socket = this.path("daemon.sock");
    // /usr/local/bin is left out: on hosted runners the job can write there.
    const env = { ...process.env, PATH: "/usr/sbin:/usr/bin:/sbin:/bin", HOME: this.path("home"), ACREC_STORE: this.path("home/store"), ACREC_DAEMON: this.socket };
    // acrec takes the policy and the trusted keys from the folder that it runs in.
    this.options = { cwd: this.path("base"), env };
  }

  path(name) {
    return join(this.folder, name);
  }

  acrec(...args) {
    return run(this.program, args, this.options);
  }

  // start returns the public key, once all that the job does is recorded.
  async start(job) {
    mkdirSync(this.bin, 0o755);
    for (const name of ["home", "base", "out"]) {
      mkdirSync(this.path(name), 0o700);
    }
    writeFileSync(this.program, readFileSync(job.program), { mode: 0o755 });
    fetchBase(job, this.path("base"), this.options.env);

    this.daemon = new Child(this.program, ["daemon", "--socket", this.socket, "--dir", this.path("daemon")], this.options);
    await this.daemon.until(() => existsSync(this.socket));

    this.policy = job.policy ? ["--policy", job.policy] : [];
    const outputs = ["summary.md", "acrec.sarif", "acrec.json"].flatMap((name) => ["--output", this.path(`out/${name}`)]);
    this.recorder = new Child(this.program, ["record", "--attach", `job:${job.step}`, "--check", ...this.policy, ...outputs], this.options);
    await this.recorder.until(() => this.recorder.log.includes("attached to"));
    return this.acrec("key", "--daemon").trim();
  }

  // finish ends the recording, and returns its verdict and its files by name.
  async finish() {
    const endedEarly = !this.recorder.running;
    const status = await this.recorder.stop();
    const result = { verdict: verdicts[status], log: this.recorder.log, warnings: [] };
    // A recorder that someone else stopped may have passed the part that it saw.
    if (result.verdict !== "fail" && (endedEarly || !result.verdict)) {
      result.verdict = "inconclusive";
      result.problem = "The recorder did not last to the end of the job.";
      for (const name of readdirSync(this.path("out"))) {
        rmSync(this.path(`out/${name}`));
      }
    }
    this.write("report.html", ["report", "last", ...this.policy], result.warnings);
    this.write("runs.acrec", ["export", "--all"], result.warnings);
    const names = readdirSync(this.path("out"));
    return { result, files: new Map(names.map((name) => [name, readFileSync(this.path(`out/${name}`))])) };
  }

  write(name, command, warnings) {
    try {
      this.acrec(...command, "--output", this.path(`out/${name}`));
    } catch (error) {
      warnings.push(`${name} could not be written. ${error.message}`);
    }
  }

  async remove() {
    await this.recorder?.stop();
    await this.daemon?.stop();
    rmSync(this.folder, { recursive: true, force: true });
  }
}
