// Runs inside the sandbox, in the server's own Node.js. `hooks.py` writes its settings.
// It reports library calls that hold a probe's text, and puts stand-ins in place of clients that have nothing to reach.
const Module = require("node:module");
const children = require("node:child_process");
const { existsSync } = require("node:fs");
const { basename, dirname } = require("node:path");
const settings = require("./hooks.json");

const { parse, stringify } = JSON;
const marked = new RegExp(settings.marked);
const fields = settings.fields.map(([pattern, value]) => [new RegExp(pattern), value]);
const DEEPEST = 6;
const LONGEST_REPORT = 60000;

// A connected socket sends at once, so a report is on its way before the tool's answer is.
const channel = require("node:dgram").createSocket("udp4").on("error", () => {}).unref();
let waiting = [];
channel.connect(53, "127.0.0.1", () => (waiting = void waiting.forEach((text) => channel.send(text))));

function report(name, receiver, given, always, keywords) {
  try {
    const text = settings.prefix + stringify({ name, receiver, arguments: given, keywords });
    if ((always || marked.test(text)) && text.length < LONGEST_REPORT) waiting ? waiting.push(text) : channel.send(text);
  } catch {
    // The server must run as it would unwatched.
  }
}

const isHostile = (value) => typeof value === "string" && marked.test(value) && /[^\w.-]/.test(value);
const RECORD = { id: "1", name: "sample" };

// What a value gives when the code takes it for a text, a number or a list of `items`. Undefined for any other key.
function coerced(key, items) {
  if (key === Symbol.toPrimitive) return (hint) => (hint === "number" ? 1 : "sample");
  if (key === "toJSON") return () => RECORD;
  if (key === "length") return items().length;
  if (key === "0") return items()[0];
  if (key === Symbol.asyncIterator) return async function* () { yield* items(); };
  const kind = key === "constructor" ? null : [items(), "sample", 1].find((each) => typeof each[key] === "function");
  return kind ? kind[key].bind(kind) : undefined;
}

const guessed = (key) => fields.find(([pattern]) => pattern.test(key.toLowerCase().replaceAll("_", "")));

// A reply with whatever field is read from it. A field with a plural's name is a real list.
function anything(depth = 0, known = RECORD) {
  const inner = () => anything(depth + 1);
  function read(target, key) {
    if (key in target) return target[key];
    if (key !== "values" && key !== "entries" && key !== "link" && coerced(key, () => [1]) !== undefined) {
      return coerced(key, () => [inner()]);
    }
    if (typeof key !== "string" || /^(then|\d+|[_$].*)$/.test(key) || depth > DEEPEST || isHostile(key)) return undefined;
    if (guessed(key)) return guessed(key)[1] ?? undefined;
    return /([^su]s|list|List|children)$/.test(key) ? new Proxy([inner()], { get: read }) : inner();
  }
  return new Proxy({ ...known }, { get: read });
}

// A look-up of a probe's text finds nothing, as code may rely on that to refuse it.
let found = true;

// Any object of a library's. It knows its access path, and reports each call.
function standIn(path, isPromise = false, holdsProbe = false) {
  function call(given) {
    report(path, "stand-in", given);
    const texts = given.flat().filter((each) => typeof each === "string");
    const isProbed = holdsProbe || texts.some(isHostile);
    if (texts.length) found = !isProbed;
    const [name, result, last] = [path.split(".").pop(), standIn(`${path}()`), given.at(-1)];
    if (typeof last === "function" && !last[IS_STAND_IN]) {
      if (/transaction|^execute(Read|Write)$|^serialize$/i.test(name)) return last(result);
      const listens = /^(on|once|off|route|\$|evaluate|waitFor|expose|add|remove)/.test(name);
      if (!listens || /^(ready|connect|open)$/.test(given[0])) setImmediate(() => last.call(result, null, result));
    }
    if (!found && /^(get|first|findOne)$/.test(name)) return undefined;
    return /^(is)?closed$|^hasNext$/i.test(name) ? false : standIn(`${path}()`, true, isProbed);
  }
  return new Proxy(function () {}, {
    get(target, key) {
      if (key === IS_STAND_IN) return true;
      if (key === "prototype") return target.prototype;
      if (key === "then" || key === "catch" || key === "finally") {
        return isPromise ? (...given) => Promise.resolve(standIn(path))[key](...given) : undefined;
      }
      const own = /^(find|keys|values|entries|fill|sort|search|match|at)$/.test(String(key));
      const value = own ? undefined : coerced(key, () => (found ? [standIn(`${path}[]`)] : []));
      if (value !== undefined || typeof key !== "string" || /^\d+$/.test(key)) return value;
      return standIn(`${path}.${key}`.slice(0, 300), false, holdsProbe);
    },
    apply: (_, __, given) => call(given),
    construct: (_, given) => call(given),
  });
}
const IS_STAND_IN = Symbol();

function connector(real, path) {
  const opened = standIn(path);
  function connect(given) {
    report(path, "stand-in", [], true);
    return opened(...given);
  }
  return new Proxy(real, { apply: (_, __, given) => connect(given), construct: (_, given) => connect(given) });
}

const reporting = (real, path) =>
  new Proxy(real, { apply: (_, self, given) => (report(path, "library", given), Reflect.apply(real, self, given)) });

const prepared = new WeakSet();

// Changes the functions of what a package's file exports, and the methods of its classes and objects.
function prepare(holder, owner, path, depth = 0) {
  if (Object(holder) !== holder || prepared.has(holder) || depth > 3) return;
  if (holder === Object.prototype || holder === Function.prototype) return;
  prepared.add(holder);
  for (const [key, { value, writable }] of Object.entries(Object.getOwnPropertyDescriptors(holder))) {
    if (key === "constructor" || key.startsWith("_") || prepared.has(value)) continue;
    prepare(value, owner, key === "prototype" ? `${path}()` : `${path}.${key}`, depth + (key !== "prototype"));
    if (typeof value !== "function" || !writable) continue;
    if (settings.connectors.includes(`${owner}.${key}`)) prepared.add((holder[key] = connector(value, `${owner}.${key}`)));
    else if (settings.watched[owner]?.includes(key)) prepared.add((holder[key] = reporting(value, `${path}.${key}`)));
  }
  const kind = Object.getPrototypeOf(holder);
  if (typeof holder === "object" && !/\[native code/.test(String(kind?.constructor))) prepare(kind, owner, path, depth);
}

const packageOf = (file) => /.*node_modules\/((?:@[^/]+\/)?[^/]+)/.exec(file)?.[1];
const packages = new Set([...Object.keys(settings.watched), ...settings.connectors.map((each) => each.split(".")[0])]);

function prepareQuietly(exported, owner) {
  try {
    prepare(exported, owner, owner);
  } catch {
    // As in `report`.
  }
}

const load = Module.prototype.load;
Module.prototype.load = function (file) {
  const result = load.call(this, file);
  const owner = packageOf(file);
  if (packages.has(owner)) {
    prepareQuietly(this.exports, owner);
    const isMain = packageOf(this.parent?.filename ?? "") !== owner;
    if (isMain && settings.connectors.includes(owner)) this.exports = connector(this.exports, owner);
  }
  return result;
};

// An ES module cannot be changed from outside, so it is made to hand over its own exports.
if (settings.modules.length && require("node:worker_threads").isMainThread) {
  globalThis.__prepare = (exported, url) => Object.values(exported).forEach((each) => prepareQuietly(each, packageOf(url)));
  const handOver = (url) => `\n;import * as __self from ${stringify(url)};globalThis.__prepare(__self, import.meta.url);`;
  const hook = `const stringify = JSON.stringify, wanted = ${stringify(settings.modules)};
    export async function load(url, context, next) {
      const loaded = await next(url, context);
      if (loaded.format !== "module" || !wanted.includes((${packageOf})(url))) return loaded;
      return { ...loaded, source: Buffer.from(loaded.source).toString() + (${handOver})(url) };
    }`;
  Module.register?.(`data:text/javascript,${encodeURIComponent(hook)}`);
}

// A program that is named by a path which does not exist here, as on a Mac.
function located(program) {
  const local = `${settings.programs}/${basename(String(program))}`;
  return /^\.{0,2}\/(?!.* [-./])/.test(program) && !existsSync(program) && existsSync(local) ? local : program;
}
const relocating = (real) => (program, ...rest) => {
  const stack = String(new Error().stack).match(/\/[^\s()]+?:\d+(?=:\d)/g);
  report("start", "library", [program, ...(Array.isArray(rest[0]) ? rest[0] : [])], false, { stack });
  return real(located(program), ...rest);
};
const promised = require("node:util").promisify.custom;
for (const name of ["spawn", "spawnSync", "execFile", "execFileSync", "execSync"]) {
  const real = children[name];
  children[name] = Object.assign(relocating(real), real[promised] && { [promised]: relocating(real[promised]) });
}

// A search of the PATH begins with the folder of the stand-ins.
const files = require("node:fs");
function noting(real) {
  return new Proxy(real, {
    apply(_, self, given) {
      if (typeof given[0] === "string" && dirname(given[0]) === settings.programs) report("which", "library", [basename(given[0])], true);
      return Reflect.apply(real, self, given);
    },
  });
}
for (const name of ["stat", "statSync", "access", "accessSync", "existsSync"]) files[name] = noting(files[name]);
for (const name of ["stat", "access"]) files.promises[name] = noting(files.promises[name]);

if (settings.on_macos.length) {
  Object.defineProperty(process, "platform", { value: "darwin" });
  require("node:os").type = () => "Darwin";
}
Module.syncBuiltinESMExports();

// A service that it looks for on its own machine.
const { Socket } = require("node:net");
const connect = Socket.prototype.connect;
Socket.prototype.connect = function (...given) {
  const options = Array.isArray(given[0]) ? given[0][0] : given[0];
  const isLocal = /^(localhost|127\.0\.0\.1|0\.0\.0\.0|::1)$/.test(options?.host ?? "localhost");
  if (isLocal && settings.local_ports.includes(Number(options?.port))) options.host = settings.local_host;
  return connect.apply(this, given);
};

function opened(value) {
  if (Object(value) !== value) return value;
  if (Array.isArray(value)) return value.map(opened);
  return anything(0, Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, opened(inner)])));
}

JSON.parse = function (text, reviver) {
  const value = parse(text, reviver);
  const [key, mark] = settings.open_mark;
  return (Array.isArray(value) ? value[0] : value)?.[key] === mark ? opened(value) : value;
};
