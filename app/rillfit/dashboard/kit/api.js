// Calls to the service. Addresses are relative, so the page also works under a proxy's prefix.

const KEY = "rillfit-key";
const READ_TIMEOUT_MS = 15_000;

// Replies name only this many columns, so that a model with a million opens as fast as any.
export const TOP = 40;

export const caller = { mayWrite: null };

export class Refusal extends Error {
  // The status is 0 when no reply came. `fields` is the service's reply.
  constructor(status, message, fields = {}) {
    super(message);
    Object.assign(this, { status, code: fields.code, fields });
  }
}

export const hasKey = () => sessionStorage.getItem(KEY) !== null;

export function useKey(key) {
  sessionStorage.setItem(KEY, key);
  caller.mayWrite = null;
}

export function modelPath(name, route = "") {
  // A browser resolves these as steps in a path, however they are escaped.
  if (["", ".", ".."].includes(name))
    throw new Refusal(422, "Give the model a name with a letter or digit.");
  return `models/${encodeURIComponent(name)}${route}`;
}

export const modelLink = (name) => `#${new URLSearchParams({ model: name })}`;

async function exchange(read, path, { method = "GET", query = {}, json, body, headers, signal }) {
  const pairs = Object.entries(query).flatMap(([key, all]) =>
    [all].flat().map((one) => [key, one]),
  );
  const search = new URLSearchParams(pairs.filter(([, value]) => value != null));
  let response, reply;
  try {
    response = await fetch(`${path}?${search}`, {
      method,
      body: json ? JSON.stringify(json) : body,
      headers: {
        ...(hasKey() && { Authorization: `Bearer ${sessionStorage.getItem(KEY)}` }),
        ...(json && { "Content-Type": "application/json" }),
        ...headers,
      },
      cache: "no-store",
      signal,
    });
    if (response.ok) return await read(response);
    reply = await response.json().catch(() => ({}));
  } catch {
    throw new Refusal(0, "The service cannot be reached.");
  }
  throw new Refusal(
    response.status,
    reply.detail ?? `The service answered with status ${response.status}.`,
    reply,
  );
}

export function call(path, options = {}) {
  const signal = options.method ? undefined : AbortSignal.timeout(READ_TIMEOUT_MS);
  return exchange((response) => response.json(), path, { signal, ...options });
}

// A plain link would not carry the key.
export async function download(path, query, fileName) {
  const href = URL.createObjectURL(await exchange((response) => response.blob(), path, { query }));
  Object.assign(document.createElement("a"), { href, download: fileName }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

export function unlessAbsent(error) {
  if (error.status !== 404) throw error;
}

export const modelNamed = (name, top = 1) => call(modelPath(name), { query: { top } });

export async function requireVacant(name) {
  if (await modelNamed(name).catch(unlessAbsent))
    throw new Refusal(409, `There is already a model named “${name}”. Choose another name.`);
}

export const putSettings = (name, json) =>
  call(modelPath(name), { method: "PUT", query: { top: TOP }, json });
