import { groupBy } from '../group.js';

type Settings = Record<string, unknown>;

/** The settings on which more than half agree. */
export function usualOf(all: Settings[]): Settings {
  const votes = groupBy(all.flatMap(Object.entries), (entry) => JSON.stringify(entry));
  return Object.fromEntries(
    [...votes.values()].flatMap((same) => (same.length > all.length / 2 ? same.slice(0, 1) : [])),
  );
}

/** Where `own` departs from the usual; a usual setting that it lacks is `unset`. */
export function departures(own: Settings, usual: Settings): Settings {
  const all = { ...Object.fromEntries(Object.keys(usual).map((name) => [name, 'unset'])), ...own };
  return Object.fromEntries(
    Object.entries(all).filter(([name, value]) => JSON.stringify(value) !== JSON.stringify(usual[name])),
  );
}
