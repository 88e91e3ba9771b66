import { Button, CloseButton, Group, Modal, Stack, Text, TextInput } from "@mantine/core";
import { useDebouncedValue, useHotkeys } from "@mantine/hooks";
import { IconPlus, IconSearch } from "@tabler/icons-react";
import { useRef, useState } from "react";
import { flushSync } from "react-dom";
import { request, route } from "../api/client";
import { markGone, useAction } from "../api/queries";
import { Problem } from "../parts/Problem";
import { Brand } from "./Brand";
import { EntryList } from "./EntryList";
import { type Entry, useEntries } from "./entries";
import { Preferences } from "./Preferences";
import { goTo, isOpen, type Place } from "./place";
import { termsOf, useSought } from "./search";

const TYPING_MS = 250;
const MAX_SEARCH_CHARS = 1000;

export function Sidebar({ place, onLeave }: { place: Place; onLeave?: () => void }) {
  const [typed, setTyped] = useState("");
  const [search] = useDebouncedValue(typed.trim(), TYPING_MS);
  const { groups, conversations } = useEntries(search);
  const [doomed, setDoomed] = useState<Entry>();
  const searchBox = useRef<HTMLInputElement>(null);
  const opener = useRef<HTMLElement>(null);
  const [, setSought] = useSought();
  useHotkeys([["mod+K", () => searchBox.current?.focus()]], []);

  function open(address: string) {
    const [term] = termsOf(search);
    setSought(term ? { address, term } : null);
    onLeave?.();
  }

  function askToDelete(entry: Entry, button: HTMLElement) {
    opener.current = button;
    setDoomed(entry);
  }

  function closeDeletion(deleted: boolean) {
    flushSync(() => setDoomed(undefined));
    (deleted ? searchBox : opener).current?.focus();
  }

  return (
    <nav className="sidebar" aria-label="Conversations">
      <Group justify="space-between" px={6}>
        <Brand />
        {onLeave && <CloseButton aria-label="Close" onClick={onLeave} />}
      </Group>
      <Button
        component="a"
        href="#"
        variant="default"
        flex="none"
        leftSection={<IconPlus size={16} />}
        onClick={onLeave}
      >
        New conversation
      </Button>
      <TextInput
        ref={searchBox}
        type="search"
        size="xs"
        aria-label="Search conversations"
        aria-keyshortcuts="Control+K Meta+K"
        placeholder="Search"
        leftSection={<IconSearch size={14} />}
        maxLength={MAX_SEARCH_CHARS}
        value={typed}
        onChange={(event) => setTyped(event.currentTarget.value)}
      />
      <div className="entries">
        <EntryList groups={groups} place={place} onOpen={open} onDelete={askToDelete} />
        {search && <Problem text={conversations.error?.message} color="yellow" />}
        {search && !groups.length && conversations.isSuccess && !conversations.isPlaceholderData && (
          <Text size="sm" c="dimmed" px={8}>
            No conversation has these words.
          </Text>
        )}
        {conversations.hasNextPage && (
          <Button variant="subtle" size="xs" fullWidth onClick={() => conversations.fetchNextPage()}>
            Show older
          </Button>
        )}
      </div>
      <Preferences />
      {doomed && <Deletion entry={doomed} onClose={closeDeletion} />}
    </nav>
  );
}

interface DeletionProps {
  entry: Entry;
  onClose: (deleted: boolean) => void;
}

function Deletion({ entry, onClose }: DeletionProps) {
  const { conversation, run = "" } = entry.place;
  const deletion = useAction(async () => {
    await request(conversation ? route("conversations", conversation) : route("runs", run), {
      method: "DELETE",
    });
    if (isOpen(entry.place)) goTo({});
    markGone(entry.place);
    onClose(true);
  });
  return (
    <Modal
      opened
      onClose={() => onClose(false)}
      title={`Delete this ${conversation ? "conversation" : "run"}?`}
      centered
    >
      <Stack>
        <Text size="sm" fw={560} lineClamp={3}>
          {entry.title}
        </Text>
        <Text size="sm" c="dimmed">
          Its log is gone for good. Files in the workspace stay.
        </Text>
        <Problem text={deletion.error?.message} />
        <Group justify="end" gap="xs">
          <Button variant="default" onClick={() => onClose(false)} data-autofocus>
            Keep
          </Button>
          <Button color="red.8" loading={deletion.isPending} onClick={() => deletion.mutate()}>
            Delete
          </Button>
        </Group>
      </Stack>
    </Modal>
  );
}
