import type { Command } from 'commander';
import { program } from '../../cli/program.ts';
import { commands } from '../../functions/controller/commands/table.ts';
import { helpReply } from '../../functions/report/replies.ts';
import { code, page, sentence, table } from './markdown.ts';

export function commentCommandsPage(): string {
  return page('functions/controller/commands/', 'Comment commands', [helpReply(commands)]);
}

export function cliPage(): string {
  return page('cli/program.ts', 'The CLI', [
    '[Scripting the CLI](scripting.md) has the exit statuses and the JSON.',
    ...program.commands.flatMap((command) => sections(command, 'lockstep')),
  ]);
}

function sections(command: Command, parent: string): string[] {
  const name = `${parent} ${command.name()}`;
  if (command.commands.length > 0) return command.commands.flatMap((child) => sections(child, name));
  const rows = [
    ...command.registeredArguments.map((argument) => {
      const term = argument.name() + (argument.variadic ? '...' : '');
      return [code(argument.required ? `<${term}>` : `[${term}]`), meaningOf(argument)];
    }),
    ...command.options.map((option) => [
      code(option.flags),
      `${option.mandatory ? 'Required. ' : ''}${meaningOf(option)}`,
    ]),
  ];
  return [`## ${name}`, sentence(command.description()), table(['Argument or flag', 'Meaning'], rows)];
}

function meaningOf({ description, defaultValue }: { description: string; defaultValue?: unknown }): string {
  // The default of --deployment comes from the environment, which must not get into the page.
  const isFixed = typeof defaultValue === 'string' && !description.includes('LOCKSTEP_');
  return sentence(description) + (isFixed ? ` By default, ${code(defaultValue)}.` : '');
}
