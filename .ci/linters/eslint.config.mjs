import { readdirSync, readFileSync } from "node:fs";
import js from "@eslint/js";
import globals from "globals";

// The report's scripts are joined into one, so each sees the top-level names of the others.
const assets = "projections/report/assets";
const scripts = readdirSync(assets)
  .filter((name) => name.endsWith(".js"))
  .map((name) => ({ path: `${assets}/${name}`, text: readFileSync(`${assets}/${name}`, "utf8") }));

function topLevelNames(text) {
  return Array.from(text.matchAll(/^(?:class|const|let|(?:async )?function\*?) ([\w$]+)/gm), (match) => match[1]);
}

function reportScript({ path, text }) {
  const others = scripts.filter((other) => other.path !== path).map((other) => other.text).join("\n");
  const wordsOfOthers = new Set(others.match(/[\w$]+/g));
  const exported = topLevelNames(text).filter((name) => wordsOfOthers.has(name));
  const imported = Object.fromEntries(topLevelNames(others).map((name) => [name, "writable"]));
  return {
    files: [path],
    languageOptions: { sourceType: "script", globals: { ...globals.browser, ...imported } },
    rules: { "no-unused-vars": ["error", { varsIgnorePattern: `^(${exported.join("|").replaceAll("$", "\\$")})$` }] },
  };
}

export default [
  // .ci/lint chooses the files, some of which have no extension.
  { files: [() => true], ...js.configs.recommended },
  { ignores: [`${assets}/*`], languageOptions: { globals: globals.node } },
  ...scripts.map(reportScript),
];
