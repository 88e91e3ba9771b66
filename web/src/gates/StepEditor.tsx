import { ActionIcon, CloseButton, Group, MultiSelect, Select, Textarea } from "@mantine/core";
import { IconTrash } from "@tabler/icons-react";
import { useInfo } from "../api/queries";
import { Problem } from "../parts/Problem";
import { itemsOf, rulesOf } from "../run/rules";
import type { PlanStep } from "../run/view";

interface Props {
  step: PlanStep;
  original?: PlanStep; // before the user's edits
  ids: string[]; // of the steps that it may depend on
  onChange: (step: PlanStep) => void;
  onRemove?: () => void;
}

const choices = (known: string[], chosen?: string | null) => [
  ...new Set(chosen ? [...known, chosen] : known),
];

export function StepEditor({ step, original, ids, onChange, onRemove }: Props) {
  const info = useInfo();
  const change = (fields: Partial<PlanStep>) => onChange({ ...step, ...fields });
  return (
    <>
      <Group justify="space-between" wrap="nowrap">
        <strong className="one-line">{step.id}</strong>
        {onRemove && (
          // The second click of a double click lands on the next step's bin.
          <ActionIcon
            size="sm"
            aria-label={`Remove ${step.id}`}
            onClick={({ detail }) => detail < 2 && onRemove()}
          >
            <IconTrash size={15} />
          </ActionIcon>
        )}
      </Group>
      <Textarea
        autosize
        aria-label="Task"
        placeholder="What this step does"
        autoFocus={!step.task}
        value={step.task}
        onChange={(event) => change({ task: event.currentTarget.value })}
      />
      <Group gap={8} align="start">
        <MultiSelect
          size="xs"
          flex="2 0 150px"
          label="After"
          searchable
          data={[...new Set([...ids.filter((id) => id !== step.id), ...step.dependencies])]}
          value={step.dependencies}
          onChange={(dependencies) => {
            const listerGone = typeof step.for_each === "string" && !dependencies.includes(step.for_each);
            change({ dependencies, for_each: listerGone ? null : step.for_each });
          }}
        />
        {!step.columns && (
          <Select
            size="xs"
            flex="1 0 110px"
            label="Tool"
            placeholder="any"
            searchable
            data={choices(info?.tools ?? [], step.tool_hint)}
            value={step.tool_hint ?? null}
            onChange={(tool_hint) => change({ tool_hint, tool_arguments: null })}
          />
        )}
        <Select
          size="xs"
          flex="1 0 100px"
          label="Model"
          placeholder="general"
          data={choices(Object.keys(info?.roles ?? {}), step.model_hint)}
          value={step.model_hint ?? null}
          onChange={(model_hint) => change({ model_hint })}
        />
      </Group>
      {step.tool_hint && (
        <Textarea
          size="xs"
          autosize
          label="Arguments"
          description={
            step.tool_arguments &&
            "The tool gets these, whatever the task says. Clear them to have an agent follow the task."
          }
          placeholder="JSON; with it, the tool runs with no model call"
          styles={{ input: { fontFamily: "var(--mantine-font-family-monospace)" } }}
          value={step.tool_arguments ?? ""}
          onChange={(event) => change({ tool_arguments: event.currentTarget.value || null })}
        />
      )}
      <Warnings step={step} original={original} />
      {step.for_each && <span className="figures">For {itemsOf(step)}</span>}
      {rulesOf(step).map(({ text, without }) => (
        <Group key={text} gap={4} justify="space-between" wrap="nowrap">
          <span className="figures">{text}</span>
          {without && (
            <CloseButton
              size="sm"
              aria-label={`Drop the rule: ${text}`}
              onClick={({ detail }) => detail < 2 && change(without)}
            />
          )}
        </Group>
      ))}
    </>
  );
}

/** What an edit does that the user may not have meant. */
export function Warnings({ step, original }: Pick<Props, "step" | "original">) {
  const sameCall = step.tool_arguments && step.tool_arguments === original?.tool_arguments;
  const warnings = [
    !step.task.trim() && "This step has no task. Write one, or remove the step.",
    sameCall &&
      step.task !== original?.task &&
      "Only the task has changed, so the tool still runs with the old arguments.",
    original?.for_each &&
      !step.for_each &&
      `This step now runs once, and no longer for ${itemsOf(original)}.`,
  ];
  return <Problem color="yellow" text={warnings.filter(Boolean).join("\n")} />;
}
