import "./work.css";
import { ActionIcon, Tabs, Tooltip } from "@mantine/core";
import {
  IconFileExport,
  IconFileText,
  IconListCheck,
  IconSitemap,
  IconTable,
  IconTimeline,
  IconUsers,
} from "@tabler/icons-react";
import { download, route } from "../api/client";
import { useRequest } from "../api/queries";
import { Problem } from "../parts/Problem";
import { useKept } from "../parts/useKept";
import { tableSteps } from "../run/steps";
import { useOpenRun } from "../run/useRun";
import type { RunView } from "../run/view";
import { Tables } from "../table/Tables";
import { Criteria } from "./Criteria";
import { Documents } from "./Documents";
import { Rounds } from "./Rounds";
import { Team } from "./Team";
import { Timeline } from "./Timeline";

const VIEWS = [
  { name: "Table", icon: IconTable, View: Tables, fits: (run: RunView) => tableSteps(run).length > 0 },
  { name: "Graph", icon: IconSitemap, View: Rounds, fits: () => true },
  { name: "Timeline", icon: IconTimeline, View: Timeline, fits: () => true },
  {
    name: "Documents",
    icon: IconFileText,
    View: Documents,
    fits: (run: RunView) => run.documents.length > 0,
  },
  {
    name: "Criteria",
    icon: IconListCheck,
    View: Criteria,
    fits: (run: RunView) => run.documents.some(({ name }) => name === "requirements"),
  },
  { name: "Team", icon: IconUsers, View: Team, fits: (run: RunView) => run.mode === "team" },
];

/** How a run does its work, in as many views as its mode gives reason for. */
export function Work() {
  const { id, run } = useOpenRun();
  const [picked, pick] = useKept(`view:${id}`, "");
  const save = useRequest(() => download(`${route("runs", id, "plan")}?format=yaml`, "plan.yaml"));
  const views = VIEWS.filter(({ fits }) => fits(run));
  const hasTasks = [...run.steps.values()].some(({ planned }) => planned.kind === "task");
  const usual = run.mode === "plan" && hasTasks && run.documents.length > 0 ? "Documents" : views[0]?.name;
  return (
    <Tabs className="work" keepMounted={false} value={picked || usual} onChange={(name) => pick(name ?? "")}>
      <div className="work-bar">
        <Tabs.List>
          {views.map(({ name, icon: Icon }) => (
            <Tabs.Tab key={name} value={name} leftSection={<Icon size={16} />}>
              {name}
            </Tabs.Tab>
          ))}
        </Tabs.List>
        {hasTasks && (
          <Tooltip label="Save the plan, to run it again with --plan">
            <ActionIcon aria-label="Save the plan" onClick={() => save.mutate()}>
              <IconFileExport size={17} />
            </ActionIcon>
          </Tooltip>
        )}
      </div>
      <Problem text={save.error?.message} />
      {views.map(({ name, View }) => (
        <Tabs.Panel key={name} value={name} className="work-view">
          <View />
        </Tabs.Panel>
      ))}
    </Tabs>
  );
}
