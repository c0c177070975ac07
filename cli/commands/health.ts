import { buffer } from 'node:stream/consumers';
import { InputError } from '../../functions/model/errors.ts';
import { nameOf } from '../../functions/model/object.ts';
import { jsonText } from '../../functions/report/json.ts';
import { harmless } from '../../functions/report/text.ts';
import { checkObjects, type ObjectHealth } from '../../functions/stacks/health.ts';
import { type FolderOptions, openFolder } from '../../functions/wiring/local.ts';
import { readNamedFile } from '../named-files.ts';
import { type Output, print, progressLog } from '../terminal.ts';

export async function health(folder: string, options: FolderOptions & Output & { file: string }): Promise<number> {
  const { workspace, chosen } = await openFolder(folder, options, progressLog);
  const [stack, another] = chosen;
  if (!stack || another) throw new InputError('Each stack has its own rules. Name one stack with --stack.');
  const { file } = options;
  const input =
    file === '-'
      ? { file: 'standard input', bytes: await buffer(process.stdin) }
      : { file, bytes: await readNamedFile(file, '--file') };
  const objects = await checkObjects(workspace, stack, input);
  print(options.json ? jsonText({ objects }) : objects.map(describe).join('\n') || 'The file holds no object.');
  return 0;
}

function describe({ health, reason, ...id }: ObjectHealth): string {
  return harmless(
    `${health.padEnd(11)}  ${nameOf({ ...id, group: '' })}${reason && `: ${reason.replace(/\s+/g, ' ')}`}`,
  );
}
