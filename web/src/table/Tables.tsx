import "./table.css";
import { Group, Progress, SegmentedControl, Select } from "@mantine/core";
import { useThrottledValue } from "@mantine/hooks";
import { lazy, Suspense, useMemo, useState } from "react";
import { Files } from "../parts/Files";
import { duration, grouped, plural, price } from "../parts/format";
import { Problem } from "../parts/Problem";
import { secondsOf, tableSteps } from "../run/steps";
import { useOpenRun } from "../run/useRun";
import type { Step, Table } from "../run/view";
import { Evidence } from "./Evidence";
import { type Cell, coverageLine, FILTERS, rowsOf } from "./rows";

const Grid = lazy(() => import("./Grid"));

/** A run's latest table, or the one that the user picks. */
export function Tables() {
  const { run } = useOpenRun();
  const [picked, pick] = useState<string | null>(null);
  const steps = tableSteps(run);
  const step = steps.find(({ key }) => key === picked) ?? steps.at(-1);
  if (!step?.table) return null;
  const label = ({ id, round }: Step) => (run.rounds.length > 1 ? `${id}, round ${round}` : id);
  return (
    <div className="tables">
      {steps.length > 1 && (
        <Select
          size="xs"
          aria-label="Table"
          allowDeselect={false}
          data={steps.map((each) => ({ value: each.key, label: label(each) }))}
          value={step.key}
          onChange={pick}
        />
      )}
      <StepTable key={step.key} step={step} table={step.table} />
    </div>
  );
}

function StepTable({ step, table }: { step: Step; table: Table }) {
  const [filter, setFilter] = useState<keyof typeof FILTERS>("All");
  const [cell, setCell] = useState<Cell>();
  // Each update goes through all the rows, so a long table is updated less often.
  const blocks = useThrottledValue(table.blocks, 200 + table.total / 25);
  const rows = useMemo(() => rowsOf(blocks), [blocks]);
  const shown = useMemo(() => rows.filter(FILTERS[filter]), [rows, filter]);
  const filters = useMemo(
    () =>
      Object.entries(FILTERS).flatMap(([value, fits]) => {
        const count = rows.filter(fits).length;
        return count || value !== "Changed" ? { value, label: `${value} ${grouped(count)}` } : [];
      }),
    [rows],
  );
  const row = useMemo(() => rows.find(({ id }) => id === cell?.rowId), [rows, cell]);

  return (
    <>
      <Group gap={8} justify="space-between">
        <SegmentedControl
          size="xs"
          aria-label="Rows to show"
          withItemsBorders={false}
          data={filters}
          value={filter}
          onChange={(name) => setFilter(name as typeof filter)}
        />
        {table.saved && <Files paths={[table.saved]} />}
      </Group>
      {step.state !== "completed" && <Reading step={step} table={table} />}
      {table.coverage && <div className="figures coverage">{coverageLine(table.coverage)}</div>}
      {table.removed.length > 0 && (
        <div className="figures removed-items">
          {plural(table.removed.length, "earlier item")} no longer there: {table.removed.join(", ")}
        </div>
      )}
      <Problem text={step.error} />
      <div className="table-grid">
        <Suspense>
          {step.planned.columns && (
            <Grid rows={shown} headers={table.headers} columns={step.planned.columns} onCell={setCell} />
          )}
        </Suspense>
      </div>
      <Evidence step={step} row={row} column={cell?.column} />
    </>
  );
}

function Reading({ step, table: { total, coverage } }: { step: Step; table: Table }) {
  const { run } = useOpenRun();
  const { done = 0, reused = 0 } = coverage ?? {};
  const timed = step.state === "running" && done > reused && done < total;
  const facts = [
    `${grouped(done)} of ${grouped(total)}`,
    step.usage.cost && `${price(step.usage.cost)} so far`,
    timed && `about ${duration((secondsOf(step, run.clock) * (total - done)) / (done - reused))} left`,
  ];
  return (
    <Group gap={8} wrap="nowrap">
      <Progress flex={1} size="sm" aria-label="Items done" value={(100 * done) / total} />
      <span className="figures">{facts.filter(Boolean).join(" · ")}</span>
    </Group>
  );
}
