import { expect, test } from "vitest";
import { toUpload } from "./picked";

const dropped = (relativePath: string) =>
  ({ name: relativePath.split("/").at(-1), relativePath }) as unknown as File;

test("dropped and picked files keep their folders, and a folder's hidden files are counted", () => {
  const { picked, hidden } = toUpload([
    ...["./loose.txt", "./.notes", "/ndas/2024/a.pdf", "/ndas/.env", "/ndas/.git/config"].map(dropped),
    { name: "b.pdf", webkitRelativePath: "ndas/b.pdf" } as File,
  ]);
  expect(picked.map(({ folders }) => folders)).toEqual([[], [], ["ndas", "2024"], ["ndas"]]);
  expect(hidden).toBe(2);
});
