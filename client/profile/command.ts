import type { Summary } from '../../core/formats/summary.js';
import type { Scenario } from '../../core/grid/scenario.js';
import { plain, print, say } from '../cli/output.js';
import { eachRecord, loadDraft, planText, type ResultOptions, runCampaign } from '../quick/campaign.js';
import { inputConfig, prepareExports, writeExports } from './exports.js';
import { profileFold } from './figures.js';
import { readLine } from './line.js';
import { profileOf, UNCAPPED_NOTE, withoutCap } from './plan.js';
import { screenTable } from './tables.js';

const remarksOn = ({ results }: Summary): string[] =>
  results.flatMap(({ failures, warnings }) => [
    ...failures.map(({ count, kind, example }) => `${count} failed (${kind}): ${example}`),
    ...warnings.map(({ code, message }) => `Warning (${code}): ${message}`),
  ]);

export async function profile(words: string[], options: ResultOptions): Promise<void> {
  const line = readLine(words);
  const asked = profileOf(line);
  const { draft, secrets, uncapped, bounds } = asked;
  // The campaign's worker inherits this environment.
  Object.assign(process.env, secrets);
  const loaded = await loadDraft(draft);
  const plan = uncapped ? withoutCap(loaded) : loaded;
  const [first] = plan.grid.scenarios as [Scenario];
  const stem = await prepareExports(line, asked, first);
  for (const note of asked.notes) say(note);
  const variables = Object.keys(secrets).join(', ');
  if (variables) say(`Keys are stored nowhere. To resume, or to run the saved plan, set ${variables}.`);

  const { summary, pkg, report } = await runCampaign(plan, (uncapped ? UNCAPPED_NOTE : '') + planText(draft), options);
  for (const remark of new Set(remarksOn(summary))) say(remark);
  if (summary.status !== 'complete') {
    const error = summary.results.find((result) => result.error)?.error ?? summary.statusNote ?? summary.answer;
    const failure = { error, id: summary.id, report };
    return print(options, failure, () => plain(`Nothing was exported. ${error}\nReport: ${report}`));
  }

  const fold = profileFold({ bounds, serverCounts: line.has('serverCounts') });
  for (const result of summary.results) {
    const scenario = plan.grid.scenarios.find(({ code }) => code === result.scenario) ?? first;
    await eachRecord(pkg, result, (record) => fold.add(record, scenario));
  }
  const { unanswered } = fold.counts;
  if (unanswered) say(`${unanswered} replies had no answer text. As in GenAI-Perf, only request throughput has them.`);
  const figures = fold.figures();
  const config = inputConfig(line, asked, first, summary.id);
  await writeExports(stem, figures, config, first.streaming);
  const places = plain(`Exports: ${stem}.json and .csv\nReport: ${report}`);
  const text = () => `\n${screenTable(figures, first.streaming)}\n\n${places}`;
  await print(options, { ...figures, input_config: config }, text);
  if (options.json) say(places);
}
