import type { MediaBlock, Message, ToolResult } from '../../contract/message.js';

const NOT_SHOWN = '\n[The file cannot be shown to you: your model refused it. Say so if the task needs it.]';
const NO_ROOM = '\n[The file is no longer shown, to make room for later ones. Read it again if you need it.]';

/**
 * Leaves out the images and PDFs from tools that the backend has refused, so that the child can go on without them.
 * Only those of the refused request go, since one broken file says nothing of a sibling's. A prompt's own stay, as an
 * answer without them would be wrong.
 */
export class RefusedMedia {
  private notes: WeakMap<MediaBlock[], string> | undefined;

  without(messages: readonly Message[]): readonly Message[] {
    const { notes } = this;
    if (!notes) return messages;
    const isRefused = ({ media }: ToolResult): boolean => media !== undefined && notes.has(media);
    const noted = ({ media, ...result }: ToolResult): ToolResult => ({
      ...result,
      content: result.content + notes.get(media ?? []),
    });
    return messages.map((message) =>
      message.role === 'tool' && message.content.some(isRefused)
        ? { ...message, content: message.content.map((result) => (isRefused(result) ? noted(result) : result)) }
        : message,
    );
  }

  /** Says whether the next request will differ from the one that was `sent`. */
  refuse(sent: readonly Message[]): boolean {
    return this.leaveOut(mediaIn(sent), NOT_SHOWN);
  }

  /** For a request with too many. The newer half stays, so that it is a while until the next refusal. */
  dropOldest(sent: readonly Message[]): boolean {
    const shown = mediaIn(sent);
    return this.leaveOut(shown.slice(0, Math.ceil(shown.length / 2)), NO_ROOM);
  }

  private leaveOut(shown: MediaBlock[][], note: string): boolean {
    for (const media of shown) {
      this.notes ??= new WeakMap();
      this.notes.set(media, note);
    }
    return shown.length > 0;
  }
}

const mediaIn = (messages: readonly Message[]): MediaBlock[][] =>
  messages
    .flatMap((message) => (message.role === 'tool' ? message.content : []))
    .flatMap(({ media }) => (media ? [media] : []));
