import "./graph.css";
import { useElementSize } from "@mantine/hooks";
import {
  Background,
  BaseEdge,
  type Edge,
  type EdgeProps,
  Position,
  ReactFlow,
  ReactFlowProvider,
  useReactFlow,
} from "@xyflow/react";
import { useEffect, useMemo } from "react";
import { Fallback } from "../parts/Fallback";
import { shownState } from "../parts/State";
import { keptBy } from "../run/steps";
import { useOpenRun } from "../run/useRun";
import type { RunView, Step } from "../run/view";
import { type Adjacency, type Box, layOut } from "./layout";
import { StepList } from "./StepList";
import { StepNode, type StepNodeType } from "./StepNode";

const MAX_DRAWN_STEPS = 80;
const MAX_DRAWN_EDGES = 300;
const LEAST_FITTED_ZOOM = 0.7;

type RoutedEdge = Edge<{ path: string }, "routed">;

const NODE_TYPES = { step: StepNode, frame: () => null };
const EDGE_TYPES = {
  routed: ({ data }: EdgeProps<RoutedEdge>) => <BaseEdge path={data?.path ?? ""} interactionWidth={0} />,
};
// React Flow draws an edge only between handles, though the layout gives its whole path.
const HANDLES: StepNodeType["handles"] = [
  { type: "target", position: Position.Top, x: 0, y: 0 },
  { type: "source", position: Position.Bottom, x: 0, y: 0 },
];

const placed = ({ x, y, width, height }: Box) => ({ position: { x, y }, width, height });

/** An item of a checklist needs all the items before it. An edge from the last of them says as much. */
function drawnNeeds(run: RunView, { needs, round }: Step): string[] {
  const last = run.steps.get(needs.at(-1) ?? "");
  const inOrder = run.mode === "plan" || run.mode === "spec";
  return inOrder && last?.round === round ? [last.key] : [...new Set(needs)];
}

function edgeClass(from: Step[], to: Step[]) {
  if ([from, to].some((steps) => steps.every(({ notTaken }) => notTaken))) return "not-taken";
  return from.every(({ state }) => state === "completed") ? "from-completed" : undefined;
}

export function isTooLarge(run: RunView, steps: Step[]): boolean {
  const edges = steps.reduce((sum, step) => sum + drawnNeeds(run, step).length, 0);
  return steps.length > MAX_DRAWN_STEPS || edges > MAX_DRAWN_EDGES;
}

/** Steps and the kept work that they use. Too many to take in at a glance are listed instead. */
export function Graph({ steps }: { steps: Step[] }) {
  const { ref, width } = useElementSize();
  const { run } = useOpenRun();
  return (
    <div ref={ref}>
      {isTooLarge(run, steps) ? (
        <StepList steps={steps} />
      ) : (
        <Fallback to={<StepList steps={steps} />}>
          <ReactFlowProvider>
            {width > 0 && <Canvas steps={steps} room={Math.floor(width)} />}
          </ReactFlowProvider>
        </Fallback>
      )}
    </div>
  );
}

function Canvas({ steps, room }: { steps: Step[]; room: number }) {
  const { run, showStep } = useOpenRun();
  const { setViewport } = useReactFlow();
  const kept = keptBy(run, steps);
  const drawn = new Map([...kept, ...steps].map((step) => [step.key, step]));
  const needsOf = (step: Step) =>
    kept.includes(step) ? [] : drawnNeeds(run, step).filter((key) => drawn.has(key));

  // As text, so that the layout is worked out again only when the graph changes.
  const adjacency = JSON.stringify(
    [...drawn.values()].map((step) => [step.key, needsOf(step)]) satisfies Adjacency,
  );
  const layout = useMemo(() => layOut(JSON.parse(adjacency), room), [adjacency, room]);
  const zoom = Math.min(1, Math.max(LEAST_FITTED_ZOOM, room / layout.width));
  const x = Math.max(0, (room - layout.width * zoom) / 2);
  useEffect(() => void setViewport({ x, y: 0, zoom }), [setViewport, x, zoom]);

  const stepsAt = (keys: string[]) => keys.flatMap((key) => drawn.get(key) ?? []);
  const nodes = [
    ...layout.frames.map((box, n) => ({ id: `frame ${n}`, type: "frame", ...placed(box), data: {} })),
    ...[...drawn.values()].map(
      (step): StepNodeType => ({
        id: step.key,
        type: "step",
        ...placed(layout.boxes.get(step.key) as Box),
        handles: HANDLES,
        data: { step, kept: kept.includes(step) },
      }),
    ),
  ];
  const edges = layout.links.map(
    ({ from, to, path }): RoutedEdge => ({
      id: JSON.stringify([from[0], to[0]]),
      type: "routed",
      source: from[0] as string,
      target: to[0] as string,
      ariaLabel: [from, to].map((keys) => stepsAt(keys).map(({ id }) => id)).join(" before "),
      animated: stepsAt(to).some((step) => shownState(step) === "running"),
      className: edgeClass(stepsAt(from), stepsAt(to)),
      data: { path },
    }),
  );

  return (
    <div className="canvas">
      <div style={{ minWidth: Math.floor(layout.width * zoom), height: layout.height * zoom }}>
        <ReactFlow
          nodes={nodes}
          edges={edges}
          nodeTypes={NODE_TYPES}
          edgeTypes={EDGE_TYPES}
          defaultViewport={{ x, y: 0, zoom }}
          onNodeClick={(_, node) => node.type === "step" && showStep(node.id)}
          nodesDraggable={false}
          nodesConnectable={false}
          nodesFocusable={false}
          edgesFocusable={false}
          elementsSelectable={false}
          panOnDrag={false}
          zoomOnPinch={false}
          zoomOnScroll={false}
          zoomOnDoubleClick={false}
          preventScrolling={false}
          panActivationKeyCode={null}
          deleteKeyCode={null}
        >
          <Background gap={18} color="var(--line-strong)" />
        </ReactFlow>
      </div>
    </div>
  );
}
