import { STATUS_CODES } from 'node:http';
import { StringDecoder } from 'node:string_decoder';
import type { FailureKind } from '../../../core/formats/record.js';
import type { Dialect } from '../dialects/dialect.js';
import type { Receiver } from '../wire/connection.js';
import { HEAD_CHARS, wordsIn } from './excerpt.js';
import { type Framer, type Frames, framerFor } from './framing.js';
import { type Mould, mouldOf, textIn } from './mould.js';
import type { Reply } from './reply.js';

const MAX_REPLY_BYTES = 256 * 2 ** 20;

/** Turns a response's stamped bytes into a `Reply`. It reads no clock, so it may run long after they came. */
export class ReplyReader implements Receiver, Frames {
  private readonly reply: Reply;
  private readonly dialect: Dialect;
  private readonly streaming: boolean;
  private readonly decoder = new StringDecoder('utf8');
  private framer: Framer | undefined;
  private refusedWith: number | undefined;
  /** The reply's start, kept until it proves to be in the dialect. */
  private head = '';
  private understood = false;
  private ending = false;
  private mould: Mould | undefined;
  /** The chunk from which a mould may next be taken; ever later, in case this server's frames never fit one. */
  private remouldAt = 4;
  private size = 0;
  private at = 0;

  constructor(reply: Reply, dialect: Dialect, streaming: boolean) {
    this.reply = reply;
    this.dialect = dialect;
    this.streaming = streaming;
  }

  get state(): Receiver['state'] {
    if (!this.reply.over) return 'reading';
    return this.reply.failure ? 'failed' : 'complete';
  }

  sent(at: number): void {
    this.reply.sentAt = at;
  }

  status(status: number): void {
    if (status >= 300) this.refusedWith = status;
  }

  bytes(bytes: Buffer, at: number): void {
    if (this.reply.over) return;
    this.at = at;
    this.size += bytes.length;
    const text = this.decoder.write(bytes);
    if (!this.understood && this.head.length < HEAD_CHARS) this.head += text;
    if (this.refusedWith) {
      if (this.head.length >= HEAD_CHARS) this.refuse(this.refusedWith);
    } else if (this.size > MAX_REPLY_BYTES) this.reply.fail('oversized', 'the reply is past the limit of 256 MiB');
    else if (this.framer) this.framer.feed(text);
    else this.begin(text.trimStart());
    if (this.reply.over) this.conclude(at);
  }

  end(at: number): void {
    const { reply } = this;
    if (reply.over) return;
    if (this.refusedWith) this.refuse(this.refusedWith);
    this.ending = true;
    this.framer?.end();
    if (!reply.over && !reply.finishReason) {
      if (!this.framer) reply.fail('empty', 'the reply had no body');
      else if (!this.understood) reply.fail('malformed', `the reply is not in the API's format: ${this.head}`);
      // A reply that was not streamed is whole once its JSON is.
      else if (!this.head.trimStart().startsWith('{') || (this.streaming && this.dialect.framing === 'lines')) {
        reply.fail('cut', 'the stream ended before the server had finished');
      }
    }
    this.conclude(at);
  }

  broke(kind: FailureKind, message: string, at: number): void {
    if (this.reply.over) return;
    if (this.refusedWith) this.refuse(this.refusedWith);
    else this.reply.fail(kind, message);
    this.conclude(at);
  }

  frame(text: string): void {
    const { reply, mould } = this;
    if (reply.over) return;
    const output = mould && textIn(mould, text);
    if (output) reply.output(mould.kind, output);
    else if (text.length < 10 && text.trim() === '[DONE]') reply.close();
    else this.parse(text);
    reply.endFrame(this.at);
  }

  private parse(text: string): void {
    const { reply } = this;
    try {
      this.dialect.read(JSON.parse(text), reply);
    } catch {
      if (this.ending && this.understood) reply.fail('cut', 'the stream ended inside a frame');
      else reply.fail('malformed', `the reply is not in the API's format: ${text}`);
    }
    this.understood = true;
    if (reply.gapsUs.length < this.remouldAt) return;
    this.mould = mouldOf(this.dialect, text) ?? this.mould;
    this.remouldAt = 2 * reply.gapsUs.length;
  }

  error(text: string): void {
    if (!this.reply.over) this.reply.error(wordsIn(text).trim());
  }

  oversized(): void {
    if (!this.reply.over) this.reply.fail('oversized', 'a frame of the reply is past the limit of 16 MiB');
  }

  private begin(text: string): void {
    if (!text) return;
    this.framer = framerFor(text.charAt(0), this.dialect, this.streaming, this);
    this.framer.feed(text);
  }

  private refuse(status: number): void {
    this.reply.fail('http', wordsIn(this.head.slice(0, HEAD_CHARS)).trim() || (STATUS_CODES[status] ?? ''), status);
  }

  private conclude(at: number): void {
    const { reply } = this;
    reply.endedAt = at;
    reply.close();
    if (reply.failure || reply.gapsUs.length > 0) return;
    if (reply.finishReason)
      reply.fail('empty', `the reply ended with no output, for the reason "${reply.finishReason}"`);
    else if (this.head.trimStart().startsWith('{'))
      reply.fail('empty', `the reply has no output: ${wordsIn(this.head)}`);
    else reply.fail('empty', 'the reply ended with no output');
  }
}
