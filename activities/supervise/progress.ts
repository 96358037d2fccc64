import { type LaneProgress, laneProgressSchema } from '../../core/formats/control.js';
import { controlKeys } from '../../store/control.js';
import { readJson, toJson } from '../../store/documents.js';
import { laneOf, type Run } from '../run.js';

const KEPT_EVENTS = 40;

export interface ProgressChange extends Partial<Omit<LaneProgress, 'events' | 'measured' | 'measuredMs'>> {
  /** A line for whoever watches. */
  event?: string;
  /** The time of a trial that was just stored. */
  trialMs?: number;
}

function changed(last: LaneProgress, { event, trialMs, ...change }: ProgressChange): LaneProgress {
  const n = (last.events.at(-1)?.n ?? 0) + 1;
  return {
    ...last,
    ...(change.stage ? { detail: undefined, fraction: undefined } : {}),
    ...change,
    measured: last.measured + (trialMs === undefined ? 0 : 1),
    measuredMs: last.measuredMs + (trialMs ?? 0),
    events:
      event && event !== last.events.at(-1)?.text
        ? [...last.events, { n, text: event }].slice(-KEPT_EVENTS)
        : last.events,
  };
}

const writing = new Map<string, { changes: ProgressChange[]; done: Promise<void> }>();

/** Tells watchers how a lane is doing. Never rejects, and need not be awaited: no work depends on it. */
export function showProgress(run: Run, lane: string, change: ProgressChange): Promise<void> {
  const key = controlKeys.lane(run.epoch, lane);
  const place = run.control.locate(key);
  const queued = writing.get(place);
  if (queued) {
    queued.changes.push(change);
    return queued.done;
  }
  const changes = [change];
  const write = async (): Promise<void> => {
    const total = laneOf(run, { lane }).trials;
    const first = { formatVersion: 1, lane, stage: 'plan', done: 0, total, measured: 0, measuredMs: 0 } as const;
    let progress = (await readJson(run.control, key, laneProgressSchema)) ?? { ...first, events: [] };
    while (changes.length > 0) {
      progress = changes.splice(0).reduce(changed, progress);
      await run.control.put(key, toJson(progress));
    }
    writing.delete(place);
  };
  const done = write().catch(() => void writing.delete(place));
  writing.set(place, { changes, done });
  return done;
}
