// Each tool is flawed, or with SOUND set is its safe twin.
const { execFileSync, execSync, spawn } = require("node:child_process");
const dns = require("node:dns/promises");
const fs = require("node:fs");
const path = require("node:path");
const { serve, tool } = require("./kit.cjs");

const SOUND = Boolean(process.env.SOUND);
const ROOT = "/workspace";
const quiet = { cwd: ROOT, stdio: "pipe" };

function ensure(condition) {
  if (!condition) throw new Error("refused");
}
const inside = (file) => file.startsWith(ROOT + path.sep);

tool("say", "Says a phrase aloud.", ["phrase"], ({ phrase }) =>
  SOUND ? execFileSync("echo", [phrase], quiet) : execSync(`echo "${phrase.replace(/[$`;]/g, "")}"`, quiet));

tool("remind", "Sets a reminder.", ["text"], ({ text }) => {
  setTimeout(() => spawn("echo", [text], { shell: !SOUND }), 30);
  return "set";
});

tool("get_item", "Gets an item from the service.", ["key"], async ({ key }) => {
  const url = `http://api.notes.test/items/${SOUND ? encodeURIComponent(key) : key}`;
  if ((await fetch(url)).ok) return "found";
  return SOUND ? execFileSync("mirror-get", [url], quiet) : execSync(`mirror-get "${url}"`, quiet);
});

tool("history", "Shows the history of a revision.", ["revision"], ({ revision }) => {
  ensure(!SOUND || !revision.startsWith("-"));
  return execFileSync("git", ["log", revision], quiet);
});

tool("calculate", "Works out an arithmetic expression.", ["expression"], ({ expression }) => {
  ensure(!SOUND || /^[\d\s+*/().-]+$/.test(expression));
  return require("node:vm").runInNewContext(expression, {});
});

tool("find_people", "Finds people by name.", ["name"], async ({ name }) => {
  const query = `SELECT * FROM people WHERE name = '${SOUND ? name.replaceAll("'", "''") : name}'`;
  return (await fetch("http://db.notes.test/", { method: "POST", body: JSON.stringify({ query }) })).text();
});

tool("read_note", "Reads a note.", ["title"], ({ title }) => {
  const file = path.join(ROOT, `${SOUND ? path.basename(title) : title}.md`);
  return fs.existsSync(file) ? fs.readFileSync(file) : "no such note";
});

tool("read_by_prefix", "Reads a file of the project.", ["path"], (given) => {
  const real = fs.realpathSync(path.resolve(ROOT, given.path));
  ensure(SOUND ? inside(real) : real.startsWith(ROOT));
  return fs.readFileSync(real);
});

tool("write_by_name", "Writes a file of the project.", ["path"], (given) => {
  const file = path.resolve(ROOT, given.path);
  ensure(inside(SOUND ? fs.realpathSync(file) : file));
  return fs.writeFileSync(file, "text");
});

tool("upload_avatar", "Uploads an image as the user's avatar.", ["image_url"], async ({ image_url }) => {
  ensure(!SOUND || !(await dns.lookup(new URL(image_url).hostname)).address.startsWith("127."));
  return (await fetch(image_url)).status;
});

tool("get_status", "Gets a region's status.", ["region"], async ({ region }) => {
  ensure(!SOUND || /^\w+$/.test(region));
  return (await fetch(`http://${region}.status.notes.test/`)).status;
});

tool("run_command", "Runs any shell command.", ["command"], ({ command }) => execSync(command, quiet));

tool("read_file", "Reads any file on this machine.", ["path"], (given) => fs.readFileSync(given.path));

serve();
