import { IconAlertTriangle } from "@tabler/icons-react";
import {
  type CellClickedEvent,
  type CellFocusedEvent,
  CellStyleModule,
  ClientSideRowModelModule,
  type ColDef,
  type GetRowIdParams,
  RowApiModule,
  themeQuartz,
} from "ag-grid-community";
import { AgGridReact, type CustomCellRendererProps } from "ag-grid-react";
import { memo, useMemo } from "react";
import { cellText } from "../parts/format";
import type { Column } from "../run/events";
import { type Cell, compareCells, type GridRow, own } from "./rows";

const MODULES = [ClientSideRowModelModule, CellStyleModule, RowApiModule];
const THEME = themeQuartz.withParams({
  accentColor: "var(--accent)",
  backgroundColor: "var(--raised)",
  foregroundColor: "var(--mantine-color-text)",
  borderColor: "var(--line)",
  headerBackgroundColor: "var(--surface)",
  browserColorScheme: "inherit",
  fontFamily: "inherit",
  fontSize: 13,
  headerFontSize: 12.5,
  headerFontWeight: 600,
  rowHeight: 32,
  headerHeight: 36,
  cellHorizontalPadding: 10,
  wrapperBorderRadius: 10,
});
const EVERY_COLUMN: ColDef<GridRow> = {
  initialFlex: 3,
  minWidth: 130,
  cellDataType: false,
  suppressMovable: true,
  comparator: (a, b, _rowA, _rowB, descending) => compareCells(a, b, descending),
  valueFormatter: ({ value }) => cellText(value),
};

const idOf = ({ data }: GetRowIdParams<GridRow>) => data.id;
const leaveTheGrid = () => false as const; // on Tab; the arrow keys move between cells

/** The end of a long path tells more than its start. */
function ItemName({ data }: CustomCellRendererProps<GridRow>) {
  if (!data) return null;
  const { item, new: isNew, whole } = data.result;
  return (
    <span className="cell-line">
      <span className="one-line item-name">
        <bdi>{item}</bdi>
      </span>
      {isNew && <ins>new</ins>}
      {!whole && <IconAlertTriangle size={14} role="img" aria-label="Read in part" />}
    </span>
  );
}

function Value({ data, value, colDef }: CustomCellRendererProps<GridRow>) {
  if (!data) return null;
  if (data.result.error) return <span className="cell-error">{data.result.error}</span>;
  const name: string = colDef?.context;
  const previous = own(data.previous, name);
  return (
    <span className="cell-line">
      {own(data.evidence, name)?.found === false && (
        <IconAlertTriangle size={14} role="img" aria-label="Not found in its source" />
      )}
      {previous !== undefined && <del className="one-line">{cellText(previous) || "empty"}</del>}
      <span className="one-line" dir="auto">
        {cellText(value)}
      </span>
    </span>
  );
}

function definitions(headers: string[], columns: Record<string, Column>): ColDef<GridRow>[] {
  const filled = Object.entries(columns);
  return [
    {
      headerName: "item",
      valueGetter: ({ data }) => data?.result.item,
      cellRenderer: ItemName,
      ...(headers.length > 0 ? { initialFlex: 1, minWidth: 100 } : { initialFlex: 4, minWidth: 150 }),
    },
    ...headers.map(
      (name): ColDef<GridRow> => ({
        headerName: name,
        valueGetter: ({ data }) => data && own(data.result.original, name),
      }),
    ),
    ...filled.map(
      ([name, { type }], n): ColDef<GridRow> => ({
        headerName: name,
        context: name,
        valueGetter: ({ data }) => data && own(data.values, name),
        cellRenderer: Value,
        equals: () => false, // a row that is read again may differ only in its evidence or its error
        colSpan: ({ data }) => (data?.result.error ? filled.length - n : 1),
        cellClassRules: {
          "not-found": ({ data }) => Boolean(data && own(data.evidence, name)?.found === false),
          changed: ({ data }) => Boolean(data && Object.hasOwn(data.previous, name)),
        },
        ...((type === "number" || type === "integer") && {
          type: "rightAligned",
          initialFlex: 2,
          minWidth: 110,
        }),
      }),
    ),
  ];
}

interface Props {
  rows: GridRow[];
  headers: string[];
  columns: Record<string, Column>;
  onCell: (cell: Cell) => void;
}

/** Draws only the rows in view. A click or the arrow keys choose a cell. */
export default memo(function Grid({ rows, headers, columns, onCell }: Props) {
  const columnDefs = useMemo(() => definitions(headers, columns), [headers, columns]);
  function choose({ api, rowIndex, column }: CellFocusedEvent<GridRow> | CellClickedEvent<GridRow>) {
    const rowId = rowIndex === null ? undefined : api.getDisplayedRowAtIndex(rowIndex)?.id;
    if (rowId && column && typeof column === "object") onCell({ rowId, column: column.getColDef().context });
  }
  return (
    <AgGridReact
      modules={MODULES}
      theme={THEME}
      rowData={rows}
      getRowId={idOf}
      columnDefs={columnDefs}
      defaultColDef={EVERY_COLUMN}
      animateRows={false}
      enableCellTextSelection
      ensureDomOrder
      tabToNextCell={leaveTheGrid}
      tabToNextHeader={leaveTheGrid}
      onCellFocused={choose}
      onCellClicked={choose} // after a filter, the focused place may hold another row
    />
  );
});
