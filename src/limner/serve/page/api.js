// Calls to the server, a few at a time.

const AT_ONCE = 4; // Browsers allow six connections, and the page needs some too.
const waiting = [];
let running = 0;
let key = "";

export function useKey(value) {
  key = value;
}

async function call(path, options = {}) {
  const headers = { "Content-Type": "application/octet-stream" };
  if (key) headers.Authorization = `Bearer ${key}`;
  const response = await fetch(path, { ...options, headers }).catch(() => {
    throw new Error("The server does not answer, or the file has moved.");
  });
  const body = await response.json().catch(() => ({}));
  if (response.ok) return body;
  const message = body.error?.message ?? `The server answered ${response.status}.`;
  throw Object.assign(new Error(message), { status: response.status });
}

export function listModels() {
  return call("api/models");
}

// `signal` withdraws a photo that is no longer wanted.
export async function explain(file, model, signal) {
  if (running < AT_ONCE) running++;
  else await new Promise((start) => waiting.push(start));
  try {
    const query = new URLSearchParams({ model, top: 3, preview: true });
    for (let attempt = 1; ; attempt++) {
      try {
        return await call(`api/explain?${query}`, { method: "POST", body: file, signal });
      } catch (error) {
        if (error.status !== 503 || attempt === 5) throw error;
        await new Promise((resume) => setTimeout(resume, 1000 * attempt));
      }
    }
  } finally {
    if (waiting.length) waiting.shift()();
    else running--;
  }
}
