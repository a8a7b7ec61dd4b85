// Talking to the server.

import { askForToken, authorization } from "./token.js";

const UNREACHABLE = "The server does not answer. Start it again with: thetastream serve";

export const pause = (seconds) => new Promise((resolve) => setTimeout(resolve, seconds * 1000));

async function request(path, options) {
  const response = await fetch(path, { ...options, headers: authorization() }).catch(() => {
    throw new Error(UNREACHABLE);
  });
  if (response.ok) return response;
  if (response.status === 401) return askForToken().then(() => request(path, options));
  const { detail = `The server failed with status ${response.status}. See its log.` } =
    await response.json().catch(() => ({}));
  throw Object.assign(new Error(detail), { status: response.status });
}

export const get = async (path) => (await request(path, { cache: "no-store" })).json();

export async function post(path, body) {
  const sent = body instanceof Blob ? body : JSON.stringify(body);
  return (await request(path, { method: "POST", body: sent })).json();
}

/** Every kept result of a model, then each new one, across lost connections, until `signal`. */
export async function follow(model, signal, onResult) {
  let after = "0";
  while (!signal.aborted) {
    try {
      const response = await request(`models/${model}/results?after=${after}`, { signal });
      for await (const [, id, data] of events(response)) {
        after = id;
        onResult(JSON.parse(data));
      }
    } catch {
      // The list of models is polled, and says when the server or Redis is away.
    }
    await pause(1);
  }
}

// EventSource cannot send the token's header.
async function* events(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (let read = await reader.read(); !read.done; read = await reader.read()) {
    const blocks = (unfinished + read.value).split("\n\n");
    unfinished = blocks.pop();
    yield* blocks.map((block) => block.match(/^id: (\S+)\ndata: (.*)$/s)).filter(Boolean);
  }
}
