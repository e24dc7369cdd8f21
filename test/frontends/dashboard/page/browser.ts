import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { type Browser, chromium } from 'playwright-core';
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest';
import { eventually } from '../support.js';

const executablePath =
  process.env.CHROMIUM_PATH ??
  (process.env.PATH ?? '')
    .split(delimiter)
    .flatMap((folder) => ['chromium', 'chromium-browser', 'google-chrome'].map((name) => join(folder, name)))
    .find(existsSync);

/** One browser for a suite. Gives the function that opens a page, which must raise no error of its own. */
export function useBrowser() {
  let browser: Browser;
  beforeAll(async () => {
    browser = await chromium.launch({ executablePath, args: ['--disable-gpu', '--disable-quic'] });
  });
  afterAll(() => browser?.close());

  return async (link: string, width = 1440) => {
    const page = await browser.newPage({ viewport: { width, height: 800 }, colorScheme: 'light' });
    page.setDefaultTimeout(60_000);
    const errors: string[] = [];
    const requests: string[] = [];
    page.on('pageerror', (error) => errors.push(error.message));
    page.on('console', (message) => /Content Security|Trusted/i.test(message.text()) && errors.push(message.text()));
    page.on('request', (request) => requests.push(request.url()));
    onTestFinished(async () => {
      await page.close();
      expect(errors).toEqual([]);
    });
    await page.goto(link);

    const rows = page.getByRole('treeitem');
    return {
      page,
      rows,
      requests,
      dialog: page.getByRole('dialog'),
      box: page.getByRole('textbox', { name: 'Message' }),
      focused: () => page.evaluate(() => document.activeElement.id),
      detail: page.getByRole('complementary'),
      row: (label: string) => rows.filter({ has: page.getByText(label, { exact: true }) }),
      press: (name: string | RegExp) => page.getByRole('button', { name, exact: true }).click(),
      /** Waits until the list shows just these, each as its label and its status. */
      shows: (...lines: string[]) =>
        eventually(() =>
          rows.evaluateAll((all) =>
            all.map((row) => ['bdi', '.status'].map((part) => row.querySelector(part).textContent).join(' ')),
          ),
        ).toEqual(lines),
    };
  };
}
