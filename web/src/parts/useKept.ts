import { useSessionStorage } from "@mantine/hooks";

/** State that outlives a reload of the tab. */
export function useKept<T>(name: string, initial: T) {
  return useSessionStorage<T>({
    key: `planloom:${location.pathname}:${name}`,
    defaultValue: initial,
    getInitialValueInEffect: false,
  });
}
