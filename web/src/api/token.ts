import { useSyncExternalStore } from "react";

// Two apps may be mounted on one host, each with its own token.
const KEY = `planloom:token:${location.pathname}`;
const listeners = new Set<() => void>();
let session = { token: localStorage.getItem(KEY), refused: false };

export const currentToken = () => session.token;

export function setToken(token: string | null, refused = false) {
  if (token) localStorage.setItem(KEY, token);
  else localStorage.removeItem(KEY);
  session = { token, refused };
  for (const listener of listeners) listener();
}

/** Keeps the token of a `#token=…` link, and takes it out of the address. */
export function takeTokenFromAddress() {
  const fragment = new URLSearchParams(location.hash.slice(1));
  const token = fragment.get("token");
  if (token === null) return;
  fragment.delete("token");
  history.replaceState(null, "", location.pathname + location.search + (fragment.size ? `#${fragment}` : ""));
  setToken(token);
}

function subscribe(listener: () => void) {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

export const useSession = () => useSyncExternalStore(subscribe, () => session);
