import { format } from '@cfworker/json-schema';
import { isPattern } from './patterns.js';

type Test = (text: string) => boolean;

const DURATION = /^P(?=.)(\d+W|(\d+Y)?(\d+M)?(\d+D)?(T(?=\d)(\d+H)?(\d+M)?(\d+(\.\d+)?S)?)?)$/;
const BASE64 = /^([a-z\d+/]{4})*([a-z\d+/]{2}==|[a-z\d+/]{3}=)?$/i;

const withFullOffset = (text: string): string =>
  text.replace(/(?<=:[\d.]+)([+-]\d\d)(\d\d)?$/, (_, hours, minutes = '00') => `${hours}:${minutes}`);

/** The `iso-` formats may leave the offset out. */
const withAnyOffset = (text: string): string => withFullOffset(text).replace(/(?<![+-]\d\d):\d\d(\.\d+)?$/, '$&Z');

const after =
  (tidy: (text: string) => string, test: Test | undefined): Test =>
  (text) =>
    test?.(tidy(text)) ?? true;

/** The library keeps to the letter of the RFCs. These take the other usual spellings too, such as `PT1H5S`. */
export const WIDER_FORMATS: Record<string, Test> = {
  'date-time': after(withFullOffset, format['date-time']),
  time: after(withFullOffset, format.time),
  'iso-date-time': after(withAnyOffset, format['date-time']),
  'iso-time': after(withAnyOffset, format.time),
  hostname: after((text) => text.replace(/\.$/, ''), format.hostname),
  uuid: after((text) => text.replace(/^urn:uuid:/i, ''), format.uuid),
  duration: (text) => DURATION.test(text),
  byte: (text) => BASE64.test(text.replace(/\r?\n/g, '')),
  regex: isPattern,
};
