import { Button, Group, Modal, Stack, Text } from "@mantine/core";
import { useDisclosure } from "@mantine/hooks";
import { IconArrowBackUp } from "@tabler/icons-react";
import { post, route } from "../api/client";
import { useAction } from "../api/queries";
import { asText, Verbatim } from "../parts/Arguments";
import { plural } from "../parts/format";
import { Problem } from "../parts/Problem";
import { useKept } from "../parts/useKept";
import type { UndoResult } from "../run/events";
import { useOpenRun } from "../run/useRun";

/** Puts back the files that the run changed, and says what became of each. */
export function Undo() {
  const { id, run } = useOpenRun();
  const [asking, { open, close }] = useDisclosure();
  const [result, setResult] = useKept<UndoResult | null>(`undone:${id}:${run.seq}`, null);
  const undo = useAction(async () => {
    setResult(await (await post(route("runs", id, "undo"))).json());
    close();
  });
  return (
    <>
      <Button size="compact-xs" variant="default" leftSection={<IconArrowBackUp size={13} />} onClick={open}>
        Undo
      </Button>
      {result && <Undone {...result} />}
      <Modal
        opened={asking}
        onClose={close}
        title="Undo this run's changes?"
        centered
        withCloseButton={false}
      >
        <Stack>
          <Text size="sm" c="dimmed">
            Its files and commits go back to how it found them, and the files that it made are removed. A file
            that has changed since is left alone. What it did elsewhere, such as sending mail, stays done.
          </Text>
          <Problem text={undo.error?.message} />
          <Group justify="end" gap="xs">
            <Button variant="default" onClick={close} data-autofocus>
              Keep
            </Button>
            <Button color="red.8" loading={undo.isPending} onClick={() => undo.mutate()}>
              Undo the changes
            </Button>
          </Group>
        </Stack>
      </Modal>
    </>
  );
}

function Undone({ restored, removed, refused }: UndoResult) {
  const left = Object.entries(refused).map(([path, reason]) => `Left ${path} as it is: ${reason}.`);
  const lines = [
    ...left,
    ...restored.map((path) => `Restored ${path}`),
    ...removed.map((path) => `Removed ${path}`),
  ];
  return (
    <Stack component="section" aria-label="Undone" aria-live="polite" gap={6} w="100%" style={{ order: 1 }}>
      <Problem
        color="yellow"
        text={left.length ? `${plural(left.length, "file")} could not be put back.` : null}
      />
      <Verbatim text={asText(lines.join("\n")) || "There is nothing to undo."} />
    </Stack>
  );
}
