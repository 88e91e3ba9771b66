import { createContext, type SetStateAction, use, useCallback, useSyncExternalStore } from "react";

const PREFIX = `planloom:${location.pathname}:`;
const values = new Map<string, unknown>();
const listeners = new Set<() => void>();

function read<T>(name: string): T | null {
  if (!values.has(name)) values.set(name, JSON.parse(sessionStorage.getItem(PREFIX + name) ?? "null"));
  return values.get(name) as T | null;
}

function write(name: string, value: unknown) {
  values.set(name, value);
  sessionStorage.removeItem(PREFIX + name);
  try {
    if (value != null) sessionStorage.setItem(PREFIX + name, JSON.stringify(value));
  } catch {
    // The storage is full, so this value lasts only until a reload.
  }
  for (const listener of listeners) listener();
}

function subscribe(listener: () => void) {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

/** Who is signed in. Each owner's state is kept apart, since people may share a browser. */
export const OwnerContext = createContext<string | null>(null);

const keyOf = (owner: string | null, name: string) => JSON.stringify([owner, name]);

/** State that outlives a reload of the tab. A change is stored at once, even if its component has gone. */
export function useKept<T>(name: string, initial: T) {
  const key = keyOf(use(OwnerContext), name);
  const value = useSyncExternalStore(subscribe, () => read<T>(key)) ?? initial;
  const setValue = useCallback(
    (next: SetStateAction<T>) => write(key, next instanceof Function ? next(read<T>(key) ?? initial) : next),
    [key, initial],
  );
  return [value, setValue] as const;
}

export function useMoveKept() {
  const owner = use(OwnerContext);
  return (from: string, to: string) => {
    const value = read(keyOf(owner, from));
    if (value) write(keyOf(owner, to), value);
    write(keyOf(owner, from), null);
  };
}

export function forgetKept() {
  values.clear();
  for (const key of Object.keys(sessionStorage)) if (key.startsWith(PREFIX)) sessionStorage.removeItem(key);
}
