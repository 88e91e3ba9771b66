// A table's items as the grid's rows, and its counts in words.

import { cellText, grouped } from "../parts/format";
import type { Coverage, ItemResult, Row } from "../run/events";
import type { Table } from "../run/view";

/**
 * One of an item's rows. An item that failed or gave no row has an empty one, so that it is seen.
 * A row that it gave only in the earlier table has nothing but `previous` values.
 */
export interface GridRow extends Row {
  id: string;
  result: ItemResult;
  number: number; // among its item's rows, from 0
}

/** The column is one that the step fills, or unset for the item's name and a spreadsheet's own cells. */
export interface Cell {
  rowId: string;
  column?: string;
}

const EMPTY: Row = { values: {}, evidence: {}, previous: {} };
const made = new WeakMap<ItemResult, GridRow[]>(); // the grid redraws only the rows that are new objects

function rowsOfItem(result: ItemResult): GridRow[] {
  const known = made.get(result);
  if (known) return known;
  const given = result.rows.length > 0 ? result.rows : [EMPTY];
  const gone = result.removed.map((previous) => ({ ...EMPTY, previous }));
  const rows = [...given, ...gone].map((row, number) => ({
    ...row,
    id: `${result.index}:${number}`,
    result,
    number,
  }));
  made.set(result, rows);
  return rows;
}

export const rowsOf = (blocks: Table["blocks"]) =>
  blocks.flat().flatMap((item) => (item ? rowsOfItem(item) : []));

/** A column may have any name, such as `constructor`. */
export const own = <T>(record: Record<string, T>, name: string) =>
  Object.hasOwn(record, name) ? record[name] : undefined;

export const FILTERS = {
  All: () => true,
  Failed: ({ result }: GridRow) => Boolean(result.error) || !result.whole,
  "Not found": ({ evidence }: GridRow) => Object.values(evidence).some(({ found }) => found === false),
  Changed: ({ result, previous }: GridRow) => result.new || Object.keys(previous).length > 0,
};

const collator = new Intl.Collator(undefined, { numeric: true });
const isEmpty = (value: unknown) => value == null || value === "";
const asNumber = (value: unknown) => (typeof value === "object" ? Number.NaN : Number(value));

/** Numbers come before text, also those that a CSV holds as text. Empty cells go last in either direction. */
export function compareCells(a: unknown, b: unknown, descending: boolean): number {
  if (isEmpty(a) || isEmpty(b)) return (Number(isEmpty(a)) - Number(isEmpty(b))) * (descending ? -1 : 1);
  const [x, y] = [asNumber(a), asNumber(b)];
  if (Number.isNaN(x) && Number.isNaN(y)) return collator.compare(cellText(a), cellText(b));
  return Number(Number.isNaN(x)) - Number(Number.isNaN(y)) || x - y;
}

export function coverageLine(counts: Coverage): string {
  const { unit, total, read, partly_read, unreadable, failed, lost, values, not_found, unchecked, reused } =
    counts;
  const parts = [
    `${grouped(read)} of ${grouped(total)} ${unit} read in full`,
    partly_read && `${grouped(partly_read)} read in part`,
    unreadable && `${grouped(unreadable)} unreadable`,
    failed + lost && `${grouped(failed + lost)} failed`,
    values && `${grouped(not_found)} of ${grouped(values)} values not found in their source`,
    unchecked && `${grouped(unchecked)} values from images not checked`,
    reused && `${grouped(reused)} reused`,
  ];
  return parts.filter(Boolean).join(" · ");
}
