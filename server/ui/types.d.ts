// The parts of the API's answers that the dashboard reads. openapi/ describes them in full.
// Times are RFC 3339. Snapshot ids are strings, since a number would round them.

export type Status = "stale" | "late" | "unknown" | "fresh";
export type Health = "critical" | "warning" | "healthy";

export interface Identifier {
  namespace: string[];
  name: string;
}

export interface Finding {
  code: string;
  severity: "critical" | "warning" | "info";
  message: string;
}

export interface Contract {
  status: Status;
  reasons: string[];
  warning: string | null;
  "evaluated-at": string;
  "stale-at": string | null;
  "as-of": {
    "snapshot-id": string | null;
    "committed-at": string | null;
    "age-ms": number | null;
    clock: "catalog" | "writer" | null;
    evidence: string | null;
    pending: boolean;
  };
  "last-heartbeat-at": string | null;
  watermark: {
    time: string | null;
    "lag-ms": number | null;
    kind: string;
    source: string | null;
    "allowed-lateness-ms": number | null;
    "lateness-learned": boolean;
    pending: boolean;
    reason: string | null;
  };
  health: { status: Health; findings: Finding[] };
  authority: string | null;
  owner: string | null;
  "source-as-of": string | null;
  "source-seen-at"?: string;
  policy: { "stale-after-ms": number | null; "warn-after-ms": number | null; from: string | null };
}

export interface Paged {
  "next-page-token": string | null;
}

export interface Overview extends Paged {
  tables: { identifier: Identifier; freshness: Contract }[];
  pending: number;
  matching: {
    total: number;
    counts: Record<Status, number>;
    "health-counts": Record<Health, number>;
  };
}

export type SourceState = "connecting" | "ok" | "degraded" | "unreachable";

export interface Warehouses {
  warehouses: {
    name: string;
    source: {
      url: string | null;
      state: SourceState;
      cause: string | null;
      tables: number;
      "failing-tables": number;
      "delay-ms": number;
    } | null;
  }[];
}

export interface Partition {
  partition: string;
  status: Status | null;
  "as-of": string | null;
  watermark: string | null;
  silent: boolean;
  "retired-at": string | null;
}

export interface Partitions extends Paged {
  partitions: Partition[];
}

export interface Suggestion {
  settings: Record<string, { value: string; reason: string }>;
  "no-limit": string | null;
  backtest: { summary: string } | null;
  yaml: string;
}

export interface Suggestions extends Paged {
  tables: Suggestion[];
}

export interface Link {
  identifier: Identifier;
  kind: "table" | "view" | "missing" | "hidden";
  depth: number;
  "read-by"?: Identifier;
  reads?: Identifier | null;
  "made-from": Identifier[];
  origin: "typed" | "view-sql" | "openlineage" | "dbt";
  job: string | null;
  freshness: Contract | null;
}

export interface Upstreams {
  upstreams: Link[];
  hidden: number;
  truncated: boolean;
  outside: number;
  suggestions: { identifier: Identifier; application: string; "seen-at": string }[];
}

export interface Downstream {
  downstream: Link[];
  hidden: number;
  truncated: boolean;
}

export interface Point {
  time: string;
  "snapshot-id": string | null;
  "age-ms": number | null;
  "lag-ms": number | null;
}

export interface Series {
  from: string;
  to: string;
  limits: Record<"stale-after-ms" | "warn-after-ms" | "max-watermark-lag-ms", number | null>;
  "fresh-share": number | null;
  "breach-count": number;
  breaches: { "started-at": string; "ended-at": string | null }[];
  points: Point[];
  compactions: string[];
}

export interface Percentiles {
  p50: number | null;
  p95: number | null;
}

export interface Partition {
  partition: string;
  "data-files": number;
  "small-files": number;
  "delete-files": number;
  bytes: number;
}

export interface Report {
  "window-ms": number;
  commits: { count: number; data: number; "gap-ms": Percentiles };
  writers: {
    name: string | null;
    commits: number;
    "data-commits": number;
    "last-commit-at": string;
  }[];
  "small-files": { "under-bytes": number; pending: boolean; partitions: Partition[] };
  "last-compaction": {
    "committed-at": string;
    "snapshot-id": string;
    "files-before": number | null;
    "files-after": number | null;
    "files-removed": number;
    "files-added": number;
  } | null;
}

export interface Commit {
  "committed-at": string;
  "snapshot-id": string | null;
  kind: string;
  operation: string | null;
  ref: string | null;
  writer: string | null;
  principal: string | null;
  counts: Record<string, number> | null;
}

export interface History extends Paged {
  commits: Commit[];
}

export type Settings = Record<string, { value: string; from: string }>;

export interface Policy {
  policy: Settings;
  "learned-limit-ms": number | null;
  problems: string[];
}

export interface Signal {
  code: string;
  value: number;
  threshold: number | null;
}

export interface StepOutline {
  operation: string;
  state: "off" | "not-due" | "held" | "waiting" | "due" | "queued" | "running";
  reason: string | null;
  signal: Signal;
  "projected-due-at": string | null;
  "not-before": string | null;
}

export interface Step extends StepOutline {
  "cooldown-ms": number;
  "last-run": Run | null;
  "active-run": Run | null;
  sql: Record<string, { statements: string[]; reason: string | null }>;
}

export interface Plan<S = Step> {
  mode: "advise" | "run" | "observe";
  "dry-run": boolean;
  "evaluated-at": string;
  operations: S[];
}

export interface DueTables extends Paged {
  tables: { identifier: Identifier; maintenance: Plan<StepOutline> }[];
}

export type TableSize = Record<
  "data-files" | "delete-files" | "bytes" | "snapshots" | "manifests",
  number | null
>;

export interface Run {
  id: string;
  identifier: Identifier;
  operation: string;
  state: string;
  cause: "signal" | "request";
  "requested-by": string | null;
  engine: string | null;
  "started-at": string | null;
  "finished-at": string | null;
  "duration-ms": number | null;
  message: string | null;
  effect: {
    before: TableSize | null;
    after: TableSize | null;
    "files-removed": number;
    "files-added": number;
    "snapshots-expired": number;
  };
}

export type TableEvent = { id: string; time: string; identifier: Identifier } & (
  | { type: "status"; from: Status | null; to: Status; warning: string | null }
  | { type: "health"; from: Health; to: Health; findings: Finding[] }
  | { type: "policy"; from: Settings | null; to: Settings }
  | { type: "rollback"; from: string; to: string }
  | { type: "replaced"; from: string | null; to: string }
  | { type: "maintenance"; run: Run }
  | { type: "source"; from: SourceState; to: SourceState; cause: string | null }
);

export interface Events extends Paged {
  events: TableEvent[];
  moved: Record<string, Identifier | null | undefined>;
  cursor: string;
}

export interface Field {
  id: number;
  name: string;
  type: FieldType;
  required: boolean;
  doc?: string;
}

export type FieldType =
  | string
  | { type: "struct"; fields: Field[] }
  | { type: "list"; element: FieldType }
  | { type: "map"; key: FieldType; value: FieldType };

export interface Metadata {
  "format-version": number;
  location: string;
  "current-schema-id"?: number;
  schemas?: { "schema-id": number; fields: Field[] }[];
  schema?: { fields: Field[] };
  "default-spec-id"?: number;
  "partition-specs"?: {
    "spec-id": number;
    fields: { "source-id"?: number; transform: string }[];
  }[];
  "current-snapshot-id"?: string | null;
  refs?: Record<string, { type: string; "snapshot-id": string; "max-ref-age-ms"?: number }>;
  snapshots?: { "snapshot-id": string; "timestamp-ms": number }[];
}

export type Privilege = "monitor" | "read" | "write" | "admin";

export interface Caller {
  principal: string | null;
  groups?: string[];
  warning?: string;
  grants: { privilege: Privilege; namespace: string[] | null; table: string | null }[];
}

export interface Provider {
  issuer: string;
  "client-id": string;
  scope: string;
  "token-field": "access_token" | "id_token";
  "authorization-endpoint": string;
  "token-endpoint": string;
  "revocation-endpoint": string | null;
}

export interface ViewMetadata {
  "current-version-id": number;
  versions: { "version-id": number; representations: { dialect: string; sql: string }[] }[];
}

export interface Times {
  "time-ms": Record<Status, number>;
  "fresh-share": number | null;
  "breach-count": number;
}

export interface NamespaceReport extends Times {
  namespace: string[] | null;
  "table-count": number;
  owners: (Times & { owner: string | null; "table-count": number })[];
  tables: (Times & { owner: string | null; identifier: Identifier })[];
}
