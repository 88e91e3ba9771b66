import { createParser } from "eventsource-parser";
import type { RunEvent } from "../run/events";
import { request, route } from "./client";

const BATCH_MS = 40;
const RETRY_MS = 1000;

/** Hands over a run's events after `seq`, in batches, and rejoins after any break, until `signal` aborts. */
export async function readEvents(
  runId: string,
  seq: number,
  signal: AbortSignal,
  take: (events: RunEvent[]) => void,
) {
  const batch: RunEvent[] = [];
  const parser = createParser({
    onEvent({ data }) {
      const event: RunEvent = JSON.parse(data);
      if (!event.seq) return;
      seq = event.seq;
      if (batch.push(event) === 1) setTimeout(() => take(batch.splice(0)), BATCH_MS);
    },
  });
  while (!signal.aborted) {
    try {
      // EventSource cannot send the token.
      const headers = { Accept: "text/event-stream", "Last-Event-ID": String(seq) };
      const { body } = await request(route("runs", runId, "events"), { headers, signal });
      await body?.pipeThrough(new TextDecoderStream()).pipeTo(new WritableStream({ write: parser.feed }));
    } catch {
      // The conversation's own polling tells the user when the server is away.
    }
    parser.reset();
    await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
  }
}
