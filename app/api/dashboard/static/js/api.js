// Calls to the gateway. Paths are relative, so the page works under any prefix; the key travels in a header.

const KEY_ITEM = "meshgate-key";

export const storedKey = {
  get: () => sessionStorage.getItem(KEY_ITEM),
  set: (key) => sessionStorage.setItem(KEY_ITEM, key),
  forget: () => sessionStorage.removeItem(KEY_ITEM),
};

export class ApiError extends Error {
  /** `status` is 0 when no response came. */
  constructor(status, body) {
    const fallback = status ? `The request failed with status ${status}.` : "The gateway cannot be reached.";
    super(body?.error?.message ?? fallback);
    this.status = status;
    this.body = body;
  }
}

/** By default a GET, or with `body` a POST. Resolves to a good response, or throws `ApiError`. */
export async function request(
  path,
  { body, method = body ? "POST" : "GET", signal, key = storedKey.get() } = {},
) {
  const headers = {
    ...(key && { authorization: `Bearer ${key}` }),
    ...(body && { "content-type": "application/json" }),
  };
  const options = { method, body: JSON.stringify(body), cache: "no-store" };
  const response = await fetch(`v1/${path}`, { ...options, headers, signal }).catch(() => {
    throw new ApiError(0);
  });
  // A proxy's error page is not JSON.
  if (!response.ok) throw new ApiError(response.status, await response.json().catch(() => null));
  return response;
}

export const json = async (path, options) => (await request(path, options)).json();
