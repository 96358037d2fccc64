import { base64Of, standIn, syntheticMedia } from '../../media/attach.js';
import { mediaAt, storedMedia } from '../../media/stored.js';
import type { Media } from '../dialects/dialect.js';
import { type Brief, type Script, stockOf, type Turn } from '../prompts/source.js';
import { llm } from './llm.js';
import type { Work } from './work.js';

/** What a server makes of an image or a clip is its own affair, so no count of the prompt is asked of it. */
function adding({ messages, ...turn }: Turn, mediaAfter: (at: number) => Media[]): Turn {
  const last = messages.at(-1);
  const media = [...(last?.media ?? []), ...mediaAfter(last?.content.length ?? 0)];
  return {
    ...turn,
    tokens: undefined,
    messages: last && media.length ? messages.with(-1, { ...last, media }) : messages,
  };
}

async function* chatsWithMedia(brief: Brief, warmup: boolean): AsyncIterable<Script> {
  const { scenario } = brief;
  const stock = stockOf(brief);
  const stored = await storedMedia(brief, scenario.prompts.kind === 'file' ? scenario.prompts.file : undefined);
  let [chats, standIns] = [0, 0];

  async function load(media: Media): Promise<void> {
    if (media.path === undefined) return;
    const file = mediaAt(stored, media.path);
    Object.assign(media, { mime: file.mime, pieces: await base64Of(file) });
  }

  for await (const script of llm.source(brief, warmup)) {
    const [chat, first, own] = [chats++, standIns, script.media ?? []];
    standIns += own.length;
    const opening = (at: number) => [
      ...(warmup ? own.map(({ kind }, place) => standIn(stock, kind, first + place, at)) : []),
      ...syntheticMedia(stock, scenario, chat, warmup, at),
    ];
    yield {
      load: warmup ? undefined : () => Promise.all(own.map(load)),
      turn: (turn, history) => adding(script.turn(turn, history), turn === 0 ? opening : () => []),
    };
  }
}

/** `vlm` and `audio`. Without the server's usage a prompt has no count, since only its text could be counted here. */
export const mediaChat: Work = {
  source: chatsWithMedia,
  sendsMedia: true,
  amend: (_, { counts }) => ({ isl: counts.input }),
};
