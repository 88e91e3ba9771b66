// Sorts what was dropped or picked into loose files and folders.

import type { FileWithPath } from "file-selector";

export const MAX_FILES = 10_000;

export interface Picked {
  file: File;
  /** The folders that it is in, from the picked one down. None for a loose file. */
  folders: string[];
}

function located(file: File): Picked {
  const path = (file as FileWithPath).relativePath ?? file.webkitRelativePath ?? "";
  return {
    file,
    folders: path
      .replace(/^\.?\//, "")
      .split("/")
      .slice(0, -1),
  };
}

/** Hidden files, such as a folder's `.git` and `.env`, may hold keys, and no table reads them. */
const isHidden = ({ file, folders }: Picked) =>
  folders.length > 0 && [...folders.slice(1), file.name].some((name) => name.startsWith("."));

export function toUpload(files: File[]): { picked: Picked[]; hidden: number } {
  const picked = files.map(located).filter((each) => !isHidden(each));
  return { picked, hidden: files.length - picked.length };
}
