// Many jobs in one component, since each component takes long to build.

import { defineJob } from "mrhost-sdk";
import * as modes from "./modes.js";

type Mode = keyof typeof modes;

export default defineJob({
  params: {
    ...modes.stems.params,
    mode: { kind: "choice", help: "Which job", choices: ["stems", ...(Object.keys(modes) as Mode[])] },
  },
  configure() {
    const chosen: object = { ...modes }[this.params.mode];
    Object.assign(this, Object.fromEntries(Object.entries(chosen).filter(([name]) => name !== "params")));
  },
});
