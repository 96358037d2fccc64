import { type Ask, forcing, type Heard, type Json } from './dialect.js';

/** What the bodies of chat and completions requests have in common. */
export function openAiBody(ask: Ask): Record<string, unknown> {
  const { model, streaming, fields } = ask;
  return {
    model,
    stream: streaming,
    ...(streaming && fields.includes('stream_options') && { stream_options: { include_usage: true } }),
    [fields.includes('max_completion_tokens') ? 'max_completion_tokens' : 'max_tokens']: ask.maxTokens,
    ...forcing(ask),
    ...ask.sampling,
  };
}

/** Everything in a chat or completions frame but its output. */
export function readEnvelope(frame: Json, heard: Heard): void {
  const { timings } = frame;
  const choice = frame.choices?.[0];
  const usage = frame.usage ?? choice?.usage ?? frame.x_groq?.usage;
  if (frame.provider) heard.provider(frame.provider);
  if (timings) {
    const cached = timings.cache_n;
    heard.usage({ input: timings.prompt_n + (cached ?? 0), output: timings.predicted_n, cached });
  }
  if (usage) {
    heard.usage({
      input: usage.prompt_tokens,
      output: usage.completion_tokens,
      reasoning: usage.completion_tokens_details?.reasoning_tokens ?? usage.reasoning_tokens,
      cached: usage.prompt_tokens_details?.cached_tokens ?? usage.prompt_cache_hit_tokens,
      cost: usage.cost,
    });
  }
  const error = frame.error || choice?.error || (frame.object === 'error' && frame);
  if (error) heard.error(error);
  else if (choice?.finish_reason) heard.finish(choice.finish_reason);
}
