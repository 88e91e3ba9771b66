import { Accordion, Group, Stack, Switch, Text } from "@mantine/core";
import { IconMessageDots } from "@tabler/icons-react";
import type { ReactNode } from "react";
import { Arguments, gistOf, Verbatim } from "../parts/Arguments";
import { usageLine } from "../parts/format";
import { Markdown } from "../parts/Markdown";
import { Pictures } from "../parts/Pictures";
import { Problem } from "../parts/Problem";
import { StateIcon } from "../parts/State";
import { useKept } from "../parts/useKept";
import { itemsOf, rulesOf } from "../run/rules";
import { childrenOf, inputsOf } from "../run/steps";
import { useOpenRun } from "../run/useRun";
import type { Call, Note, Step, StepState } from "../run/view";
import { Graph } from "./Graph";
import { Requests } from "./Requests";
import { RunFromHere } from "./Rerun";
import { StepList } from "./StepList";

const NOTES: Record<string, string> = {
  check: "Asked to check its result",
  citations: "Citations checked",
  search: "Asked to search first",
  retry: "Trying again",
  message: "Read its messages",
  follow_up: "Read your follow-up",
  tools: "Tools chosen",
  compaction: "Older turns summarised",
  turns: "Told how many turns are left",
  failure: "Failed, and went back to the lead",
};

function Part({ title, children }: { title: string; children: ReactNode }) {
  return (
    <section aria-label={title}>
      <h4 className="caption">{title}</h4>
      {children}
    </section>
  );
}

function Logged({ text, markdown }: { text: string; markdown: boolean }) {
  if (markdown) return <Markdown small text={text} />;
  return (
    <Text size="sm" className="as-typed" dir="auto">
      {text}
    </Text>
  );
}

/** A step's task, inputs, tool calls, result and requests. */
export function StepDetails({ step }: { step: Step }) {
  const { run } = useOpenRun();
  const [markdown, setMarkdown] = useKept("markdown", false);
  const { planned, activity, result, passes } = step;
  const rules = rulesOf(planned);
  const inputs = inputsOf(run, step);
  const children = childrenOf(run, step);
  const wholeGoal = planned.kind === "react"; // its task and result are in the thread already
  const images = activity.flatMap((entry) => (entry.kind === "call" && entry.images) || []);
  const facts = [
    step.agents.join(" → "),
    step.model,
    step.usage.calls > 0 && usageLine(step.usage),
    step.saved.calls > 0 && `reuse saved ${usageLine(step.saved)}`,
  ];
  return (
    <Stack gap="lg">
      {!wholeGoal && (
        <Group gap={8} justify="end">
          {run.done && planned.kind === "task" && !step.parent && <RunFromHere step={step} />}
          <Switch
            size="xs"
            label="Markdown"
            checked={markdown}
            onChange={(event) => setMarkdown(event.currentTarget.checked)}
          />
        </Group>
      )}
      {!wholeGoal && (
        <Part title="Task">
          <Logged text={planned.task} markdown={markdown} />
          {planned.for_each && <div className="figures">For {itemsOf(planned)}</div>}
          {planned.criteria?.length ? (
            <div className="figures">Serves {planned.criteria.join(", ")}</div>
          ) : null}
        </Part>
      )}
      {rules.length > 0 && (
        <Part title="Rules">
          {rules.map(({ text }) => (
            <Logged key={text} text={text} markdown={false} />
          ))}
        </Part>
      )}
      <Problem text={step.notTaken && `Not taken, because ${step.notTaken}.`} color="gray" />
      <Problem text={step.error} />
      <Problem text={step.doubts} color="yellow" />
      {planned.item && (
        <Part title="Item">
          <Verbatim text={planned.item} />
        </Part>
      )}
      {inputs.length > 0 && (
        <Part title="Inputs">
          <StepList steps={inputs} />
        </Part>
      )}
      {children.length > 0 && (
        <Part title={planned.for_each ? "Items" : "Its own plan"}>
          {planned.for_each ? <StepList steps={children} /> : <Graph steps={children} />}
        </Part>
      )}
      {activity.length > 0 && (
        <Part title="Tool calls">
          <Accordion
            multiple
            variant="contained"
            className="activity"
            transitionDuration={0}
            keepMounted={false}
          >
            {activity.map((entry, n) => (
              <Accordion.Item key={n} value={String(n)}>
                {entry.kind === "call" ? <CallEntry call={entry} step={step} /> : <NoteEntry note={entry} />}
              </Accordion.Item>
            ))}
          </Accordion>
        </Part>
      )}
      {images.length > 0 && (
        <Part title="Pictures">
          <Pictures images={images} />
        </Part>
      )}
      {passes.map((pass, n) => (
        <Part key={n} title={`Pass ${pass.number}`}>
          <Logged text={pass.result} markdown={markdown} />
        </Part>
      ))}
      {result && !wholeGoal && (
        <Part title={step.state === "completed" ? "Result" : "Found so far"}>
          {planned.tool_arguments && step.requests === 0 && !markdown ? (
            <Verbatim text={result} />
          ) : (
            <Logged text={result} markdown={markdown} />
          )}
        </Part>
      )}
      {step.requests > 0 && (
        <Part title="Requests">
          <Requests step={step} />
        </Part>
      )}
      <div className="figures">{facts.filter(Boolean).join(" · ")}</div>
    </Stack>
  );
}

function callState(call: Call, step: Step): StepState {
  if (call.ok !== undefined) return call.ok ? "completed" : "failed";
  return step.state === "running" || step.state === "paused" ? step.state : "stopped";
}

function CallEntry({ call, step }: { call: Call; step: Step }) {
  return (
    <>
      <Accordion.Control icon={<StateIcon state={callState(call, step)} size={15} />}>
        <Group gap={8} wrap="nowrap" component="span">
          <strong>{call.tool}</strong>
          <span className="figures one-line">{gistOf(call.arguments)}</span>
        </Group>
      </Accordion.Control>
      <Accordion.Panel>
        <Stack gap={8}>
          <Arguments values={call.arguments} />
          {call.output !== undefined && (
            <Arguments values={{ [call.ok ? "returned" : "failed with"]: call.output }} />
          )}
        </Stack>
      </Accordion.Panel>
    </>
  );
}

function NoteEntry({ note }: { note: Note }) {
  return (
    <>
      <Accordion.Control icon={<IconMessageDots size={15} />} c="dimmed">
        {NOTES[note.about] ?? note.about}
      </Accordion.Control>
      <Accordion.Panel>
        <Text size="sm" className="as-typed">
          {note.content}
        </Text>
      </Accordion.Panel>
    </>
  );
}
