import { cliPage, commentCommandsPage } from './commands.ts';
import { keysPage } from './keys.ts';
import { propsPage } from './props.ts';

/** By their paths from the root of the repository. */
export function referencePages(): Record<string, string> {
  return {
    'docs/reference/lockstep-yaml.md': keysPage(),
    'docs/reference/cli.md': cliPage(),
    'docs/reference/commands.md': commentCommandsPage(),
    'docs/reference/props.md': propsPage(),
  };
}
