// What the page reads of the API's answers. `/openapi.json` describes all of them.

export interface Page<T> {
  items: T[];
  next: string | null;
}

export interface Tenant {
  name: string;
  quotas: Record<string, number>;
  stored_bytes: number;
}

export interface Stored {
  id: string;
  name: string;
  bytes: number;
  created: string;
  expires: string | null;
}

export interface Dataset extends Stored {
  parts: number;
  result: Origin | null;
}

export interface Origin {
  job: string;
  rows: number;
  columns: string[];
  output: { format: "text" | "csv" | "jsonl"; separator: string | null; header: boolean; compress: string | null };
}

export interface Plugin extends Stored {
  description: Description;
}

export interface Bundled {
  name: string;
  description: Description;
}

export interface Description {
  help: string;
  parameters: Parameter[];
  mapper: boolean;
}

export interface Parameter {
  name: string;
  help: string;
  kind: "text" | "integer" | "boolean" | "choice" | "file";
  choices: string[];
  default: string | null;
  required: boolean;
}

export interface Job {
  id: string;
  name: string;
  state: "queued" | "running" | "succeeded" | "failed" | "cancelled";
  created: string;
  started: string | null;
  finished: string | null;
  progress: { phase: string; done: number; total: number | null } | null;
  log_lines: number;
  output: string | null;
  error: { message: string } | null;
  report: { stages: Stage[] } | null;
}

export interface Stage {
  job: string;
  counters: Record<string, number>;
  job_counters: Record<string, number>;
}

export interface Log {
  lines: { plugin: string | null; text: string }[];
  next: number;
}
