import { Group, SegmentedControl } from "@mantine/core";
import { useState } from "react";
import { Files } from "../parts/Files";
import { capitalised } from "../parts/format";
import { Markdown } from "../parts/Markdown";
import { useOpenRun } from "../run/useRun";

/** The documents of a `plan` or `spec` run, as they stand now. The newest is shown until the user picks one. */
export function Documents() {
  const { run } = useOpenRun();
  const [picked, pick] = useState<string>();
  const value = picked ?? String(run.documents.length - 1);
  const document = run.documents[Number(value)];
  if (!document) return null;
  const choices = run.documents.map(({ name, round }, n) => {
    const ordinal = run.rounds.findIndex(({ number }) => number === round) + 1;
    return { value: String(n), label: capitalised(name) + (ordinal > 1 ? `, round ${ordinal}` : "") };
  });
  return (
    <>
      <Group justify="space-between" gap={8}>
        {choices.length > 1 && <SegmentedControl size="xs" data={choices} value={value} onChange={pick} />}
        <Files paths={[document.path]} />
      </Group>
      <div className="card paper">
        <Markdown small text={document.content} />
      </div>
    </>
  );
}
