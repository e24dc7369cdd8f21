import * as acp from '@agentclientprotocol/sdk';
import type { AgentStdio } from '../external/stdio.js';

/** The options that we pick from, in order. Never `always`, which the agent would save in the user's settings. */
const CHOICES = { allowed: ['allow_once', 'reject_once'], denied: ['reject_once'], cancelled: [] };

export interface Handlers {
  onUpdate(notification: acp.SessionNotification): void;
  /** Our answer about a call. Once we have cancelled the turn, the protocol allows no other than `cancelled`. */
  decide(call: acp.ToolCallUpdate): keyof typeof CHOICES;
}

/** We offer the agent no files and no terminal, so the SDK answers any other request with "method not found". */
export function connect(stdio: AgentStdio, { onUpdate, decide }: Handlers): acp.ClientConnection {
  const readable = new ReadableStream<acp.AnyMessage>({
    start(controller) {
      stdio.listen((message) => {
        // Updates skip the SDK's queue, so that each is counted before the response that follows it, and so that one of
        // a kind that is newer than the SDK is passed over in silence.
        if (message.method === 'session/update') onUpdate(message.params as acp.SessionNotification);
        else if (message.jsonrpc === '2.0') controller.enqueue(message as acp.AnyMessage);
      });
    },
  });
  const writable = new WritableStream<acp.AnyMessage>({ write: (message) => stdio.send(message) });

  return acp
    .client({ name: 'offshoot' })
    .onRequest(acp.methods.client.session.requestPermission, ({ params: { toolCall, options } }) => {
      const wanted: string[] = CHOICES[decide(toolCall)];
      const [option] = wanted.flatMap((kind) => options.filter((each) => each.kind === kind));
      return { outcome: option ? { outcome: 'selected', optionId: option.optionId } : { outcome: 'cancelled' } };
    })
    .connect({ readable, writable });
}
