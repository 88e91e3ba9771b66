import dagre from "@dagrejs/dagre";

/** A node's key, and the keys that it depends on. */
export type Shape = [key: string, needs: string[]][];

export interface Layout {
  across: boolean; // left to right; otherwise top to bottom
  width: number;
  height: number;
  node: { width: number; height: number };
  positions: Map<string, { x: number; y: number }>;
}

const READABLE_ZOOM = 0.85;
const NODE_HEIGHT = 86;

/** Left to right while that stays readable in `room` pixels; then whichever way is narrower. */
export function layOut(shape: Shape, room: number): Layout {
  const node = { width: room < 480 ? 150 : 196, height: NODE_HEIGHT };
  const across = place(shape, node, true);
  if (across.width * READABLE_ZOOM <= room) return across;
  const down = place(shape, node, false);
  return down.width < across.width ? down : across;
}

function place(shape: Shape, node: Layout["node"], across: boolean): Layout {
  const graph = new dagre.graphlib.Graph();
  graph.setGraph({
    rankdir: across ? "LR" : "TB",
    nodesep: 12,
    edgesep: 14,
    ranksep: across ? 40 : 34,
    marginx: 14,
    marginy: 16,
  });
  for (const [key] of shape) graph.setNode(key, { ...node });
  for (const [key, needs] of shape) {
    for (const need of needs) graph.setEdge(need, key, {});
  }
  dagre.layout(graph);
  const { width = 0, height = 0 } = graph.graph();
  const corner = (key: string) => ({
    x: graph.node(key).x - node.width / 2,
    y: graph.node(key).y - node.height / 2,
  });
  return { across, width, height, node, positions: new Map(shape.map(([key]) => [key, corner(key)])) };
}
