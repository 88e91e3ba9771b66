import { Textarea } from "@mantine/core";
import { Markdown } from "../parts/Markdown";
import { useKept } from "../parts/useKept";
import { Decide, EditButtons, type GateProps } from "./Decide";

export function DocumentGate(gate: GateProps) {
  const drafted = gate.asked.document ?? "";
  const [text, setText] = useKept(`edit:${gate.name}`, drafted);
  const [editing, setEditing] = useKept(`editing:${gate.name}`, false);
  const changed = text !== drafted;
  return (
    <>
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
      <Decide {...gate} edit={changed ? text : undefined}>
        <EditButtons
          editing={editing}
          changed={changed}
          onEditing={setEditing}
          onUndo={() => setText(drafted)}
        />
      </Decide>
    </>
  );
}
