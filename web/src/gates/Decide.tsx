import { Button, Group, Textarea } from "@mantine/core";
import { type ReactNode, useEffect } from "react";
import { useKept } from "../parts/useKept";
import { useOpenRun } from "../run/useRun";
import { type Decision, type GateProps, unsentEdits } from "./decision";

/** The foot of a plan's or a document's review. `edit` is the user's version, if they changed it. */
export function Decide({
  name,
  busy,
  decide,
  edit,
  children,
}: GateProps & { edit?: Decision["plan"]; children: ReactNode }) {
  const [typed, setTyped] = useKept(`comment:${name}`, "");
  const [, setEdit] = useKept<unknown>(`edit:${name}`, null);
  const comment = typed.trim();
  const { id } = useOpenRun();
  useEffect(() => {
    unsentEdits.set(id, { plan: edit, onSent: () => setEdit(null) });
    return () => void unsentEdits.delete(id);
  }, [id, edit, setEdit]);
  return (
    <>
      <Textarea
        autosize
        maxRows={6}
        aria-label="Comment"
        placeholder="Or say what should change, and send it back"
        value={typed}
        onChange={(event) => setTyped(event.currentTarget.value)}
      />
      <Group gap={8}>
        <Button
          size="xs"
          variant={comment ? "default" : "filled"}
          disabled={busy}
          onClick={() => decide({ granted: true, plan: edit, comment: comment || undefined })}
        >
          {edit === undefined ? "Approve" : "Approve with edits"}
        </Button>
        <Button
          size="xs"
          variant={comment ? "filled" : "default"}
          disabled={busy || !comment}
          onClick={() => decide({ granted: false, comment, plan: edit })}
        >
          Send back
        </Button>
        <Group gap={4} ml="auto">
          {children}
        </Group>
      </Group>
    </>
  );
}

interface EditButtonsProps {
  editing: boolean;
  changed: boolean;
  onEditing: (editing: boolean) => void;
  onUndo: () => void;
}

export function EditButtons({ editing, changed, onEditing, onUndo }: EditButtonsProps) {
  return (
    <>
      {changed && (
        <Button size="xs" variant="subtle" color="gray" onClick={onUndo}>
          Undo edits
        </Button>
      )}
      <Button size="xs" variant="light" onClick={() => onEditing(!editing)}>
        {editing ? "Preview" : "Edit"}
      </Button>
    </>
  );
}
