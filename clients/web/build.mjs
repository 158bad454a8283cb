// Builds the client into the directory named by the first argument. The output depends only on the
// sources, the pinned packages and the .proto files that the client imports.
import { cpSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { build } from "esbuild";

const outdir = process.argv[2];
if (!outdir) throw new Error("usage: node build.mjs DIRECTORY");

rmSync(outdir, { recursive: true, force: true });
cpSync("public", outdir, { recursive: true });
await build({
  entryPoints: [
    { in: "src/main.tsx", out: "app" },
    { in: "src/styles/index.css", out: "app" },
  ],
  outdir,
  bundle: true,
  minify: true,
  format: "esm",
  target: ["chrome111", "firefox115", "safari16.4"],
  loader: { ".woff2": "file" },
  assetNames: "[name]",
  legalComments: "none",
  logLevel: "warning",
});

const read = (path) => readFileSync(path, "utf8");
const notices = Object.keys(JSON.parse(read("package.json")).dependencies).map((name) => {
  const { version, license } = JSON.parse(read(`node_modules/${name}/package.json`));
  const text = license.includes("Apache") ? "" : read(`node_modules/${name}/LICENSE`);
  return `${name} ${version}: ${license}\n\n${text}`.trim();
});
writeFileSync(`${outdir}/licenses.txt`, `${notices.join(`\n\n${"-".repeat(72)}\n\n`)}\n`);
