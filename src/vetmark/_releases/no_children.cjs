// Loaded into npm. Fetching and installing from a registry needs no other process, while every route by which a
// package's code could run (a script, or the "prepare" step of a git or folder dependency) does.
const childProcess = require("node:child_process");

function refuse() {
  throw Object.assign(new Error("a dependency needs git or a script, which is never run on the host"), {
    code: "EVETMARK",
  });
}

childProcess.ChildProcess.prototype.spawn = refuse;
childProcess.spawnSync = childProcess.execSync = childProcess.execFileSync = refuse;
