import type { RequestRecord } from '../formats/record.js';
import type { Scenario } from '../grid/scenario.js';
import { transcriptErrors } from '../quality/transcripts.js';
import type { Figures } from './requests.js';

const THUMBNAILS = 4;
const PICTURE = /^data:image\/(png|jpeg|webp);base64,[\w+/]+=*$/;

/** What speech, image and embedding requests add up to. */
export const noMedia = () => ({
  items: 0,
  audioSeconds: 0,
  errors: { wordEdits: 0, words: 0, characterEdits: 0, characters: 0 },
  thumbnails: [] as string[],
});
export type Media = ReturnType<typeof noMedia>;

export function addMedia(media: Media, record: RequestRecord, { normaliser = 'basic' }: Scenario): void {
  const { error, reference, text = '', thumbnail } = record;
  // Hearing nothing misses every word. Left out, it would lower the rate.
  if (reference !== undefined && (!error || error.kind === 'empty')) {
    const found = transcriptErrors(reference, text, normaliser);
    for (const name of Object.keys(found) as (keyof typeof found)[]) media.errors[name] += found[name];
  }
  if (error) return;
  media.items += record.items ?? Number.NaN;
  media.audioSeconds += record.audioSeconds ?? Number.NaN;
  if (thumbnail && media.thumbnails.length < THUMBNAILS && PICTURE.test(thumbnail)) media.thumbnails.push(thumbnail);
}

/** Those of other modalities come out too, and are dropped with all else that has no meaning for the scenario. */
export function mediaFigures(
  { items, audioSeconds, errors }: Media,
  { duration, 'cost.total': cost }: Figures,
): Figures {
  const [seconds, dollars] = [duration ?? Number.NaN, cost ?? Number.NaN];
  return {
    'asr.rtfx': audioSeconds / seconds,
    'asr.wer': errors.wordEdits / errors.words,
    'asr.cer': errors.characterEdits / errors.characters,
    'image.perSecond': items / seconds,
    'embedding.perSecond': items / seconds,
    'cost.perAudioHour': (dollars * 3600) / audioSeconds,
    'cost.perImage': dollars / items,
    'cost.perMillionEmbeddings': (dollars * 1e6) / items,
  };
}
