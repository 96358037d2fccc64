import { eld } from 'eld/extrasmall';
import { franc } from 'franc-min';

/** IFEval asks for two languages that ELD lacks. franc knows them, but is the weaker on short texts. */
const francCodes: Record<string, string> = { sw: 'swh', ne: 'npi' };

/** ISO 639-1 codes. */
export const languages = [...Object.values(eld.info().Languages), ...Object.keys(francCodes)].sort();

/** As in IFEval, a text whose language cannot be told passes. */
export function isIn(language: string, text: string): boolean {
  const code = francCodes[language];
  return code
    ? [code, 'und'].includes(franc(text, { minLength: 1 }))
    : [language, ''].includes(eld.detect(text).language);
}
