// Folds a table step's events.

import { freeze } from "immer";
import type { TableRows, TableStarted } from "./events";
import type { Table } from "./view";

const BLOCK = 256;

/** A resumed step starts again, and keeps the items that it still has. */
export function startTable(before: Table | undefined, { total, headers, removed }: TableStarted): Table {
  const blocks = Array.from({ length: Math.ceil(total / BLOCK) }, (_, n) =>
    (before?.blocks[n] ?? []).slice(0, total - n * BLOCK),
  );
  return { total, headers, removed, blocks, coverage: before?.coverage };
}

export function addItems(table: Table, { items, coverage }: TableRows) {
  for (const item of items) {
    const block = table.blocks[Math.floor(item.index / BLOCK)];
    if (block) block[item.index % BLOCK] = freeze(item); // so that immer does not walk through it
  }
  table.coverage = coverage;
}
