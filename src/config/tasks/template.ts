import { invalid } from '../../contract/errors.js';
import type { Json } from '../../contract/message.js';
import { unknownName } from '../../contract/parse.js';
import type { Task } from '../../contract/request.js';
import { asText } from '../../util/answers.js';
import { isObject } from '../../util/objects.js';
import { plain } from '../text.js';

/** `{}` or `{{field}}`. A backslash before one keeps it as text. */
const PLACEHOLDER = /(\\?)(?:\{\{\s*([^{}\s](?:[^{}\n]*[^{}\s])?)\s*\}\}|\{\})/g;
const SAFEGUARDS = ['budget', 'toolFilter', 'sandbox', 'network', 'isolation', 'check', 'protect'];
const LABEL_CHARS = 80;
/** A path is not cut, since it is its end that tells it from others. */
const PATH = /^(?=.*[\\/])\S{1,400}$/;

/** Makes tasks from lines or rows. Those are only data: of their fields, none but `label` is a setting. */
export class Template {
  readonly fields: string[];
  readonly hasPlaceholder: boolean;

  constructor(private readonly text: string) {
    const placeholders = [...text.matchAll(PLACEHOLDER)].filter(([, escaped]) => !escaped);
    this.fields = [...new Set(placeholders.flatMap(([, , field]) => field ?? []))];
    this.hasPlaceholder = placeholders.length > 0;
  }

  task(input: Json): Task {
    const lost =
      isObject(input) && 'prompt' in input && SAFEGUARDS.find((key) => key in input && !this.fields.includes(key));
    if (lost)
      throw invalid(
        `With --prompt each item is only data, so this task's ${lost} would not apply. Drop one of the two.`,
      );
    const prompt = this.fill(input);
    if (prompt.trim() === '') {
      const cause =
        this.fields.length > 0 ? `has nothing in ${this.fields.map((name) => `{{${name}}}`).join(' or ')}` : 'is empty';
      throw invalid(
        `This item ${cause}, so its prompt would be empty. Fill it in or remove it, or add words to the prompt.`,
      );
    }
    return { prompt, label: this.label(input), input };
  }

  /** `write` gives what stands for a value, whose placeholder is `at` that place in the text. */
  fill(input: Json, write: (value: string, at: number) => string = (value) => value): string {
    // One pass, so that braces in a value are never expanded.
    return this.text.replace(PLACEHOLDER, (placeholder, escaped, field, at) => {
      if (escaped) return placeholder.slice(1);
      if (field !== undefined) return write(asText(this.field(input, field)), at);
      // Beside a field it is text, as in `\boxed{}`. The whole row could give away what the template leaves out.
      return this.fields.length > 0 ? placeholder : write(asText(input), at);
    });
  }

  /** All the fields that it names are empty. */
  isBlankFor(input: Json): boolean {
    return this.fields.length > 0 && this.fields.every((name) => asText(this.field(input, name)).trim() === '');
  }

  private field(input: Json, name: string): Json {
    if (!isObject(input)) throw invalid(`{{${name}}} needs a row with fields. For a whole line, write {}.`);
    const value = lookUp(input, name);
    if (value === undefined) throw invalid(unknownName('field', name, Object.keys(input)));
    return value;
  }

  private label(input: Json): string {
    if (!isObject(input)) return asText(input);
    const own = asText(lookUp(input, 'label') ?? null);
    const values = this.fields.length > 0 ? this.fields.map((name) => this.field(input, name)) : Object.values(input);
    const first = values.map(asText).find(Boolean) ?? '';
    return own || (PATH.test(first) ? first : [...first.slice(0, 2 * LABEL_CHARS)].slice(0, LABEL_CHARS).join(''));
  }
}

/** By the exact name, then in any letter case, then as a path such as `user.name`. */
function lookUp(row: Json | undefined, name: string): Json | undefined {
  if (typeof row !== 'object' || row === null) return undefined;
  const key = Object.hasOwn(row, name) ? name : Object.keys(row).find((key) => plain(key) === plain(name));
  if (key !== undefined) return (row as Record<string, Json>)[key];
  const dot = name.indexOf('.');
  return dot < 0 ? undefined : lookUp(lookUp(row, name.slice(0, dot)), name.slice(dot + 1));
}
