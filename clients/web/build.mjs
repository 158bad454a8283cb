// Builds the client into the directory named by the first argument. The output depends only on the
// sources, the pinned packages and the .proto files that the client imports.
import { cpSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { build } from "esbuild";

const outdir = process.argv[2];
if (!outdir) throw new Error("usage: node build.mjs DIRECTORY");

rmSync(outdir, { recursive: true, force: true });
cpSync("public", outdir, { recursive: true });
const { metafile } = await build({
  entryPoints: [
    { in: "src/main.tsx", out: "app" },
    { in: "src/styles/index.css", out: "app" },
    { in: "src/staff/main.tsx", out: "staff/app" },
    { in: "src/staff/staff.css", out: "staff/app" },
  ],
  metafile: true,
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

// Neither page may so much as load the code that reads the other's log-in.
const FORBIDDEN = {
  "src/main.tsx": /^src\/staff\//,
  "src/staff/main.tsx": /^src\/api\/(session|storage)\./,
};
for (const { entryPoint, inputs } of Object.values(metafile.outputs)) {
  const stray = Object.keys(inputs).find((input) => FORBIDDEN[entryPoint]?.test(input));
  if (stray) throw new Error(`${entryPoint} must not import ${stray}, even through another file`);
}

const read = (path) => readFileSync(path, "utf8");
const notices = Object.keys(JSON.parse(read("package.json")).dependencies).map((name) => {
  const { version, license } = JSON.parse(read(`node_modules/${name}/package.json`));
  const text = license.includes("Apache") ? "" : read(`node_modules/${name}/LICENSE`);
  return `${name} ${version}: ${license}\n\n${text}`.trim();
});
writeFileSync(`${outdir}/licenses.txt`, `${notices.join(`\n\n${"-".repeat(72)}\n\n`)}\n`);
