import { Verbatim } from "../parts/Arguments";
import { Problem } from "../parts/Problem";
import { useKept } from "../parts/useKept";
import type { Approval } from "../run/events";
import type { PlanStep } from "../run/view";

interface Props {
  name: string;
  asked: Approval;
  answer: Approval;
  refusal?: string; // of this tab's own answer
  onDismiss: () => void;
}

function editAsText(edit: PlanStep[] | string | null, { plan, document }: Approval) {
  if (edit === null || JSON.stringify(edit) === JSON.stringify(plan?.steps ?? document)) return "";
  if (typeof edit === "string") return edit;
  return edit
    .map((step) => [`${step.id}: ${step.task}`, step.tool_arguments].filter(Boolean).join("\n"))
    .join("\n");
}

/** What the user had typed or chosen on a card that was answered in another way. */
export function Unsent({ name, asked, answer, refusal, onDismiss }: Props) {
  const comment = useKept(`comment:${name}`, "")[0].trim();
  const [edit] = useKept<PlanStep[] | string | null>(`edit:${name}`, null);
  const typed = [comment !== answer.comment && comment, editAsText(edit, asked)].filter(Boolean).join("\n\n");
  if (!typed && !refusal) return null;
  const why = refusal
    ? `Your answer was not taken. ${refusal}`
    : "This was settled before you sent what you typed:";
  return (
    <section aria-label="Not sent">
      <Problem color="yellow" text={why} onClose={onDismiss} />
      {typed && <Verbatim text={typed} />}
    </section>
  );
}
