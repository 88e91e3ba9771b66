import { Textarea } from "@mantine/core";
import { Markdown } from "../parts/Markdown";
import { Problem } from "../parts/Problem";
import { useKept } from "../parts/useKept";
import { useDocument } from "../run/useDocument";
import { Decide, EditButtons } from "./Decide";
import type { GateProps } from "./decision";

export function DocumentGate(gate: GateProps) {
  const drafted = gate.asked.document ?? "";
  const onDisk = useDocument(gate.asked) ?? drafted;
  const [typed, setText] = useKept<string | null>(`edit:${gate.name}`, null);
  const [editing, setEditing] = useKept(`editing:${gate.name}`, false);
  const text = typed ?? onDisk;
  const changed = text !== onDisk;
  const notice = changed
    ? "Your edits here take its place; undo them to see it."
    : "This is what it says now.";
  return (
    <>
      <Problem text={onDisk === drafted ? null : `The file was edited. ${notice}`} color="yellow" />
      {editing ? (
        <Textarea
          autosize
          autoFocus
          minRows={6}
          aria-label="Markdown"
          styles={{ input: { fontFamily: "var(--mantine-font-family-monospace)", fontSize: 13 } }}
          value={text}
          onChange={(event) => setText(event.currentTarget.value)}
        />
      ) : (
        <div className="gate-paper">
          <Markdown small text={text} />
        </div>
      )}
      {/* The text always goes along, or the engine would read the file, which may have changed again. */}
      <Decide
        {...gate}
        edit={text === drafted ? undefined : text}
        decide={(decision) => gate.decide({ ...decision, plan: text })}
      >
        <EditButtons
          editing={editing}
          changed={changed}
          onEditing={setEditing}
          onUndo={() => setText(null)}
        />
      </Decide>
    </>
  );
}
