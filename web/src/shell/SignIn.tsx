import { Button, Center, Code, PasswordInput, Stack, Text } from "@mantine/core";
import { type SubmitEvent, useState } from "react";
import { setToken } from "../api/token";
import { Brand } from "./Brand";

export function SignIn({ refused }: { refused: boolean }) {
  const [typed, setTyped] = useState("");
  const [unsendable, setUnsendable] = useState(false);

  function submit(event: SubmitEvent) {
    event.preventDefault();
    const linked = new URLSearchParams(typed.trim().split("#")[1]).get("token");
    const token = linked ?? typed.trim();
    if (/^[ -~]+$/.test(token)) setToken(token);
    else setUnsendable(true);
  }

  return (
    <Center component="main" h="100dvh" p="md" bg="var(--sunken)">
      <form onSubmit={submit}>
        <Stack className="card" p="xl" w="min(400px, 92vw)">
          <Brand />
          <Text size="sm" c="dimmed">
            Open the link that <Code>planloom serve</Code> printed, or paste it or its token here.
          </Text>
          <PasswordInput
            label="Token"
            autoFocus
            value={typed}
            onChange={(event) => setTyped(event.currentTarget.value)}
            error={
              unsendable
                ? "A token has only ASCII letters, digits and signs."
                : refused &&
                  !typed &&
                  "The server refused the token. It may have made a new one when it started."
            }
          />
          <Button type="submit" disabled={!typed.trim()}>
            Sign in
          </Button>
        </Stack>
      </form>
    </Center>
  );
}
