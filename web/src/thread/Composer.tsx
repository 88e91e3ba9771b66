import { ActionIcon, Button, Group, Pill, Switch, Textarea } from "@mantine/core";
import { IconArrowUp, IconPlayerStopFilled } from "@tabler/icons-react";
import { fromEvent } from "file-selector";
import type { KeyboardEvent, SyntheticEvent } from "react";
import { deleteUpload, isOutage, post, route } from "../api/client";
import { useAction, useRequest } from "../api/queries";
import { fileName } from "../parts/format";
import { Problem } from "../parts/Problem";
import { useKept, useMoveKept } from "../parts/useKept";
import { addressOf, goTo, isOpen, type Place } from "../shell/place";
import { ModeMenu } from "./ModeMenu";
import { useSending } from "./sending";
import { Pickers, UploadProgress, useUploads } from "./Uploads";

const NO_FILES: string[] = [];
const TOUCH_SCREEN = matchMedia("(pointer: coarse)");

/** Enter that confirms an IME conversion does not send. Safari ends the composition first, and gives key code 229. */
const sends = ({ key, shiftKey, nativeEvent }: KeyboardEvent) =>
  key === "Enter" &&
  !shiftKey &&
  !nativeEvent.isComposing &&
  nativeEvent.keyCode !== 229 &&
  !TOUCH_SCREEN.matches;

const whyNotSent = (error: Error) =>
  isOutage(error) ? `No reply. ${error.message} It will not run twice.` : `Not sent. ${error.message}`;

interface Props {
  place: Place;
  /** The place has been deleted. */
  gone: boolean;
  liveRun?: string;
  onSent: () => void;
}

/** Starts a run or, while one is live, sends it a follow-up. */
export function Composer({ place, gone, liveRun, onSent }: Props) {
  const [text, setText] = useKept(`draft:${addressOf(place)}`, "");
  const [attachments, setAttachments] = useKept(`attachments:${addressOf(place)}`, NO_FILES);
  const [mode, setMode] = useKept<string>("mode", "auto");
  const [approve, setApprove] = useKept("approve", false);
  const optionalGate = mode === "auto" || mode === "dag";
  const alwaysGated = mode === "plan" || mode === "spec" || mode === "team";

  const attach = useUploads(addressOf(place), (path) =>
    setAttachments((paths) => [...new Set([...paths, path])]),
  );
  const cancel = useAction((runId: string) => post(route("runs", runId, "cancel")));
  const sending = useSending(place, gone, liveRun);
  const moveKept = useMoveKept();
  const detach = (paths: string[]) => setAttachments((now) => now.filter((path) => !paths.includes(path)));
  const remove = useRequest(async (path: string) => {
    detach([path]); // first, or a reload in between would keep an attachment whose file is gone
    if (!sending.mayBeInUse.includes(path)) await deleteUpload(path);
  });
  const send = useAction(async (goal: string) => {
    const conversation = await sending.send({ goal, mode, approve: approve && optionalGate, attachments });
    setText((now) => (now.startsWith(goal) ? now.slice(goal.length) : now)); // what was typed meanwhile stays
    detach(attachments);
    attach.reset();
    if (conversation && conversation !== place.conversation && isOpen(place)) {
      for (const kept of ["draft", "attachments"])
        moveKept(`${kept}:${addressOf(place)}`, `${kept}:${addressOf({ conversation })}`);
      goTo({ conversation });
    }
    onSent();
  });
  const ready = text.trim() !== "" && ![send, attach, remove, cancel].some(({ isPending }) => isPending);

  function onKeyDown(event: KeyboardEvent) {
    if (!sends(event)) return;
    event.preventDefault();
    if (ready) send.mutate(text);
  }

  function takeFiles(event: SyntheticEvent, { files }: DataTransfer) {
    if (!files.length) return;
    event.preventDefault();
    attach.mutate(fromEvent(event) as Promise<File[]>); // a dropped folder can be read only during its event
  }

  return (
    <>
      <Problem text={send.error && whyNotSent(send.error)} onClose={send.reset} />
      <Problem text={remove.error && `Still in uploads/. ${remove.error.message}`} onClose={remove.reset} />
      <Problem text={liveRun && cancel.error?.message} onClose={cancel.reset} />
      <Problem text={attach.data ?? attach.error?.message} onClose={attach.reset} />
      <fieldset
        className="composer card"
        aria-label="Composer"
        onDragOver={(event) => event.preventDefault()}
        onDrop={(event) => takeFiles(event, event.dataTransfer)}
        // A spreadsheet copies its cells both as text and as a picture.
        onPaste={(event) =>
          event.clipboardData.types.includes("text/plain") || takeFiles(event, event.clipboardData)
        }
      >
        {attachments.length > 0 && (
          <Pill.Group gap={6} pt={4}>
            {attachments.map((path) => (
              <Pill
                key={path}
                withRemoveButton
                removeButtonProps={{
                  "aria-label": `Remove ${fileName(path)}`,
                  "aria-hidden": false,
                  tabIndex: 0,
                }}
                onRemove={() => remove.mutate(path)}
              >
                {fileName(path)}
              </Pill>
            ))}
          </Pill.Group>
        )}
        {attach.isPending && <UploadProgress {...attach.progress} />}
        <Textarea
          variant="unstyled"
          size="md"
          autosize
          maxRows={10}
          autoFocus={!TOUCH_SCREEN.matches}
          aria-label="Message"
          placeholder={liveRun ? "Send a follow-up to steer this run" : "Describe a goal"}
          value={text}
          onChange={(event) => setText(event.currentTarget.value)}
          onKeyDown={onKeyDown}
        />
        <Group gap={8}>
          <Pickers busy={attach.isPending} onPick={attach.mutate} />
          {liveRun ? (
            <Button
              variant="default"
              size="xs"
              leftSection={<IconPlayerStopFilled size={13} />}
              loading={cancel.isPending}
              onClick={() => cancel.mutate(liveRun)}
            >
              Cancel the run
            </Button>
          ) : (
            <>
              <ModeMenu mode={mode} onChange={setMode} />
              {(optionalGate || alwaysGated) && (
                <Switch
                  size="xs"
                  label="Approve plan"
                  styles={{ label: { paddingInlineStart: 6, whiteSpace: "nowrap" } }}
                  checked={approve || alwaysGated}
                  disabled={alwaysGated}
                  onChange={(event) => setApprove(event.currentTarget.checked)}
                />
              )}
            </>
          )}
          <ActionIcon
            ml="auto"
            size={32}
            radius="xl"
            variant="filled"
            color="loom"
            aria-label="Send"
            disabled={!ready}
            loading={send.isPending}
            onClick={() => send.mutate(text)}
          >
            <IconArrowUp size={18} />
          </ActionIcon>
        </Group>
      </fieldset>
    </>
  );
}
