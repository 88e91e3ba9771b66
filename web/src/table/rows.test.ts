import { expect, test } from "vitest";
import type { ItemResult, RunEvent } from "../run/events";
import { fold } from "../run/fold";
import { EMPTY_RUN, type RunView } from "../run/view";
import { compareCells, FILTERS, own, rowsOf } from "./rows";

const row = (more = {}) => ({ values: { law: "Ohio" }, evidence: {}, previous: {}, ...more });
const item = (index: number, more = {}) =>
  ({
    index,
    item: `${index}.txt`,
    rows: [row()],
    removed: [],
    whole: true,
    ...more,
  }) as unknown as ItemResult;
const started = (total: number) => ({ type: "table_started", total, headers: [] });
const arrived = (...items: ItemResult[]) => ({ type: "table_rows", items });

const then = (view: RunView, ...events: object[]) =>
  fold(
    view,
    events.map(
      (event, n) => ({ step_id: "t", round: 1, time: 0, seq: view.seq + n + 1, ...event }) as RunEvent,
    ),
  );
const begun = (total: number) => then(EMPTY_RUN, { type: "step_planned" }, started(total));
const blocksOf = (view: RunView) => view.steps.get("1:t")?.table?.blocks ?? [];
const ids = (view: RunView) => rowsOf(blocksOf(view)).map(({ id }) => id);

test("rows stand in item order, however they arrive, and a later result replaces an earlier one", () => {
  const first = then(begun(1000), arrived(item(900), item(3, { rows: [], error: "Lost." })));
  expect(ids(first)).toEqual(["3:0", "900:0"]);
  const second = then(first, arrived(item(3, { rows: [row(), row()] }), item(256)));
  expect(ids(second)).toEqual(["3:0", "3:1", "256:0", "900:0"]);
  expect(ids(then(second, started(257)))).toEqual(["3:0", "3:1", "256:0"]);
  expect(ids(then(second, started(256)))).toEqual(["3:0", "3:1"]);
});

test("a new item copies only its own block, and the other rows keep their identity", () => {
  const before = then(begun(10_000), arrived(...Array.from({ length: 9_999 }, (_, index) => item(index))));
  const after = then(before, arrived(item(9_999)));
  expect(blocksOf(after).filter((block, n) => block !== blocksOf(before)[n])).toHaveLength(1);
  expect(rowsOf(blocksOf(after))[9_998]).toBe(rowsOf(blocksOf(before))[9_998]);
});

test("each filter has its own rows", () => {
  const rows = rowsOf([
    [
      item(0, { rows: [row({ evidence: { law: { found: null } } })] }),
      item(1, { rows: [], error: "Unreadable." }),
      item(2, { whole: false }),
      item(3, { rows: [row({ evidence: { law: { found: false } } })] }),
      item(4, { rows: [row({ previous: { law: null } })] }),
      item(5, { new: true }),
      item(6, { removed: [{ law: "Utah" }] }),
    ],
  ]);
  const kept = Object.values(FILTERS).map((fits) => rows.filter(fits).map(({ result }) => result.index));
  expect(kept).toEqual([[0, 1, 2, 3, 4, 5, 6, 6], [1, 2], [3], [4, 5, 6]]);
});

test("numbers sort by value, also as text, and empty cells go last both ways", () => {
  const cells = [null, "b10", "1.25", -3, "", "1.5", "b9", 10];
  const sorted = (sign: number) => cells.toSorted((a, b) => sign * compareCells(a, b, sign < 0));
  expect(sorted(1)).toEqual([-3, "1.25", "1.5", 10, "b9", "b10", null, ""]);
  expect(sorted(-1)).toEqual(["b10", "b9", 10, "1.5", "1.25", -3, null, ""]);
});

test("a column may be named after a member of every object", () => {
  expect([own({}, "constructor"), own({ constructor: 1 }, "constructor")]).toEqual([undefined, 1]);
});
