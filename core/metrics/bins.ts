const BINS = 4096;
const MIDDLE = BINS / 2;

/** Tokens over time, before the window is known: bins around the first request, which widen to fit the rest. */
export class TokenBins {
  private bins = new Float64Array(BINS);
  private widthMs = 0.125;
  private centreMs: number | undefined;

  /** Shares `tokens` equally among a request's chunks. */
  add(sentMs: number, gapsUs: number[], lastMs: number, tokens: number): void {
    this.centreMs ??= sentMs;
    const startMs = sentMs - this.centreMs;
    this.fit(Math.max(-startMs, startMs + lastMs));
    const { bins } = this;
    const each = tokens / gapsUs.length;
    const binsPerUs = 1 / (1000 * this.widthMs);
    let position = MIDDLE + startMs / this.widthMs;
    for (let at = 0; at < gapsUs.length; at++) {
      position += (gapsUs[at] as number) * binsPerUs;
      (bins[position | 0] as number) += each;
    }
  }

  private fit(reachMs: number): void {
    const factor = 2 ** Math.ceil(Math.log2(Math.max(1, reachMs / this.widthMs / (MIDDLE - 1))));
    if (!(factor > 1)) return;
    const wider = new Float64Array(BINS);
    this.bins.forEach((tokens, bin) => {
      if (tokens) (wider[MIDDLE + Math.floor((bin - MIDDLE) / factor)] as number) += tokens;
    });
    this.bins = wider;
    this.widthMs *= factor;
  }

  /** The tokens in each of `count` buckets, which are wider than a bin. A bin across an edge is split. */
  buckets(fromMs: number, bucketMs: number, count: number): number[] {
    const buckets = new Array<number>(count).fill(0);
    const span = this.widthMs / bucketMs;
    const credit = (bucket: number, tokens: number): void => {
      (buckets[Math.min(count - 1, Math.max(0, bucket))] as number) += tokens;
    };
    for (let bin = 0; bin < BINS; bin++) {
      const tokens = this.bins[bin];
      if (!tokens) continue;
      const start = ((this.centreMs ?? 0) + (bin - MIDDLE) * this.widthMs - fromMs) / bucketMs;
      const bucket = Math.floor(start);
      const inside = Math.min(1, (bucket + 1 - start) / span);
      credit(bucket, tokens * inside);
      credit(bucket + 1, tokens * (1 - inside));
    }
    return buckets;
  }
}
