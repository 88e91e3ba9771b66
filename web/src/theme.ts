import { createTheme } from "@mantine/core";

export const theme = createTheme({
  fontFamily: "'Inter Variable', system-ui, sans-serif",
  headings: { fontWeight: "620" },
  defaultRadius: "md",
  cursorType: "pointer",
  respectReducedMotion: true,
  primaryColor: "loom",
  primaryShade: 6,
  colors: {
    loom: [
      "#f1f0ff",
      "#e3e2fd",
      "#c6c4fa",
      "#aaa6f7",
      "#928df4",
      "#756ff0",
      "#5b54e8",
      "#4b44d0",
      "#3d37ad",
      "#312c89",
    ],
    dark: [
      "#e4e5ec",
      "#bfc1cd",
      "#9598a8",
      "#6f7283",
      "#343745",
      "#2a2d39",
      "#20222c",
      "#171820",
      "#121319",
      "#0d0e12",
    ],
  },
  components: {
    Tooltip: {
      defaultProps: { openDelay: 300, fz: "xs", events: { hover: true, focus: true, touch: false } },
    },
    ActionIcon: { defaultProps: { variant: "subtle", color: "gray" } },
    Badge: { defaultProps: { variant: "light", tt: "none", fw: 560, radius: "sm" } },
    Menu: { defaultProps: { shadow: "md" } },
  },
});
