import { PermanentError } from './errors.js';
import type { Deployment, Setting } from './grid/deployment.js';

export type Environment = Readonly<Record<string, string | undefined>>;

export function readSecret(name: string, environment: Environment): string {
  const value = environment[name];
  if (!value) throw new PermanentError(`The environment variable ${name} is not set. Set it and resume.`);
  return value;
}

export function resolveSettings(settings: Record<string, Setting>, environment: Environment): Record<string, string> {
  return Object.fromEntries(
    Object.entries(settings).map(([key, value]) => [
      key,
      typeof value === 'string' ? value : readSecret(value.env, environment),
    ]),
  );
}

/** The environment variables that a deployment cannot run without. */
export function secretNames({ apiKeyEnv, headers, env }: Deployment): string[] {
  const named = [...Object.values(headers), ...Object.values(env)].flatMap((value) =>
    typeof value === 'string' ? [] : [value.env],
  );
  return [...new Set(apiKeyEnv ? [apiKeyEnv, ...named] : named)];
}

/** Every secret value that a deployment's server could echo into a reply or a log. */
export function secretValues(deployment: Deployment, environment: Environment): string[] {
  return [...secretNames(deployment), 'HF_TOKEN'].flatMap((name) => environment[name] || []);
}

/** Removes secrets from text, also in the forms that JSON, URLs and `Bearer` headers give them. */
export function redact(text: string, secrets: readonly string[]): string {
  const forms = secrets
    .flatMap((secret) => [secret, secret.replace(/^(Bearer|Basic|Token)\s+/i, '')])
    .flatMap((secret) => [secret, JSON.stringify(secret).slice(1, -1), encodeURIComponent(secret)])
    .filter(Boolean)
    .sort((a, b) => b.length - a.length);
  return forms.reduce((clean, form) => clean.replaceAll(form, '[redacted]'), text);
}
