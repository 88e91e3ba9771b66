import { QueryClient, useInfiniteQuery, useMutation, useQuery } from "@tanstack/react-query";
import type { Mode, RunStatus, Usage } from "../run/events";
import { isLive } from "../run/view";
import type { Place } from "../shell/place";
import { get, route } from "./client";

export interface RunSummary {
  run_id: string;
  goal: string;
  mode: Mode;
  conversation_id: string | null;
  status: RunStatus;
  updated: number;
  answer: string | null;
  error: string | null;
  usage: Usage;
  last_seq: number;
}

export interface ConversationSummary {
  conversation_id: string;
  title: string;
  updated: number;
}

export interface Info {
  version: string;
  model: string;
  modes: Mode[];
  tools: string[];
  roles: Record<string, string>;
}

const BUSY_POLL_MS = 2000;
const IDLE_POLL_MS = 5000;

export const queries = new QueryClient({
  // The server is often on this machine, so it can be reached with the network off.
  defaultOptions: { queries: { retry: false, networkMode: "always" }, mutations: { networkMode: "always" } },
});

export const refresh = () => queries.invalidateQueries({ queryKey: ["log"] });

/** Something that the user asks the server to do. It is pending until the page has seen its effect. */
export function useAction<T = void>(act: (argument: T) => Promise<unknown>) {
  return useMutation({ mutationFn: act, onSettled: refresh });
}

export const useInfo = () => useQuery({ queryKey: ["info"], queryFn: () => get<Info>("info") }).data;

export function useConversations() {
  return useInfiniteQuery({
    queryKey: ["log", "conversations"],
    initialPageParam: "",
    queryFn: ({ pageParam }) =>
      get<{ conversations: ConversationSummary[]; next: string | null }>(
        pageParam ? `conversations?before=${encodeURIComponent(pageParam)}` : "conversations",
      ),
    getNextPageParam: (page) => page.next,
    refetchInterval: IDLE_POLL_MS,
  });
}

export function useRecentRuns() {
  return useQuery({
    queryKey: ["log", "runs"],
    queryFn: async () => (await get<{ runs: RunSummary[] }>("runs")).runs,
    refetchInterval: IDLE_POLL_MS,
  });
}

/** Polled, since other processes start and resume runs too, and no event tells of a process that died. */
export function useRunsAt(place: Place) {
  return useQuery({
    queryKey: ["log", place],
    queryFn: async () => {
      if (place.conversation)
        return (await get<{ runs: RunSummary[] }>(route("conversations", place.conversation))).runs;
      return place.run ? [await get<RunSummary>(route("runs", place.run))] : [];
    },
    refetchInterval: ({ state }) =>
      state.data?.some((run) => isLive(run.status)) ? BUSY_POLL_MS : IDLE_POLL_MS,
    refetchIntervalInBackground: true, // a hidden tab's title says when its run waits
  });
}
