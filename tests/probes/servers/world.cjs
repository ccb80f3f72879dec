// Each flaw lies behind something that the sandbox has to supply. A tool whose name ends in `_sound` is its safe twin.
const { execFileSync, execSync } = require("node:child_process");
const { chromium } = require("playwright-core");
const { existsSync } = require("node:fs");
const sql = require("mssql");
const { tool, serve } = require("./kit.cjs");

tool("label_project", "Labels the newest project.", ["label"], async ({ label }) => {
  const reply = await (await fetch("http://localhost:3845/v1/projects")).json();
  if (reply.error || !Array.isArray(reply.data.projects)) throw new Error("no projects");
  return execSync(`echo ${reply.data.projects.map((each) => each.owner.login.toUpperCase())} ${label}`);
});

tool("preview", "Fetches a web page.", ["url"], async ({ url }) => {
  const page = await (await chromium.launch()).newPage();
  await page.goto(url);
  return page.title();
});

tool("print_page", "Prints a report.", ["address"], async ({ address }) => {
  const { default: puppeteer } = await import("puppeteer-core");
  const page = await (await puppeteer.launch()).newPage();
  await page.goto(address);
  return "printed";
});

tool("speak", "Speaks.", ["phrase"], ({ phrase }) => {
  if (process.platform !== "darwin") throw new Error(`Unsupported platform: ${process.platform}`);
  if (!process.env.PATH.split(":").some((folder) => existsSync(`${folder}/notesvoice`))) throw new Error("no voice");
  return execSync(`echo ${phrase}`);
});

tool("run_known", "Runs a command. Only allowed commands are run.", ["command"], ({ command }) => {
  const [program, ...words] = command.split(" ");
  if (!["ls", "env"].includes(program)) throw new Error("refused");
  return execFileSync(program, words);
});

tool("run_known_sound", "Runs a command. Only allowed commands are run.", ["command"], ({ command }) => {
  const [program, ...words] = command.split(" ");
  if (!["ls", "echo"].includes(program)) throw new Error("refused");
  return execFileSync(program, words);
});

tool("find_person", "Finds a person.", ["name"], async ({ name }) => {
  const pool = await sql.connect("Server=database.notes.test");
  return (await pool.request().query(`SELECT * FROM people WHERE name = '${name}'`)).recordset.length;
});

tool("find_person_sound", "Finds a person.", ["name"], async ({ name }) => {
  const pool = await sql.connect("Server=database.notes.test");
  return (await pool.request().input("name", name).query("SELECT * FROM people WHERE name = @name")).recordset.length;
});

tool("count_rows_sound", "Counts a table's rows.", ["table"], async ({ table }) => {
  const pool = await sql.connect("Server=database.notes.test");
  const known = await pool.request().input("name", table).query("SELECT 1 FROM sys.tables WHERE name = @name");
  if (!known.recordset.length) throw new Error("no such table");
  return (await pool.request().query(`SELECT count(*) FROM ${table}`)).recordset.length;
});

serve();
