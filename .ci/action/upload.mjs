// No step follows the post step, so the action itself makes the calls of upload-artifact and upload-sarif.
import { gzipSync } from "node:zlib";
import { postJSON, request, sha256 } from "./http.mjs";
import { zip } from "./zip.mjs";

const artifactService = "/twirp/github.actions.results.api.v1.ArtifactService";

// upload returns what to tell the user. A failure here does not change the verdict.
export async function upload(job, files) {
  const notes = [];
  const warnings = [];
  if (job.uploadArtifact) {
    const name = `acrec-${job.name.replace(/[^\w.-]/g, "-")}`;
    try {
      await uploadArtifact(job.env, name, zip(files));
      notes.push(`The report and the runs are in the artifact \`${name}\`.`);
    } catch (error) {
      const advice = error.status === 409 ? " Give each job its own name input." : "";
      warnings.push(`The artifact ${name} was not uploaded.${advice} ${error.message}`);
    }
  }
  if (job.uploadSarif && files.has("acrec.sarif")) {
    try {
      await uploadSarif(job, JSON.parse(files.get("acrec.sarif")));
    } catch (error) {
      if (error.status === 403) {
        notes.push("Code scanning refused the results. It must be enabled, and the job needs `security-events: write`.");
      } else {
        warnings.push(`The results were not sent to code scanning. ${error.message}`);
      }
    }
  }
  return { notes, warnings };
}

async function uploadArtifact(env, name, archive) {
  const token = env.ACTIONS_RUNTIME_TOKEN;
  if (!token || !env.ACTIONS_RESULTS_URL) {
    throw new Error("This server has no artifact service of version 4.");
  }
  // The token's scopes name the run and the job: Actions.Results:RUN:JOB.
  const claims = JSON.parse(Buffer.from(token.split(".")[1], "base64url"));
  const [, run, job] = claims.scp.split(" ").find((scope) => scope.startsWith("Actions.Results:")).split(":");

  async function call(method, fields) {
    const url = new URL(`${artifactService}/${method}`, env.ACTIONS_RESULTS_URL);
    const answer = await postJSON(url, token, { workflow_run_backend_id: run, workflow_job_run_backend_id: job, name, ...fields });
    if (!answer.ok) {
      throw new Error(`${method} was refused.`);
    }
    return answer;
  }

  const created = await call("CreateArtifact", { version: 4 });
  // Azure's version of 2019 raised the size of one request to 5,000 MiB.
  const headers = { "x-ms-blob-type": "BlockBlob", "x-ms-version": "2019-12-12", "content-type": "application/zip" };
  await request(created.signed_upload_url ?? created.signedUploadUrl, { method: "PUT", headers, body: archive });
  await call("FinalizeArtifact", { size: String(archive.length), hash: `sha256:${sha256(archive)}` });
}

function uploadSarif({ env, name, token }, sarif) {
  // An upload closes the alerts of its category that it lacks, so each job has its own.
  for (const run of sarif.runs) {
    run.automationDetails = { id: `acrec/${env.GITHUB_WORKFLOW}/${name}/` };
  }
  return postJSON(`${env.GITHUB_API_URL}/repos/${env.GITHUB_REPOSITORY}/code-scanning/sarifs`, token, {
    commit_sha: env.GITHUB_SHA,
    ref: env.GITHUB_REF,
    sarif: gzipSync(JSON.stringify(sarif)).toString("base64"),
  });
}
