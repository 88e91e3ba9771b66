import { defineConfig } from "vite";

export default defineConfig({
  base: "./", // the app may be mounted under any prefix
  build: {
    outDir: "../src/planloom/web",
    emptyOutDir: true,
    assetsInlineLimit: 0,
    chunkSizeWarningLimit: 1500,
    license: { fileName: "THIRD-PARTY.md" },
    rolldownOptions: {
      // Libraries change seldom, so a change to the page rewrites only a small file.
      output: {
        codeSplitting: {
          groups: [
            { name: "libraries", test: /node_modules[\\/](?!ag-)/ },
            { name: "ag-grid", test: /node_modules[\\/]ag-/ }, // loaded only when a table is shown
          ],
        },
      },
      checks: { moduleLevelDirective: false, pluginTimings: false },
    },
  },
  server: { proxy: { "/api": process.env.PLANLOOM_URL ?? "http://127.0.0.1:8000" } },
});
