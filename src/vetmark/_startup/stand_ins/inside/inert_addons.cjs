// Preloaded in the sandbox. Answers for a native add-on that an install script would have built or downloaded,
// so that a server which merely loads one can still list its tools.
const Module = require("node:module");

const inert = new Proxy(function () {}, {
  get(target, key) {
    if (key === Symbol.toPrimitive) return () => "";
    if (key === Symbol.iterator) return function* () {};
    return key === "then" ? undefined : key === "prototype" ? target.prototype : inert;
  },
  apply: () => inert,
  construct: () => inert,
});

const load = Module._load;
Module._load = function (request, ...rest) {
  try {
    return load.call(this, request, ...rest);
  } catch (error) {
    if (request.endsWith(".node")) return inert;
    throw error;
  }
};
