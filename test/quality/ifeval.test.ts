import { expect, test } from 'vitest';
import { instructionIds } from '../../core/quality/ifeval/instructions.js';
import { mark } from './support.js';

const [atLeast, below] = ['at least', 'less than'];

// biome-ignore format: an instruction, an answer that follows it, and one that does not
const cases = [
  ['keywords:existence', { keywords: ['cat', 'C++'] }, 'CATS like c++', 'cats like c'],
  ['keywords:frequency', { keyword: 'cat', frequency: 2, relation: atLeast }, 'Cat concatenates', 'a cat'],
  ['keywords:forbidden_words', { forbidden_words: ['caf'] }, 'a café', 'a CAF!'],
  ['keywords:letter_frequency', { letter: '#', let_frequency: 2, let_relation: below }, '#a', '#a #b'],
  ['language:response_language', { language: 'de' }, 'Das Wetter ist heute sehr schön.', 'The weather is fine today.'],
  ['language:response_language', { language: 'sw' }, 'Watoto wanacheza mpira katika uwanja wa shule kila siku.', 'The children play in the school yard every day.'],
  ['length_constraints:number_sentences', { num_sentences: 3, relation: below }, 'Dr. Lee paid $2.50. Why?', 'One. Two! "Three."'],
  ['length_constraints:number_paragraphs', { num_paragraphs: 2 }, 'a\n***\nb\n***', 'a\n***\n***\nb'],
  ['length_constraints:number_words', { num_words: 3, relation: below }, 'naïve café', "it's me"],
  ['length_constraints:nth_paragraph_first_word', { num_paragraphs: 2, nth_paragraph: 2, first_word: 'so' }, 'a\n\n"So, b', 'a\n\nSoon b'],
  ['detectable_content:number_placeholders', { num_placeholders: 2 }, '[a] [b]', '[a [b]]'],
  ['detectable_content:postscript', { postscript_marker: 'P.S.' }, 'a\np. s. b', 'a\nPS b'],
  ['detectable_format:number_bullet_lists', { num_bullets: 2 }, '**Title**\n* a\n  - b', '* a\n* b\n* c'],
  ['detectable_format:constrained_response', {}, 'Well. My answer is maybe.', 'My answer is perhaps.'],
  ['detectable_format:number_highlighted_sections', { num_highlights: 2 }, '*a* **b**', '*a* * *'],
  ['detectable_format:multiple_sections', { section_spliter: 'Day', num_sections: 2 }, 'Day 1 a Day2 b', 'Day 1 a day 2'],
  ['detectable_format:json_format', {}, '```JSON\n{"a": 1}\n```', '{a: 1}'],
  ['detectable_format:title', {}, '<<A>> b', '<< >> b'],
  ['combination:two_responses', {}, 'a\n******\nb', 'a\n******\na'],
  ['combination:repeat_prompt', { prompt_to_repeat: 'Say hi.' }, ' say HI. Hi', 'Hi. Say hi.'],
  ['startend:end_checker', { end_phrase: 'Bye.' }, '"a bye."', 'Bye. a'],
  ['startend:quotation', {}, '"a\nb" ', '"'],
  ['change_case:capital_word_frequency', { capital_frequency: 2, capital_relation: atLeast }, 'NO, I said', 'WELL-KNOWN 12 Facts'],
  ['change_case:english_capital', {}, 'THE WEATHER IS FINE TODAY.', 'DAS WETTER IST HEUTE SEHR SCHÖN.'],
  ['change_case:english_lowercase', {}, 'the weather is fine today.', 'The weather is fine today.'],
  ['punctuation:no_comma', {}, 'a b', 'a, b'],
];

const followed = async (id, args, answer) => (await mark('ifeval', { instructions: [{ id, args }] }, answer)).followed;

test.each(cases)('%s %j', async (id, args, good, bad) => {
  expect((await followed(id, args, good)).strict).toEqual([true]);
  expect((await followed(id, args, bad)).strict).toEqual([false]);
  expect(await followed(id, args, ' ')).toEqual({ strict: [false], loose: [false] });
});

test('the cases cover all 25 instruction types', () => {
  expect([...new Set(cases.map(([id]) => id))]).toEqual(instructionIds);
  expect(instructionIds).toHaveLength(25);
});

test('the loose reading forgives an opening line and asterisks, and decides only when asked to', async () => {
  const item = { instructions: [{ id: 'startend:quotation', args: {} }] };
  const answer = 'Sure:\n**"Hello"**';
  expect(await mark('ifeval', item, answer)).toMatchObject({ fault: 'wrong', note: 'breaks startend:quotation' });
  expect(await mark({ kind: 'ifeval', mode: 'loose' }, item, answer)).toEqual({
    followed: { strict: [false], loose: [true] },
  });
});
