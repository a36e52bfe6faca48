// What the public API answers with. /openapi.json describes all of it.

export const RUN_STATUSES = ["queued", "running", "paused", "completed", "failed", "cancelled"] as const;
export type RunStatus = (typeof RUN_STATUSES)[number];
export type CallStatus = "ok" | "error" | "denied" | "invalid" | "not_sent" | "unknown" | "running" | "pending";

export interface Identity {
  tenant: string | null;
  subject: string | null;
  role: "run" | "approve" | "read" | "admin";
}

export interface Usage {
  fuel: number;
  peak_memory_bytes: number;
  wall_ms: number;
  queue_ms: number;
  tool_calls: number;
}

export interface Call {
  id: number;
  tool: string;
  status: CallStatus;
  started_ms: number;
  duration_ms: number;
  write?: boolean;
  arguments?: unknown;
  result?: unknown;
  result_shape?: string;
  error?: string;
  waits_for?: "decision" | "result";
  undoes?: number;
}

export interface RunError {
  kind: string;
  name: string;
  message: string;
  line?: number;
  column?: number;
  source?: string;
}

export interface Log {
  level: string;
  message: string;
}

export type Output = { type: "text"; text: string } | { type: "image"; data: string; mimeType: string };

interface RunHead {
  id: string;
  status: RunStatus;
  created_at: string;
  tenant: string;
  subject?: string | null;
  usage: Usage;
}

export interface Run extends RunHead {
  value: unknown;
  error: RunError | null;
  logs: Log[];
  output: Output[];
  calls: Call[];
  warnings: string[];
  code?: string;
}

export interface RunSummary extends RunHead {
  preview: string;
  error_kind: string | null;
}

export interface Approval {
  run_id: string;
  call_id: number;
  tenant: string;
  subject: string | null;
  tool: string;
  arguments: unknown;
  reason: string | null;
  created_at: string;
  expires_at: string;
}

export interface Tool {
  name: string;
  key: string;
  description: string;
  read_only: boolean;
  declaration: string;
}

export interface Boundary {
  component_sha256: string;
  imports: string[];
  exports: string[];
  wit: string;
}

export interface DayOfUsage {
  day: string;
  tenant: string;
  runs: number;
  fuel: number;
  tool_calls: number;
}

export interface Page<T> {
  items: T[];
  next_cursor: string | null;
}

export const hasEnded = (status: RunStatus): boolean => ["completed", "failed", "cancelled"].includes(status);
export const mayDecide = ({ role }: Identity): boolean => role === "approve" || role === "admin";
