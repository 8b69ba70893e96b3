// Generated from schemas/openrpc.json by scripts/generate.py. Do not edit.

export const PROTOCOLS = ["1.0.0", "1.1.0", "1.2.0", "1.3.0", "1.4.0"] as const;

export const CAPABILITIES = ["agents", "gemini", "jobs", "conversations", "panels", "delegation", "verification", "code", "registry"] as const;

/** The daemon's reply to a Client Hello: what the session has been given. */
export interface ServerHello {
  server: Software;
  /** A semantic version, such as 1.0.0. */
  protocol: string;
  session_id: string;
  capabilities: Record<string, string>;
  declined: Record<string, string>;
  limits: Limits;
}

/** The name and version of a client or of the daemon. */
export interface Software {
  name: string;
  version: string;
}

/** The daemon's limits. Beyond one of them, a request gets a quick refusal that names it. */
export interface Limits {
  message_bytes: number;
  nesting_depth: number;
  batch_size: number;
  prompt_bytes: number;
  answer_bytes: number;
  page_bytes: number;
  queued_jobs: number;
  agent_depth: number;
  handshake_seconds: number;
  stall_seconds: number;
  kill_seconds: number;
  job_events: number;
  candidates: number;
  patch_bytes: number;
  check_output_bytes: number;
  untracked_bytes: number;
  image_bytes: number;
  attached_bytes: number;
  matched_files: number;
  schema_bytes: number;
  kept_changes: number;
}

/** The last step of the handshake, and its reply. */
export interface Ready {
  session_id: string;
}

/** The result of `ping`. */
export interface Pong {
  pong: boolean;
}

/** The result of `daemon.status`. */
export interface DaemonStatus {
  pid: number;
  version: string;
  protocols: Array<string>;
  capabilities: Record<string, string>;
  uptime: number;
  clients: number;
  active_jobs: number;
  warnings: Array<string>;
  warm: WarmPool | null;
}

/** The warm processes, and how many may be kept. */
export interface WarmPool {
  cap: number;
  processes: Array<WarmProcess>;
}

/** One agent process that is kept running. */
export interface WarmProcess {
  agent: string;
  pid: number | null;
  jobs: number;
  sessions: number;
  memory_mb: number;
}

/** The result of `daemon.shutdown`. */
export interface ShutdownResult {
  stopping: boolean;
}

/** The parameters of a method that takes none. */
export interface NoParams {
}

/** The result of `agents.list`. */
export interface AgentList {
  agents: Array<AgentInfo>;
  default: string | null;
  warnings: Array<string>;
}

/** One agent, as it is installed for the client that asks. */
export interface AgentInfo {
  name: string;
  command: string;
  installed: boolean;
  path: string | null;
  version: string | null;
  read_only_enforced: boolean;
  install_hint: string;
  authenticated: boolean | null;
  driver: string;
  supported_args: Array<string>;
  note: string;
  /** What confines it: bubblewrap, srt or null. */
  sandbox: string | null;
  /** When its spent quota comes back. */
  limited_until: string | null;
}

/** The result of `agents.run`: the whole answer of a job that has completed. */
export interface Answer {
  text: string;
  agent: string;
  model: string | null;
  usage: Usage | null;
  duration: number;
  job_id: string | null;
  /** How many the agent made; `jobs.events` has them. */
  tool_calls: number;
  changed_files: Array<string>;
  warnings: Array<string>;
  /** With a `schema`: the answer's value, which fits it. */
  data: unknown;
}

/** What one turn used. `input_tokens` includes `cached_tokens`. */
export interface Usage {
  input_tokens: number;
  output_tokens: number;
  cached_tokens: number;
  cost_usd: number | null;
}

/** The agent that was added or removed. */
export interface AgentChange {
  name: string;
  command: string;
  installed: boolean;
}

/** The result of `agents.check`. */
export interface HealthReport {
  agents: Array<AgentHealth>;
  warnings: Array<string>;
  sandbox: SandboxHealth | null;
}

/** An agent and its problem, if any. No model is asked, so a `login` that is "found" may still have expired. */
export interface AgentHealth {
  name: string;
  command: string;
  installed: boolean;
  path: string | null;
  version: string | null;
  read_only_enforced: boolean;
  install_hint: string;
  authenticated: boolean | null;
  driver: string;
  supported_args: Array<string>;
  note: string;
  /** What confines it: bubblewrap, srt or null. */
  sandbox: string | null;
  /** When its spent quota comes back. */
  limited_until: string | null;
  login: "found" | "missing" | "unknown" | null;
  flags_accepted: boolean | null;
  problem: string | null;
  cure: string | null;
  /** Which log-in or key it will use. */
  login_method: string | null;
  warning: string | null;
}

/** The sandbox that works on this machine, or else what is wrong and the cure. */
export interface SandboxHealth {
  setting: string;
  backend: string | null;
  problem: string | null;
  cure: string | null;
  /** What the back end cannot give on this machine. */
  weaknesses: Array<string>;
}

/** The result of `agents.usage`. */
export interface UsageSummary {
  agents: Array<AgentUsage>;
}

/** What one agent has used through Parley, and what is left of its account's quota. */
export interface AgentUsage {
  jobs: number;
  input_tokens: number | null;
  output_tokens: number | null;
  cost_usd: number | null;
  agent: string;
  limited_until: string | null;
  windows: Array<Window>;
  days: Array<DayUsage>;
}

/** A span of time for which a subscription has a quota, as its CLI last reported it. */
export interface Window {
  name: string;
  used_percent: number;
  resets_at: string | null;
}

/** One agent's day, in the client's time zone. */
export interface DayUsage {
  jobs: number;
  input_tokens: number | null;
  output_tokens: number | null;
  cost_usd: number | null;
  date: string;
}

/** The agents that are kept running for as long as this session lasts. */
export interface KeptWarm {
  agents: Array<string>;
}

/** The result of `gemini.consult`. One that fails is a result too, with `status` "error". */
export interface Consultation {
  status: "disabled" | "error" | "success";
  timestamp: string;
  consultation_id?: string | null;
  response?: string | null;
  execution_time?: number | null;
  model?: string | null;
  context_truncated?: boolean;
  message?: string | null;
  error?: string | null;
  error_type?: string | null;
  suggestion?: string | null;
  partial_text?: string | null;
  agent?: string | null;
  resets_at?: string | null;
  warnings?: Array<string>;
}

/** The settings in force for `cwd`, and what has been asked. */
export interface GeminiStatus {
  enabled: boolean;
  auto_consult: boolean;
  cli_command: string;
  timeout: number;
  rate_limit_delay: number;
  max_context_length: number;
  log_consultations: boolean;
  sandbox_mode: boolean;
  debug_mode: boolean;
  model: string | null;
  total_consultations: number;
  successful_consultations: number;
  failed_consultations: number;
  last_consultation: string | null;
  consultations: Array<LogEntry>;
  warnings: Array<string>;
}

/** One past consultation. */
export interface LogEntry {
  id: string;
  timestamp: string;
  query: string;
  status: "error" | "success";
  execution_time: number;
}

/** The result of `gemini.set_auto_consult`. */
export interface AutoConsult {
  auto_consult: boolean;
  message: string;
}

/** What the detector found. Each pattern reads "class: words", and `has_uncertainty` is true for any class. */
export interface Detection {
  has_uncertainty: boolean;
  found_patterns: Array<string>;
  warnings: Array<string>;
}

/** The result of `gemini.auto_consult`: a consultation, or why there was none. */
export interface AutoConsultation {
  found_patterns: Array<string>;
  consultation: Consultation | null;
  skipped: string | null;
}

/** A job's state. Times are ISO 8601. `duration` leaves out the time in the queue; `length` is that of the text. */
export interface Job {
  job_id: string;
  /** One of agent, consultation, answers, meeting, review, delegation, candidate, recheck, verification, init. Later versions may add more. */
  kind: string;
  status: "cancelled" | "completed" | "failed" | "interrupted" | "queued" | "running";
  agent: string;
  cwd: string;
  summary: string;
  conversation: string | null;
  parent: string | null;
  created_at: string;
  started_at: string | null;
  ended_at: string | null;
  duration: number;
  activity: string;
  model: string | null;
  usage: Usage | null;
  length: number;
  context_truncated: boolean;
  error: string | null;
  error_type: string | null;
  suggestion: string | null;
  /** Null for a job that an older Parley stored. */
  access: "read" | "write" | null;
  attempts: Array<JobAttempt>;
  /** With write access: paths from `cwd`. */
  changed_files: Array<string>;
  warnings: Array<string>;
  /** AGENT:MODEL, where a model was asked for. */
  label: string;
  /** When the quota that it waits for, or failed on, comes back. */
  resets_at: string | null;
  /** It was cut short, and `jobs.resume` can go on with it. */
  resumable: boolean;
  /** The name in the Hello of the client that started it. */
  client: string | null;
  labels: Record<string, string>;
}

/** One run of one agent for a job. Attempts are numbered from 1. */
export interface JobAttempt {
  number: number;
  agent: string;
  status: "cancelled" | "completed" | "failed" | "interrupted" | "queued" | "running";
  started_at: string;
  duration: number;
  model: string | null;
  usage: Usage | null;
  error: string | null;
  error_type: string | null;
}

/** A job with a page of its answer. For a job that has not completed, the text is all that the agent has said. */
export interface JobPage {
  job_id: string;
  /** One of agent, consultation, answers, meeting, review, delegation, candidate, recheck, verification, init. Later versions may add more. */
  kind: string;
  status: "cancelled" | "completed" | "failed" | "interrupted" | "queued" | "running";
  agent: string;
  cwd: string;
  summary: string;
  conversation: string | null;
  parent: string | null;
  created_at: string;
  started_at: string | null;
  ended_at: string | null;
  duration: number;
  activity: string;
  model: string | null;
  usage: Usage | null;
  length: number;
  context_truncated: boolean;
  error: string | null;
  error_type: string | null;
  suggestion: string | null;
  /** Null for a job that an older Parley stored. */
  access: "read" | "write" | null;
  attempts: Array<JobAttempt>;
  /** With write access: paths from `cwd`. */
  changed_files: Array<string>;
  warnings: Array<string>;
  /** AGENT:MODEL, where a model was asked for. */
  label: string;
  /** When the quota that it waits for, or failed on, comes back. */
  resets_at: string | null;
  /** It was cut short, and `jobs.resume` can go on with it. */
  resumable: boolean;
  /** The name in the Hello of the client that started it. */
  client: string | null;
  labels: Record<string, string>;
  text: string;
  next_offset: number | null;
  prompt: string | null;
  /** With a `schema`, and if the page is the whole answer: its value. */
  data: unknown;
}

/** The result of `jobs.list`, newest first. */
export interface JobList {
  jobs: Array<Job>;
  warnings: Array<string>;
}

/** Some of a job's events, oldest first. While there are more, `next` is the `after` of the next page. */
export interface EventPage {
  events: Array<Event>;
  next: number | null;
}

/** One entry of a job's trail. Pass over a `kind` that you do not know. */
export interface Event {
  seq: number;
  time: string;
  attempt: number;
  /** start, text, tool, retry, steer, usage, end or step. */
  kind: string;
  agent?: string | null;
  /** Where a message begins in all that the agent said. */
  offset?: number | null;
  action?: "command" | "edit" | "other" | "read" | "search" | null;
  /** The CLI's own name for the tool. */
  tool?: string | null;
  /** The path, pattern, command or remark. */
  target?: string | null;
  status?: "cancelled" | "completed" | "failed" | "interrupted" | "queued" | "running" | null;
  error_type?: string | null;
  usage?: Usage | null;
  /** What a step does: ask, edit or check. Its `attempt` is 0. */
  step?: string | null;
  /** The job that a step belongs to, if not this one. */
  member?: string | null;
  /** How a step ended, in words: `failed the check`. */
  outcome?: string | null;
}

/** The jobs that were deleted. */
export interface Deleted {
  job_ids: Array<string>;
}

/** The result of `jobs.subscribe`. Every change after `cursor` follows. */
export interface Subscribed {
  cursor: number;
}

/** The result of `conversations.list`, the latest first. */
export interface ConversationList {
  conversations: Array<ConversationInfo>;
}

/** A conversation. `agent` is the one that a follow-up goes to. */
export interface ConversationInfo {
  name: string;
  folder: string;
  agent: string;
  turns: number;
  updated_at: string;
  summary: string;
}

/** The result of `conversations.get`. */
export interface Transcript {
  name: string;
  turns: Array<Exchange>;
}

/** One turn. `jobs.get` has its prompt and its answer. */
export interface Exchange {
  job_id: string;
  agent: string;
  status: "cancelled" | "completed" | "failed" | "interrupted" | "queued" | "running";
}

/** The result of `panels.ask`, by agent. */
export interface PanelAnswers {
  job_id: string;
  agents: Array<string>;
  responses: Record<string, Contribution>;
  warnings: Array<string>;
  /** The bound that ended the run early, if one did. */
  stopped_by: "max_seconds" | "max_tokens" | null;
}

/** One agent's answer, or its failure. If the text was cut, `jobs.get` has the rest from `next_offset` on. */
export interface Contribution {
  success: boolean;
  job_id?: string | null;
  response?: string | null;
  next_offset?: number | null;
  model?: string | null;
  usage?: Usage | null;
  duration?: number | null;
  error?: string | null;
  error_type?: string | null;
  suggestion?: string | null;
  partial_text?: string | null;
  /** Who answered, which may be the member's fallback. */
  agent?: string | null;
  resets_at?: string | null;
  data?: unknown;
  warnings?: Array<string>;
}

/** A meeting. `final_consensus` is the proposal once it has passed, and `dissent` whoever last did not agree. */
export interface Meeting {
  meeting_id: string;
  topic: string;
  agents: Array<string>;
  consensus_type: "majority" | "supermajority" | "unanimous";
  status: "consensus" | "error" | "no_consensus" | "running" | "waiting";
  rounds: Array<Round>;
  total_rounds: number;
  final_consensus: string | null;
  dissent: Array<Statement>;
  started_at: string;
  ended_at: string | null;
  error_message: string | null;
  /** All disagreed, which ends a meeting as `no_consensus`. */
  rejected: boolean;
  warnings: Array<string>;
  /** The bound that ended the run early, if one did. */
  stopped_by: "max_seconds" | "max_tokens" | null;
}

/** One round of a meeting. */
export interface Round {
  round_number: number;
  responses: Array<Statement>;
  is_unanimous: boolean;
  vote_summary: VoteSummary;
}

/** What one agent said in one round, and its vote. */
export interface Statement {
  agent_name: string;
  response: string;
  vote: "abstain" | "agree" | "disagree";
  timestamp: string;
  job_id?: string | null;
  error?: string | null;
  warnings?: Array<string>;
  /** Why it counts as abstaining, unless it said so. */
  abstained_because?: string | null;
}

/** How many voted each way. */
export interface VoteSummary {
  agree: number;
  disagree: number;
  abstain: number;
}

/** The result of a review. With nothing to review it has no job. `left_out` gives each file's reason. */
export interface Review {
  job_id: string | null;
  root: string;
  message: string;
  findings: Array<Finding>;
  reviewers: Array<Reviewer>;
  left_out: Record<string, string>;
  /** Files with text that too few reviewers have read. */
  unreviewed: Array<string>;
  /** Earlier findings whose code has changed, or whose proof passes. */
  gone: Array<KnownFinding>;
  warnings: Array<string>;
  /** Why the review does not pass. Empty if it does. */
  gate_failures: Array<string>;
  fix: Fix | null;
  /** The bound that ended the run early, if one did. */
  stopped_by: "max_seconds" | "max_tokens" | null;
}

/** A defect that reviewers report. `verified` means that `quote` is in `file`, not that the claim is right. */
export interface Finding {
  file: string;
  line: number | null;
  severity: "critical" | "high" | "info" | "low" | "medium";
  title: string;
  detail: string;
  quote: string;
  verified: boolean;
  agents: Array<string>;
  /** How the other agents put it. */
  also: Array<string>;
  /** The code around it, with line numbers. */
  excerpt: string;
  /** The same in later reviews, for as long as its code is. */
  id: string;
  in_diff: boolean;
  is_about_deleted_code: boolean;
  dismissed: boolean;
  dismissal_reason: string | null;
  /** Null in a first review. */
  history: "new" | "still_there" | null;
  proof: Proof | null;
  /** Not reported again, though its code is unchanged. */
  is_carried_over: boolean;
}

/** An attempt to show a finding with a test. `reproduced` means that Parley saw a test of `command` run and fail without the prover's fix, and pass with it. */
export interface Proof {
  status: "disputed" | "not_tried" | "reproduced" | "unproven";
  reason: string;
  command?: string | null;
  output?: string | null;
  job_id?: string | null;
  agent?: string | null;
  /** Set if the prover itself failed. */
  error_type?: string | null;
  /** The prover's own word. */
  verdict?: "intended" | "real" | "untestable" | "wrong" | null;
  /** What `command` shows about the fix. */
  evidence?: Evidence | null;
  /** Null where the base cannot say. */
  origin?: "already_there" | "introduced" | null;
  /** The prover's test passes with no fix. */
  test_passes?: boolean;
  /** The fix as a diff, without its test. A long one is cut. */
  fix?: string | null;
  /** How the fix harms the project's tests, if it does. */
  fix_problem?: string | null;
}

/** A verdict, and the tests that it rests on. It never says that the change is what was wanted. */
export interface Evidence {
  verdict: "broken" | "inconclusive" | "proved" | "tested" | "untested" | "weakened";
  reason: string;
  /** If false, the whole check counts as one test. */
  per_test: boolean;
  /** Every list is there. A long one is cut. */
  tests: Record<"broken" | "dependent" | "fixed" | "flaky" | "inert" | "proving" | "skipped" | "still_failing" | "updated" | "weakened", Array<ListedTest>>;
  /** The length of each list before it was cut. */
  counts: Record<"broken" | "dependent" | "fixed" | "flaky" | "inert" | "proving" | "skipped" | "still_failing" | "updated" | "weakened", number>;
}

/** One test. `message` is its failure, the reason why it was skipped, or how it was weakened. */
export interface ListedTest {
  id: string;
  file?: string | null;
  message?: string | null;
}

/** How one agent fared with one part of the diff. */
export interface Reviewer {
  agent: string;
  status: "failed" | "ok" | "unreadable";
  files: Array<string>;
  job_id?: string | null;
  reply?: string | null;
  error?: string | null;
  error_type?: string | null;
  suggestion?: string | null;
  /** Continue it to ask about the review. */
  conversation?: string | null;
}

/** A finding of an earlier review. */
export interface KnownFinding {
  id: string;
  file: string;
  severity: "critical" | "high" | "info" | "low" | "medium";
  title: string;
  /** Why it was dismissed, if it is. */
  reason: string | null;
}

/** What the fix loop has done. A finding is `fixed` once its proof's test passes with the patch. */
export interface Fix {
  /** The one patch to apply. Null if there is none. */
  job_id: string | null;
  /** How many have begun. */
  rounds: number;
  /** Null until the loop has come to its end. */
  stopped: "budget" | "clean" | "rounds" | "stuck" | null;
  fixed: Array<Finding>;
  open: Array<Finding>;
  /** What the project's check shows about the patch. */
  evidence: Evidence | null;
}

/** The findings that are dismissed in one repository. */
export interface Dismissals {
  findings: Array<KnownFinding>;
}

/** A panel's job, and its result so far under the key for its kind. */
export interface Panel {
  job: Job;
  answers: PanelAnswers | null;
  meeting: Meeting | null;
  review: Review | null;
}

/** The result of a delegation. Once it has ended, its candidates are in the order of their rank. */
export interface Delegation {
  job_id: string;
  status: "cancelled" | "completed" | "failed" | "interrupted" | "queued" | "running";
  root: string;
  message: string;
  best: string | null;
  check_command: string | null;
  /** The check on the untouched checkout. */
  baseline: Check | null;
  candidates: Array<Candidate>;
  judgement: Judgement | null;
  warnings: Array<string>;
  /** The verdict that qualifies a patch, in place of a passing check. */
  at_least: "broken" | "inconclusive" | "proved" | "tested" | "untested" | "weakened" | null;
  /** What put the best ahead of the next. */
  decided_by: "cross" | "evidence" | "judge" | "only_one" | "size" | null;
  disagreements: Array<Disagreement>;
  /** With `review`: what became of the best patch. */
  fix: Fix | null;
  /** The bound that ended the run early, if one did. */
  stopped_by: "max_seconds" | "max_tokens" | null;
}

/** What Parley saw when it ran the check. `note` says what the exit code does not. */
export interface Check {
  status: "failed" | "not_run" | "passed" | "passed_with_changed_tests";
  exit_code: number | null;
  output: string;
  note: string | null;
}

/** One agent's try at the task. `summary` is what the agent says of it, which Parley has not checked. */
export interface Candidate {
  job_id: string;
  agent: string;
  status: "cancelled" | "completed" | "failed" | "interrupted" | "queued" | "running";
  summary: string;
  files: Array<FileChange>;
  check: Check;
  usage: Usage | null;
  duration: number;
  error: string | null;
  error_type: string | null;
  suggestion: string | null;
  evidence: Evidence | null;
  cross: Cross | null;
  /** The agent's reason, if it gave up. */
  gave_up: string | null;
  /** How often it was sent back. */
  retries: number;
  /** The lines added and removed, tests not counted. */
  code_lines: number;
  /** Its patch, or a part of it, has been applied and not undone. */
  applied: boolean;
}

/** One file of a patch. Its path starts at the repository's root, and a binary file counts no lines. */
export interface FileChange {
  path: string;
  change: "added" | "deleted" | "modified" | "renamed";
  added: number;
  removed: number;
  old_path: string | null;
}

/** The rivals whose proving tests a candidate's code passes, and those with one that it fails. */
export interface Cross {
  passed: Array<string>;
  failed: Array<string>;
}

/** Why the judge put the best candidate first, or the error that kept it from judging. */
export interface Judgement {
  agent: string;
  job_id: string | null;
  reason: string | null;
  error: string | null;
  /** The best first. Empty if it rejects every patch. */
  ranking: Array<string> | null;
}

/** Two candidates that fail each other's tests. `tests` has one of each candidate's, as it fails with the other. */
export interface Disagreement {
  candidates: Array<string>;
  tests: Array<ListedTest>;
}

/** A part of a candidate's patch. The pages join to what `git apply` takes. */
export interface PatchPage {
  job_id: string;
  patch: string;
  next_offset: number | null;
}

/** The result of `delegation.apply` and `delegation.undo`: the candidate, and the files that were written. */
export interface Applied {
  job_id: string;
  root: string;
  files: Array<string>;
  warnings: Array<string>;
  /** The files that now have conflict markers. */
  conflicts: Array<string>;
}

/** The result of `delegation.branch`: a new branch, whose last commit is the patch. */
export interface Branch {
  job_id: string;
  root: string;
  name: string;
  commit: string;
  /** The user's files in a commit before the patch's. */
  uncommitted: Array<string>;
  warnings: Array<string>;
}

/** The result of `delegation.init`: how a check went on a copy of the checkout, and whether it was saved. */
export interface ProjectInit {
  job_id: string;
  message: string;
  check_command: string;
  check: Check | null;
  /** Further commands that the project's files suggest. */
  other_checks: Array<string>;
  /** The path of config.toml. */
  config: string;
  /** The project's table in TOML, with only the keys to set. */
  table: string;
  written: boolean;
  warnings: Array<string>;
}

/** The result of a verification. It has `evidence` once it has completed. */
export interface Verification {
  job_id: string;
  status: "cancelled" | "completed" | "failed" | "interrupted" | "queued" | "running";
  message: string;
  evidence: Evidence | null;
  check_command: string;
  /** The run of the check with the change. */
  check: Check | null;
  warnings: Array<string>;
}

/** The result of `registry.context`. `parsed` counts the files that were not in the cache. */
export interface Collected {
  context: JinjaContext;
  diagnostics: Array<Diagnostic>;
  files: number;
  parsed: number;
  scan_dir: string;
}

/** All that a template can read. */
export interface JinjaContext {
  server_name: string;
  tools: Array<RegistryTool>;
  services: Record<string, Service>;
  param_types: Array<string>;
  modules: Array<string>;
  internal_args: Record<string, Record<string, InternalArg>>;
  handler_instances: Array<HandlerInstance>;
  models: Record<string, Model>;
}

/** One tool, as templates see it. `call_params` is keyed by the Python parameter. */
export interface RegistryTool {
  name: string;
  tool_name: string;
  python_name: string;
  server_name: string;
  description: string;
  inputSchema: Record<string, unknown>;
  handler: Handler;
  service_class: string | null;
  service_object: string | null;
  service_method: string | null;
  mcp_service: string;
  is_async: boolean;
  params: Record<string, Param>;
  object_params: Record<string, ObjectParam>;
  call_params: Record<string, CallParam>;
  internal_args: Record<string, InternalArg>;
  title: string | null;
  annotations: Record<string, unknown>;
  outputSchema: Record<string, unknown> | null;
  /** `outputSchema` has the value under `result`. */
  wraps_result: boolean;
  /** Its method needs no instance. */
  is_static: boolean;
  /** If set, any other key goes to `**kwargs`. */
  other_keys_except: Array<string> | null;
}

/** The function that a tool calls. A plain one has no `class`, and `module` is null if none was found. */
export interface Handler {
  class: string | null;
  instance: string | null;
  module: string | null;
  method: string | null;
  getter: string | null;
}

/** A published argument. `target` is the Python parameter, and `default_json` a Python literal. */
export interface Param {
  is_required: boolean;
  has_default: boolean;
  default: unknown;
  default_json: string;
  python_name: string;
  target: string;
  schema_has_default: boolean;
  always_passed: boolean;
  item_model: string | null;
  /** `default` is an object that the caller overrides by field. */
  merges_default: boolean;
}

/** An argument that is an object. `model` is its key in `models`; with `is_dict` the method takes a dict. */
export interface ObjectParam {
  is_required: boolean;
  has_default: boolean;
  default: unknown;
  default_json: string;
  python_name: string;
  target: string;
  schema_has_default: boolean;
  always_passed: boolean;
  item_model: string | null;
  /** `default` is an object that the caller overrides by field. */
  merges_default: boolean;
  class_name: string;
  model: string;
  is_optional: boolean;
  is_dict: boolean;
}

/** The Python expression that is passed for one parameter. */
export interface CallParam {
  value: string;
}

/** An argument that reaches the call, and is hidden from the model. */
export interface InternalArg {
  type: string;
  description: string;
  original_schema: Record<string, unknown>;
  was_required: boolean;
  value: unknown;
  targetParam: string;
  model: string | null;
  is_dict: boolean;
  is_passed: boolean;
}

/** A class whose methods are tools. */
export interface Service {
  module: string;
  instance_name: string;
}

/** An instance that the generated server makes. `environment` has a variable for each argument that it needs. */
export interface HandlerInstance {
  name: string;
  class: string;
  module: string;
  factory: Factory | null;
  environment: Record<string, string>;
}

/** A function that takes no arguments, and makes an instance. */
export interface Factory {
  module: string;
  name: string;
}

/** A Pydantic model, with its JSON Schema. */
export interface Model {
  name: string;
  module: string;
  schema: Record<string, unknown>;
}

/** A problem in the project, and where it is. */
export interface Diagnostic {
  file: string;
  line: number;
  severity: "error" | "warning";
  message: string;
  collector: string;
}

/** The result of `registry.check`. */
export interface Checked {
  ok: boolean;
  tools: number;
  diagnostics: Array<Diagnostic>;
  scan_dir: string;
}

/** The result of `registry.render`. With an error among the diagnostics, nothing is rendered. */
export interface Rendered {
  state: "refused" | "rendered" | "stale" | "unchanged" | "written";
  text: string;
  diagnostics: Array<Diagnostic>;
}

/** The result of `execute_code`, also after an exception. `value` is the `repr` of a closing expression. */
export interface Execution {
  success: boolean;
  stdout: string;
  stderr: string;
  value: string | null;
  duration: number;
  truncated: boolean;
  timed_out: boolean;
  /** The worker died or had to be ended, and its variables are gone. */
  state_lost: boolean;
}

/** What the job that a request waits for is doing, sent if the client asked. Only `jobs.watch` gets `text`. */
export interface Progress {
  request_id: string | number | null;
  job_id: string;
  status: "cancelled" | "completed" | "failed" | "interrupted" | "queued" | "running";
  activity: string;
  text?: string;
  /** For a panel, `activity` as one line for each agent. */
  lines?: Array<string>;
}

/** A job as it was after one change. `event` is the entry of its trail that was added or replaced, if any. */
export interface JobChange {
  cursor: number;
  job: Job;
  event?: Event | null;
}

/** The daemon has begun to stop. It still ends its jobs and answers those who wait for them, and then hangs up. */
export interface Stopping {
  pid: number;
}

/** The protocol versions that a client can speak. */
export interface ProtocolRange {
  /** A semantic version, such as 1.0.0. */
  min: string;
  /** A semantic version, such as 1.0.0. */
  preferred: string;
}

/** Something to send along that is not in a file. It has either `text` or `base64`, which may be an image. */
export interface Attachment {
  name: string;
  text?: string | null;
  base64?: string | null;
}

/** The `data` of an error. A daemon whose protocol is older than 1.4.0 leaves it out of some refusals. */
export interface ErrorData {
  /** Treat a type that you do not know as `execution`. */
  error_type: string;
  /** The cure. */
  suggestion?: string;
  /** The job that has failed. */
  job_id?: string | null;
  /** What the agent had said by then. */
  partial_text?: string;
  /** Where `jobs.get` has the rest of that text. */
  next_offset?: number | null;
  changed_files?: Array<string>;
  warnings?: Array<string>;
  /** When the spent quota comes back. */
  resets_at?: string | null;
  /** Seconds until the agent is asked again. */
  retry_after?: number | null;
  /** Those that have quota left. */
  available_agents?: Array<string>;
  /** Those that a patch conflicts with. */
  files?: Array<string>;
  /** The limit of the Server Hello that was hit. */
  limit?: string | null;
  /** The daemon is stopping, and has not acted on the request. */
  stopping?: boolean;
  /** The protocol versions that the daemon speaks. */
  supported?: Array<string>;
  /** Why each missing capability is missing. */
  missing?: Record<string, string>;
}

export interface Methods {
  /** The Client Hello. */
  "initialize": {
    params: {
      client: Software;
      protocol: ProtocolRange;
      capabilities?: Record<string, string> | null;
      required?: Array<string> | null;
      env?: Record<string, string> | null;
      max_access?: "read" | "write" | null;
      roots?: Array<string> | null;
      own_jobs_only?: boolean | null;
    };
    result: ServerHello;
  };
  /** End the handshake. */
  "ready": {
    params: {
      session_id: string;
    };
    result: Ready;
  };
  /** Check the connection. */
  "ping": {
    params: Record<string, never>;
    result: Pong;
  };
  /** Get this document. */
  "rpc.discover": {
    params: Record<string, never>;
    result: Record<string, unknown>;
  };
  /** Inspect the daemon. */
  "daemon.status": {
    params: Record<string, never>;
    result: DaemonStatus;
  };
  /** Stop the daemon. */
  "daemon.shutdown": {
    params: {
      if_idle?: boolean | null;
    };
    result: ShutdownResult;
  };
  /** Cancel a request. */
  "$/cancelRequest": {
    params: {
      id: string | number | null;
    };
    result: NoParams;
  };
  /** List the agents. */
  "agents.list": {
    params: {
      /** Spend one small model call per agent to test its log-in. */
      check_auth?: boolean | null;
    };
    result: AgentList;
  };
  /** Ask an agent, and wait. */
  "agents.run": {
    params: {
      /** NAME or NAME:MODEL. Default: the conversation's, or the default one. */
      agent?: string | null;
      prompt: string;
      /** An absolute path. Default: an empty folder. */
      cwd?: string | null;
      model?: string | null;
      /** Instructions in place of the agent's own. */
      system_prompt?: string | null;
      /** Seconds. Default: 1800. */
      timeout?: number | null;
      access?: "read" | "write" | null;
      skip_git_repo_check?: boolean | null;
      conversation?: string | null;
      /** False starts the named conversation over. */
      resume?: boolean | null;
      /** Only the agent's `supported_args`. */
      args?: Array<string> | null;
      /** Who takes over if an agent cannot. Default: from config.toml. */
      fallback?: Array<string> | null;
      /** Try even if its quota was spent. */
      ignore_cooldown?: boolean | null;
      /** How hard the model thinks. */
      effort?: "high" | "low" | "max" | "medium" | "minimal" | "xhigh" | null;
      /** A JSON Schema that the answer must fit. */
      schema?: Record<string, unknown> | null;
      /** Files, images, folders or globs, from `cwd`. */
      files?: Array<string> | null;
      attachments?: Array<Attachment> | null;
      /** End the whole run once its agents have used this many tokens. */
      max_tokens?: number | null;
      /** End the whole run after this long, waiting included. */
      max_seconds?: number | null;
      /** If a quota is spent, wait until it comes back. */
      wait_for_quota?: boolean | null;
    };
    result: Answer;
  };
  /** Add an agent. */
  "agents.add": {
    params: {
      command?: string | null;
      driver?: "acp" | "file" | null;
      warm?: boolean | null;
      supported_args?: Array<string> | null;
      extra_args?: Array<string> | null;
      env_vars?: Record<string, string> | null;
      timeout?: number | null;
      model?: string | null;
      max_jobs?: number | null;
      supports_skip_git_check?: boolean | null;
      skip_git_check_position?: "after_extra_args" | "before_extra_args" | null;
      name: string;
      replace?: boolean | null;
      sandbox?: boolean | null;
      writable?: Array<string> | null;
      domains?: Array<string> | null;
      fallback?: Array<string> | null;
      keep_warm?: boolean | null;
      base?: string | null;
      effort?: "high" | "low" | "max" | "medium" | "minimal" | "xhigh" | null;
      instructions?: string | null;
    };
    result: AgentChange;
  };
  /** Remove an agent. */
  "agents.remove": {
    params: {
      name: string;
    };
    result: AgentChange;
  };
  /** Examine the agents. */
  "agents.check": {
    params: {
      /** Also spend one small model call per agent. */
      live?: boolean | null;
    };
    result: HealthReport;
  };
  /** Get usage and quotas. */
  "agents.usage": {
    params: {
      /** How far to look back. */
      days?: number | null;
    };
    result: UsageSummary;
  };
  /** Start agents ahead. */
  "agents.keep_warm": {
    params: {
      cwd?: string | null;
    };
    result: KeptWarm;
  };
  /** Consult Gemini. */
  "gemini.consult": {
    params: {
      query: string;
      context?: string | null;
      /** Ask for analysis, advice, concerns and alternatives. */
      comparison_mode?: boolean | null;
      /** Consult even where `enabled` is false. */
      force_consult?: boolean | null;
      cwd?: string | null;
      /** Who takes over if an agent cannot. Default: from config.toml. */
      fallback?: Array<string> | null;
      conversation?: string | null;
      /** Files, images, folders or globs, from `cwd`. */
      files?: Array<string> | null;
      attachments?: Array<Attachment> | null;
    };
    result: Consultation;
  };
  /** Get the settings and the log. */
  "gemini.status": {
    params: {
      cwd?: string | null;
    };
    result: GeminiStatus;
  };
  /** Set the toggle. */
  "gemini.set_auto_consult": {
    params: {
      /** Left out, the toggle flips. */
      enable?: boolean | null;
      cwd?: string | null;
    };
    result: AutoConsult;
  };
  /** Look for doubt or risk. */
  "gemini.detect": {
    params: {
      text: string;
    };
    result: Detection;
  };
  /** Consult if a reply calls for it. */
  "gemini.auto_consult": {
    params: {
      reply: string;
      question?: string | null;
      cwd?: string | null;
      /** An id of the host's turn. Each gets one consultation. */
      turn?: string | null;
    };
    result: AutoConsultation;
  };
  /** Ask an agent, and do not wait. */
  "jobs.start": {
    params: {
      /** NAME or NAME:MODEL. Default: the conversation's, or the default one. */
      agent?: string | null;
      prompt: string;
      /** An absolute path. Default: an empty folder. */
      cwd?: string | null;
      model?: string | null;
      /** Instructions in place of the agent's own. */
      system_prompt?: string | null;
      /** Seconds. Default: 1800. */
      timeout?: number | null;
      access?: "read" | "write" | null;
      skip_git_repo_check?: boolean | null;
      conversation?: string | null;
      /** False starts the named conversation over. */
      resume?: boolean | null;
      /** Only the agent's `supported_args`. */
      args?: Array<string> | null;
      /** Who takes over if an agent cannot. Default: from config.toml. */
      fallback?: Array<string> | null;
      /** Try even if its quota was spent. */
      ignore_cooldown?: boolean | null;
      /** How hard the model thinks. */
      effort?: "high" | "low" | "max" | "medium" | "minimal" | "xhigh" | null;
      /** A JSON Schema that the answer must fit. */
      schema?: Record<string, unknown> | null;
      /** Files, images, folders or globs, from `cwd`. */
      files?: Array<string> | null;
      attachments?: Array<Attachment> | null;
      /** End the whole run once its agents have used this many tokens. */
      max_tokens?: number | null;
      /** End the whole run after this long, waiting included. */
      max_seconds?: number | null;
      /** If a quota is spent, wait until it comes back. */
      wait_for_quota?: boolean | null;
    };
    result: Job;
  };
  /** Get a job and a page of its text. */
  "jobs.get": {
    params: {
      /** An id or its start, `last`, `last:FOLDER` or `AGENT@FOLDER`. */
      job_id: string;
      /** Seconds to wait for the job to end. */
      wait?: number | null;
      /** Counted in Unicode code points. */
      offset?: number | null;
      limit?: number | null;
      with_prompt?: boolean | null;
      /** All that was said, not only the last message. */
      with_remarks?: boolean | null;
    };
    result: JobPage;
  };
  /** List jobs. */
  "jobs.list": {
    params: {
      /** Only the jobs of exactly this folder. */
      cwd?: string | null;
      limit?: number | null;
      /** Only jobs older than the one with this id. */
      before?: string | null;
      /** Words that begin words of its prompt or answer. */
      search?: string | null;
      /** Only jobs that have not ended. */
      active?: boolean | null;
      /** Only the jobs that have all these labels. */
      labels?: Record<string, string> | null;
    };
    result: JobList;
  };
  /** End a job. */
  "jobs.cancel": {
    params: {
      /** An id or its start, `last`, `last:FOLDER` or `AGENT@FOLDER`. */
      job_id: string;
    };
    result: Job;
  };
  /** Stream a job's text. */
  "jobs.watch": {
    params: {
      /** An id or its start, `last`, `last:FOLDER` or `AGENT@FOLDER`. */
      job_id: string;
      /** Counted in Unicode code points. */
      offset?: number | null;
    };
    result: Job;
  };
  /** Get a job's trail. */
  "jobs.events": {
    params: {
      /** An id or its start, `last`, `last:FOLDER` or `AGENT@FOLDER`. */
      job_id: string;
      /** Only events with a higher `seq`. */
      after?: number | null;
      limit?: number | null;
    };
    result: EventPage;
  };
  /** Delete a job. */
  "jobs.delete": {
    params: {
      /** An id or its start, `last`, `last:FOLDER` or `AGENT@FOLDER`. */
      job_id: string;
    };
    result: Deleted;
  };
  /** Go on with a job, and do not wait. */
  "jobs.resume": {
    params: {
      /** An id or its start, `last`, `last:FOLDER` or `AGENT@FOLDER`. */
      job_id: string;
    };
    result: Job;
  };
  /** Send a running agent a remark. */
  "jobs.steer": {
    params: {
      /** An id or its start, `last`, `last:FOLDER` or `AGENT@FOLDER`. */
      job_id: string;
      /** The remark for the agent. */
      text: string;
    };
    result: Job;
  };
  /** Be told of every job's changes. */
  "jobs.subscribe": {
    params: {
      /** The last cursor that you have seen, or 0 for all that is kept. Default: from now on. */
      after?: number | null;
      /** Only the jobs of exactly this folder. */
      cwd?: string | null;
      /** Only the jobs that have all these labels. */
      labels?: Record<string, string> | null;
    };
    result: Subscribed;
  };
  /** List conversations. */
  "conversations.list": {
    params: {
      /** Only those of this folder's repository, or of this folder. */
      cwd?: string | null;
    };
    result: ConversationList;
  };
  /** Get one's turns. */
  "conversations.get": {
    params: {
      name: string;
      cwd?: string | null;
    };
    result: Transcript;
  };
  /** Delete one, and its jobs. */
  "conversations.remove": {
    params: {
      name: string;
      cwd?: string | null;
    };
    result: Deleted;
  };
  /** Ask several agents. */
  "panels.ask": {
    params: {
      prompt: string;
      /** Instructions in place of the agent's own. */
      system_prompt?: string | null;
      /** Seconds. Default: 1800. */
      timeout?: number | null;
      skip_git_repo_check?: boolean | null;
      /** Default: the installed ones. */
      agents?: Array<string> | null;
      cwd?: string | null;
      /** Return at once; `panels.get` has the result later. */
      detach?: boolean | null;
      /** Who takes over if an agent cannot. Default: from config.toml. */
      fallback?: Array<string> | null;
      /** Try even if its quota was spent. */
      ignore_cooldown?: boolean | null;
      /** How hard the model thinks. */
      effort?: "high" | "low" | "max" | "medium" | "minimal" | "xhigh" | null;
      /** A JSON Schema that the answer must fit. */
      schema?: Record<string, unknown> | null;
      /** Files, images, folders or globs, from `cwd`. */
      files?: Array<string> | null;
      attachments?: Array<Attachment> | null;
      /** End the whole run once its agents have used this many tokens. */
      max_tokens?: number | null;
      /** End the whole run after this long, waiting included. */
      max_seconds?: number | null;
      /** If a quota is spent, wait until it comes back. */
      wait_for_quota?: boolean | null;
    };
    result: PanelAnswers;
  };
  /** Hold a meeting. */
  "panels.meet": {
    params: {
      /** The proposal that every round votes on. */
      topic: string;
      max_rounds?: number | null;
      timeout_per_round?: number | null;
      consensus_type?: "majority" | "supermajority" | "unanimous" | null;
      /** Default: the installed ones. */
      agents?: Array<string> | null;
      cwd?: string | null;
      /** Return at once; `panels.get` has the result later. */
      detach?: boolean | null;
      /** End the whole run once its agents have used this many tokens. */
      max_tokens?: number | null;
      /** End the whole run after this long, waiting included. */
      max_seconds?: number | null;
      /** If a quota is spent, wait until it comes back. */
      wait_for_quota?: boolean | null;
    };
    result: Meeting;
  };
  /** Review changes. */
  "panels.review": {
    params: {
      /** Review the commits since this ref instead. */
      base?: string | null;
      focus?: string | null;
      timeout?: number | null;
      /** Default: the installed ones. */
      agents?: Array<string> | null;
      cwd?: string | null;
      /** Return at once; `panels.get` has the result later. */
      detach?: boolean | null;
      /** With `base`: the uncommitted changes too. */
      with_uncommitted?: boolean | null;
      staged?: boolean | null;
      commit?: string | null;
      /** A..B, or A...B. */
      range?: string | null;
      /** The text of a unified diff. */
      patch?: string | null;
      /** Only these files, folders or patterns, from `cwd`. */
      paths?: Array<string> | null;
      exclude?: Array<string> | null;
      /** How many must read each file. */
      require?: number | "all" | null;
      /** The least severity that fails the gate. */
      fail_on?: "critical" | "high" | "info" | "low" | "medium" | null;
      /** Only reproduced findings fail the gate. */
      reproduced_only?: boolean | null;
      prove?: boolean | null;
      prover?: string | null;
      max_proofs?: number | null;
      /** Who takes over if an agent cannot. Default: from config.toml. */
      fallback?: Array<string> | null;
      /** Review the patch of a candidate, or a delegation's best. */
      job?: string | null;
      /** What the change is for. Default: its commit messages. */
      intent?: string | null;
      /** The tests that a fix must not break. Default: the project's. */
      check?: string | null;
      check_timeout?: number | null;
      /** Prove the findings, and gather the tests and fixes as one patch. */
      fix?: boolean | null;
      /** The most rounds of reviewing and mending. */
      rounds?: number | null;
      /** End the whole run once its agents have used this many tokens. */
      max_tokens?: number | null;
      /** End the whole run after this long, waiting included. */
      max_seconds?: number | null;
      /** If a quota is spent, wait until it comes back. */
      wait_for_quota?: boolean | null;
    };
    result: Review;
  };
  /** Dismiss a finding. */
  "panels.dismiss": {
    params: {
      cwd: string;
      /** A finding's id. */
      finding: string;
      reason?: string | null;
      /** Take the dismissal back. */
      restore?: boolean | null;
    };
    result: Dismissals;
  };
  /** List the dismissed. */
  "panels.dismissals": {
    params: {
      cwd: string;
    };
    result: Dismissals;
  };
  /** Get a panel's result so far. */
  "panels.get": {
    params: {
      /** An id or its start, `last`, `last:FOLDER` or `AGENT@FOLDER`. */
      job_id: string;
    };
    result: Panel;
  };
  /** Have agents make a patch. */
  "delegation.start": {
    params: {
      task: string;
      cwd: string;
      /** Default: the project's, or else the default agent. */
      agents?: Array<string> | null;
      /** Default: one for each agent. */
      best_of?: number | null;
      /** A shell command that exits with 0 if all is well. */
      check?: string | null;
      /** How often a failing check goes back to its agent. */
      retries?: number | null;
      /** An agent that ranks the candidates that pass. */
      judge?: string | null;
      detach?: boolean | null;
      /** A candidate to go on from; `task` has the remarks. */
      continue_from?: string | null;
      /** For each try of an agent. Default: 1800. */
      timeout?: number | null;
      check_timeout?: number | null;
      /** Who takes over if an agent cannot. Default: from config.toml. */
      fallback?: Array<string> | null;
      /** Run no check, though the project or `continue_from` has one. */
      no_check?: boolean | null;
      /** The verdict that qualifies a patch, in place of a passing check. */
      at_least?: "broken" | "inconclusive" | "proved" | "tested" | "untested" | "weakened" | null;
      /** Do not run each candidate's tests on its rivals' code. */
      no_cross?: boolean | null;
      /** End the other candidates as soon as one qualifies. */
      first?: boolean | null;
      /** Agents that review the best patch, which is then mended. */
      review?: Array<string> | null;
      /** The most rounds of reviewing and mending. */
      rounds?: number | null;
      /** End the whole run once its agents have used this many tokens. */
      max_tokens?: number | null;
      /** End the whole run after this long, waiting included. */
      max_seconds?: number | null;
      /** If a quota is spent, wait until it comes back. */
      wait_for_quota?: boolean | null;
    };
    result: Delegation;
  };
  /** Get the result so far. */
  "delegation.get": {
    params: {
      /** An id or its start, `last`, `last:FOLDER` or `AGENT@FOLDER`. */
      job_id: string;
    };
    result: Delegation;
  };
  /** Get a patch. */
  "delegation.diff": {
    params: {
      /** An id or its start, `last`, `last:FOLDER` or `AGENT@FOLDER`. */
      job_id: string;
      /** Counted in bytes of UTF-8. */
      offset?: number | null;
      limit?: number | null;
    };
    result: PatchPage;
  };
  /** Apply a patch. */
  "delegation.apply": {
    params: {
      /** An id or its start, `last`, `last:FOLDER` or `AGENT@FOLDER`. */
      job_id: string;
      /** Only these files or folders: absolute, or from the root. */
      paths?: Array<string> | null;
      /** Write conflicts into the files, in place of refusing. */
      markers?: boolean | null;
    };
    result: Applied;
  };
  /** Take a patch back. */
  "delegation.undo": {
    params: {
      /** An id or its start, `last`, `last:FOLDER` or `AGENT@FOLDER`. */
      job_id: string;
    };
    result: Applied;
  };
  /** Make a branch with a patch as its last commit. */
  "delegation.branch": {
    params: {
      /** An id or its start, `last`, `last:FOLDER` or `AGENT@FOLDER`. */
      job_id: string;
      /** Default: `parley/` and the start of the candidate's id. */
      name?: string | null;
    };
    result: Branch;
  };
  /** Weigh the stored candidates again. */
  "delegation.check": {
    params: {
      /** An id or its start, `last`, `last:FOLDER` or `AGENT@FOLDER`. */
      job_id: string;
      /** Default: the delegation's, or else the project's. */
      check?: string | null;
      /** The verdict that qualifies a patch, in place of a passing check. */
      at_least?: "broken" | "inconclusive" | "proved" | "tested" | "untested" | "weakened" | null;
      /** Do not run each candidate's tests on its rivals' code. */
      no_cross?: boolean | null;
      check_timeout?: number | null;
    };
    result: Delegation;
  };
  /** Try a project's check, and save it. */
  "delegation.init": {
    params: {
      cwd: string;
      /** Default: the project's own, or one that its files suggest. */
      check?: string | null;
      /** Try the check, but write nothing. */
      dry_run?: boolean | null;
      check_timeout?: number | null;
    };
    result: ProjectInit;
  };
  /** Find out what the tests show about a change. */
  "verification.start": {
    params: {
      cwd: string;
      /** The command that runs the tests. Default: the project's. */
      check?: string | null;
      staged?: boolean | null;
      commit?: string | null;
      /** A..B, or A...B. */
      range?: string | null;
      /** All that has changed since this ref, committed or not. */
      base?: string | null;
      /** The text of a unified diff. */
      patch?: string | null;
      /** A candidate, or a delegation for its best one. */
      job?: string | null;
      /** For each run of the check. */
      check_timeout?: number | null;
      /** Return at once; `verification.get` has the result later. */
      detach?: boolean | null;
    };
    result: Verification;
  };
  /** Get the result so far. */
  "verification.get": {
    params: {
      /** An id or its start, `last`, `last:FOLDER` or `AGENT@FOLDER`. */
      job_id: string;
    };
    result: Verification;
  };
  /** Collect the context. */
  "registry.context": {
    params: {
      server_name?: string | null;
      /** Without it, each `@mcp_service` function is a tool. */
      tools?: string | null;
      scan_dir?: string | null;
      types?: Array<string> | null;
      /** Default: tool_internal_args.json beside `tools`. */
      internal_args?: string | null;
      editor_config?: string | null;
      profile?: string | null;
      default_class?: string | null;
      mode?: "ast" | "hybrid" | "runtime" | null;
      /** The interpreter that imports the project's code. */
      python?: string | null;
      timeout?: number | null;
      cache?: boolean | null;
      /** By class, the `module:function` that makes it. */
      factories?: Record<string, string> | null;
    };
    result: Collected;
  };
  /** Look for drift. */
  "registry.check": {
    params: {
      server_name?: string | null;
      /** Without it, each `@mcp_service` function is a tool. */
      tools?: string | null;
      scan_dir?: string | null;
      types?: Array<string> | null;
      /** Default: tool_internal_args.json beside `tools`. */
      internal_args?: string | null;
      editor_config?: string | null;
      profile?: string | null;
      default_class?: string | null;
      mode?: "ast" | "hybrid" | "runtime" | null;
      /** The interpreter that imports the project's code. */
      python?: string | null;
      timeout?: number | null;
      cache?: boolean | null;
      /** By class, the `module:function` that makes it. */
      factories?: Record<string, string> | null;
    };
    result: Checked;
  };
  /** Render a template. */
  "registry.render": {
    params: {
      template?: string | null;
      /** Without it, the text is only returned. */
      output?: string | null;
      /** Write nothing; say whether `output` is stale. */
      check?: boolean | null;
      server_name?: string | null;
      /** Without it, each `@mcp_service` function is a tool. */
      tools?: string | null;
      scan_dir?: string | null;
      types?: Array<string> | null;
      /** Default: tool_internal_args.json beside `tools`. */
      internal_args?: string | null;
      editor_config?: string | null;
      profile?: string | null;
      default_class?: string | null;
      mode?: "ast" | "hybrid" | "runtime" | null;
      /** The interpreter that imports the project's code. */
      python?: string | null;
      timeout?: number | null;
      cache?: boolean | null;
      /** Further variables for the template. */
      variables?: Record<string, string> | null;
      /** By class, the `module:function` that makes it. */
      factories?: Record<string, string> | null;
    };
    result: Rendered;
  };
  /** Run Python. */
  "execute_code": {
    params: {
      code: string;
      language?: string | null;
      timeout?: number | null;
      /** The worker moves there, unless the last `cwd` was the same. */
      cwd?: string | null;
    };
    result: Execution;
  };
}
