// Sends a message so that it takes effect once, however often it has to be sent.

import { CONFIRM_TOKENS, hasStatus, isOutage, post, route } from "../api/client";
import { openQuestions, unsentEdits } from "../gates/decision";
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
  question?: string; // the one that it replies to
  conversation?: string;
}

// `randomUUID` is missing on a page that is served over plain HTTP.
const newKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

/** False if the run ended first, or the question was settled. */
const isTaken = (request: Promise<unknown>) =>
  request.then(
    () => true,
    (error) => (hasStatus(error, 409) ? false : Promise.reject(error)),
  );

async function steer(runId: string, { message: { goal, attachments }, key, question }: Attempt) {
  const reply = { comment: goal };
  if (question && (await isTaken(post(route("runs", runId, "approvals", question), reply, key)))) return true;
  const edit = unsentEdits.get(runId);
  const followUp = { content: goal, attachments, plan: edit?.plan };
  const taken = await isTaken(post(route("runs", runId, "messages"), followUp, key));
  if (taken) edit?.onSent();
  return taken;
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
    if (attempt.liveRun && (await steer(attempt.liveRun, attempt))) return undefined;
    const conversation = attempt.conversation ?? (await conversationFrom(gone ? undefined : place.run));
    setUnanswered({ ...attempt, conversation });
    const body = { ...attempt.message, conversation_id: conversation, confirm_tokens: CONFIRM_TOKENS };
    await post("runs", body, attempt.key);
    return conversation;
  }

  async function send(message: Message) {
    const questions = openQuestions.get(liveRun ?? "") ?? [];
    const question = questions.length === 1 && !message.attachments.length ? questions[0] : undefined;
    const again = JSON.stringify(message) === JSON.stringify(unanswered?.message) ? unanswered : null;
    try {
      const started = await deliver(
        again ?? { message, key: newKey(), liveRun, question, conversation: place.conversation },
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
