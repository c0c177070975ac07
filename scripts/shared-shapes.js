import { parse } from 'acorn';
import { simple } from 'acorn-walk';

/**
 * Node 20 gives each object that is built as `{ ...some, more }` a hidden class of its own. That makes it ten times as
 * slow to build, five times as large, and slow to read. `{ ...null, ...some, more }` means the same and shares one.
 */
export function withSharedShapes(code) {
  const starts = [];
  simple(parse(code, { ecmaVersion: 'latest', sourceType: 'module' }), {
    ObjectExpression({ properties: [first, second] }) {
      if (first?.type === 'SpreadElement' && second) starts.push(first.start);
    },
  });
  starts.sort((a, b) => a - b);
  return [0, ...starts].map((start, index) => code.slice(start, starts[index])).join('...null, ');
}
