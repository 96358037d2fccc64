import { Agent, type Dispatcher, ProxyAgent, request } from 'undici';
import { z } from 'zod';
import { pathOn, routeTo } from '../../activities/load/wire/route.js';
import { redact } from '../../core/secrets.js';
import { examine, type Finding, ok, PATIENCE_MS, problem, type Verdict } from './finding.js';

const REPLY_LIMIT_BYTES = 2 ** 24;
const NAMES_SHOWN = 5;
const UNREACHABLE = 'Check the address, HTTPS_PROXY and NO_PROXY; to trust a private CA, set NODE_EXTRA_CA_CERTS.';

const modelsSchema = z.object({ data: z.array(z.object({ id: z.string() })) });

function refused(status: number, hasKey: boolean): Verdict {
  const detail = `/v1/models answered ${status}.`;
  if (status === 401 || status === 403) {
    return problem(detail, hasKey ? 'Check the key.' : 'Name the variable that holds its key with --api-key-env.');
  }
  if (status >= 500) return problem(detail, 'Wait until it has loaded its model, or read its log.');
  return problem(detail, "Give the server's base URL, with or without /v1.");
}

function listed(reply: unknown): Verdict {
  const names = modelsSchema.safeParse(reply).data?.data.map(({ id }) => id.slice(0, 100));
  if (!names) return problem('/v1/models is no list of models.', "Give the server's base URL, with or without /v1.");
  if (names.length === 0) return problem('It lists no model.', 'Load a model, or wait until its workers are up.');
  const more = names.length > NAMES_SHOWN ? ` and ${names.length - NAMES_SHOWN} more` : '';
  return ok(`Serves ${names.slice(0, NAMES_SHOWN).join(', ')}${more}.`);
}

/** Asks a server for its models. It generates nothing, so a priced API charges nothing. */
export async function examineServer(url: URL, apiKey?: string): Promise<Finding> {
  let dispatcher: Dispatcher | undefined;
  const finding = await examine('server', UNREACHABLE, async () => {
    // The load's own route, so that the two agree on every URL and proxy. This dialect sends the key both ways.
    const route = routeTo({ url: url.href, api: 'anthropic', model: '', apiKey, headers: {}, secrets: [] });
    const { origin, proxy, headers } = route;
    const limit = { maxResponseSize: REPLY_LIMIT_BYTES };
    dispatcher = proxy ? new ProxyAgent({ ...limit, uri: proxy.origin, headers: proxy.headers }) : new Agent(limit);
    const { statusCode, body } = await request(origin + pathOn(route, '/v1/models'), {
      dispatcher,
      headers,
      signal: AbortSignal.timeout(PATIENCE_MS),
    });
    if (statusCode === 200) return listed(await body.json().catch(() => undefined));
    await body.dump();
    return refused(statusCode, Boolean(apiKey));
  });
  await dispatcher?.destroy();
  return { ...finding, detail: redact(`${url.origin}: ${finding.detail}`, apiKey ? [apiKey] : []) };
}
