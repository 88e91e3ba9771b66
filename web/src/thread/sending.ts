// Sends a message so that it takes effect once, however often it has to be sent.

import { CONFIRM_TOKENS, hasStatus, isOutage, post, route } from "../api/client";
import { unsentEdits } from "../gates/decision";
import { useKept } from "../parts/useKept";
import { addressOf, type Place } from "../shell/place";

interface Message {
  goal: string;
  mode: string;
  approve: boolean;
  attachments: string[];
}

/** A message that got no reply, and where it went. The server may have taken it. */
interface Attempt {
  message: Message;
  key: string;
  liveRun?: string;
  conversation?: string;
}

// `randomUUID` is missing on a page that is served over plain HTTP.
const newKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

/** False if the run ended first. */
async function followUp(runId: string, { message, key }: Attempt): Promise<boolean> {
  const edit = unsentEdits.get(runId);
  try {
    await post(route("runs", runId, "messages"), { content: message.goal, plan: edit?.plan }, key);
    edit?.onSent();
    return true;
  } catch (error) {
    if (hasStatus(error, 409)) return false;
    throw error;
  }
}

/** A run that belongs to no conversation becomes the first turn of one. */
async function conversationFrom(runId?: string): Promise<string> {
  const response = await post(runId ? route("runs", runId, "conversation") : "conversations");
  return (await response.json()).conversation_id;
}

export function useSending(place: Place, gone: boolean, liveRun?: string) {
  const [unanswered, setUnanswered] = useKept<Attempt | null>(`sending:${addressOf(place)}`, null);

  /** The conversation in which it started a run; nothing for a follow-up. */
  async function deliver(attempt: Attempt): Promise<string | undefined> {
    setUnanswered(attempt);
    if (attempt.liveRun && (await followUp(attempt.liveRun, attempt))) return undefined;
    const conversation = attempt.conversation ?? (await conversationFrom(gone ? undefined : place.run));
    setUnanswered({ ...attempt, conversation });
    const body = { ...attempt.message, conversation_id: conversation, confirm_tokens: CONFIRM_TOKENS };
    await post("runs", body, attempt.key);
    return conversation;
  }

  async function send(message: Message) {
    const again = JSON.stringify(message) === JSON.stringify(unanswered?.message) ? unanswered : null;
    try {
      const started = await deliver(
        again ?? { message, key: newKey(), liveRun, conversation: place.conversation },
      );
      setUnanswered(null);
      return started;
    } catch (error) {
      if (!isOutage(error) && !again) setUnanswered(null);
      throw error;
    }
  }

  return { send, mayBeInUse: unanswered?.message.attachments ?? [] };
}
