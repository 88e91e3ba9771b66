import { Button, Group, Spoiler, Text } from "@mantine/core";
import { IconBook2, IconFileText, IconPlayerPlayFilled, IconPlug, IconWorld } from "@tabler/icons-react";
import { useState } from "react";
import { post, route } from "../api/client";
import { useAction } from "../api/queries";
import { Copy } from "../parts/Copy";
import { Files } from "../parts/Files";
import { plural, usageLine } from "../parts/format";
import { Link } from "../parts/Markdown";
import { Problem } from "../parts/Problem";
import type { Source } from "../run/events";
import { useOpenRun } from "../run/useRun";
import { RunAgain } from "../work/Rerun";
import { Undo } from "./Undo";

const FOLDED_SOURCES = 50; // more than the folded list has room for; a table may have thousands
const SOURCE_ICONS: Record<string, typeof IconWorld> = {
  web: IconWorld,
  file: IconFileText,
  knowledge: IconBook2,
};

/** What follows the answer: errors, a way to go on, sources, files and cost. */
export function Outcome() {
  const { run } = useOpenRun();
  const { done, status } = run;
  const files = [...new Set([...(done?.files ?? []), ...run.files])];
  return (
    <>
      {done?.partial && (
        <Text size="sm" c="dimmed">
          The answer stopped before its end.
        </Text>
      )}
      {status !== "cancelled" && (
        <Problem text={done?.error} color={status === "failed" ? "red" : "yellow"} />
      )}
      {(status === "cancelled" || status === "interrupted" || done?.stand_in || (done && run.halted)) && (
        <Resume />
      )}
      {done?.sources?.length ? <Sources sources={done.sources} /> : null}
      {files.length > 0 && (
        <section aria-label="Files">
          <h3 className="caption">Files</h3>
          <Files paths={files} previews />
        </section>
      )}
      {(done || run.usage.calls > 0) && (
        <Group gap={6} wrap="nowrap" mih={28}>
          {done?.answer && <Copy label="Copy the answer" text={() => done.answer} />}
          <span className="figures">{usageLine(run.usage)}</span>
        </Group>
      )}
      {done && <RunAgain>{run.undoable && <Undo />}</RunAgain>}
    </>
  );
}

/** It goes when the run goes on, and any error goes with it. */
function Resume() {
  const { id } = useOpenRun();
  const resume = useAction(() => post(route("runs", id, "resume")));
  return (
    <>
      <Group gap="sm">
        <Button
          size="xs"
          leftSection={<IconPlayerPlayFilled size={13} />}
          loading={resume.isPending}
          onClick={({ detail: clicks }) => clicks < 2 && resume.mutate()}
        >
          Resume
        </Button>
        <Text size="sm" c="dimmed">
          Finished steps are kept.
        </Text>
      </Group>
      <Problem text={resume.error?.message} />
    </>
  );
}

function Sources({ sources }: { sources: Source[] }) {
  const [all, setAll] = useState(false);
  return (
    <section aria-label="Sources">
      <h3 className="caption">Sources</h3>
      <Spoiler
        maxHeight={96}
        showLabel={`All ${plural(sources.length, "source")}`}
        hideLabel="Fewer"
        styles={{ control: { fontSize: 12 } }}
        expanded={all}
        onExpandedChange={setAll}
      >
        <ul className="sources">
          {(all ? sources : sources.slice(0, FOLDED_SOURCES)).map(({ kind, location, title }, n) => {
            const Icon = SOURCE_ICONS[kind] ?? IconPlug;
            const host = kind === "web" ? URL.parse(location)?.host : undefined;
            return (
              <li key={n} title={location}>
                <Link href={host && location}>
                  <Icon size={14} />
                  <span className="one-line">{[host ?? location, title].filter(Boolean).join(" · ")}</span>
                </Link>
              </li>
            );
          })}
        </ul>
      </Spoiler>
    </section>
  );
}
