import { existsSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { delimiter, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { chromium } from 'playwright-core';
import { afterAll, expect } from 'vitest';

const executablePath = ['chromium', 'chromium-browser', 'google-chrome']
  .flatMap((name) => (process.env.PATH ?? '').split(delimiter).map((dir) => join(dir, name)))
  .find((path) => existsSync(path));

/** In CI a missing browser is a failure, never a skip. */
export const noBrowser = !executablePath && !process.env.CI;

export const PHONE = 390;
export const DESKTOP = 1440;

let launched: ReturnType<typeof chromium.launch> | undefined;
afterAll(async () => (await launched)?.close());

/** Opens a file. `trouble` gathers the page's errors and dialogs, and each request for anything but a page on disk. */
export async function openPage(file, width, options = {}) {
  if (!executablePath) throw new Error('These tests need chromium on PATH.');
  launched ??= chromium.launch({ executablePath });
  const page = await (await launched).newPage({ viewport: { width, height: 900 }, offline: true, ...options });
  const trouble = [];
  page.on('request', (request) => {
    if (!(request.isNavigationRequest() && request.url().startsWith('file:'))) trouble.push(request.url());
  });
  page.on('console', (message) => message.type() === 'error' && trouble.push(message.text()));
  page.on('pageerror', (error) => trouble.push(error.message));
  page.on('dialog', (dialog) => trouble.push(dialog.message()) && dialog.dismiss());
  await page.goto(pathToFileURL(file).href);
  return { page, trouble };
}

const axeSource = () => readFileSync(createRequire(import.meta.url).resolve('axe-core/axe.min.js'), 'utf8');

/** With every fold open: no request, no error, no sideways scroll and, unless turned off, no serious axe finding. */
export async function expectSound({ page, trouble }, { axe = true } = {}) {
  const overflow = await page.evaluate(() => {
    for (const fold of document.querySelectorAll('details')) fold.open = true;
    return document.documentElement.scrollWidth - document.documentElement.clientWidth;
  });
  expect(overflow).toBe(0);
  if (axe) {
    await page.evaluate(axeSource());
    const { violations } = await page.evaluate(() => globalThis.axe.run({ resultTypes: ['violations'] }));
    const serious = violations.filter(({ impact }) => impact === 'serious' || impact === 'critical');
    expect(serious.map(({ id, nodes }) => `${id}: ${nodes[0].html}`)).toEqual([]);
  }
  expect(trouble).toEqual([]);
}
