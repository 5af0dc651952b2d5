// Fetches the policy and the settings, from the server and not from the job's checkout.
import { run } from "./programs.mjs";

// fetchBase checks out the commit's YAML files, since a policy may extend any of them.
export function fetchBase(job, folder, env) {
  const server = job.env.GITHUB_SERVER_URL;
  const credential = Buffer.from(`x-access-token:${job.token}`).toString("base64");
  // In the environment, the token is in no file and no command line.
  const login = { GIT_CONFIG_COUNT: "1", GIT_CONFIG_KEY_0: `http.${server}/.extraheader`, GIT_CONFIG_VALUE_0: `Authorization: Basic ${credential}` };
  const git = (...args) => run("git", args, { cwd: folder, env: { ...env, ...login, GIT_TERMINAL_PROMPT: "0" } });
  try {
    git("init", "--quiet");
    git("remote", "add", "origin", `${server}/${job.env.GITHUB_REPOSITORY}`);
    git("sparse-checkout", "set", "--no-cone", "*.yaml", "*.yml");
    git("fetch", "--quiet", "--depth=1", "--filter=blob:none", "origin", job.policyCommit);
    git("checkout", "--quiet", "FETCH_HEAD");
  } catch (error) {
    throw new Error(`The policy could not be fetched; the token needs the permission contents: read. ${error.message}`, { cause: error });
  }
}
