import {
  ActionIcon,
  Group,
  Tooltip,
  useComputedColorScheme,
  useMantineColorScheme,
  VisuallyHidden,
} from "@mantine/core";
import { IconLogout, IconMoon, IconSun } from "@tabler/icons-react";
import { useInfo } from "../api/queries";
import { setToken, useSession } from "../api/token";
import { Memory } from "./Memory";

export function Preferences() {
  const info = useInfo();
  const { token } = useSession();
  const { setColorScheme } = useMantineColorScheme();
  const other = useComputedColorScheme() === "dark" ? "light" : "dark";

  return (
    <Group gap={2} wrap="nowrap" pl={8}>
      <div className="signed-in">
        {info?.owner && (
          <strong className="one-line" title={`Signed in as ${info.owner}`}>
            <VisuallyHidden>Signed in as </VisuallyHidden>
            {info.owner}
          </strong>
        )}
        <span className="figures one-line" title={info && `planloom ${info.version}, ${info.model}`}>
          {info?.model}
        </span>
      </div>
      {info?.memory && <Memory />}
      <Tooltip label={`Use the ${other} theme`}>
        <ActionIcon aria-label={`Use the ${other} theme`} onClick={() => setColorScheme(other)}>
          {other === "dark" ? <IconMoon size={17} /> : <IconSun size={17} />}
        </ActionIcon>
      </Tooltip>
      {token && (
        <Tooltip label="Sign out">
          <ActionIcon aria-label="Sign out" onClick={() => setToken(null)}>
            <IconLogout size={17} />
          </ActionIcon>
        </Tooltip>
      )}
    </Group>
  );
}
