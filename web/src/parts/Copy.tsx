import { ActionIcon, Tooltip } from "@mantine/core";
import { useClipboard } from "@mantine/hooks";
import { IconCheck, IconCopy } from "@tabler/icons-react";

export function Copy({ label, text }: { label: string; text: () => string }) {
  const { copy, copied } = useClipboard();
  if (!isSecureContext) return null; // browsers give no clipboard to plain HTTP from another machine
  return (
    <Tooltip label={copied ? "Copied" : label}>
      <ActionIcon aria-label={label} onClick={() => copy(text())}>
        {copied ? <IconCheck size={16} /> : <IconCopy size={16} />}
      </ActionIcon>
    </Tooltip>
  );
}
