import "@fontsource-variable/inter/wght.css";
import "@mantine/core/styles.layer.css";
import "@xyflow/react/base.css";
import "./theme.css";
import { MantineProvider } from "@mantine/core";
import { QueryClientProvider } from "@tanstack/react-query";
import { StrictMode } from "react";
import { createRoot } from "react-dom/client";
import { queries } from "./api/queries";
import { takeTokenFromAddress } from "./api/token";
import { App } from "./shell/App";
import { theme } from "./theme";

takeTokenFromAddress();
addEventListener("hashchange", takeTokenFromAddress);

createRoot(document.getElementById("root") as HTMLElement).render(
  <StrictMode>
    <MantineProvider theme={theme} defaultColorScheme="auto">
      <QueryClientProvider client={queries}>
        <App />
      </QueryClientProvider>
    </MantineProvider>
  </StrictMode>,
);
