import { Anchor, Button, Group, Stack } from "@mantine/core";
import { IconDownload, IconEye } from "@tabler/icons-react";
import { type ReactNode, useState } from "react";
import { download, route, written } from "../api/client";
import { useRequest } from "../api/queries";
import { useOpenRun } from "../run/useRun";
import { fileName } from "./format";
import { isPicture, Preview } from "./Preview";
import { Problem } from "./Problem";

const SHOWN_AT_FIRST = 12;

function useSave() {
  const { id } = useOpenRun();
  return useRequest((path: string) => download(written(id, path), fileName(path)));
}

/** Models link to a file by its path in the workspace, by an absolute path, or under `sandbox:`. */
function linkedFile(href: string, files: string[]): string | undefined {
  const address = href.replace(/^(sandbox:|file:|\.\/)/, "");
  const names = (path: string) =>
    address === path || (address.startsWith("/") && address.endsWith(`/${path}`));
  return files
    .filter((each) => [encodeURI(each), route(...each.split("/"))].some(names))
    .sort((a, b) => b.length - a.length)[0];
}

/** A Markdown link to a file that the run wrote downloads it. Any other stays text. */
export function FileLink({ href, children }: { href: string; children?: ReactNode }) {
  const { run } = useOpenRun();
  const save = useSave();
  const path = linkedFile(href, run.files);
  if (!path) return <span>{children}</span>;
  return (
    <Anchor
      component="button"
      inherit
      underline="always"
      c="var(--accent)"
      title={path}
      onClick={() => save.mutate(path)}
    >
      {children}
      {save.error && ` (${save.error.message})`}
    </Anchor>
  );
}

/** With `previews`, each can be opened in place, and the first picture is. */
export function Files({ paths, previews }: { paths: string[]; previews?: boolean }) {
  const [chosen, choose] = useState<string | null>();
  const open = previews && (chosen === undefined ? paths.find(isPicture) : chosen);
  const [all, setAll] = useState(false);
  const save = useSave();
  const shown = all ? paths : paths.slice(0, SHOWN_AT_FIRST);
  return (
    <Stack gap={8}>
      <Group gap={6}>
        {shown.map((path) => (
          <Button.Group key={path} maw="100%">
            <Button
              variant="default"
              size="xs"
              maw="100%"
              leftSection={<IconDownload size={14} />}
              aria-label={`Download ${path}`}
              onClick={() => save.mutate(path)}
            >
              <span className="one-line">{path}</span>
            </Button>
            {previews && (
              <Button
                variant={open === path ? "light" : "default"}
                size="xs"
                px={8}
                flex="none"
                aria-label={`Preview ${path}`}
                aria-expanded={open === path}
                onClick={() => choose(open === path ? null : path)}
              >
                <IconEye size={14} />
              </Button>
            )}
          </Button.Group>
        ))}
        {shown.length < paths.length && (
          <Button variant="subtle" size="xs" onClick={() => setAll(true)}>
            {paths.length - shown.length} more
          </Button>
        )}
      </Group>
      {open && <Preview path={open} />}
      <Problem text={save.error?.message} />
    </Stack>
  );
}
