import { expect, test } from 'vitest';
import { withSharedShapes } from '../../scripts/shared-shapes.js';

test('the build rewrites each object that starts with a spread and adds to it, and nothing else', () => {
  expect(withSharedShapes('f({...a, b: {...c, ...d}})')).toBe('f({...null, ...a, b: {...null, ...c, ...d}})');
  const others = '#!/usr/bin/env node\nconst {...rest} = {...a}; f("{...a, b}", [...a, b], {b, ...a}, {});';
  expect(withSharedShapes(others)).toBe(others);
});
