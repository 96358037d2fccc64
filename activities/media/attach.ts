import { open } from 'node:fs/promises';
import type { Scenario } from '../../core/grid/scenario.js';
import type { MediaKind } from '../../core/media.js';
import type { Media } from '../load/dialects/dialect.js';
import { type Format, SERIAL_BITS, stamped, type Template } from './stamp.js';
import type { LocalMedia } from './stored.js';

type Templates = Record<MediaKind, Template[]>;

/** All that was encoded for a trial. `standIns` take the place of the user's own media in warm-up. */
export interface Stock extends Templates {
  standIns: Templates;
}

const mimes: Record<Format, string> = { png: 'image/png', jpeg: 'image/jpeg', wav: 'audio/wav', mp3: 'audio/mpeg' };

/** A multiple of three, so that the pieces join, and small enough that streams are read between them. */
const SLICE_BYTES = 3 * 2 ** 16;

/** Warm-up counts serials down from the last, so that it puts nothing measured in a cache. */
function nth(templates: Template[], kind: MediaKind, number: number, fromLast: boolean, at: number): Media {
  const template = templates[number % templates.length];
  if (!template) throw new Error(`No ${kind} was encoded for this trial.`);
  const serial = Math.floor(number / templates.length);
  const pieces = stamped(template, fromLast ? 2 ** SERIAL_BITS - 1 - serial : serial);
  return { kind, at, mime: mimes[template.format], pieces };
}

/** A chat's synthetic media, to stand after `at` characters of its text. */
export function syntheticMedia(stock: Stock, scenario: Scenario, chat: number, warmup: boolean, at: number): Media[] {
  return (['image', 'audio'] as const).flatMap((kind) => {
    const { count = 0, distinct } = scenario[kind === 'image' ? 'images' : kind] ?? {};
    return Array.from({ length: count }, (_, place) =>
      nth(stock[kind], kind, (chat * count + place) % (distinct ?? Infinity), warmup && !distinct, at),
    );
  });
}

export const standIn = ({ standIns }: Stock, kind: MediaKind, serial: number, at = 0): Media =>
  nth(standIns[kind], kind, serial, false, at);

export async function base64Of({ localPath }: LocalMedia): Promise<Uint8Array[]> {
  const file = await open(localPath);
  const pieces: Uint8Array[] = [];
  try {
    const buffer = Buffer.allocUnsafe(SLICE_BYTES);
    for (let { bytesRead } = await file.read(buffer); bytesRead > 0; { bytesRead } = await file.read(buffer)) {
      pieces.push(Buffer.from(buffer.toString('base64', 0, bytesRead), 'latin1'));
    }
    return pieces;
  } finally {
    await file.close();
  }
}
