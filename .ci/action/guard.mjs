// The post step's files belong to the job's user, who could make that step do nothing.
import { readFileSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { sha256 } from "./http.mjs";
import { actionFolder } from "./install.mjs";

function stamp(file) {
  const { dev, ino, ctimeNs } = statSync(file, { bigint: true });
  return `${dev} ${ino} ${ctimeNs}`;
}

// watchPostStep returns a function that says whether the content of any of those files has changed since.
export function watchPostStep() {
  const scripts = readdirSync(import.meta.dirname).map((name) => join(import.meta.dirname, name));
  const files = [join(actionFolder, "action.yml"), process.execPath, ...scripts]
    .map((path) => ({ path, stamp: stamp(path), digest: sha256(readFileSync(path)) }));

  function hasChanged(file) {
    try {
      const before = file.stamp;
      file.stamp = stamp(file.path);
      // Reading a FIFO would never end.
      return file.stamp !== before && (!statSync(file.path).isFile() || sha256(readFileSync(file.path)) !== file.digest);
    } catch {
      return true;
    }
  }
  return () => files.some(hasChanged);
}
