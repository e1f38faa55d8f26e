import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["**/target/", "**/.mrhost/"] },
  js.configs.recommended,
  {
    languageOptions: { globals: { ...globals.node, MRHOST_JOB_NAME: "readonly", MRHOST_SOURCE_MAP: "readonly" } },
    rules: { eqeqeq: "error", "prefer-const": "error" },
  },
  { files: ["host/src/bin/mrhost/web/page/*.js"], languageOptions: { globals: globals.browser } },
];
