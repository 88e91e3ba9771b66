import { Alert } from "@mantine/core";
import { IconAlertCircle } from "@tabler/icons-react";

export function Problem({ text, color = "red" }: { text?: string | null; color?: string }) {
  if (!text) return null;
  return (
    <Alert color={color} icon={<IconAlertCircle size={18} />} px="sm" py={10} className="as-typed">
      {text}
    </Alert>
  );
}
