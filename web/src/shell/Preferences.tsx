import { ActionIcon, Group, Tooltip, useComputedColorScheme, useMantineColorScheme } from "@mantine/core";
import { IconLogout, IconMoon, IconSun } from "@tabler/icons-react";
import { queries, useInfo } from "../api/queries";
import { setToken } from "../api/token";

export function Preferences() {
  const info = useInfo();
  const { setColorScheme } = useMantineColorScheme();
  const other = useComputedColorScheme() === "dark" ? "light" : "dark";

  function signOut() {
    setToken(null);
    queries.clear();
  }

  return (
    <Group gap={2} wrap="nowrap" pl={8}>
      <span
        className="figures one-line"
        style={{ flex: 1 }}
        title={info && `planloom ${info.version}, ${info.model}`}
      >
        {info?.model}
      </span>
      <Tooltip label={`Use the ${other} theme`}>
        <ActionIcon aria-label={`Use the ${other} theme`} onClick={() => setColorScheme(other)}>
          {other === "dark" ? <IconMoon size={17} /> : <IconSun size={17} />}
        </ActionIcon>
      </Tooltip>
      <Tooltip label="Sign out">
        <ActionIcon aria-label="Sign out" onClick={signOut}>
          <IconLogout size={17} />
        </ActionIcon>
      </Tooltip>
    </Group>
  );
}
