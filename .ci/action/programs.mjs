import { spawnSync } from "node:child_process";

// run returns a program's output, or throws what it complained of.
export function run(program, args, options = {}) {
  const result = spawnSync(program, args, { encoding: "utf8", maxBuffer: 64 << 20, ...options });
  if (result.status !== 0) {
    throw new Error(`${program} failed: ${result.error?.message ?? (result.stderr.trim() || result.stdout.trim())}`);
  }
  return result.stdout;
}
