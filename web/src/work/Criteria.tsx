import { Anchor, Group } from "@mantine/core";
import { StateIcon } from "../parts/State";
import { topSteps } from "../run/steps";
import { useOpenRun } from "../run/useRun";
import type { RunView } from "../run/view";
import { labelOf } from "./StepList";

/** The latest verdict on a spec's acceptance criteria. */
export const judgedCriteria = (run: RunView) =>
  run.rounds.findLast(({ verdict }) => verdict?.criteria?.length)?.verdict?.criteria ?? [];

export function Criteria() {
  const { run, showStep } = useOpenRun();
  const criteria = judgedCriteria(run);
  const steps = topSteps(run);
  return (
    <section className="round">
      <h3>
        Acceptance criteria
        <span className="figures">
          {criteria.filter(({ met }) => met).length} of {criteria.length} met
        </span>
      </h3>
      <div className="table-frame">
        <table>
          <thead>
            <tr>
              <th>Criterion</th>
              <th>Tasks</th>
              <th>Evidence</th>
            </tr>
          </thead>
          <tbody>
            {criteria.map(({ id, met, evidence }, n) => (
              <tr key={n}>
                <td>
                  <Group gap={6} wrap="nowrap">
                    <StateIcon state={met ? "achieved" : "not_achieved"} /> {id}
                  </Group>
                </td>
                <td>
                  {steps
                    .filter(({ planned }) => planned.criteria?.includes(id))
                    .map((step) => (
                      <Anchor
                        key={step.key}
                        component="button"
                        inherit
                        display="block"
                        ta="start"
                        c="var(--accent)"
                        onClick={() => showStep(step.key)}
                      >
                        {labelOf(step)}
                      </Anchor>
                    ))}
                </td>
                <td>{evidence}</td>
              </tr>
            ))}
          </tbody>
        </table>
      </div>
    </section>
  );
}
