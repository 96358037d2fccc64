import { expect, test } from 'vitest';
import { folderStore } from '../../store/folder.js';
import { storeLock } from '../../store/lock.js';
import { tempDir } from '../support/files.js';

const MINUTE = 60_000;
function locks() {
  const store = folderStore(tempDir());
  return (campaign, epoch = 1) => storeLock(store, 'http://server', { campaign, epoch, lane: 'x' });
}

test('of racing campaigns one holds a URL, and the others are told which', async () => {
  const lock = locks();
  const names = [...'abcdefgh'];
  const inTheWay = await Promise.all(names.map((name) => lock(name).take(MINUTE)));
  const winner = names[inTheWay.indexOf(undefined)];
  expect(inTheWay.filter(Boolean)).toEqual(Array(7).fill(winner));
  await lock(winner).renew(0);
  expect(await lock('late').take(MINUTE)).toBeUndefined();
});

test('a lapsed holder or an earlier epoch is evicted, and learns of it', async () => {
  const lock = locks();
  await lock('a').take(-1);
  expect(await lock('b').take(MINUTE)).toBeUndefined();
  expect(await lock('a').renew(MINUTE)).toBe(false);
  expect(await lock('b', 2).take(MINUTE)).toBeUndefined();
  expect(await lock('b', 1).take(MINUTE)).toBe('b');
});
