/** Where Markdown's rules would change or drop what a model wrote, this reads it as it was meant. */

import type { Nodes, PhrasingContent, Root } from "mdast";
import type {} from "remark-parse";
import type { Processor } from "unified";
import { SKIP, visit } from "unist-util-visit";

const FORMULA_MARK = "\uE000"; // begins a code span that holds a formula
const INSIDE = /(?:[^`$\n]|\\\$|\n(?![ \t>]*\n))/.source;
const FORMULA = new RegExp(
  [
    String.raw`\\\((?:(?!\\\()${INSIDE})+?\\\)`,
    String.raw`\\\[(?:(?!(?<!\\)\\\[)${INSIDE})+?\\\]`,
    String.raw`\$\$${INSIDE}+?\$\$`,
    /(?<![\w$])\$(?!\s)[^`$\n]+(?<![\s\\])\$(?![\w$])/.source,
  ]
    .map((each) => String.raw`(?<!\\)${each}`)
    .join("|"),
  "g",
);
// From a drive, a share, a variable or a dot, over any spaces that more of the path follows.
const WINDOWS_PATH =
  /(?<![\w\\])(?:[A-Za-z]:|\\\\[\w.-]+|%\w+%|(?<![^\s(])\.\.?|~)\\(?!\\)(?:[^\s`|]|(?: [\w().-]+){1,3}\\)*/g;
const CELL_BORDER = /(?<!\\)\|/g;
const CODE_SPAN = /(?<!`)(`+)[^`]+\1/g;

const span = ({ position }: Nodes) => [position?.start.offset ?? 0, position?.end.offset ?? 0] as const;

type Edit = readonly [start: number, end: number, text: string];

/** The edits are in order, and do not overlap. */
function edited(source: string, edits: Edit[]): string {
  const parts = edits.map(([start, , text], n) => source.slice(edits[n - 1]?.[1] ?? 0, start) + text);
  return parts.join("") + source.slice(edits.at(-1)?.[1] ?? 0);
}

/** The same signs also stand for prices and for a bracket, as in `$5 (in US$)` and `\[1\]`. */
function isFormula(written: string): boolean {
  const inner = written.replace(/^(\$+|\\.)|(\$+|\\.)$/g, "");
  const isPrice = /^\$\d/.test(written) && /[a-z]{3}/i.test(inner.replace(/\\[a-z]+|\{[^}]*\}/gi, ""));
  if (isPrice) return false;
  if (/[\\^=]|_[{\w]\b/.test(inner)) return true;
  if (written.startsWith("\\[")) return /^\s|[+<>]/.test(inner);
  return written.startsWith("\\(")
    ? !/[a-z]{4}/i.test(inner)
    : !/\||[a-z]{3}|[a-z]{2} (\w|$)|[^ -~\n]/i.test(inner);
}

/** The matches outside code and links. */
function findInProse(pattern: RegExp, source: string, tree: Root) {
  const masks: Edit[] = [];
  visit(tree, ["code", "inlineCode", "link", "image"], (node) => {
    const [start, end] = span(node as Nodes);
    if (end) masks.push([start, end, "`".repeat(end - start)]);
    return SKIP;
  });
  return [...edited(source, masks).matchAll(pattern)];
}

/** A backslash in a Windows path escapes nothing. */
function protectPaths(source: string, tree: Root): Edit[] {
  return findInProse(WINDOWS_PATH, source, tree).map(({ 0: path, index }) => [
    index,
    index + path.length,
    path.replace(/\\([*_[<]?)/g, (_, sign) => (sign ? `\\\\\\${sign}` : "\\\\")),
  ]);
}

/** A link's address may have spaces, as a file's name does. */
function mendLinks(source: string, tree: Root): Edit[] {
  return findInProse(/(?<=\]\()[^\s()<>`]+(?: [^\s()<>`]+)+\.\w+(?=\))/g, source, tree).map(
    ({ 0: address, index }) => [index, index + address.length, `<${address}>`],
  );
}

/** Puts each formula into a code span, where Markdown leaves its signs alone. */
function protectFormulas(source: string, tree: Root): Edit[] {
  return findInProse(FORMULA, source, tree).flatMap(({ 0: found, index }) => {
    const written = found.replace(/\n[ \t>]*/g, " ");
    return isFormula(written)
      ? [[index, index + found.length, `\`${FORMULA_MARK}${written}\``] as const]
      : [];
  });
}

/** Markdown drops a row's surplus cells. Here `|` in code is text, and the last cell takes the rest. */
function mendRows(source: string, tree: Root): Edit[] {
  const edits: Edit[] = [];
  visit(tree, "table", ({ align, children }) => {
    const columns = align?.length ?? 1;
    for (const row of children.filter((each) => each.children.length > columns)) {
      const cells = source
        .slice(...span(row))
        .trim()
        .replace(/^\||(?<!\\)\|$/g, "")
        .replace(CODE_SPAN, (code) => code.replace(CELL_BORDER, "\\|"))
        .split(CELL_BORDER);
      const rest = cells.splice(columns - 1).join("\\|");
      edits.push([...span(row), `|${[...cells, rest].join("|")}|`]);
    }
  });
  return edits;
}

/** The marks in `2*3*4`, `src/*.py` and `__init__.py` are not emphasis. */
function isLiteral(source: string, start: number): boolean {
  const from = source.slice(start, start + 5);
  return (
    /^(__|\*+(\.\w|\/))/.test(from) ||
    (/[\dA-Za-z)\]]/.test(source[start - 1] ?? "") && /^\*+[\w(-]/.test(from))
  );
}

function keepAsWritten(source: string, tree: Root) {
  visit(tree, (node, index, parent) => {
    if (!parent || index === undefined) return;
    const replace = (...nodes: Nodes[]) => {
      (parent.children as Nodes[]).splice(index, 1, ...nodes);
      return index;
    };
    const [start] = span(node);
    if ((node.type === "emphasis" || node.type === "strong") && isLiteral(source, start)) {
      const value = source.slice(start, start + (node.type === "strong" ? 2 : 1));
      return replace({ type: "text", value }, ...node.children, { type: "text", value });
    }
    if (node.type === "html") {
      const text: PhrasingContent = { type: "text", value: node.value.replace(/<br\s*\/?>\n?/gi, "\n") };
      const isBlock = ["root", "blockquote", "listItem"].includes(parent.type);
      return replace(isBlock ? { type: "paragraph", children: [text] } : text);
    }
    if (node.type === "inlineCode" && node.value.startsWith(FORMULA_MARK))
      node.data = { hName: "var", hChildren: [{ type: "text", value: node.value.slice(1) }] };
  });
}

/** A remark plugin. A formula becomes a `var` element, which Markdown has no other way to make. */
export function remarkAsMeant(this: Processor) {
  // A line like `[1]: http://…` or `[^1]: A note` would not be shown.
  const disable = { null: ["definition", "gfmFootnoteDefinition"] };
  this.data("micromarkExtensions", [...(this.data("micromarkExtensions") ?? []), { disable }]);

  return (parsed: Root, file: unknown) => {
    let [source, tree] = [String(file), parsed];
    for (const mend of [protectFormulas, protectPaths, mendLinks, mendRows]) {
      const edits = mend(source, tree);
      if (!edits.length) continue;
      source = edited(source, edits);
      tree = this.parse(source) as Root;
    }
    keepAsWritten(source, tree);
    return tree;
  };
}
