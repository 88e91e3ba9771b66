import { Anchor, Button, Group, Stack } from "@mantine/core";
import { IconDownload } from "@tabler/icons-react";
import { useMutation } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import { download, route } from "../api/client";
import { useOpenRun } from "../run/useRun";
import { fileName } from "./format";
import { Problem } from "./Problem";

const SHOWN_AT_FIRST = 12;

function useSave() {
  const { id } = useOpenRun();
  return useMutation({
    mutationFn: (path: string) => download(route("runs", id, "files", ...path.split("/")), fileName(path)),
  });
}

/** A Markdown link to a file that the run wrote downloads it. Any other stays text. */
export function FileLink({ href, children }: { href: string; children?: ReactNode }) {
  const { run } = useOpenRun();
  const save = useSave();
  const path = run.files.find((each) =>
    [encodeURI(each), route(...each.split("/"))].includes(href.replace(/^\.\//, "")),
  );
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

export function Files({ paths }: { paths: string[] }) {
  const [all, setAll] = useState(false);
  const save = useSave();
  const shown = all ? paths : paths.slice(0, SHOWN_AT_FIRST);
  return (
    <Stack gap={8}>
      <Group gap={6}>
        {shown.map((path) => (
          <Button
            key={path}
            variant="default"
            size="xs"
            maw="100%"
            leftSection={<IconDownload size={14} />}
            aria-label={`Download ${path}`}
            onClick={() => save.mutate(path)}
          >
            <span className="one-line">{path}</span>
          </Button>
        ))}
        {shown.length < paths.length && (
          <Button variant="subtle" size="xs" onClick={() => setAll(true)}>
            {paths.length - shown.length} more
          </Button>
        )}
      </Group>
      <Problem text={save.error?.message} />
    </Stack>
  );
}
