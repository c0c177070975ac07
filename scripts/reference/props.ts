import { readFileSync } from 'node:fs';
import { parseSync, type TsType, type TsTypeElement } from '@swc/core';
import { code, page, sentence, table } from './markdown.ts';

const source = readFileSync(new URL('../../infra/props.ts', import.meta.url));

/** The parser counts bytes, from 1. */
const textOf = (start: number, end: number) => source.subarray(start - 1, end - 1).toString();

export function propsPage(): string {
  const interfaces = parseSync(source.toString(), { syntax: 'typescript' })
    .body.map((item) => (item.type === 'ExportDeclaration' ? item.declaration : item))
    .filter((item) => item.type === 'TsInterfaceDeclaration');
  return page('infra/props.ts', "The construct's props", [
    'A mistake fails the synth, with a message that names the prop. [The configuration file of `lockstep serve`](../guides/serve.md) has most of the same keys.',
    ...interfaces.flatMap(({ id, extends: parents, body }) => [
      `## ${id.value}`,
      ...parents.map(({ span }) => `It also has those of ${code(textOf(span.start, span.end))}.`),
      table(['Prop', 'Type', 'Default', 'Meaning'], rowsOf(body.body, '')),
    ]),
  ]);
}

function rowsOf(members: TsTypeElement[], prefix: string): string[][] {
  return members.flatMap((member) => {
    if (member.type !== 'TsPropertySignature' || member.key.type !== 'Identifier' || !member.typeAnnotation) return [];
    const type = member.typeAnnotation.typeAnnotation;
    const name = prefix + member.key.value;
    const [, comment = ''] = /\/\*\*((?:(?!\/\*\*)[\s\S])*?)\*\/\s*$/.exec(textOf(1, member.span.start)) ?? [];
    const [meaning = '', fallback = ''] = comment
      .replace(/\s*\n\s*\*?/g, ' ')
      .replace(/ +/g, ' ')
      .split('@default');
    const inner = membersOf(type);
    const written = textOf(type.span.start, type.span.end)
      .replace(/readonly |\n\s*(?=\))|(?<=\()\s*\| /gi, '')
      .replace(/\s+/g, ' ');
    const shown = inner ? (type.type === 'TsTypeLiteral' ? 'object' : 'list of objects') : code(written);
    return [
      [code(name), shown, member.optional ? fallback.trim() : 'Required', sentence(meaning.trim())],
      ...rowsOf(inner ?? [], `${name}.`),
    ];
  });
}

function membersOf(type: TsType): TsTypeElement[] | undefined {
  if (type.type === 'TsTypeOperator') return membersOf(type.typeAnnotation);
  if (type.type === 'TsArrayType') return membersOf(type.elemType);
  return type.type === 'TsTypeLiteral' ? type.members : undefined;
}
