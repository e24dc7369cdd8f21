import type { MediaBlock, Message, ToolResult } from '../../contract/message.js';

const NOT_SHOWN = '\n[The file cannot be shown to you: your model refused it. Say so if the task needs it.]';

/**
 * Leaves out the images and PDFs from tools that the backend has refused, so that the child can go on without them.
 * Only those of the refused request go, since one broken file says nothing of a sibling's. A prompt's own stay, as an
 * answer without them would be wrong.
 */
export class RefusedMedia {
  private refused: WeakSet<MediaBlock[]> | undefined;

  without(messages: readonly Message[]): readonly Message[] {
    const { refused } = this;
    if (!refused) return messages;
    const isRefused = ({ media }: ToolResult): boolean => media !== undefined && refused.has(media);
    const noted = ({ media, ...result }: ToolResult): ToolResult => ({
      ...result,
      content: result.content + NOT_SHOWN,
    });
    return messages.map((message) =>
      message.role === 'tool' && message.content.some(isRefused)
        ? { ...message, content: message.content.map((result) => (isRefused(result) ? noted(result) : result)) }
        : message,
    );
  }

  /** Says whether the next request will differ from the one that was `sent`. */
  refuse(sent: readonly Message[]): boolean {
    const results = sent.flatMap((message) => (message.role === 'tool' ? message.content : []));
    const shown = results.flatMap(({ media }) => (media ? [media] : []));
    for (const media of shown) {
      this.refused ??= new WeakSet();
      this.refused.add(media);
    }
    return shown.length > 0;
  }
}
