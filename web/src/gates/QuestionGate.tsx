import { Button, Group, TextInput } from "@mantine/core";
import { useEffect } from "react";
import { Markdown } from "../parts/Markdown";
import { useKept } from "../parts/useKept";
import { type GateProps, openQuestions } from "./decision";

export function QuestionGate({ asked, name, busy, decide }: GateProps) {
  const [typed, setTyped] = useKept(`comment:${name}`, "");
  const reply = (comment: string) => decide({ granted: true, comment });
  const { run_id: run, approval_id: id } = asked;
  useEffect(() => {
    const others = () => openQuestions.get(run)?.filter((other) => other !== id) ?? [];
    openQuestions.set(run, [...others(), id]);
    return () => void openQuestions.set(run, others());
  }, [run, id]);
  return (
    <>
      <Markdown small text={asked.subject} />
      {asked.choices.length > 0 && (
        <Group gap={8}>
          {asked.choices.map((choice) => (
            <Button
              key={choice}
              className="gate-choice"
              size="xs"
              variant="light"
              disabled={busy}
              onClick={() => reply(choice)}
            >
              {choice}
            </Button>
          ))}
        </Group>
      )}
      <form
        onSubmit={(event) => {
          event.preventDefault();
          reply(typed.trim());
        }}
      >
        <Group gap={8}>
          <TextInput
            size="xs"
            flex="1 0 150px"
            aria-label="Your reply"
            placeholder={asked.choices.length > 0 ? "Or in your own words" : "Your reply"}
            value={typed}
            onChange={(event) => setTyped(event.currentTarget.value)}
          />
          <Button size="xs" type="submit" disabled={busy || !typed.trim()}>
            Reply
          </Button>
        </Group>
      </form>
    </>
  );
}
