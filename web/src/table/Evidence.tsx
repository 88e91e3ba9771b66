import { useDebouncedValue } from "@mantine/hooks";
import { useQuery } from "@tanstack/react-query";
import { get, route } from "../api/client";
import { cellText } from "../parts/format";
import { Problem } from "../parts/Problem";
import type { Evidence as Found, Passage } from "../run/events";
import { useOpenRun } from "../run/useRun";
import type { Step } from "../run/view";
import { type GridRow, own } from "./rows";

const SETTLE_MS = 150; // so that a held arrow key does not read every file on its way

interface Props {
  step: Step;
  row?: GridRow;
  column?: string;
}

/** The chosen cell in full, and the passage that it came from. */
export function Evidence({ step, row, column }: Props) {
  return (
    <section className="card evidence" aria-label="Evidence">
      {row ? (
        <Chosen step={step} row={row} column={column} />
      ) : (
        <p className="figures evidence-hint">Choose a value to see it in its source.</p>
      )}
    </section>
  );
}

function usePassage({ step, row, column }: Props & { row: GridRow }) {
  const { id } = useOpenRun();
  const { result } = row;
  const cell = {
    step_id: step.id,
    round: `${step.round}`,
    item: result.item,
    row: `${row.number < result.rows.length ? row.number : 0}`,
  };
  const path = `${route("runs", id, "passage")}?${new URLSearchParams({ ...cell, ...(column && own(row.evidence, column) && { column }) })}`;
  const [settled] = useDebouncedValue(path, SETTLE_MS);
  return useQuery({
    queryKey: ["passage", path],
    queryFn: () => get<Passage>(path),
    enabled: settled === path && !result.unreadable,
  });
}

function warningAbout(evidence?: Found): string | undefined {
  if (evidence?.found === null) return "This value was read from an image, so it could not be checked.";
  if (evidence?.found !== false) return undefined;
  return `This value was not found in its source.${evidence.quote ? ` The model quoted: “${evidence.quote}”` : ""}`;
}

function Chosen({ step, row, column }: Props & { row: GridRow }) {
  const { data: passage, error } = usePassage({ step, row, column });
  const { result } = row;
  const [value, previous] = column ? [own(row.values, column), own(row.previous, column)] : [];
  const evidence = column ? own(row.evidence, column) : undefined;
  const place = [passage?.path ?? result.item, evidence?.location ?? passage?.location];
  const highlighted = passage?.span;
  return (
    <>
      <header>
        {column && !result.error && (
          <span className="evidence-value" dir="auto">
            <span className="figures">{column}</span> <strong>{cellText(value) || "no value"}</strong>
            {previous !== undefined && <span className="figures"> was {cellText(previous) || "empty"}</span>}
          </span>
        )}
        <span className="figures">{place.filter(Boolean).join(" · ")}</span>
      </header>
      <Problem text={result.error} />
      <Problem color="yellow" text={!result.whole ? "Some of its pages could not be read." : undefined} />
      <Problem color="yellow" text={warningAbout(evidence)} />
      <Problem
        color="yellow"
        text={passage?.changed ? "The source has changed since it was read." : undefined}
      />
      <Problem color="yellow" text={passage?.problem ?? error?.message} />
      {evidence?.found && !highlighted && (
        <p className="evidence-text" dir="auto">
          {passage && "It read: "}
          <q>{evidence.quote}</q>
        </p>
      )}
      {passage?.text && <Source key={`${row.id}:${column}`} passage={passage} />}
    </>
  );
}

function centre(mark: HTMLElement | null) {
  const box = mark?.parentElement;
  if (mark && box) box.scrollTop = mark.offsetTop - Math.max(0, box.clientHeight - mark.offsetHeight) / 2;
}

function Source({ passage: { text, span } }: { passage: Passage }) {
  const characters = [...text]; // the server counts code points
  const between = (start: number, end?: number) => characters.slice(start, end).join("");
  return (
    <blockquote className="evidence-text evidence-source" dir="auto" tabIndex={0}>
      {span ? (
        <>
          {between(0, span[0])}
          <mark ref={centre}>{between(...span)}</mark>
          {between(span[1])}
        </>
      ) : (
        text
      )}
    </blockquote>
  );
}
