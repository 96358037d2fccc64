/** Calls `work` every so often, never twice at once, ignoring its failures. The function returned ends that. */
export function repeat(everyMs: number, work: () => Promise<unknown>): () => Promise<void> {
  let busy: Promise<unknown> | undefined;
  const rest = (): void => {
    busy = undefined;
  };
  const timer = setInterval(() => {
    busy ??= work().then(rest, rest);
  }, everyMs);
  return async () => {
    clearInterval(timer);
    await busy;
  };
}
