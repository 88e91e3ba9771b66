// A step's workflow fields, in words.

import type { Column } from "./events";
import type { PlanStep } from "./view";

type Fields = Partial<Omit<PlanStep, "id">>;

export interface Rule {
  text: string;
  without: Fields | false; // the change that takes it away, if the step can do without it
}

const condition = (matches: Record<string, unknown>) =>
  Object.entries(matches)
    .map(
      ([path, wanted]) =>
        `${path} is ${[wanted]
          .flat()
          .map((value) => JSON.stringify(value))
          .join(" or ")}`,
    )
    .join(" and ");

/** What a fan-out or a table goes through. */
export function itemsOf({ for_each: from }: Fields): string | undefined {
  if (!from) return undefined;
  if (typeof from === "string") return `each item of ${from}`;
  if (from.rows) return `each row of ${from.rows}${from.sheet ? `, sheet ${from.sheet}` : ""}`;
  return from.pages ? `each page of ${from.pages}` : `each file in ${from.files}`;
}

/** An exported plan leaves defaults out. */
function column([name, { type = "text", description }]: [string, Partial<Column>]): string {
  const kind = type === "text" ? "" : ` (${[type].flat().join(" or ")})`;
  return `Column ${name}${kind}${description ? `: ${description}` : ""}`;
}

export function rulesOf(step: Fields): Rule[] {
  const { when, repeat, until, max_repeats = 3, tools, instructions, output_schema } = step;
  const columns = Object.entries(step.columns ?? {});
  const rules = [
    ...columns.map((entry) => ({
      text: column(entry),
      without: columns.length > 1 && {
        columns: Object.fromEntries(columns.filter((other) => other !== entry)),
      },
    })),
    step.many && { text: "An item may give any number of rows", without: { many: false } },
    step.save && { text: `Saved as ${step.save}`, without: { save: null } },
    when && { text: `Only if ${condition(when)}`, without: { when: null } },
    repeat && {
      text: `Repeats from ${repeat} until ${condition(until ?? {})}, at most ${max_repeats} times`,
      without: { repeat: null, until: null, max_repeats: undefined },
    },
    step.partial && { text: "Runs even if some inputs failed", without: { partial: false } },
    step.fallback === false && { text: "No agent takes over if its call fails", without: { fallback: true } },
    tools && { text: `Tools: ${tools.join(", ") || "none"}`, without: { tools: null } },
    instructions && { text: `Instructions: ${instructions}`, without: { instructions: null } },
    output_schema && { text: `Result: ${JSON.stringify(output_schema)}`, without: { output_schema: null } },
  ];
  return rules.flatMap((rule): Rule | [] => rule || []);
}
