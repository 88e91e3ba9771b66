import type { Usage } from "../run/events";

export const grouped = (count: number) => count.toLocaleString("en");

export const plural = (count: number, noun: string) => `${grouped(count)} ${noun}${count === 1 ? "" : "s"}`;

export const capitalised = (text: string) => text.charAt(0).toUpperCase() + text.slice(1);

/** A folder's path ends in a slash, and so does its name. */
export const fileName = (path: string) => path.match(/[^/]*\/?$/)?.[0] ?? path;

/** A table's value as text. */
export function cellText(value: unknown): string {
  if (Array.isArray(value)) return value.map(cellText).join("; ");
  if (typeof value === "boolean") return value ? "yes" : "no";
  return value && typeof value === "object" ? JSON.stringify(value) : String(value ?? "");
}

export function duration(seconds: number): string {
  if (seconds < 0.0995) return `${Math.round(seconds * 1000)} ms`;
  if (seconds < 59.95) return `${seconds.toFixed(1)} s`;
  const whole = Math.round(seconds);
  const minutes = Math.floor(whole / 60);
  return minutes < 60
    ? `${minutes} min ${whole % 60} s`
    : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

export function usageLine({ calls, input_tokens, output_tokens, cost }: Usage): string {
  const tokens = `${grouped(input_tokens)} tokens in, ${grouped(output_tokens)} out`;
  return [plural(calls, "model call"), tokens, price(cost)].join(" · ");
}

export function price(dollars: number | null): string {
  if (dollars == null) return "cost unknown";
  if (dollars > 0 && dollars < 0.0001) return "under $0.0001";
  return `$${dollars.toFixed(dollars === 0 || dollars >= 1 ? 2 : 4)}`;
}

/** A goal as the user typed it, without the list of attachments that the engine adds. */
export const titleOf = (goal: string) => goal.replace(/\n\nAttached files: .*$/, "");
