// Gets the acrec program: a release that matches its checksum, or a build of the action's own source.
import { mkdtempSync, rmSync } from "node:fs";
import { join } from "node:path";
import { request, sha256 } from "./http.mjs";
import { run } from "./programs.mjs";
import { input } from "./step.mjs";

export const actionFolder = join(import.meta.dirname, "..", "..");

const architectures = { x64: "amd64", arm64: "arm64" };
const release = /^v\d+\.\d+\.\d+[\w.-]*$/;

// install returns the folder that holds the program.
export async function install() {
  const ref = process.env.GITHUB_ACTION_REF ?? "";
  const version = input("version") || (release.test(ref) ? ref : "source");
  const folder = mkdtempSync(join(process.env.RUNNER_TEMP, "acrec-"));
  return version === "source" ? build(folder) : download(version, folder);
}

async function download(version, folder) {
  if (!release.test(version)) {
    throw new Error(`the input version must be source or a release such as v1.2.3, not "${version}"`);
  }
  const name = `acrec-${version}-linux-${architectures[process.arch] ?? process.arch}`;
  const file = `${name}.tar.gz`;
  const from = `${input("releases")}/${version}`;
  const sums = String(await request(`${from}/SHA256SUMS`));
  const archive = await request(`${from}/${file}`);
  if (!sums.split("\n").includes(`${sha256(archive)}  ${file}`)) {
    throw new Error(`${file} does not match the release's SHA256SUMS, so it was not installed`);
  }
  run("tar", ["-xzf", "-", "-C", folder, `${name}/bin/acrec`], { input: archive });
  return join(folder, name, "bin");
}

function build(scratch) {
  // Caches of its own leave the job's as a later step expects to find them.
  const env = { GOCACHE: join(scratch, "cache"), GOMODCACHE: join(scratch, "modules"), ...process.env };
  try {
    run("make", ["build"], { cwd: actionFolder, env });
  } catch (error) {
    throw new Error(`building acrec needs make and Go; to download it, set the input version to a release. ${error.message}`, { cause: error });
  } finally {
    // What Go downloads, a newer toolchain too, is read-only.
    run("chmod", ["-R", "u+w", scratch]);
    rmSync(scratch, { recursive: true });
  }
  return join(actionFolder, "bin");
}
