import { ActionIcon, Button, CloseButton, Group, Modal, Stack, Text, Tooltip } from "@mantine/core";
import { IconPlus, IconTrash } from "@tabler/icons-react";
import { Fragment, useState } from "react";
import { request, route } from "../api/client";
import { useAction, useConversations, useRecentRuns } from "../api/queries";
import { Problem } from "../parts/Problem";
import { StateIcon } from "../parts/State";
import type { RunStatus } from "../run/events";
import { Brand } from "./Brand";
import { Preferences } from "./Preferences";
import { addressOf, goTo, type Place } from "./place";

interface Entry {
  place: Place;
  title: string;
  updated: number;
  status?: RunStatus;
}

const NEEDS_A_MARK: (RunStatus | undefined)[] = ["running", "waiting", "interrupted"];

export function Sidebar({ place, onLeave }: { place: Place; onLeave?: () => void }) {
  const conversations = useConversations();
  const runs = useRecentRuns().data ?? [];
  const [doomed, setDoomed] = useState<Entry>();

  const entries: Entry[] = [
    ...(conversations.data?.pages ?? [])
      .flatMap((page) => page.conversations)
      .map(({ conversation_id, title, updated }) => ({
        place: { conversation: conversation_id },
        title,
        updated,
        status: runs.find((run) => run.conversation_id === conversation_id)?.status,
      })),
    ...runs
      .filter((run) => !run.conversation_id)
      .map(({ run_id, goal, updated, status }) => ({ place: { run: run_id }, title: goal, updated, status })),
  ].sort((a, b) => b.updated - a.updated);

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
      <div className="entries">
        {[...Map.groupBy(entries, ({ updated }) => period(updated))].map(([label, group]) => (
          <Fragment key={label}>
            <h2 className="caption">{label}</h2>
            {group.map((entry) => {
              const address = addressOf(entry.place);
              const title = entry.title.slice(0, 200);
              return (
                <div key={address} className="entry">
                  <a
                    href={address}
                    title={title}
                    aria-current={address === addressOf(place)}
                    onClick={onLeave}
                  >
                    <span className="one-line">{title}</span>
                    {entry.status && NEEDS_A_MARK.includes(entry.status) && (
                      <StateIcon state={entry.status} size={14} />
                    )}
                  </a>
                  <Tooltip label="Delete">
                    <ActionIcon size="sm" aria-label={`Delete ${title}`} onClick={() => setDoomed(entry)}>
                      <IconTrash size={15} />
                    </ActionIcon>
                  </Tooltip>
                </div>
              );
            })}
          </Fragment>
        ))}
        {conversations.hasNextPage && (
          <Button variant="subtle" size="xs" fullWidth onClick={() => conversations.fetchNextPage()}>
            Show older
          </Button>
        )}
      </div>
      <Preferences />
      {doomed && (
        <Deletion
          entry={doomed}
          isOpen={addressOf(doomed.place) === addressOf(place)}
          onClose={() => setDoomed(undefined)}
        />
      )}
    </nav>
  );
}

function period(time: number): string {
  const daysBeforeToday = (new Date().setHours(0, 0, 0, 0) / 1000 - time) / 86_400;
  if (daysBeforeToday <= 0) return "Today";
  return daysBeforeToday <= 7 ? "Past week" : "Earlier";
}

function Deletion({ entry, isOpen, onClose }: { entry: Entry; isOpen: boolean; onClose: () => void }) {
  const { conversation, run = "" } = entry.place;
  const deletion = useAction(async () => {
    await request(conversation ? route("conversations", conversation) : route("runs", run), {
      method: "DELETE",
    });
    if (isOpen) goTo({});
    onClose();
  });
  return (
    <Modal opened onClose={onClose} title={`Delete this ${conversation ? "conversation" : "run"}?`} centered>
      <Stack>
        <Text size="sm" fw={560} lineClamp={3}>
          {entry.title}
        </Text>
        <Text size="sm" c="dimmed">
          Its log is gone for good. Files in the workspace stay.
        </Text>
        <Problem text={deletion.error?.message} />
        <Group justify="end" gap="xs">
          <Button variant="default" onClick={onClose} data-autofocus>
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
