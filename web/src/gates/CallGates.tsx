import { Button, Group, Text, TextInput } from "@mantine/core";
import { Arguments } from "../parts/Arguments";
import { Problem } from "../parts/Problem";
import { useKept } from "../parts/useKept";
import type { InDoubt } from "../run/events";
import { Changes } from "./Changes";
import type { GateProps } from "./decision";

/** Their diff says all that their arguments do. */
export const isFileTool = (tool: string | null) => tool === "write_file" || tool === "edit_file";

/** The call and its changes. An approval that an earlier release stored has only its `diff` argument. */
function Call({ asked: { tool, review, held, arguments: given } }: Pick<GateProps, "asked">) {
  const { diff, ...values } = given ?? {};
  const output = held?.content ? { output: held.content } : {};
  if (!review) return <Arguments values={{ ...given, ...output }} />;
  return (
    <>
      {held && isFileTool(tool) && (
        <Text size="sm">Nothing was saved, as the file has changed meanwhile. This is the change now.</Text>
      )}
      <Changes review={review} />
      {!isFileTool(tool) && <Arguments values={{ ...values, ...output }} />}
    </>
  );
}

export function ToolGate({ asked, name, busy, decide }: GateProps) {
  const [reason, setReason] = useKept(`comment:${name}`, "");
  const comment = reason.trim() || undefined;
  return (
    <>
      {asked.tool === "shell" && !asked.held && Boolean(asked.arguments?.network) && (
        <Problem
          color="yellow"
          text="This command gets the network. It can download, and send out any file that it can read."
        />
      )}
      <Call asked={asked} />
      <Group gap={8}>
        <Button size="xs" disabled={busy} onClick={() => decide({ granted: true, comment })}>
          Allow
        </Button>
        {asked.grant && (
          <Button
            size="xs"
            variant="default"
            disabled={busy}
            title="For the rest of this conversation"
            onClick={() => decide({ granted: true, always: true, comment })}
          >
            Always allow {asked.grant}
          </Button>
        )}
        <Button
          size="xs"
          variant="default"
          disabled={busy}
          onClick={() => decide({ granted: false, comment })}
        >
          Deny
        </Button>
        <TextInput
          size="xs"
          flex="1 0 150px"
          aria-label="Comment"
          placeholder="A word for the agent (optional)"
          value={reason}
          onChange={(event) => setReason(event.currentTarget.value)}
        />
      </Group>
    </>
  );
}

const CHOICES: [InDoubt, string][] = [
  ["done", "It did: continue"],
  ["rerun", "It did not: run it again"],
  ["fail", "Treat it as failed"],
];

export function DoubtGate({ asked, busy, decide }: GateProps) {
  return (
    <>
      <Text size="sm">
        The call began, but was cut off before its result was recorded. It has side effects, so it runs again
        only if you say so.
      </Text>
      <Arguments values={asked.arguments} />
      <Group gap={8}>
        {CHOICES.map(([choice, label]) => (
          <Button
            key={choice}
            size="xs"
            variant="default"
            disabled={busy}
            onClick={() => decide({ granted: true, in_doubt: choice })}
          >
            {label}
          </Button>
        ))}
      </Group>
    </>
  );
}
