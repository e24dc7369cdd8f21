import type { AnyNode, Program } from 'acorn';
import * as z from 'zod';
import { invalid } from '../../../contract/errors.js';
import { parse } from '../../../contract/parse.js';
import { type Script, THROWING } from '../../../contract/script.js';
import { messageOf } from '../../../util/errors.js';
import { load } from '../../../util/files/paths.js';

const MAX_SCRIPT_CHARS = 2 ** 20;
const START = "export const meta = { name: '…', description: '…' }";

const someText = z.string('Expected some text').trim().min(1, 'Expected some text');
const metaSchema = z.object({ meta: z.object({ name: someText, description: someText }) });

const REFUSED: Partial<Record<AnyNode['type'], string>> = {
  ImportDeclaration: 'import',
  ImportExpression: 'import',
  ExportNamedDeclaration: 'export anything but meta',
  ExportDefaultDeclaration: 'export anything but meta',
  ExportAllDeclaration: 'export anything but meta',
  WithStatement: 'use with',
};

/** Reads a script without running any of it, or throws a `SubagentError` that names the line. */
export function parseScript(text: string): Pick<Script, 'name' | 'body'> {
  if (text.length > MAX_SCRIPT_CHARS) throw invalid(`A script may have ${MAX_SCRIPT_CHARS} characters at most.`);
  const [first, ...statements] = programOf(text).body;
  const declared = first?.type === 'ExportNamedDeclaration' && first.declaration;
  const [variable, other] = declared && declared.type === 'VariableDeclaration' ? declared.declarations : [];
  if (!first || other || !variable?.init || variable.id.type !== 'Identifier' || variable.id.name !== 'meta')
    throw invalid(`A script must begin with: ${START}`);
  const { name } = parse(metaSchema, { meta: literalOf(variable.init) }).meta;

  const insertions: [at: number, text: string][] = [];
  for (const node of nodesIn(statements)) {
    if (REFUSED[node.type]) throw invalid(`Line ${lineOf(node)}: A script cannot ${REFUSED[node.type]}.`);
    // What is thrown may be no Error, and then has no stack to tell its line.
    if (node.type === 'ThrowStatement')
      insertions.push([node.argument.start, ` ${THROWING}(${lineOf(node)}, (`], [node.argument.end, '))']);
  }
  let body = '\n'.repeat((first.loc?.end.line ?? 1) - 1);
  let from = first.end;
  for (const [at, inserted] of insertions.sort(([a], [b]) => a - b)) {
    body += text.slice(from, at) + inserted;
    from = at;
  }
  return { name, body: body + text.slice(from) };
}

function programOf(text: string): Program {
  const acorn = load('acorn') as typeof import('acorn');
  try {
    return acorn.parse(text, {
      ecmaVersion: 'latest',
      locations: true,
      allowReturnOutsideFunction: true,
      allowAwaitOutsideFunction: true,
      allowImportExportEverywhere: true,
    });
  } catch (error) {
    const { line = 1 } = (error as { loc?: { line: number } }).loc ?? {};
    throw invalid(`Line ${line}: ${messageOf(error).replace(/ \(\d+:\d+\)$/, '')}. A script is plain JavaScript.`);
  }
}

const lineOf = (node: AnyNode): number => node.loc?.start.line ?? 1;

function* nodesIn(statements: AnyNode[]): Generator<AnyNode> {
  // Not recursive, since a long chain such as a + b + c is a deep tree.
  const left: unknown[] = [...statements];
  for (const node of left as AnyNode[]) {
    yield node;
    for (const part of Object.values(node).flat()) if (typeof part?.type === 'string') left.push(part);
  }
}

function literalOf(node: AnyNode): unknown {
  if (node.type === 'Literal') return node.value;
  if (node.type === 'TemplateLiteral' && node.expressions.length === 0) return node.quasis[0]?.value.cooked;
  if (node.type === 'UnaryExpression' && node.operator === '-') return -Number(literalOf(node.argument));
  if (node.type === 'ArrayExpression') return node.elements.map((each) => each && literalOf(each));
  if (node.type === 'ObjectExpression')
    return Object.fromEntries(node.properties.map(literalOf) as [string, unknown][]);
  if (node.type === 'Property' && !node.computed)
    return [node.key.type === 'Identifier' ? node.key.name : literalOf(node.key), literalOf(node.value)];
  throw invalid(`Line ${lineOf(node)}: meta may hold only plain values, with nothing to work out.`);
}
