import { Chip, Group, Pagination, Stack, TextInput, UnstyledButton } from "@mantine/core";
import { IconSearch } from "@tabler/icons-react";
import { useState } from "react";
import { STATES, StateIcon, shownState } from "../parts/State";
import { useOpenRun } from "../run/useRun";
import type { Step } from "../run/view";
import { Elapsed } from "./StepNode";

const PAGE = 15;

export const labelOf = (step: Step) => (step.planned.item ?? step.planned.task).slice(0, 200);

export function StepRow({ step }: { step: Step }) {
  const { showStep } = useOpenRun();
  return (
    <UnstyledButton className="step-row" onClick={() => showStep(step.key)}>
      <StateIcon state={shownState(step)} size={15} />
      <strong className="one-line">{step.id}</strong>
      <span className="one-line">{labelOf(step)}</span>
      <Elapsed step={step} />
    </UnstyledButton>
  );
}

/** Any number of steps, a page at a time, with a filter by state and by text. */
export function StepList({ steps }: { steps: Step[] }) {
  const [state, setState] = useState<string>();
  const [words, setWords] = useState("");
  const [wanted, setPage] = useState(1);
  const byState = Map.groupBy(steps, shownState);
  const matches = steps.filter(
    (step) =>
      (!state || shownState(step) === state) &&
      `${step.id} ${labelOf(step)}`.toLowerCase().includes(words.toLowerCase()),
  );
  const pages = Math.ceil(matches.length / PAGE);
  const page = Math.max(1, Math.min(wanted, pages));
  return (
    <Stack gap={8}>
      {steps.length > PAGE && (
        <Group gap={6}>
          <Chip size="xs" checked={!state} onChange={() => setState(undefined)}>
            All {steps.length}
          </Chip>
          {[...byState].map(([name, group]) => (
            <Chip
              key={name}
              size="xs"
              checked={name === state}
              onChange={(on) => setState(on ? name : undefined)}
            >
              {STATES[name].label} {group.length}
            </Chip>
          ))}
          <TextInput
            size="xs"
            flex="1 0 120px"
            aria-label="Find a step"
            placeholder="Find"
            leftSection={<IconSearch size={13} />}
            value={words}
            onChange={(event) => setWords(event.currentTarget.value)}
          />
        </Group>
      )}
      {matches.length > 0 && (
        <div className="card step-rows">
          {matches.slice((page - 1) * PAGE, page * PAGE).map((step) => (
            <StepRow key={step.key} step={step} />
          ))}
        </div>
      )}
      <Pagination
        size="sm"
        hideWithOnePage
        withControls={false}
        total={pages}
        value={page}
        onChange={setPage}
      />
    </Stack>
  );
}
