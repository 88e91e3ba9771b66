import { Button } from "@mantine/core";
import { cellText, duration, grouped, price } from "../parts/format";
import type { Estimate } from "../run/events";
import { Decide } from "./Decide";
import type { GateProps } from "./decision";

/** What a table or a fan-out gave for its first items, and what all of them would take. */
export function EstimateGate(gate: GateProps) {
  const { estimate } = gate.asked;
  if (!estimate) return null;
  const figures = {
    Items: grouped(estimate.items),
    Tokens: grouped(estimate.tokens),
    Cost: estimate.cost === null ? "unknown" : price(estimate.cost),
    Time: duration(estimate.seconds),
  };
  return (
    <>
      <dl className="estimate">
        {Object.entries(figures).map(([name, figure]) => (
          <div key={name}>
            <dt className="figures">{name}</dt>
            <dd>{figure}</dd>
          </div>
        ))}
      </dl>
      <Sample rows={estimate.sample} />
      <Decide {...gate}>
        <Button
          size="xs"
          variant="default"
          disabled={gate.busy}
          onClick={() => gate.decide({ granted: false })}
        >
          Stop here
        </Button>
      </Decide>
    </>
  );
}

function Sample({ rows }: { rows: Estimate["sample"] }) {
  const names = [...new Set(rows.flatMap(Object.keys))].filter(
    (name) => name !== "evidence" && (name !== "error" || rows.some((row) => row.error)),
  );
  return (
    <section className="preview-table" aria-label="The first results" tabIndex={0}>
      <table>
        <tbody>
          <tr>
            {names.map((name) => (
              <th key={name}>{name}</th>
            ))}
          </tr>
          {rows.map((row, n) => (
            <tr key={n}>
              {names.map((name) => (
                <td key={name}>{cellText(row[name])}</td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </section>
  );
}
