import js from "@eslint/js";
import { defineConfig, globalIgnores } from "eslint/config";
import globals from "globals";
import typescript from "typescript-eslint";

const PRELUDE = "host/sandbox/js/prelude/**";
const CONSOLE = "host/api/console/src/**";
const SCRIPTS = ["bench/workloads/**/*.js", "examples/**/*.js", "tests/fuel/**/*.js"];

export default defineConfig(
  globalIgnores(["**/target", "**/.venv", "**/dist"]),
  js.configs.recommended,
  { ignores: [PRELUDE, CONSOLE, ...SCRIPTS], languageOptions: { globals: globals.node } },
  { files: ["**/*.ts", "**/*.tsx"], extends: [typescript.configs.recommended] },
  { files: [CONSOLE], languageOptions: { globals: globals.browser } },
  {
    // A script is the body of an async function, which no source type describes, so it is linted inside one.
    files: SCRIPTS,
    processor: {
      preprocess: (text) => [`(async () => {${text}\n})();`],
      postprocess: (messages) => messages.flat(),
    },
    languageOptions: {
      globals: { ...globals.commonjs, ...globals["shared-node-browser"], tools: false, rideclaw: false },
    },
  },
);
