// Finds a search's words as the server does: whatever their case, accents, white space and emphasis.

import { useKept } from "../parts/useKept";
import type { RunSummary } from "../run/events";

const folded = (text: string) =>
  text
    .normalize("NFKD")
    .replace(/[\u0300-\u036f*`]/g, "")
    .replace(/\s+/g, " ")
    .normalize("NFC")
    .toLowerCase();

/** Its words, and each quoted phrase as one. */
export const termsOf = (search: string) =>
  [...folded(search).matchAll(/["“„]([^"“”]*)["”“]|[^\s"“”„]+/g)]
    .map(([word, phrase]) => phrase?.trim() ?? word)
    .filter(Boolean);

export function mentions({ goal, follow_ups, answer }: RunSummary, terms: string[]): boolean {
  const said = folded([goal, ...follow_ups, answer].join("\n"));
  return terms.every((term) => said.includes(term));
}

/** The innermost element that has the term, among these and their descendants. */
export function elementWith(term: string, elements: Iterable<Element>): Element | undefined {
  const outer = [...elements].find((element) => folded(element.textContent ?? "").includes(term));
  return outer && (elementWith(term, outer.children) ?? outer);
}

/** The term that the conversation at this address is to scroll to, once it is open. */
export const useSought = () => useKept<{ address: string; term: string } | null>("sought", null);
