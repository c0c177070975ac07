import wasmoon from 'wasmoon';
import type { Problem } from '../model/errors.ts';
import { isJsonObject, type Json, type JsonObject } from '../model/json.ts';
import { limits, OverLimit, withinTime } from './limits.ts';

export interface LuaScript {
  file: string;
  source: string;
}

/** `status` is empty if the script gave none. */
type LuaAnswer = { status: string; message: string } | { error: 'raised' | 'over limit'; problem: Problem };

// A script sees only what `env` lists. Argo CD's scripts are Lua 5.1, so it also has the functions that 5.4 dropped.
// Only strings come back, so that nothing of a script's making is handled outside Lua.
const runner = `
local source, obj, now = ...
local time, date = os.time, os.date
local env = {
  obj = obj, string = string, table = table, math = math, unpack = table.unpack, print = function() end,
  os = {
    time = function(fields) return fields and time(fields) or now end,
    date = function(format, at) return date(format, at or now) end,
  },
}
for name in ([[assert error getmetatable ipairs next pairs pcall rawequal rawget rawset select setmetatable tonumber
  tostring type xpcall]]):gmatch('%S+') do env[name] = _G[name] end
env._G = env
env.require = function(name) return env[name] or error('there is no module ' .. tostring(name), 2) end
table.getn = function(list) return #list end
math.pow = function(base, exponent) return base ^ exponent end

local script, mistake = load(source, '=script', 't', env)
if not script then return 'error', mistake end
if obj == nil then return 'ok', '', '' end
local ok, result = pcall(script)
local function text(value) return type(value) == 'string' and value:sub(1, 4000) or '' end
if not ok then return 'error', text(result) end
if result == nil then return 'ok', '', '' end
if type(result) ~= 'table' then return 'error', 'it returned a ' .. type(result) .. ' instead of a table' end
return 'ok', text(rawget(result, 'status')), text(rawget(result, 'message'))
`;

let factory: wasmoon.LuaFactory | undefined;

/** Compiles the script, and runs none of it. */
export async function findSyntaxError(script: LuaScript): Promise<Problem | undefined> {
  const answer = await execute(script, undefined, 0);
  return 'error' in answer ? answer.problem : undefined;
}

/** Runs the script in a Lua state of its own, with the object as `obj`. `now` is in milliseconds since 1970. */
export function runScript(script: LuaScript, object: JsonObject, now: number): Promise<LuaAnswer> {
  return execute(script, object, now);
}

async function execute({ file, source }: LuaScript, object: JsonObject | undefined, now: number): Promise<LuaAnswer> {
  factory ??= new wasmoon.LuaFactory();
  const used = factory;
  const { global: state } = await used.createEngine({
    openStandardLibs: false,
    enableProxy: false,
    traceAllocations: true,
  });
  // Another script was cut short meanwhile.
  if (factory !== used) return execute({ file, source }, object, now);
  const overLimit = (message: string): LuaAnswer => ({ error: 'over limit', problem: { file, message } });
  try {
    const [outcome, first = '', second = ''] = withinTime((): string[] => {
      const { Base, Table, String: Text, Math: Numbers, OS } = wasmoon.LuaLibraries;
      for (const library of [Base, Table, Text, Numbers, OS]) state.loadLibrary(library);
      state.loadString(runner);
      for (const value of [source, toLua(object), Math.floor(now / 1000)]) state.pushValue(value);
      state.setMemoryMax(state.getMemoryUsed() + limits.luaBytes);
      const results = [...state.runSync(3)].map(String);
      // Closing runs the script's finalizers, so it counts towards the time.
      state.close();
      return results;
    });
    if (outcome === 'ok') return { status: first, message: second };
    if (first === 'not enough memory') return overLimit('it needs too much memory');
    const [, line, message = first] = /^script:(\d+): (.*)/s.exec(first) ?? [];
    return { error: 'raised', problem: { file, line: line ? Number(line) : undefined, message } };
  } catch (error) {
    // The interpreter was stopped in the middle of its work, so none of its memory is used again.
    factory = undefined;
    return overLimit(error instanceof OverLimit ? error.message : 'it needs too much memory or stack');
  }
}

/** As in Argo CD, null is nil and leaves no gap in a list. */
function toLua(value: Json | undefined): unknown {
  if (typeof value === 'bigint') return Number(value);
  if (Array.isArray(value)) return value.filter((item) => item !== null).map(toLua);
  if (!isJsonObject(value)) return value ?? undefined;
  return Object.fromEntries(Object.entries(value).map(([key, child]) => [key, toLua(child)]));
}
