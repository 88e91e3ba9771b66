import { useSyncExternalStore } from "react";

/** What is open: a conversation, a run that belongs to none, or a new conversation. The address holds it. */
export interface Place {
  conversation?: string;
  run?: string;
}

export function addressOf({ conversation, run }: Place): string {
  if (conversation) return `#${new URLSearchParams({ conversation })}`;
  return run ? `#${new URLSearchParams({ run })}` : "#";
}

export function goTo(place: Place) {
  location.hash = addressOf(place);
}

function subscribe(listener: () => void) {
  addEventListener("hashchange", listener);
  return () => removeEventListener("hashchange", listener);
}

export const usePlace = () => placeAt(useSyncExternalStore(subscribe, () => location.hash));

export const isOpen = (place: Place) => addressOf(place) === addressOf(placeAt(location.hash));

function placeAt(address: string): Place {
  const fragment = new URLSearchParams(address.slice(1));
  return { conversation: fragment.get("conversation") ?? undefined, run: fragment.get("run") ?? undefined };
}
