import "./thread.css";
import { ActionIcon, Text } from "@mantine/core";
import { useMediaQuery } from "@mantine/hooks";
import { IconArrowDown } from "@tabler/icons-react";
import { useEffect, useState } from "react";
import { type GetTargetScrollTop, useStickToBottom } from "use-stick-to-bottom";
import { useRunsAt } from "../api/queries";
import { titleOf } from "../parts/format";
import { Problem } from "../parts/Problem";
import { isLive } from "../run/view";
import { addressOf, type Place } from "../shell/place";
import { mentions, useSought } from "../shell/search";
import { Composer } from "./Composer";
import { Turn } from "./Turn";
import { Welcome } from "./Welcome";

/** The thread follows its end, but a new card never pushes an open one away, and none moves under the pointer. */
const targetScrollTop: GetTargetScrollTop = (end, { scrollElement: thread }) => {
  if (thread.querySelector(".gate:hover")) return thread.scrollTop;
  const [first, second] = thread.querySelectorAll(".gate");
  if (!first || !second) return end;
  return (
    thread.scrollTop +
    Math.max(0, first.getBoundingClientRect().bottom - thread.getBoundingClientRect().bottom)
  );
};

/** The title goes with the conversation, so that it is not left for the next user. */
function useTitle(title: string) {
  useEffect(() => {
    document.title = title;
    return () => {
      document.title = "planloom";
    };
  }, [title]);
}

/** The runs of one conversation. On a wide screen, the work of one of them stands beside the thread. */
export function Conversation({ place }: { place: Place }) {
  const { data, error } = useRunsAt(place);
  const runs = data ?? [];
  const gone = data === null;
  const wide = useMediaQuery("(width >= 1180px)", false, { getInitialValueInEffect: false });
  const [panel, setPanel] = useState<HTMLElement | null>(null);
  const [picked, setPicked] = useState<string>();
  const { scrollRef, contentRef, isAtBottom, scrollToBottom, stopScroll } = useStickToBottom({
    initial: "instant",
    targetScrollTop,
  });

  const [sought, setSought] = useSought();
  const term = sought?.address === addressOf(place) ? sought.term : undefined;
  const match = term ? runs.find((run) => mentions(run, [term])) : undefined;

  const latest = runs.at(-1);
  const shown = match ?? runs.find((run) => run.run_id === picked) ?? latest;
  const live = runs.findLast((run) => isLive(run.status));
  const followed = live ?? runs.findLast((run) => run.status === "interrupted"); // the server may take it up again
  const fresh = gone || (!place.conversation && !place.run);
  const title = [
    live?.status === "waiting" && "Waiting for you",
    titleOf(runs[0]?.goal ?? "").slice(0, 60),
    "planloom",
  ];
  useTitle(title.filter(Boolean).join(" · "));

  function showLatest() {
    setPicked(undefined);
    scrollToBottom();
  }

  function showMatch(element: Element) {
    setPicked(match?.run_id);
    setSought(null);
    stopScroll();
    element.scrollIntoView({ block: element.clientHeight > innerHeight / 2 ? "start" : "center" });
    element.animate({ background: ["var(--mantine-color-yellow-light-hover)"], offset: [0.6] }, 3000);
  }

  return (
    <main className="conversation">
      <div className="thread" data-fresh={fresh}>
        <div className="thread-scroll" ref={scrollRef}>
          <div className="thread-column" ref={contentRef}>
            {fresh && <Welcome />}
            {gone && (
              <Text size="sm" c="dimmed" ta="center" mb="sm">
                There is no such {place.conversation ? "conversation" : "run"}. It may have been deleted.
              </Text>
            )}
            {runs.map((run) => (
              <Turn
                key={run.run_id}
                summary={run}
                live={run === followed}
                panel={wide ? panel : undefined}
                shown={run === shown}
                sought={run === match ? term : undefined}
                onShow={() => setPicked(run.run_id)}
                onFound={showMatch}
              />
            ))}
          </div>
        </div>
        <div className="thread-column thread-foot">
          {!isAtBottom && !fresh && (
            <ActionIcon
              className="to-end"
              variant="default"
              radius="xl"
              aria-label="Go to the end"
              onClick={() => scrollToBottom()}
            >
              <IconArrowDown size={16} />
            </ActionIcon>
          )}
          <Problem text={error?.message} color="yellow" />
          <Composer place={place} gone={gone} liveRun={live?.run_id} onSent={showLatest} />
        </div>
      </div>
      {wide && <aside className="panel" ref={setPanel} />}
    </main>
  );
}
