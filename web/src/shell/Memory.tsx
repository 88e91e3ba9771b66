import { ActionIcon, Button, Group, Modal, Stack, Textarea, Tooltip } from "@mantine/core";
import { useDisclosure } from "@mantine/hooks";
import { IconNotebook } from "@tabler/icons-react";
import { useQuery } from "@tanstack/react-query";
import { get, put } from "../api/client";
import { useAction } from "../api/queries";
import { Verbatim } from "../parts/Arguments";
import { Problem } from "../parts/Problem";
import { useKept } from "../parts/useKept";

export function Memory() {
  const [opened, { open, close }] = useDisclosure();
  return (
    <>
      <Tooltip label="Memory">
        <ActionIcon aria-label="Memory" onClick={open}>
          <IconNotebook size={17} />
        </ActionIcon>
      </Tooltip>
      <Modal
        opened={opened}
        onClose={close}
        title="Memory"
        size="lg"
        centered
        closeButtonProps={{ "aria-label": "Close" }}
      >
        <Editor onClose={close} />
      </Modal>
    </>
  );
}

function Editor({ onClose }: { onClose: () => void }) {
  const { data, error } = useQuery({
    queryKey: ["log", "memory"],
    queryFn: () => get<{ text: string }>("memory"),
    gcTime: 0,
  });
  const [edit, setEdit] = useKept<{ from: string; text: string } | null>("memory", null);
  function leave() {
    setEdit(null);
    onClose();
  }
  const save = useAction(async () => {
    await put("memory", { text: edit?.text, previous: data?.text });
    leave();
  });
  if (!data) return <Problem text={error?.message} />;
  return (
    <Stack gap="sm">
      <Textarea
        autosize
        autoFocus
        minRows={6}
        maxRows={18}
        label="What to remember"
        description="Each new run reads this. The agent adds a line only when you allow it."
        value={edit?.text ?? data.text}
        onChange={(event) => setEdit({ from: edit?.from ?? data.text, text: event.currentTarget.value })}
      />
      <Problem text={save.error?.message} />
      {edit && edit.from !== data.text && (
        <>
          <Problem color="yellow" text="It has changed since you began. Saving replaces what it says now:" />
          <Verbatim text={data.text} />
        </>
      )}
      <Group justify="end" gap="xs">
        <Button variant="default" onClick={leave}>
          Cancel
        </Button>
        <Button disabled={!edit} loading={save.isPending} onClick={() => save.mutate()}>
          Save
        </Button>
      </Group>
    </Stack>
  );
}
