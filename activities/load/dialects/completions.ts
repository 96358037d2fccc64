import { bearer, type Dialect, listOf } from './dialect.js';
import { openAiBody, readEnvelope } from './openai.js';

export const completions: Dialect = {
  path: '/v1/completions',
  framing: 'events',
  headers: bearer,
  body: (ask) => ({ ...openAiBody(ask), prompt: ask.messages.map(({ content }) => content).join('\n') }),
  read(frame, heard) {
    for (const choice of listOf(frame.choices)) heard.output('a', choice?.text);
    readEnvelope(frame, heard);
  },
};
