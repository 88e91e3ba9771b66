import { ActionIcon, FileButton, Group, Progress, Tooltip } from "@mantine/core";
import { useThrottledState } from "@mantine/hooks";
import { IconFolder, IconPaperclip } from "@tabler/icons-react";
import { useIsMutating, useMutation } from "@tanstack/react-query";
import { useRef } from "react";
import { isOutage, post, upload } from "../api/client";
import { grouped, plural } from "../parts/format";
import { MAX_FILES, type Picked, toUpload } from "./picked";

const AT_ONCE = 3; // of a browser's six connections to a host
const PROBLEMS_SHOWN = 10;

function whyNotAttached({ file, folders }: Picked, error: Error): string {
  const reason = isOutage(error) ? "It could not be read, or the connection broke." : error.message;
  return `${[...folders, file.name].join("/")} was not attached. ${reason}`;
}

/** Uploads one folder's files into a new folder, and returns its path if any arrived. */
async function uploadFolder(
  name: string,
  files: Picked[],
  send: (each: Picked, folder: string) => Promise<unknown>,
) {
  const { path } = await (await post("folders", { name })).json();
  const queue = files.values();
  let arrived = false;
  async function work() {
    for (const each of queue)
      if (await send(each, [path, ...each.folders.slice(1)].join("/"))) arrived = true;
  }
  await Promise.all(Array.from({ length: AT_ONCE }, work));
  return arrived ? `${path}/` : undefined;
}

/** Uploads files and folders, and gives each one's path to `onUploaded`. Its `data` tells what was left out. */
export function useUploads(address: string, onUploaded: (path: string) => void) {
  const [progress, setProgress] = useThrottledState({ done: 0, total: 0 }, 250);
  const mutationKey = ["uploads", address];
  const isPending = useIsMutating({ mutationKey }) > 0; // also one begun before the user left and came back
  const mutation = useMutation({
    mutationKey,
    scope: { id: "uploads" }, // a second drop waits for the first
    async mutationFn(files: File[] | Promise<File[]>) {
      const { picked, hidden } = toUpload(await files);
      if (picked.length === 0) return "The folder has no files to attach.";
      if (picked.length > MAX_FILES)
        return `${plural(picked.length, "file")} are too many: the limit is ${grouped(MAX_FILES)}. Copy the folder into the workspace, and name it in the goal.`;
      let done = 0;
      setProgress({ done, total: picked.length });
      const problems: string[] = [];
      const send = (each: Picked, folder?: string) =>
        upload(each.file, folder)
          .then(({ path, warning }) => {
            if (warning) problems.push(warning);
            return path;
          })
          .catch((error) => void problems.push(whyNotAttached(each, error)))
          .finally(() => setProgress({ done: ++done, total: picked.length }));

      for (const [top, group] of Map.groupBy(picked, (each) => each.folders[0] ?? each)) {
        const path = await (typeof top === "string" ? uploadFolder(top, group, send) : send(top));
        if (path) onUploaded(path);
      }
      const more = problems.splice(PROBLEMS_SHOWN).length;
      if (more) problems.push(`${plural(more, "other file")} could not be attached or read.`);
      if (hidden) problems.push(`Left out: ${plural(hidden, "hidden file")}.`);
      return problems.join("\n");
    },
    onSettled: () => setProgress({ done: 0, total: 0 }),
  });
  return { ...mutation, isPending, progress };
}

export function UploadProgress({ done, total }: { done: number; total: number }) {
  if (total < 2) return null;
  return (
    <Group gap={8} px={6} pt={6} wrap="nowrap">
      <Progress flex={1} size="sm" transitionDuration={0} aria-label="Upload" value={(100 * done) / total} />
      <span className="figures">
        {grouped(done)} of {plural(total, "file")}
      </span>
    </Group>
  );
}

interface PickersProps {
  busy: boolean;
  onPick: (files: File[]) => void;
}

export function Pickers(props: PickersProps) {
  return (
    <Group gap={0} wrap="nowrap">
      <Picker {...props} />
      <Picker {...props} folder />
    </Group>
  );
}

function Picker({ busy, onPick, folder }: PickersProps & { folder?: boolean }) {
  const reset = useRef<() => void>(null);
  const [label, Icon] = folder ? ["Attach a folder", IconFolder] : ["Attach files", IconPaperclip];
  function pick(files: File[]) {
    reset.current?.();
    onPick(files);
  }
  return (
    <FileButton
      multiple
      resetRef={reset}
      onChange={pick}
      inputProps={folder ? ({ webkitdirectory: "" } as object) : {}}
    >
      {(picker) => (
        <Tooltip label={label}>
          <ActionIcon
            {...picker}
            size={30}
            aria-label={label}
            loading={busy}
            visibleFrom={folder ? "xs" : undefined}
          >
            <Icon size={17} />
          </ActionIcon>
        </Tooltip>
      )}
    </FileButton>
  );
}
