/** Markup. Whatever else is put into an `html` template is escaped, so text cannot become markup by an oversight. */
export class Html {
  constructor(readonly markup: string) {}
}

type Part = string | number | Html | Part[];

function render(part: Part): string {
  if (Array.isArray(part)) return part.map(render).join('');
  return part instanceof Html ? part.markup : String(part).replace(/[&<>"']/g, (char) => `&#${char.charCodeAt(0)};`);
}

export const html = (strings: TemplateStringsArray, ...parts: Part[]): Html =>
  new Html(String.raw({ raw: strings }, ...parts.map(render)));
