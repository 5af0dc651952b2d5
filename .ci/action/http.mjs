import { createHash } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";

const tries = 3;
const timeLimit = 5 * 60_000;

// request returns the body of a good answer. It tries again unless the server refused for good.
// An error has the answer's status, and never the URL's query, which may be a credential.
export async function request(url, options = {}) {
  for (let attempt = 1; ; attempt++) {
    let status, reason;
    try {
      const response = await fetch(url, { ...options, signal: AbortSignal.timeout(timeLimit) });
      const body = Buffer.from(await response.arrayBuffer());
      if (response.ok) {
        return body;
      }
      status = response.status;
      reason = `${status} ${body.subarray(0, 200)}`.trim();
    } catch (error) {
      reason = (error.cause ?? error).message;
    }
    const refused = status < 500 && status !== 429;
    if (refused || attempt === tries) {
      throw Object.assign(new Error(`${String(url).split("?")[0]}: ${reason}`), { status });
    }
    await sleep(attempt * 1000);
  }
}

export async function postJSON(url, token, value) {
  const headers = { authorization: `Bearer ${token}`, "content-type": "application/json" };
  return JSON.parse(await request(url, { method: "POST", headers, body: JSON.stringify(value) }));
}

export function sha256(bytes) {
  return createHash("sha256").update(bytes).digest("hex");
}
