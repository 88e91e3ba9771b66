import { useConversations, useRecentRuns, useWaitingRuns } from "../api/queries";
import { titleOf } from "../parts/format";
import type { RunStatus, RunSummary } from "../run/events";
import { addressOf, type Place } from "./place";
import { mentions, termsOf } from "./search";

export interface Entry {
  place: Place;
  title: string;
  excerpt?: string;
  updated: number;
  status?: RunStatus;
}

const entryOf = ({ run_id, conversation_id, goal, updated, status }: RunSummary): Entry => ({
  place: conversation_id ? { conversation: conversation_id } : { run: run_id },
  title: titleOf(goal),
  updated,
  status,
});

function period(time: number): string {
  const daysBeforeToday = (new Date().setHours(0, 0, 0, 0) / 1000 - time) / 86_400;
  if (daysBeforeToday <= 0) return "Today";
  return daysBeforeToday <= 7 ? "Past week" : "Earlier";
}

/** What the side bar lists, under its headings: first what waits for the user, however old it is. */
export function useEntries(search: string) {
  const conversations = useConversations(search);
  const runs = useRecentRuns().data ?? [];
  const waitingRuns = useWaitingRuns().data ?? [];
  const waiting = new Map(
    search ? [] : waitingRuns.map(entryOf).map((each) => [addressOf(each.place), each]),
  );

  const terms = termsOf(search);
  const others: Entry[] = [
    ...(conversations.data?.pages ?? [])
      .flatMap((page) => page.conversations)
      .map(({ conversation_id, title, updated, excerpt }) => ({
        place: { conversation: conversation_id },
        title: titleOf(title),
        excerpt,
        updated,
        status: [...waitingRuns, ...runs].find((run) => run.conversation_id === conversation_id)?.status,
      })),
    // The server searches conversations only.
    ...runs.filter((run) => !run.conversation_id && (!search || mentions(run, terms))).map(entryOf),
  ]
    .filter(({ place }) => !waiting.has(addressOf(place)))
    .sort((a, b) => b.updated - a.updated);

  const groups = [...Map.groupBy(others, ({ updated }) => period(updated))];
  if (waiting.size) groups.unshift(["Waiting for you", [...waiting.values()]]);
  return { groups, conversations };
}
