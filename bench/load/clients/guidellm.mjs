import { join } from 'node:path';
import { ensurePeer, ensureTokenizer } from '../setup.mjs';
import { flags, json, pythonEnv, serialIn } from './output.mjs';

export async function guidellm() {
  const { program, version } = await ensurePeer('guidellm');
  const tokenizer = await ensureTokenizer();
  return {
    version,
    start: ({ url, model, streams, rate, requests, isl, osl }, dir) => ({
      command: [
        program,
        'run',
        ...flags({
          backend: `kind=openai_http,target=${url},model=${model},request_format=/v1/chat/completions`,
          profile: rate ? `kind=constant,rate=${rate}` : `kind=concurrent,streams=${streams}`,
          constraint: `kind=max_requests,count=${requests}`,
          tokenizer: JSON.stringify({ kind: 'huggingface_auto', model: tokenizer }),
          data: `kind=synthetic_text,prompt_tokens=${isl},output_tokens=${osl}`,
          'data-loader': `kind=pytorch,samples=${requests}`,
          output: JSON.stringify({ kind: 'json', path: join(dir, 'benchmarks.json') }),
          'disable-console': true,
        }),
      ],
      env: { ...pythonEnv, GUIDELLM__MAX_WORKER_PROCESSES: '1' },
    }),
    // Its inter-token latency is our TPOT; what it calls TPOT includes the first token.
    read: (dir) =>
      json(join(dir, 'benchmarks.json')).benchmarks[0].requests.successful.map((request) => ({
        serial: serialIn(request.output),
        ttftMs: request.time_to_first_token_ms,
        tpotMs: request.inter_token_latency_ms,
        osl: request.output_tokens,
      })),
  };
}
