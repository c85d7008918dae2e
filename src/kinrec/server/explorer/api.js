// Calls to the server. Paths are relative, so the page also works under a proxy's prefix.

export class NeedsToken extends Error {}

export const keepToken = (token) => sessionStorage.setItem("kinrec-token", token);
export const keptToken = () => sessionStorage.getItem("kinrec-token");

export const get = (path, parameters = {}) => call(`${path}?${queryString(parameters)}`);
export const post = (path, body) =>
  call(path, { method: "POST", body: JSON.stringify(body) }, { "Content-Type": "application/json" });

/** A list repeats its name; null is left out. */
export function queryString(parameters) {
  const pairs = Object.entries(parameters).flatMap(([name, values]) => [values ?? []].flat().map((v) => [name, v]));
  return new URLSearchParams(pairs).toString();
}

async function call(url, options = {}, headers = {}) {
  if (keptToken()) headers.Authorization = `Bearer ${keptToken()}`;
  const response = await fetch(url, { ...options, headers }).catch(() => {
    throw new Error("The server does not answer. Is kinrec serve still running?");
  });
  if (response.status === 401) throw new NeedsToken();
  const answer = JSON.parse(await response.text(), idsAsText);
  if (!response.ok) throw new Error(answer.detail);
  return answer;
}

/** An integer id above 2^53 would be rounded as a number, so take its digits as sent. Lists hold only ids. */
function idsAsText(key, value, context) {
  const isId = typeof value === "number" && (key === "user" || key === "item" || Array.isArray(this));
  return isId ? (context?.source ?? String(value)) : value;
}
