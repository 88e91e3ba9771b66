import { ActionIcon, Badge, Drawer, Group, Tooltip } from "@mantine/core";
import { IconArrowUpLeft } from "@tabler/icons-react";
import { STATES, StateIcon, shownState } from "../parts/State";
import { useOpenRun } from "../run/useRun";
import type { Step } from "../run/view";
import { StepDetails } from "./StepDetails";
import { Elapsed } from "./StepNode";

export function StepDrawer({ step }: { step?: Step }) {
  const { showStep } = useOpenRun();
  return (
    <Drawer
      opened={step !== undefined}
      onClose={() => showStep("")}
      position="right"
      size={560}
      overlayProps={{ backgroundOpacity: 0.18 }}
      transitionProps={{ duration: 160, exitDuration: 0 }}
      closeButtonProps={{ "aria-label": "Close" }}
      title={step && <Heading step={step} />}
    >
      {step && <StepDetails key={step.key} step={step} />}
    </Drawer>
  );
}

function Heading({ step }: { step: Step }) {
  const { showStep } = useOpenRun();
  const { parent } = step;
  const state = shownState(step);
  return (
    <Group gap={8} component="span">
      {parent && (
        <Tooltip label={`Back to ${step.planned.parent}`}>
          <ActionIcon aria-label={`Back to ${step.planned.parent}`} onClick={() => showStep(parent)}>
            <IconArrowUpLeft size={17} />
          </ActionIcon>
        </Tooltip>
      )}
      <StateIcon state={state} size={20} />
      <strong>{step.id}</strong>
      <Badge color="gray" component="span">
        {STATES[state].label}
      </Badge>
      <Elapsed step={step} />
    </Group>
  );
}
