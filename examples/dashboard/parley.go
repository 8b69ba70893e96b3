package main

type Parley struct {
	AddAgentParams         *AddAgentParams         `json:"AddAgentParams,omitempty"`
	AgentChange            *AgentChange            `json:"AgentChange,omitempty"`
	AgentHealth            *AgentHealth            `json:"AgentHealth,omitempty"`
	AgentInfo              *AgentInfo              `json:"AgentInfo,omitempty"`
	AgentList              *AgentList              `json:"AgentList,omitempty"`
	AgentUsage             *AgentUsage             `json:"AgentUsage,omitempty"`
	Answer                 *Answer                 `json:"Answer,omitempty"`
	Applied                *Applied                `json:"Applied,omitempty"`
	ApplyParams            *ApplyParams            `json:"ApplyParams,omitempty"`
	AskPanelParams         *AskPanelParams         `json:"AskPanelParams,omitempty"`
	Attachment             *Attachment             `json:"Attachment,omitempty"`
	AutoConsult            *AutoConsult            `json:"AutoConsult,omitempty"`
	AutoConsultation       *AutoConsultation       `json:"AutoConsultation,omitempty"`
	AutoConsultParams      *AutoConsultParams      `json:"AutoConsultParams,omitempty"`
	Branch                 *Branch                 `json:"Branch,omitempty"`
	BranchParams           *BranchParams           `json:"BranchParams,omitempty"`
	CallParam              *CallParam              `json:"CallParam,omitempty"`
	CancelRequest          *CancelRequest          `json:"CancelRequest,omitempty"`
	Candidate              *Candidate              `json:"Candidate,omitempty"`
	Check                  *Check                  `json:"Check,omitempty"`
	Checked                *Checked                `json:"Checked,omitempty"`
	CheckParams            *CheckParams            `json:"CheckParams,omitempty"`
	ClientHello            *ClientHello            `json:"ClientHello,omitempty"`
	CodeParams             *CodeParams             `json:"CodeParams,omitempty"`
	Collected              *Collected              `json:"Collected,omitempty"`
	Consultation           *Consultation           `json:"Consultation,omitempty"`
	ConsultParams          *ConsultParams          `json:"ConsultParams,omitempty"`
	Contribution           *Contribution           `json:"Contribution,omitempty"`
	ConversationInfo       *ConversationInfo       `json:"ConversationInfo,omitempty"`
	ConversationList       *ConversationList       `json:"ConversationList,omitempty"`
	ConversationListParams *ConversationListParams `json:"ConversationListParams,omitempty"`
	ConversationParams     *ConversationParams     `json:"ConversationParams,omitempty"`
	Cross                  *Cross                  `json:"Cross,omitempty"`
	DaemonStatus           *DaemonStatus           `json:"DaemonStatus,omitempty"`
	DayUsage               *DayUsage               `json:"DayUsage,omitempty"`
	DelegateParams         *DelegateParams         `json:"DelegateParams,omitempty"`
	Delegation             *Delegation             `json:"Delegation,omitempty"`
	Deleted                *DeletedClass           `json:"Deleted,omitempty"`
	Detection              *Detection              `json:"Detection,omitempty"`
	DetectParams           *DetectParams           `json:"DetectParams,omitempty"`
	Diagnostic             *Diagnostic             `json:"Diagnostic,omitempty"`
	DiffParams             *DiffParams             `json:"DiffParams,omitempty"`
	Disagreement           *Disagreement           `json:"Disagreement,omitempty"`
	Dismissals             *Dismissals             `json:"Dismissals,omitempty"`
	DismissalsParams       *DismissalsParams       `json:"DismissalsParams,omitempty"`
	DismissParams          *DismissParams          `json:"DismissParams,omitempty"`
	ErrorData              *ErrorData              `json:"ErrorData,omitempty"`
	Event                  *Event                  `json:"Event,omitempty"`
	EventPage              *EventPage              `json:"EventPage,omitempty"`
	EventsParams           *EventsParams           `json:"EventsParams,omitempty"`
	Evidence               *Evidence               `json:"Evidence,omitempty"`
	Exchange               *Exchange               `json:"Exchange,omitempty"`
	Execution              *Execution              `json:"Execution,omitempty"`
	Factory                *Factory                `json:"Factory,omitempty"`
	FileChange             *FileChange             `json:"FileChange,omitempty"`
	Finding                *Finding                `json:"Finding,omitempty"`
	Fix                    *Fix                    `json:"Fix,omitempty"`
	GeminiStatus           *GeminiStatus           `json:"GeminiStatus,omitempty"`
	GetParams              *GetParams              `json:"GetParams,omitempty"`
	Handler                *Handler                `json:"Handler,omitempty"`
	HandlerInstance        *HandlerInstance        `json:"HandlerInstance,omitempty"`
	HealthReport           *HealthReport           `json:"HealthReport,omitempty"`
	InitParams             *InitParams             `json:"InitParams,omitempty"`
	InternalArg            *InternalArg            `json:"InternalArg,omitempty"`
	JinjaContext           *JinjaContext           `json:"JinjaContext,omitempty"`
	Job                    *Job                    `json:"Job,omitempty"`
	JobAttempt             *JobAttempt             `json:"JobAttempt,omitempty"`
	JobChange              *JobChange              `json:"JobChange,omitempty"`
	JobList                *JobList                `json:"JobList,omitempty"`
	JobListParams          *JobListParams          `json:"JobListParams,omitempty"`
	JobPage                *JobPage                `json:"JobPage,omitempty"`
	JobParams              *JobParams              `json:"JobParams,omitempty"`
	Judgement              *Judgement              `json:"Judgement,omitempty"`
	KeptWarm               *KeptWarm               `json:"KeptWarm,omitempty"`
	KnownFinding           *KnownFinding           `json:"KnownFinding,omitempty"`
	Limits                 *Limits                 `json:"Limits,omitempty"`
	ListedTest             *ListedTest             `json:"ListedTest,omitempty"`
	ListParams             *ListParams             `json:"ListParams,omitempty"`
	LogEntry               *LogEntry               `json:"LogEntry,omitempty"`
	Meeting                *Meeting                `json:"Meeting,omitempty"`
	MeetParams             *MeetParams             `json:"MeetParams,omitempty"`
	Metadata               *Metadata               `json:"Metadata,omitempty"`
	Model                  *Model                  `json:"Model,omitempty"`
	NoParams               *NoParams               `json:"NoParams,omitempty"`
	ObjectParam            *ObjectParam            `json:"ObjectParam,omitempty"`
	Panel                  *Panel                  `json:"Panel,omitempty"`
	PanelAnswers           *PanelAnswers           `json:"PanelAnswers,omitempty"`
	Param                  *Param                  `json:"Param,omitempty"`
	PatchPage              *PatchPage              `json:"PatchPage,omitempty"`
	Pong                   *Pong                   `json:"Pong,omitempty"`
	Progress               *Progress               `json:"Progress,omitempty"`
	ProjectInit            *ProjectInit            `json:"ProjectInit,omitempty"`
	Proof                  *Proof                  `json:"Proof,omitempty"`
	ProtocolRange          *ProtocolRange          `json:"ProtocolRange,omitempty"`
	Ready                  *Ready                  `json:"Ready,omitempty"`
	RecheckParams          *RecheckParams          `json:"RecheckParams,omitempty"`
	RegistryParams         *RegistryParams         `json:"RegistryParams,omitempty"`
	RegistryTool           *RegistryTool           `json:"RegistryTool,omitempty"`
	RemoveAgentParams      *RemoveAgentParams      `json:"RemoveAgentParams,omitempty"`
	Rendered               *RenderedClass          `json:"Rendered,omitempty"`
	RenderParams           *RenderParams           `json:"RenderParams,omitempty"`
	ReplyParams            *ReplyParams            `json:"ReplyParams,omitempty"`
	Review                 *Review                 `json:"Review,omitempty"`
	Reviewer               *Reviewer               `json:"Reviewer,omitempty"`
	ReviewParams           *ReviewParams           `json:"ReviewParams,omitempty"`
	Round                  *Round                  `json:"Round,omitempty"`
	RunParams              *RunParams              `json:"RunParams,omitempty"`
	SandboxHealth          *SandboxHealth          `json:"SandboxHealth,omitempty"`
	ServerHello            *ServerHello            `json:"ServerHello,omitempty"`
	Service                *Service                `json:"Service,omitempty"`
	ShutdownParams         *ShutdownParams         `json:"ShutdownParams,omitempty"`
	ShutdownResult         *ShutdownResult         `json:"ShutdownResult,omitempty"`
	Software               *Software               `json:"Software,omitempty"`
	Statement              *Statement              `json:"Statement,omitempty"`
	StatusParams           *StatusParams           `json:"StatusParams,omitempty"`
	SteerParams            *SteerParams            `json:"SteerParams,omitempty"`
	Stopping               *Stopping               `json:"Stopping,omitempty"`
	Subscribed             *Subscribed             `json:"Subscribed,omitempty"`
	SubscribeParams        *SubscribeParams        `json:"SubscribeParams,omitempty"`
	Transcript             *Transcript             `json:"Transcript,omitempty"`
	Usage                  *Usage                  `json:"Usage,omitempty"`
	UsageParams            *UsageParams            `json:"UsageParams,omitempty"`
	UsageSummary           *UsageSummary           `json:"UsageSummary,omitempty"`
	Verification           *Verification           `json:"Verification,omitempty"`
	VerifyParams           *VerifyParams           `json:"VerifyParams,omitempty"`
	VoteSummary            *VoteSummary            `json:"VoteSummary,omitempty"`
	WarmParams             *WarmParams             `json:"WarmParams,omitempty"`
	WarmPool               *WarmPool               `json:"WarmPool,omitempty"`
	WarmProcess            *WarmProcess            `json:"WarmProcess,omitempty"`
	WatchParams            *WatchParams            `json:"WatchParams,omitempty"`
	Window                 *Window                 `json:"Window,omitempty"`
}

// The parameters of `agents.add`.
type AddAgentParams struct {
	Base                 *string               `json:"base"`
	Command              *string               `json:"command"`
	Domains              []string              `json:"domains"`
	Driver               *Driver               `json:"driver"`
	Effort               *Effort               `json:"effort"`
	EnvVars              map[string]string     `json:"env_vars"`
	ExtraArgs            []string              `json:"extra_args"`
	Fallback             []string              `json:"fallback"`
	Instructions         *string               `json:"instructions"`
	KeepWarm             *bool                 `json:"keep_warm"`
	MaxJobs              *int64                `json:"max_jobs"`
	Model                *string               `json:"model"`
	Name                 string                `json:"name"`
	Replace              *bool                 `json:"replace"`
	Sandbox              *bool                 `json:"sandbox"`
	SkipGitCheckPosition *SkipGitCheckPosition `json:"skip_git_check_position"`
	SupportedArgs        []string              `json:"supported_args"`
	SupportsSkipGitCheck *bool                 `json:"supports_skip_git_check"`
	Timeout              *float64              `json:"timeout"`
	Warm                 *bool                 `json:"warm"`
	Writable             []string              `json:"writable"`
}

// The agent that was added or removed.
type AgentChange struct {
	Command   string `json:"command"`
	Installed bool   `json:"installed"`
	Name      string `json:"name"`
}

// An agent and its problem, if any. No model is asked, so a `login` that is "found" may
// still have expired.
type AgentHealth struct {
	Authenticated                                *bool    `json:"authenticated"`
	Command                                      string   `json:"command"`
	Cure                                         *string  `json:"cure"`
	Driver                                       string   `json:"driver"`
	FlagsAccepted                                *bool    `json:"flags_accepted"`
	InstallHint                                  string   `json:"install_hint"`
	Installed                                    bool     `json:"installed"`
	// When its spent quota comes back.                   
	LimitedUntil                                 *string  `json:"limited_until"`
	Login                                        *Login   `json:"login"`
	// Which log-in or key it will use.                   
	LoginMethod                                  *string  `json:"login_method"`
	Name                                         string   `json:"name"`
	Note                                         string   `json:"note"`
	Path                                         *string  `json:"path"`
	Problem                                      *string  `json:"problem"`
	ReadOnlyEnforced                             bool     `json:"read_only_enforced"`
	// What confines it: bubblewrap, srt or null.         
	Sandbox                                      *string  `json:"sandbox"`
	SupportedArgs                                []string `json:"supported_args"`
	Version                                      *string  `json:"version"`
	Warning                                      *string  `json:"warning"`
}

// One agent, as it is installed for the client that asks.
type AgentInfo struct {
	Authenticated                                *bool    `json:"authenticated"`
	Command                                      string   `json:"command"`
	Driver                                       string   `json:"driver"`
	InstallHint                                  string   `json:"install_hint"`
	Installed                                    bool     `json:"installed"`
	// When its spent quota comes back.                   
	LimitedUntil                                 *string  `json:"limited_until"`
	Name                                         string   `json:"name"`
	Note                                         string   `json:"note"`
	Path                                         *string  `json:"path"`
	ReadOnlyEnforced                             bool     `json:"read_only_enforced"`
	// What confines it: bubblewrap, srt or null.         
	Sandbox                                      *string  `json:"sandbox"`
	SupportedArgs                                []string `json:"supported_args"`
	Version                                      *string  `json:"version"`
}

// The result of `agents.list`.
type AgentList struct {
	Agents   []AgentInfo `json:"agents"`
	Default  *string     `json:"default"`
	Warnings []string    `json:"warnings"`
}

// What one agent has used through Parley, and what is left of its account's quota.
type AgentUsage struct {
	Agent        string     `json:"agent"`
	CostUsd      *float64   `json:"cost_usd"`
	Days         []DayUsage `json:"days"`
	InputTokens  *int64     `json:"input_tokens"`
	Jobs         int64      `json:"jobs"`
	LimitedUntil *string    `json:"limited_until"`
	OutputTokens *int64     `json:"output_tokens"`
	Windows      []Window   `json:"windows"`
}

// One agent's day, in the client's time zone.
type DayUsage struct {
	CostUsd      *float64 `json:"cost_usd"`
	Date         string   `json:"date"`
	InputTokens  *int64   `json:"input_tokens"`
	Jobs         int64    `json:"jobs"`
	OutputTokens *int64   `json:"output_tokens"`
}

// A span of time for which a subscription has a quota, as its CLI last reported it.
type Window struct {
	Name        string  `json:"name"`
	ResetsAt    *string `json:"resets_at"`
	UsedPercent float64 `json:"used_percent"`
}

// The result of `agents.run`: the whole answer of a job that has completed.
type Answer struct {
	Agent                                                 string      `json:"agent"`
	ChangedFiles                                          []string    `json:"changed_files"`
	// With a `schema`: the answer's value, which fits it.            
	Data                                                  interface{} `json:"data"`
	Duration                                              float64     `json:"duration"`
	JobID                                                 *string     `json:"job_id"`
	Model                                                 *string     `json:"model"`
	Text                                                  string      `json:"text"`
	// How many the agent made; `jobs.events` has them.               
	ToolCalls                                             int64       `json:"tool_calls"`
	Usage                                                 *Usage      `json:"usage"`
	Warnings                                              []string    `json:"warnings"`
}

// What one turn used. `input_tokens` includes `cached_tokens`.
type Usage struct {
	CachedTokens int64    `json:"cached_tokens"`
	CostUsd      *float64 `json:"cost_usd"`
	InputTokens  int64    `json:"input_tokens"`
	OutputTokens int64    `json:"output_tokens"`
}

// The result of `delegation.apply` and `delegation.undo`: the candidate, and the files that
// were written.
type Applied struct {
	// The files that now have conflict markers.         
	Conflicts                                   []string `json:"conflicts"`
	Files                                       []string `json:"files"`
	JobID                                       string   `json:"job_id"`
	Root                                        string   `json:"root"`
	Warnings                                    []string `json:"warnings"`
}

// The parameters of `delegation.apply`. The job is a candidate, or a delegation for its
// best one.
type ApplyParams struct {
	// An id or its start, `last`, `last:FOLDER` or `AGENT@FOLDER`.         
	JobID                                                          string   `json:"job_id"`
	// Write conflicts into the files, in place of refusing.                
	Markers                                                        *bool    `json:"markers"`
	// Only these files or folders: absolute, or from the root.             
	Paths                                                          []string `json:"paths"`
}

// The parameters of `panels.ask`.
type AskPanelParams struct {
	// Default: the installed ones.                                                        
	Agents                                                          []string               `json:"agents"`
	Attachments                                                     []Attachment           `json:"attachments"`
	Cwd                                                             *string                `json:"cwd"`
	// Return at once; `panels.get` has the result later.                                  
	Detach                                                          *bool                  `json:"detach"`
	// How hard the model thinks.                                                          
	Effort                                                          *Effort                `json:"effort"`
	// Who takes over if an agent cannot. Default: from config.toml.                       
	Fallback                                                        []string               `json:"fallback"`
	// Files, images, folders or globs, from `cwd`.                                        
	Files                                                           []string               `json:"files"`
	// Try even if its quota was spent.                                                    
	IgnoreCooldown                                                  *bool                  `json:"ignore_cooldown"`
	// End the whole run after this long, waiting included.                                
	MaxSeconds                                                      *float64               `json:"max_seconds"`
	// End the whole run once its agents have used this many tokens.                       
	MaxTokens                                                       *int64                 `json:"max_tokens"`
	Prompt                                                          string                 `json:"prompt"`
	// A JSON Schema that the answer must fit.                                             
	Schema                                                          map[string]interface{} `json:"schema"`
	SkipGitRepoCheck                                                *bool                  `json:"skip_git_repo_check"`
	// Instructions in place of the agent's own.                                           
	SystemPrompt                                                    *string                `json:"system_prompt"`
	// Seconds. Default: 1800.                                                             
	Timeout                                                         *float64               `json:"timeout"`
	// If a quota is spent, wait until it comes back.                                      
	WaitForQuota                                                    *bool                  `json:"wait_for_quota"`
}

// Something to send along that is not in a file. It has either `text` or `base64`, which
// may be an image.
type Attachment struct {
	Base64 *string `json:"base64"`
	Name   string  `json:"name"`
	Text   *string `json:"text"`
}

// The result of `gemini.set_auto_consult`.
type AutoConsult struct {
	AutoConsult bool   `json:"auto_consult"`
	Message     string `json:"message"`
}

// The parameters of `gemini.set_auto_consult`.
type AutoConsultParams struct {
	Cwd                           *string `json:"cwd"`
	// Left out, the toggle flips.        
	Enable                        *bool   `json:"enable"`
}

// The result of `gemini.auto_consult`: a consultation, or why there was none.
type AutoConsultation struct {
	Consultation  *Consultation `json:"consultation"`
	FoundPatterns []string      `json:"found_patterns"`
	Skipped       *string       `json:"skipped"`
}

// The result of `gemini.consult`. One that fails is a result too, with `status` "error".
type Consultation struct {
	Agent            *string            `json:"agent"`
	ConsultationID   *string            `json:"consultation_id"`
	ContextTruncated *bool              `json:"context_truncated,omitempty"`
	Error            *string            `json:"error"`
	ErrorType        *string            `json:"error_type"`
	ExecutionTime    *float64           `json:"execution_time"`
	Message          *string            `json:"message"`
	Model            *string            `json:"model"`
	PartialText      *string            `json:"partial_text"`
	ResetsAt         *string            `json:"resets_at"`
	Response         *string            `json:"response"`
	Status           ConsultationStatus `json:"status"`
	Suggestion       *string            `json:"suggestion"`
	Timestamp        string             `json:"timestamp"`
	Warnings         []string           `json:"warnings,omitempty"`
}

// The result of `delegation.branch`: a new branch, whose last commit is the patch.
type Branch struct {
	Commit                                             string   `json:"commit"`
	JobID                                              string   `json:"job_id"`
	Name                                               string   `json:"name"`
	Root                                               string   `json:"root"`
	// The user's files in a commit before the patch's.         
	Uncommitted                                        []string `json:"uncommitted"`
	Warnings                                           []string `json:"warnings"`
}

// The parameters of `delegation.branch`. The job is a candidate, or a delegation for its
// best one.
type BranchParams struct {
	// An id or its start, `last`, `last:FOLDER` or `AGENT@FOLDER`.        
	JobID                                                          string  `json:"job_id"`
	// Default: `parley/` and the start of the candidate's id.             
	Name                                                           *string `json:"name"`
}

// The Python expression that is passed for one parameter.
type CallParam struct {
	Value string `json:"value"`
}

// Cancels a request, and the job that it started. A request that only waits for a job ends
// alone.
type CancelRequest struct {
	ID *ID `json:"id"`
}

// One agent's try at the task. `summary` is what the agent says of it, which Parley has not
// checked.
type Candidate struct {
	Agent                                                          string          `json:"agent"`
	// Its patch, or a part of it, has been applied and not undone.                
	Applied                                                        bool            `json:"applied"`
	Check                                                          Check           `json:"check"`
	// The lines added and removed, tests not counted.                             
	CodeLines                                                      int64           `json:"code_lines"`
	Cross                                                          *Cross          `json:"cross"`
	Duration                                                       float64         `json:"duration"`
	Error                                                          *string         `json:"error"`
	ErrorType                                                      *string         `json:"error_type"`
	Evidence                                                       *Evidence       `json:"evidence"`
	Files                                                          []FileChange    `json:"files"`
	// The agent's reason, if it gave up.                                          
	GaveUp                                                         *string         `json:"gave_up"`
	JobID                                                          string          `json:"job_id"`
	// How often it was sent back.                                                 
	Retries                                                        int64           `json:"retries"`
	Status                                                         CandidateStatus `json:"status"`
	Suggestion                                                     *string         `json:"suggestion"`
	Summary                                                        string          `json:"summary"`
	Usage                                                          *Usage          `json:"usage"`
}

// What Parley saw when it ran the check. `note` says what the exit code does not.
type Check struct {
	ExitCode *int64      `json:"exit_code"`
	Note     *string     `json:"note"`
	Output   string      `json:"output"`
	Status   CheckStatus `json:"status"`
}

// The rivals whose proving tests a candidate's code passes, and those with one that it
// fails.
type Cross struct {
	Failed []string `json:"failed"`
	Passed []string `json:"passed"`
}

// A verdict, and the tests that it rests on. It never says that the change is what was
// wanted.
type Evidence struct {
	// The length of each list before it was cut.                           
	Counts                                          map[string]int64        `json:"counts"`
	// If false, the whole check counts as one test.                        
	PerTest                                         bool                    `json:"per_test"`
	Reason                                          string                  `json:"reason"`
	// Every list is there. A long one is cut.                              
	Tests                                           map[string][]ListedTest `json:"tests"`
	Verdict                                         AtLeastEnum             `json:"verdict"`
}

// One test. `message` is its failure, the reason why it was skipped, or how it was weakened.
type ListedTest struct {
	File    *string `json:"file"`
	ID      string  `json:"id"`
	Message *string `json:"message"`
}

// One file of a patch. Its path starts at the repository's root, and a binary file counts
// no lines.
type FileChange struct {
	Added   int64   `json:"added"`
	Change  Change  `json:"change"`
	OldPath *string `json:"old_path"`
	Path    string  `json:"path"`
	Removed int64   `json:"removed"`
}

// The parameters of `agents.check`.
type CheckParams struct {
	// Also spend one small model call per agent.      
	Live                                         *bool `json:"live"`
}

// The result of `registry.check`.
type Checked struct {
	Diagnostics []Diagnostic `json:"diagnostics"`
	Ok          bool         `json:"ok"`
	ScanDir     string       `json:"scan_dir"`
	Tools       int64        `json:"tools"`
}

// A problem in the project, and where it is.
type Diagnostic struct {
	Collector string             `json:"collector"`
	File      string             `json:"file"`
	Line      int64              `json:"line"`
	Message   string             `json:"message"`
	Severity  DiagnosticSeverity `json:"severity"`
}

// A client's first message. Unknown fields are ignored, so that a newer client can greet an
// older daemon.
type ClientHello struct {
	Capabilities map[string]string `json:"capabilities"`
	Client       Software          `json:"client"`
	Env          map[string]string `json:"env"`
	MaxAccess    *Access           `json:"max_access"`
	OwnJobsOnly  *bool             `json:"own_jobs_only"`
	Protocol     ProtocolRange     `json:"protocol"`
	Required     []string          `json:"required"`
	Roots        []string          `json:"roots"`
}

// The name and version of a client or of the daemon.
type Software struct {
	Name    string `json:"name"`
	Version string `json:"version"`
}

// The protocol versions that a client can speak.
type ProtocolRange struct {
	// A semantic version, such as 1.0.0.       
	Min                                  string `json:"min"`
	// A semantic version, such as 1.0.0.       
	Preferred                            string `json:"preferred"`
}

// The parameters of `execute_code`.
type CodeParams struct {
	Code                                                          string   `json:"code"`
	// The worker moves there, unless the last `cwd` was the same.         
	Cwd                                                           *string  `json:"cwd"`
	Language                                                      *string  `json:"language"`
	Timeout                                                       *float64 `json:"timeout"`
}

// The result of `registry.context`. `parsed` counts the files that were not in the cache.
type Collected struct {
	Context     JinjaContext `json:"context"`
	Diagnostics []Diagnostic `json:"diagnostics"`
	Files       int64        `json:"files"`
	Parsed      int64        `json:"parsed"`
	ScanDir     string       `json:"scan_dir"`
}

// All that a template can read.
type JinjaContext struct {
	HandlerInstances []HandlerInstance                 `json:"handler_instances"`
	InternalArgs     map[string]map[string]InternalArg `json:"internal_args"`
	Models           map[string]Model                  `json:"models"`
	Modules          []string                          `json:"modules"`
	ParamTypes       []string                          `json:"param_types"`
	ServerName       string                            `json:"server_name"`
	Services         map[string]Service                `json:"services"`
	Tools            []RegistryTool                    `json:"tools"`
}

// An instance that the generated server makes. `environment` has a variable for each
// argument that it needs.
type HandlerInstance struct {
	Class       string            `json:"class"`
	Environment map[string]string `json:"environment"`
	Factory     *Factory          `json:"factory"`
	Module      string            `json:"module"`
	Name        string            `json:"name"`
}

// A function that takes no arguments, and makes an instance.
type Factory struct {
	Module string `json:"module"`
	Name   string `json:"name"`
}

// An argument that reaches the call, and is hidden from the model.
type InternalArg struct {
	Description    string                 `json:"description"`
	IsDict         bool                   `json:"is_dict"`
	IsPassed       bool                   `json:"is_passed"`
	Model          *string                `json:"model"`
	OriginalSchema map[string]interface{} `json:"original_schema"`
	TargetParam    string                 `json:"targetParam"`
	Type           string                 `json:"type"`
	Value          interface{}            `json:"value"`
	WasRequired    bool                   `json:"was_required"`
}

// A Pydantic model, with its JSON Schema.
type Model struct {
	Module string                 `json:"module"`
	Name   string                 `json:"name"`
	Schema map[string]interface{} `json:"schema"`
}

// A class whose methods are tools.
type Service struct {
	InstanceName string `json:"instance_name"`
	Module       string `json:"module"`
}

// One tool, as templates see it. `call_params` is keyed by the Python parameter.
type RegistryTool struct {
	Annotations                                    map[string]interface{} `json:"annotations"`
	CallParams                                     map[string]CallParam   `json:"call_params"`
	Description                                    string                 `json:"description"`
	Handler                                        Handler                `json:"handler"`
	InputSchema                                    map[string]interface{} `json:"inputSchema"`
	InternalArgs                                   map[string]InternalArg `json:"internal_args"`
	IsAsync                                        bool                   `json:"is_async"`
	// Its method needs no instance.                                      
	IsStatic                                       bool                   `json:"is_static"`
	MCPService                                     string                 `json:"mcp_service"`
	Name                                           string                 `json:"name"`
	ObjectParams                                   map[string]ObjectParam `json:"object_params"`
	// If set, any other key goes to `**kwargs`.                          
	OtherKeysExcept                                []string               `json:"other_keys_except"`
	OutputSchema                                   map[string]interface{} `json:"outputSchema"`
	Params                                         map[string]Param       `json:"params"`
	PythonName                                     string                 `json:"python_name"`
	ServerName                                     string                 `json:"server_name"`
	ServiceClass                                   *string                `json:"service_class"`
	ServiceMethod                                  *string                `json:"service_method"`
	ServiceObject                                  *string                `json:"service_object"`
	Title                                          *string                `json:"title"`
	ToolName                                       string                 `json:"tool_name"`
	// `outputSchema` has the value under `result`.                       
	WrapsResult                                    bool                   `json:"wraps_result"`
}

// The function that a tool calls. A plain one has no `class`, and `module` is null if none
// was found.
type Handler struct {
	Class    *string `json:"class"`
	Getter   *string `json:"getter"`
	Instance *string `json:"instance"`
	Method   *string `json:"method"`
	Module   *string `json:"module"`
}

// An argument that is an object. `model` is its key in `models`; with `is_dict` the method
// takes a dict.
type ObjectParam struct {
	AlwaysPassed                                                 bool        `json:"always_passed"`
	ClassName                                                    string      `json:"class_name"`
	Default                                                      interface{} `json:"default"`
	DefaultJSON                                                  string      `json:"default_json"`
	HasDefault                                                   bool        `json:"has_default"`
	IsDict                                                       bool        `json:"is_dict"`
	IsOptional                                                   bool        `json:"is_optional"`
	IsRequired                                                   bool        `json:"is_required"`
	ItemModel                                                    *string     `json:"item_model"`
	// `default` is an object that the caller overrides by field.            
	MergesDefault                                                bool        `json:"merges_default"`
	Model                                                        string      `json:"model"`
	PythonName                                                   string      `json:"python_name"`
	SchemaHasDefault                                             bool        `json:"schema_has_default"`
	Target                                                       string      `json:"target"`
}

// A published argument. `target` is the Python parameter, and `default_json` a Python
// literal.
type Param struct {
	AlwaysPassed                                                 bool        `json:"always_passed"`
	Default                                                      interface{} `json:"default"`
	DefaultJSON                                                  string      `json:"default_json"`
	HasDefault                                                   bool        `json:"has_default"`
	IsRequired                                                   bool        `json:"is_required"`
	ItemModel                                                    *string     `json:"item_model"`
	// `default` is an object that the caller overrides by field.            
	MergesDefault                                                bool        `json:"merges_default"`
	PythonName                                                   string      `json:"python_name"`
	SchemaHasDefault                                             bool        `json:"schema_has_default"`
	Target                                                       string      `json:"target"`
}

// The parameters of `gemini.consult`.
type ConsultParams struct {
	Attachments                                                     []Attachment `json:"attachments"`
	// Ask for analysis, advice, concerns and alternatives.                      
	ComparisonMode                                                  *bool        `json:"comparison_mode"`
	Context                                                         *string      `json:"context"`
	Conversation                                                    *string      `json:"conversation"`
	Cwd                                                             *string      `json:"cwd"`
	// Who takes over if an agent cannot. Default: from config.toml.             
	Fallback                                                        []string     `json:"fallback"`
	// Files, images, folders or globs, from `cwd`.                              
	Files                                                           []string     `json:"files"`
	// Consult even where `enabled` is false.                                    
	ForceConsult                                                    *bool        `json:"force_consult"`
	Query                                                           string       `json:"query"`
}

// One agent's answer, or its failure. If the text was cut, `jobs.get` has the rest from
// `next_offset` on.
type Contribution struct {
	// Who answered, which may be the member's fallback.            
	Agent                                               *string     `json:"agent"`
	Data                                                interface{} `json:"data"`
	Duration                                            *float64    `json:"duration"`
	Error                                               *string     `json:"error"`
	ErrorType                                           *string     `json:"error_type"`
	JobID                                               *string     `json:"job_id"`
	Model                                               *string     `json:"model"`
	NextOffset                                          *int64      `json:"next_offset"`
	PartialText                                         *string     `json:"partial_text"`
	ResetsAt                                            *string     `json:"resets_at"`
	Response                                            *string     `json:"response"`
	Success                                             bool        `json:"success"`
	Suggestion                                          *string     `json:"suggestion"`
	Usage                                               *Usage      `json:"usage"`
	Warnings                                            []string    `json:"warnings,omitempty"`
}

// A conversation. `agent` is the one that a follow-up goes to.
type ConversationInfo struct {
	Agent     string `json:"agent"`
	Folder    string `json:"folder"`
	Name      string `json:"name"`
	Summary   string `json:"summary"`
	Turns     int64  `json:"turns"`
	UpdatedAt string `json:"updated_at"`
}

// The result of `conversations.list`, the latest first.
type ConversationList struct {
	Conversations []ConversationInfo `json:"conversations"`
}

// The parameters of `conversations.list`.
type ConversationListParams struct {
	// Only those of this folder's repository, or of this folder.        
	Cwd                                                          *string `json:"cwd"`
}

// The parameters of a method that takes one conversation.
type ConversationParams struct {
	Cwd  *string `json:"cwd"`
	Name string  `json:"name"`
}

// The result of `daemon.status`.
type DaemonStatus struct {
	ActiveJobs   int64             `json:"active_jobs"`
	Capabilities map[string]string `json:"capabilities"`
	Clients      int64             `json:"clients"`
	PID          int64             `json:"pid"`
	Protocols    []string          `json:"protocols"`
	Uptime       float64           `json:"uptime"`
	Version      string            `json:"version"`
	Warm         *WarmPool         `json:"warm"`
	Warnings     []string          `json:"warnings"`
}

// The warm processes, and how many may be kept.
type WarmPool struct {
	Cap       int64         `json:"cap"`
	Processes []WarmProcess `json:"processes"`
}

// One agent process that is kept running.
type WarmProcess struct {
	Agent    string `json:"agent"`
	Jobs     int64  `json:"jobs"`
	MemoryMB int64  `json:"memory_mb"`
	PID      *int64 `json:"pid"`
	Sessions int64  `json:"sessions"`
}

// The parameters of `delegation.start`.
type DelegateParams struct {
	// Default: the project's, or else the default agent.                           
	Agents                                                             []string     `json:"agents"`
	// The verdict that qualifies a patch, in place of a passing check.             
	AtLeast                                                            *AtLeastEnum `json:"at_least"`
	// Default: one for each agent.                                                 
	BestOf                                                             *int64       `json:"best_of"`
	// A shell command that exits with 0 if all is well.                            
	Check                                                              *string      `json:"check"`
	CheckTimeout                                                       *float64     `json:"check_timeout"`
	// A candidate to go on from; `task` has the remarks.                           
	ContinueFrom                                                       *string      `json:"continue_from"`
	Cwd                                                                string       `json:"cwd"`
	Detach                                                             *bool        `json:"detach"`
	// Who takes over if an agent cannot. Default: from config.toml.                
	Fallback                                                           []string     `json:"fallback"`
	// End the other candidates as soon as one qualifies.                           
	First                                                              *bool        `json:"first"`
	// An agent that ranks the candidates that pass.                                
	Judge                                                              *string      `json:"judge"`
	// End the whole run after this long, waiting included.                         
	MaxSeconds                                                         *float64     `json:"max_seconds"`
	// End the whole run once its agents have used this many tokens.                
	MaxTokens                                                          *int64       `json:"max_tokens"`
	// Run no check, though the project or `continue_from` has one.                 
	NoCheck                                                            *bool        `json:"no_check"`
	// Do not run each candidate's tests on its rivals' code.                       
	NoCross                                                            *bool        `json:"no_cross"`
	// How often a failing check goes back to its agent.                            
	Retries                                                            *int64       `json:"retries"`
	// Agents that review the best patch, which is then mended.                     
	Review                                                             []string     `json:"review"`
	// The most rounds of reviewing and mending.                                    
	Rounds                                                             *int64       `json:"rounds"`
	Task                                                               string       `json:"task"`
	// For each try of an agent. Default: 1800.                                     
	Timeout                                                            *float64     `json:"timeout"`
	// If a quota is spent, wait until it comes back.                               
	WaitForQuota                                                       *bool        `json:"wait_for_quota"`
}

// The result of a delegation. Once it has ended, its candidates are in the order of their
// rank.
type Delegation struct {
	// The verdict that qualifies a patch, in place of a passing check.                
	AtLeast                                                            *AtLeastEnum    `json:"at_least"`
	// The check on the untouched checkout.                                            
	Baseline                                                           *Check          `json:"baseline"`
	Best                                                               *string         `json:"best"`
	Candidates                                                         []Candidate     `json:"candidates"`
	CheckCommand                                                       *string         `json:"check_command"`
	// What put the best ahead of the next.                                            
	DecidedBy                                                          *DecidedBy      `json:"decided_by"`
	Disagreements                                                      []Disagreement  `json:"disagreements"`
	// With `review`: what became of the best patch.                                   
	Fix                                                                *Fix            `json:"fix"`
	JobID                                                              string          `json:"job_id"`
	Judgement                                                          *Judgement      `json:"judgement"`
	Message                                                            string          `json:"message"`
	Root                                                               string          `json:"root"`
	Status                                                             CandidateStatus `json:"status"`
	// The bound that ended the run early, if one did.                                 
	StoppedBy                                                          *StoppedBy      `json:"stopped_by"`
	Warnings                                                           []string        `json:"warnings"`
}

// Two candidates that fail each other's tests. `tests` has one of each candidate's, as it
// fails with the other.
type Disagreement struct {
	Candidates []string     `json:"candidates"`
	Tests      []ListedTest `json:"tests"`
}

// What the fix loop has done. A finding is `fixed` once its proof's test passes with the
// patch.
type Fix struct {
	// What the project's check shows about the patch.          
	Evidence                                          *Evidence `json:"evidence"`
	Fixed                                             []Finding `json:"fixed"`
	// The one patch to apply. Null if there is none.           
	JobID                                             *string   `json:"job_id"`
	Open                                              []Finding `json:"open"`
	// How many have begun.                                     
	Rounds                                            int64     `json:"rounds"`
	// Null until the loop has come to its end.                 
	Stopped                                           *Stopped  `json:"stopped"`
}

// A defect that reviewers report. `verified` means that `quote` is in `file`, not that the
// claim is right.
type Finding struct {
	Agents                                                   []string   `json:"agents"`
	// How the other agents put it.                                     
	Also                                                     []string   `json:"also"`
	Detail                                                   string     `json:"detail"`
	DismissalReason                                          *string    `json:"dismissal_reason"`
	Dismissed                                                bool       `json:"dismissed"`
	// The code around it, with line numbers.                           
	Excerpt                                                  string     `json:"excerpt"`
	File                                                     string     `json:"file"`
	// Null in a first review.                                          
	History                                                  *History   `json:"history"`
	// The same in later reviews, for as long as its code is.           
	ID                                                       string     `json:"id"`
	InDiff                                                   bool       `json:"in_diff"`
	IsAboutDeletedCode                                       bool       `json:"is_about_deleted_code"`
	// Not reported again, though its code is unchanged.                
	IsCarriedOver                                            bool       `json:"is_carried_over"`
	Line                                                     *int64     `json:"line"`
	Proof                                                    *Proof     `json:"proof"`
	Quote                                                    string     `json:"quote"`
	Severity                                                 FailOnEnum `json:"severity"`
	Title                                                    string     `json:"title"`
	Verified                                                 bool       `json:"verified"`
}

// An attempt to show a finding with a test.
//
// `reproduced` means that Parley saw a test of `command` run and fail without the prover's
// fix, and pass with it.
type Proof struct {
	Agent                                                     *string       `json:"agent"`
	Command                                                   *string       `json:"command"`
	// Set if the prover itself failed.                                     
	ErrorType                                                 *string       `json:"error_type"`
	// What `command` shows about the fix.                                  
	Evidence                                                  *Evidence     `json:"evidence"`
	// The fix as a diff, without its test. A long one is cut.              
	Fix                                                       *string       `json:"fix"`
	// How the fix harms the project's tests, if it does.                   
	FixProblem                                                *string       `json:"fix_problem"`
	JobID                                                     *string       `json:"job_id"`
	// Null where the base cannot say.                                      
	Origin                                                    *Origin       `json:"origin"`
	Output                                                    *string       `json:"output"`
	Reason                                                    string        `json:"reason"`
	Status                                                    ProofStatus   `json:"status"`
	// The prover's test passes with no fix.                                
	TestPasses                                                *bool         `json:"test_passes,omitempty"`
	// The prover's own word.                                               
	Verdict                                                   *ProofVerdict `json:"verdict"`
}

// Why the judge put the best candidate first, or the error that kept it from judging.
type Judgement struct {
	Agent                                              string   `json:"agent"`
	Error                                              *string  `json:"error"`
	JobID                                              *string  `json:"job_id"`
	// The best first. Empty if it rejects every patch.         
	Ranking                                            []string `json:"ranking"`
	Reason                                             *string  `json:"reason"`
}

// The jobs that were deleted.
type DeletedClass struct {
	JobIDS []string `json:"job_ids"`
}

// The parameters of `gemini.detect`.
type DetectParams struct {
	Text string `json:"text"`
}

// What the detector found. Each pattern reads "class: words", and `has_uncertainty` is true
// for any class.
type Detection struct {
	FoundPatterns  []string `json:"found_patterns"`
	HasUncertainty bool     `json:"has_uncertainty"`
	Warnings       []string `json:"warnings"`
}

// The parameters of `delegation.diff`. The job is a candidate, or a delegation for its best
// one.
type DiffParams struct {
	// An id or its start, `last`, `last:FOLDER` or `AGENT@FOLDER`.       
	JobID                                                          string `json:"job_id"`
	Limit                                                          *int64 `json:"limit"`
	// Counted in bytes of UTF-8.                                         
	Offset                                                         *int64 `json:"offset"`
}

// The parameters of `panels.dismiss`.
type DismissParams struct {
	Cwd                        string  `json:"cwd"`
	// A finding's id.                 
	Finding                    string  `json:"finding"`
	Reason                     *string `json:"reason"`
	// Take the dismissal back.        
	Restore                    *bool   `json:"restore"`
}

// The findings that are dismissed in one repository.
type Dismissals struct {
	Findings []KnownFinding `json:"findings"`
}

// A finding of an earlier review.
type KnownFinding struct {
	File                              string     `json:"file"`
	ID                                string     `json:"id"`
	// Why it was dismissed, if it is.           
	Reason                            *string    `json:"reason"`
	Severity                          FailOnEnum `json:"severity"`
	Title                             string     `json:"title"`
}

// The parameters of `panels.dismissals`.
type DismissalsParams struct {
	Cwd string `json:"cwd"`
}

// The `data` of an error. A daemon whose protocol is older than 1.4.0 leaves it out of some
// refusals.
type ErrorData struct {
	// Those that have quota left.                                                
	AvailableAgents                                             []string          `json:"available_agents,omitempty"`
	ChangedFiles                                                []string          `json:"changed_files,omitempty"`
	// Treat a type that you do not know as `execution`.                          
	ErrorType                                                   string            `json:"error_type"`
	// Those that a patch conflicts with.                                         
	Files                                                       []string          `json:"files,omitempty"`
	// The job that has failed.                                                   
	JobID                                                       *string           `json:"job_id"`
	// The limit of the Server Hello that was hit.                                
	Limit                                                       *string           `json:"limit"`
	// Why each missing capability is missing.                                    
	Missing                                                     map[string]string `json:"missing,omitempty"`
	// Where `jobs.get` has the rest of that text.                                
	NextOffset                                                  *int64            `json:"next_offset"`
	// What the agent had said by then.                                           
	PartialText                                                 *string           `json:"partial_text,omitempty"`
	// When the spent quota comes back.                                           
	ResetsAt                                                    *string           `json:"resets_at"`
	// Seconds until the agent is asked again.                                    
	RetryAfter                                                  *int64            `json:"retry_after"`
	// The daemon is stopping, and has not acted on the request.                  
	Stopping                                                    *bool             `json:"stopping,omitempty"`
	// The cure.                                                                  
	Suggestion                                                  *string           `json:"suggestion,omitempty"`
	// The protocol versions that the daemon speaks.                              
	Supported                                                   []string          `json:"supported,omitempty"`
	Warnings                                                    []string          `json:"warnings,omitempty"`
}

// One entry of a job's trail. Pass over a `kind` that you do not know.
type Event struct {
	Action                                                      *Action          `json:"action"`
	Agent                                                       *string          `json:"agent"`
	Attempt                                                     int64            `json:"attempt"`
	ErrorType                                                   *string          `json:"error_type"`
	// start, text, tool, retry, steer, usage, end or step.                      
	Kind                                                        string           `json:"kind"`
	// The job that a step belongs to, if not this one.                          
	Member                                                      *string          `json:"member"`
	// Where a message begins in all that the agent said.                        
	Offset                                                      *int64           `json:"offset"`
	// How a step ended, in words: `failed the check`.                           
	Outcome                                                     *string          `json:"outcome"`
	Seq                                                         int64            `json:"seq"`
	Status                                                      *CandidateStatus `json:"status"`
	// What a step does: ask, edit or check. Its `attempt` is 0.                 
	Step                                                        *string          `json:"step"`
	// The path, pattern, command or remark.                                     
	Target                                                      *string          `json:"target"`
	Time                                                        string           `json:"time"`
	// The CLI's own name for the tool.                                          
	Tool                                                        *string          `json:"tool"`
	Usage                                                       *Usage           `json:"usage"`
}

// Some of a job's events, oldest first. While there are more, `next` is the `after` of the
// next page.
type EventPage struct {
	Events []Event `json:"events"`
	Next   *int64  `json:"next"`
}

// The parameters of `jobs.events`.
type EventsParams struct {
	// Only events with a higher `seq`.                                   
	After                                                          *int64 `json:"after"`
	// An id or its start, `last`, `last:FOLDER` or `AGENT@FOLDER`.       
	JobID                                                          string `json:"job_id"`
	Limit                                                          *int64 `json:"limit"`
}

// One turn. `jobs.get` has its prompt and its answer.
type Exchange struct {
	Agent  string          `json:"agent"`
	JobID  string          `json:"job_id"`
	Status CandidateStatus `json:"status"`
}

// The result of `execute_code`, also after an exception. `value` is the `repr` of a closing
// expression.
type Execution struct {
	Duration                                                          float64 `json:"duration"`
	// The worker died or had to be ended, and its variables are gone.        
	StateLost                                                         bool    `json:"state_lost"`
	Stderr                                                            string  `json:"stderr"`
	Stdout                                                            string  `json:"stdout"`
	Success                                                           bool    `json:"success"`
	TimedOut                                                          bool    `json:"timed_out"`
	Truncated                                                         bool    `json:"truncated"`
	Value                                                             *string `json:"value"`
}

// The settings in force for `cwd`, and what has been asked.
type GeminiStatus struct {
	AutoConsult             bool       `json:"auto_consult"`
	CLICommand              string     `json:"cli_command"`
	Consultations           []LogEntry `json:"consultations"`
	DebugMode               bool       `json:"debug_mode"`
	Enabled                 bool       `json:"enabled"`
	FailedConsultations     int64      `json:"failed_consultations"`
	LastConsultation        *string    `json:"last_consultation"`
	LogConsultations        bool       `json:"log_consultations"`
	MaxContextLength        int64      `json:"max_context_length"`
	Model                   *string    `json:"model"`
	RateLimitDelay          float64    `json:"rate_limit_delay"`
	SandboxMode             bool       `json:"sandbox_mode"`
	SuccessfulConsultations int64      `json:"successful_consultations"`
	Timeout                 float64    `json:"timeout"`
	TotalConsultations      int64      `json:"total_consultations"`
	Warnings                []string   `json:"warnings"`
}

// One past consultation.
type LogEntry struct {
	ExecutionTime float64        `json:"execution_time"`
	ID            string         `json:"id"`
	Query         string         `json:"query"`
	Status        LogEntryStatus `json:"status"`
	Timestamp     string         `json:"timestamp"`
}

// The parameters of `jobs.get`.
type GetParams struct {
	// An id or its start, `last`, `last:FOLDER` or `AGENT@FOLDER`.         
	JobID                                                          string   `json:"job_id"`
	Limit                                                          *int64   `json:"limit"`
	// Counted in Unicode code points.                                      
	Offset                                                         *int64   `json:"offset"`
	// Seconds to wait for the job to end.                                  
	Wait                                                           *float64 `json:"wait"`
	WithPrompt                                                     *bool    `json:"with_prompt"`
	// All that was said, not only the last message.                        
	WithRemarks                                                    *bool    `json:"with_remarks"`
}

// The result of `agents.check`.
type HealthReport struct {
	Agents   []AgentHealth  `json:"agents"`
	Sandbox  *SandboxHealth `json:"sandbox"`
	Warnings []string       `json:"warnings"`
}

// The sandbox that works on this machine, or else what is wrong and the cure.
type SandboxHealth struct {
	Backend                                          *string  `json:"backend"`
	Cure                                             *string  `json:"cure"`
	Problem                                          *string  `json:"problem"`
	Setting                                          string   `json:"setting"`
	// What the back end cannot give on this machine.         
	Weaknesses                                       []string `json:"weaknesses"`
}

// The parameters of `delegation.init`.
type InitParams struct {
	// Default: the project's own, or one that its files suggest.         
	Check                                                        *string  `json:"check"`
	CheckTimeout                                                 *float64 `json:"check_timeout"`
	Cwd                                                          string   `json:"cwd"`
	// Try the check, but write nothing.                                  
	DryRun                                                       *bool    `json:"dry_run"`
}

// A job's state. Times are ISO 8601. `duration` leaves out the time in the queue; `length`
// is that of the text.
type Job struct {
	// Null for a job that an older Parley stored.                                                            
	Access                                                                                  *Access           `json:"access"`
	Activity                                                                                string            `json:"activity"`
	Agent                                                                                   string            `json:"agent"`
	Attempts                                                                                []JobAttempt      `json:"attempts"`
	// With write access: paths from `cwd`.                                                                   
	ChangedFiles                                                                            []string          `json:"changed_files"`
	// The name in the Hello of the client that started it.                                                   
	Client                                                                                  *string           `json:"client"`
	ContextTruncated                                                                        bool              `json:"context_truncated"`
	Conversation                                                                            *string           `json:"conversation"`
	CreatedAt                                                                               string            `json:"created_at"`
	Cwd                                                                                     string            `json:"cwd"`
	Duration                                                                                float64           `json:"duration"`
	EndedAt                                                                                 *string           `json:"ended_at"`
	Error                                                                                   *string           `json:"error"`
	ErrorType                                                                               *string           `json:"error_type"`
	JobID                                                                                   string            `json:"job_id"`
	// One of agent, consultation, answers, meeting, review, delegation, candidate, recheck,                  
	// verification, init. Later versions may add more.                                                       
	Kind                                                                                    string            `json:"kind"`
	// AGENT:MODEL, where a model was asked for.                                                              
	Label                                                                                   string            `json:"label"`
	Labels                                                                                  map[string]string `json:"labels"`
	Length                                                                                  int64             `json:"length"`
	Model                                                                                   *string           `json:"model"`
	Parent                                                                                  *string           `json:"parent"`
	// When the quota that it waits for, or failed on, comes back.                                            
	ResetsAt                                                                                *string           `json:"resets_at"`
	// It was cut short, and `jobs.resume` can go on with it.                                                 
	Resumable                                                                               bool              `json:"resumable"`
	StartedAt                                                                               *string           `json:"started_at"`
	Status                                                                                  CandidateStatus   `json:"status"`
	Suggestion                                                                              *string           `json:"suggestion"`
	Summary                                                                                 string            `json:"summary"`
	Usage                                                                                   *Usage            `json:"usage"`
	Warnings                                                                                []string          `json:"warnings"`
}

// One run of one agent for a job. Attempts are numbered from 1.
type JobAttempt struct {
	Agent     string          `json:"agent"`
	Duration  float64         `json:"duration"`
	Error     *string         `json:"error"`
	ErrorType *string         `json:"error_type"`
	Model     *string         `json:"model"`
	Number    int64           `json:"number"`
	StartedAt string          `json:"started_at"`
	Status    CandidateStatus `json:"status"`
	Usage     *Usage          `json:"usage"`
}

// A job as it was after one change. `event` is the entry of its trail that was added or
// replaced, if any.
type JobChange struct {
	Cursor int64  `json:"cursor"`
	Event  *Event `json:"event"`
	Job    Job    `json:"job"`
}

// The result of `jobs.list`, newest first.
type JobList struct {
	Jobs     []Job    `json:"jobs"`
	Warnings []string `json:"warnings"`
}

// The parameters of `jobs.list`.
type JobListParams struct {
	// Only jobs that have not ended.                                   
	Active                                            *bool             `json:"active"`
	// Only jobs older than the one with this id.                       
	Before                                            *string           `json:"before"`
	// Only the jobs of exactly this folder.                            
	Cwd                                               *string           `json:"cwd"`
	// Only the jobs that have all these labels.                        
	Labels                                            map[string]string `json:"labels"`
	Limit                                             *int64            `json:"limit"`
	// Words that begin words of its prompt or answer.                  
	Search                                            *string           `json:"search"`
}

// A job with a page of its answer. For a job that has not completed, the text is all that
// the agent has said.
type JobPage struct {
	// Null for a job that an older Parley stored.                                                            
	Access                                                                                  *Access           `json:"access"`
	Activity                                                                                string            `json:"activity"`
	Agent                                                                                   string            `json:"agent"`
	Attempts                                                                                []JobAttempt      `json:"attempts"`
	// With write access: paths from `cwd`.                                                                   
	ChangedFiles                                                                            []string          `json:"changed_files"`
	// The name in the Hello of the client that started it.                                                   
	Client                                                                                  *string           `json:"client"`
	ContextTruncated                                                                        bool              `json:"context_truncated"`
	Conversation                                                                            *string           `json:"conversation"`
	CreatedAt                                                                               string            `json:"created_at"`
	Cwd                                                                                     string            `json:"cwd"`
	// With a `schema`, and if the page is the whole answer: its value.                                       
	Data                                                                                    interface{}       `json:"data"`
	Duration                                                                                float64           `json:"duration"`
	EndedAt                                                                                 *string           `json:"ended_at"`
	Error                                                                                   *string           `json:"error"`
	ErrorType                                                                               *string           `json:"error_type"`
	JobID                                                                                   string            `json:"job_id"`
	// One of agent, consultation, answers, meeting, review, delegation, candidate, recheck,                  
	// verification, init. Later versions may add more.                                                       
	Kind                                                                                    string            `json:"kind"`
	// AGENT:MODEL, where a model was asked for.                                                              
	Label                                                                                   string            `json:"label"`
	Labels                                                                                  map[string]string `json:"labels"`
	Length                                                                                  int64             `json:"length"`
	Model                                                                                   *string           `json:"model"`
	NextOffset                                                                              *int64            `json:"next_offset"`
	Parent                                                                                  *string           `json:"parent"`
	Prompt                                                                                  *string           `json:"prompt"`
	// When the quota that it waits for, or failed on, comes back.                                            
	ResetsAt                                                                                *string           `json:"resets_at"`
	// It was cut short, and `jobs.resume` can go on with it.                                                 
	Resumable                                                                               bool              `json:"resumable"`
	StartedAt                                                                               *string           `json:"started_at"`
	Status                                                                                  CandidateStatus   `json:"status"`
	Suggestion                                                                              *string           `json:"suggestion"`
	Summary                                                                                 string            `json:"summary"`
	Text                                                                                    string            `json:"text"`
	Usage                                                                                   *Usage            `json:"usage"`
	Warnings                                                                                []string          `json:"warnings"`
}

// The parameters of a method that takes just a job.
type JobParams struct {
	// An id or its start, `last`, `last:FOLDER` or `AGENT@FOLDER`.       
	JobID                                                          string `json:"job_id"`
}

// The agents that are kept running for as long as this session lasts.
type KeptWarm struct {
	Agents []string `json:"agents"`
}

// The daemon's limits. Beyond one of them, a request gets a quick refusal that names it.
type Limits struct {
	AgentDepth       int64   `json:"agent_depth"`
	AnswerBytes      int64   `json:"answer_bytes"`
	AttachedBytes    int64   `json:"attached_bytes"`
	BatchSize        int64   `json:"batch_size"`
	Candidates       int64   `json:"candidates"`
	CheckOutputBytes int64   `json:"check_output_bytes"`
	HandshakeSeconds float64 `json:"handshake_seconds"`
	ImageBytes       int64   `json:"image_bytes"`
	JobEvents        int64   `json:"job_events"`
	KeptChanges      int64   `json:"kept_changes"`
	KillSeconds      float64 `json:"kill_seconds"`
	MatchedFiles     int64   `json:"matched_files"`
	MessageBytes     int64   `json:"message_bytes"`
	NestingDepth     int64   `json:"nesting_depth"`
	PageBytes        int64   `json:"page_bytes"`
	PatchBytes       int64   `json:"patch_bytes"`
	PromptBytes      int64   `json:"prompt_bytes"`
	QueuedJobs       int64   `json:"queued_jobs"`
	SchemaBytes      int64   `json:"schema_bytes"`
	StallSeconds     float64 `json:"stall_seconds"`
	UntrackedBytes   int64   `json:"untracked_bytes"`
}

// The parameters of `agents.list`.
type ListParams struct {
	// Spend one small model call per agent to test its log-in.      
	CheckAuth                                                  *bool `json:"check_auth"`
}

// The parameters of `panels.meet`.
type MeetParams struct {
	// Default: the installed ones.                                                
	Agents                                                          []string       `json:"agents"`
	ConsensusType                                                   *ConsensusType `json:"consensus_type"`
	Cwd                                                             *string        `json:"cwd"`
	// Return at once; `panels.get` has the result later.                          
	Detach                                                          *bool          `json:"detach"`
	MaxRounds                                                       *int64         `json:"max_rounds"`
	// End the whole run after this long, waiting included.                        
	MaxSeconds                                                      *float64       `json:"max_seconds"`
	// End the whole run once its agents have used this many tokens.               
	MaxTokens                                                       *int64         `json:"max_tokens"`
	TimeoutPerRound                                                 *float64       `json:"timeout_per_round"`
	// The proposal that every round votes on.                                     
	Topic                                                           string         `json:"topic"`
	// If a quota is spent, wait until it comes back.                              
	WaitForQuota                                                    *bool          `json:"wait_for_quota"`
}

// A meeting. `final_consensus` is the proposal once it has passed, and `dissent` whoever
// last did not agree.
type Meeting struct {
	Agents                                                   []string      `json:"agents"`
	ConsensusType                                            ConsensusType `json:"consensus_type"`
	Dissent                                                  []Statement   `json:"dissent"`
	EndedAt                                                  *string       `json:"ended_at"`
	ErrorMessage                                             *string       `json:"error_message"`
	FinalConsensus                                           *string       `json:"final_consensus"`
	MeetingID                                                string        `json:"meeting_id"`
	// All disagreed, which ends a meeting as `no_consensus`.              
	Rejected                                                 bool          `json:"rejected"`
	Rounds                                                   []Round       `json:"rounds"`
	StartedAt                                                string        `json:"started_at"`
	Status                                                   MeetingStatus `json:"status"`
	// The bound that ended the run early, if one did.                     
	StoppedBy                                                *StoppedBy    `json:"stopped_by"`
	Topic                                                    string        `json:"topic"`
	TotalRounds                                              int64         `json:"total_rounds"`
	Warnings                                                 []string      `json:"warnings"`
}

// What one agent said in one round, and its vote.
type Statement struct {
	// Why it counts as abstaining, unless it said so.         
	AbstainedBecause                                  *string  `json:"abstained_because"`
	AgentName                                         string   `json:"agent_name"`
	Error                                             *string  `json:"error"`
	JobID                                             *string  `json:"job_id"`
	Response                                          string   `json:"response"`
	Timestamp                                         string   `json:"timestamp"`
	Vote                                              Vote     `json:"vote"`
	Warnings                                          []string `json:"warnings,omitempty"`
}

// One round of a meeting.
type Round struct {
	IsUnanimous bool        `json:"is_unanimous"`
	Responses   []Statement `json:"responses"`
	RoundNumber int64       `json:"round_number"`
	VoteSummary VoteSummary `json:"vote_summary"`
}

// How many voted each way.
type VoteSummary struct {
	Abstain  int64 `json:"abstain"`
	Agree    int64 `json:"agree"`
	Disagree int64 `json:"disagree"`
}

// What a request may carry beside its parameters.
type Metadata struct {
	IdempotencyKey *string           `json:"idempotency_key"`
	Labels         map[string]string `json:"labels"`
	Progress       *bool             `json:"progress,omitempty"`
	SessionID      *string           `json:"session_id"`
	Timestamp      *Timestamp        `json:"timestamp"`
}

// The parameters of a method that takes none.
type NoParams struct {
}

// A panel's job, and its result so far under the key for its kind.
type Panel struct {
	Answers *PanelAnswers `json:"answers"`
	Job     Job           `json:"job"`
	Meeting *Meeting      `json:"meeting"`
	Review  *Review       `json:"review"`
}

// The result of `panels.ask`, by agent.
type PanelAnswers struct {
	Agents                                            []string                `json:"agents"`
	JobID                                             string                  `json:"job_id"`
	Responses                                         map[string]Contribution `json:"responses"`
	// The bound that ended the run early, if one did.                        
	StoppedBy                                         *StoppedBy              `json:"stopped_by"`
	Warnings                                          []string                `json:"warnings"`
}

// The result of a review. With nothing to review it has no job. `left_out` gives each
// file's reason.
type Review struct {
	Findings                                                          []Finding         `json:"findings"`
	Fix                                                               *Fix              `json:"fix"`
	// Why the review does not pass. Empty if it does.                                  
	GateFailures                                                      []string          `json:"gate_failures"`
	// Earlier findings whose code has changed, or whose proof passes.                  
	Gone                                                              []KnownFinding    `json:"gone"`
	JobID                                                             *string           `json:"job_id"`
	LeftOut                                                           map[string]string `json:"left_out"`
	Message                                                           string            `json:"message"`
	Reviewers                                                         []Reviewer        `json:"reviewers"`
	Root                                                              string            `json:"root"`
	// The bound that ended the run early, if one did.                                  
	StoppedBy                                                         *StoppedBy        `json:"stopped_by"`
	// Files with text that too few reviewers have read.                                
	Unreviewed                                                        []string          `json:"unreviewed"`
	Warnings                                                          []string          `json:"warnings"`
}

// How one agent fared with one part of the diff.
type Reviewer struct {
	Agent                                  string         `json:"agent"`
	// Continue it to ask about the review.               
	Conversation                           *string        `json:"conversation"`
	Error                                  *string        `json:"error"`
	ErrorType                              *string        `json:"error_type"`
	Files                                  []string       `json:"files"`
	JobID                                  *string        `json:"job_id"`
	Reply                                  *string        `json:"reply"`
	Status                                 ReviewerStatus `json:"status"`
	Suggestion                             *string        `json:"suggestion"`
}

// A part of a candidate's patch. The pages join to what `git apply` takes.
type PatchPage struct {
	JobID      string `json:"job_id"`
	NextOffset *int64 `json:"next_offset"`
	Patch      string `json:"patch"`
}

// The result of `ping`.
type Pong struct {
	Pong bool `json:"pong"`
}

// What the job that a request waits for is doing, sent if the client asked. Only
// `jobs.watch` gets `text`.
type Progress struct {
	Activity                                              string          `json:"activity"`
	JobID                                                 string          `json:"job_id"`
	// For a panel, `activity` as one line for each agent.                
	Lines                                                 []string        `json:"lines,omitempty"`
	RequestID                                             *ID             `json:"request_id"`
	Status                                                CandidateStatus `json:"status"`
	Text                                                  *string         `json:"text,omitempty"`
}

// The result of `delegation.init`: how a check went on a copy of the checkout, and whether
// it was saved.
type ProjectInit struct {
	Check                                                     *Check   `json:"check"`
	CheckCommand                                              string   `json:"check_command"`
	// The path of config.toml.                                        
	Config                                                    string   `json:"config"`
	JobID                                                     string   `json:"job_id"`
	Message                                                   string   `json:"message"`
	// Further commands that the project's files suggest.              
	OtherChecks                                               []string `json:"other_checks"`
	// The project's table in TOML, with only the keys to set.         
	Table                                                     string   `json:"table"`
	Warnings                                                  []string `json:"warnings"`
	Written                                                   bool     `json:"written"`
}

// The last step of the handshake, and its reply.
type Ready struct {
	SessionID string `json:"session_id"`
}

// The parameters of `delegation.check`. The job is a delegation, or one of its candidates.
type RecheckParams struct {
	// The verdict that qualifies a patch, in place of a passing check.             
	AtLeast                                                            *AtLeastEnum `json:"at_least"`
	// Default: the delegation's, or else the project's.                            
	Check                                                              *string      `json:"check"`
	CheckTimeout                                                       *float64     `json:"check_timeout"`
	// An id or its start, `last`, `last:FOLDER` or `AGENT@FOLDER`.                 
	JobID                                                              string       `json:"job_id"`
	// Do not run each candidate's tests on its rivals' code.                       
	NoCross                                                            *bool        `json:"no_cross"`
}

// A project's inputs, as absolute paths. A `profile` of an `editor_config` file gives those
// left out.
type RegistryParams struct {
	Cache                                                 *bool             `json:"cache"`
	DefaultClass                                          *string           `json:"default_class"`
	EditorConfig                                          *string           `json:"editor_config"`
	// By class, the `module:function` that makes it.                       
	Factories                                             map[string]string `json:"factories"`
	// Default: tool_internal_args.json beside `tools`.                     
	InternalArgs                                          *string           `json:"internal_args"`
	Mode                                                  *Mode             `json:"mode"`
	Profile                                               *string           `json:"profile"`
	// The interpreter that imports the project's code.                     
	Python                                                *string           `json:"python"`
	ScanDir                                               *string           `json:"scan_dir"`
	ServerName                                            *string           `json:"server_name"`
	Timeout                                               *float64          `json:"timeout"`
	// Without it, each `@mcp_service` function is a tool.                  
	Tools                                                 *string           `json:"tools"`
	Types                                                 []string          `json:"types"`
}

// The parameters of `agents.remove`.
type RemoveAgentParams struct {
	Name string `json:"name"`
}

// The parameters of `registry.render`.
type RenderParams struct {
	Cache                                                 *bool             `json:"cache"`
	// Write nothing; say whether `output` is stale.                        
	Check                                                 *bool             `json:"check"`
	DefaultClass                                          *string           `json:"default_class"`
	EditorConfig                                          *string           `json:"editor_config"`
	// By class, the `module:function` that makes it.                       
	Factories                                             map[string]string `json:"factories"`
	// Default: tool_internal_args.json beside `tools`.                     
	InternalArgs                                          *string           `json:"internal_args"`
	Mode                                                  *Mode             `json:"mode"`
	// Without it, the text is only returned.                               
	Output                                                *string           `json:"output"`
	Profile                                               *string           `json:"profile"`
	// The interpreter that imports the project's code.                     
	Python                                                *string           `json:"python"`
	ScanDir                                               *string           `json:"scan_dir"`
	ServerName                                            *string           `json:"server_name"`
	Template                                              *string           `json:"template"`
	Timeout                                               *float64          `json:"timeout"`
	// Without it, each `@mcp_service` function is a tool.                  
	Tools                                                 *string           `json:"tools"`
	Types                                                 []string          `json:"types"`
	// Further variables for the template.                                  
	Variables                                             map[string]string `json:"variables"`
}

// The result of `registry.render`. With an error among the diagnostics, nothing is rendered.
type RenderedClass struct {
	Diagnostics []Diagnostic `json:"diagnostics"`
	State       State        `json:"state"`
	Text        string       `json:"text"`
}

// The parameters of `gemini.auto_consult`: the reply with which a host's turn is about to
// end.
type ReplyParams struct {
	Cwd                                                     *string `json:"cwd"`
	Question                                                *string `json:"question"`
	Reply                                                   string  `json:"reply"`
	// An id of the host's turn. Each gets one consultation.        
	Turn                                                    *string `json:"turn"`
}

// The parameters of `panels.review`. With no change named, it reviews the uncommitted ones.
type ReviewParams struct {
	// Default: the installed ones.                                                  
	Agents                                                             []string      `json:"agents"`
	// Review the commits since this ref instead.                                    
	Base                                                               *string       `json:"base"`
	// The tests that a fix must not break. Default: the project's.                  
	Check                                                              *string       `json:"check"`
	CheckTimeout                                                       *float64      `json:"check_timeout"`
	Commit                                                             *string       `json:"commit"`
	Cwd                                                                *string       `json:"cwd"`
	// Return at once; `panels.get` has the result later.                            
	Detach                                                             *bool         `json:"detach"`
	Exclude                                                            []string      `json:"exclude"`
	// The least severity that fails the gate.                                       
	FailOn                                                             *FailOnEnum   `json:"fail_on"`
	// Who takes over if an agent cannot. Default: from config.toml.                 
	Fallback                                                           []string      `json:"fallback"`
	// Prove the findings, and gather the tests and fixes as one patch.              
	Fix                                                                *bool         `json:"fix"`
	Focus                                                              *string       `json:"focus"`
	// What the change is for. Default: its commit messages.                         
	Intent                                                             *string       `json:"intent"`
	// Review the patch of a candidate, or a delegation's best.                      
	Job                                                                *string       `json:"job"`
	MaxProofs                                                          *int64        `json:"max_proofs"`
	// End the whole run after this long, waiting included.                          
	MaxSeconds                                                         *float64      `json:"max_seconds"`
	// End the whole run once its agents have used this many tokens.                 
	MaxTokens                                                          *int64        `json:"max_tokens"`
	// The text of a unified diff.                                                   
	Patch                                                              *string       `json:"patch"`
	// Only these files, folders or patterns, from `cwd`.                            
	Paths                                                              []string      `json:"paths"`
	Prove                                                              *bool         `json:"prove"`
	Prover                                                             *string       `json:"prover"`
	// A..B, or A...B.                                                               
	Range                                                              *string       `json:"range"`
	// Only reproduced findings fail the gate.                                       
	ReproducedOnly                                                     *bool         `json:"reproduced_only"`
	// How many must read each file.                                                 
	Require                                                            *RequireUnion `json:"require"`
	// The most rounds of reviewing and mending.                                     
	Rounds                                                             *int64        `json:"rounds"`
	Staged                                                             *bool         `json:"staged"`
	Timeout                                                            *float64      `json:"timeout"`
	// If a quota is spent, wait until it comes back.                                
	WaitForQuota                                                       *bool         `json:"wait_for_quota"`
	// With `base`: the uncommitted changes too.                                     
	WithUncommitted                                                    *bool         `json:"with_uncommitted"`
}

// The parameters of `agents.run` and `jobs.start`.
type RunParams struct {
	Access                                                                 *Access                `json:"access"`
	// NAME or NAME:MODEL. Default: the conversation's, or the default one.                       
	Agent                                                                  *string                `json:"agent"`
	// Only the agent's `supported_args`.                                                         
	Args                                                                   []string               `json:"args"`
	Attachments                                                            []Attachment           `json:"attachments"`
	Conversation                                                           *string                `json:"conversation"`
	// An absolute path. Default: an empty folder.                                                
	Cwd                                                                    *string                `json:"cwd"`
	// How hard the model thinks.                                                                 
	Effort                                                                 *Effort                `json:"effort"`
	// Who takes over if an agent cannot. Default: from config.toml.                              
	Fallback                                                               []string               `json:"fallback"`
	// Files, images, folders or globs, from `cwd`.                                               
	Files                                                                  []string               `json:"files"`
	// Try even if its quota was spent.                                                           
	IgnoreCooldown                                                         *bool                  `json:"ignore_cooldown"`
	// End the whole run after this long, waiting included.                                       
	MaxSeconds                                                             *float64               `json:"max_seconds"`
	// End the whole run once its agents have used this many tokens.                              
	MaxTokens                                                              *int64                 `json:"max_tokens"`
	Model                                                                  *string                `json:"model"`
	Prompt                                                                 string                 `json:"prompt"`
	// False starts the named conversation over.                                                  
	Resume                                                                 *bool                  `json:"resume"`
	// A JSON Schema that the answer must fit.                                                    
	Schema                                                                 map[string]interface{} `json:"schema"`
	SkipGitRepoCheck                                                       *bool                  `json:"skip_git_repo_check"`
	// Instructions in place of the agent's own.                                                  
	SystemPrompt                                                           *string                `json:"system_prompt"`
	// Seconds. Default: 1800.                                                                    
	Timeout                                                                *float64               `json:"timeout"`
	// If a quota is spent, wait until it comes back.                                             
	WaitForQuota                                                           *bool                  `json:"wait_for_quota"`
}

// The daemon's reply to a Client Hello: what the session has been given.
type ServerHello struct {
	Capabilities                         map[string]string `json:"capabilities"`
	Declined                             map[string]string `json:"declined"`
	Limits                               Limits            `json:"limits"`
	// A semantic version, such as 1.0.0.                  
	Protocol                             string            `json:"protocol"`
	Server                               Software          `json:"server"`
	SessionID                            string            `json:"session_id"`
}

// The parameters of `daemon.shutdown`.
type ShutdownParams struct {
	IfIdle *bool `json:"if_idle"`
}

// The result of `daemon.shutdown`.
type ShutdownResult struct {
	Stopping bool `json:"stopping"`
}

// The parameters of `gemini.status`.
type StatusParams struct {
	Cwd *string `json:"cwd"`
}

// The parameters of `jobs.steer`. The job is a question, a candidate, or a delegation for
// all its candidates.
type SteerParams struct {
	// An id or its start, `last`, `last:FOLDER` or `AGENT@FOLDER`.       
	JobID                                                          string `json:"job_id"`
	// The remark for the agent.                                          
	Text                                                           string `json:"text"`
}

// The daemon has begun to stop. It still ends its jobs and answers those who wait for them,
// and then hangs up.
type Stopping struct {
	PID int64 `json:"pid"`
}

// The parameters of `jobs.subscribe`.
type SubscribeParams struct {
	// The last cursor that you have seen, or 0 for all that is kept. Default: from now on.                  
	After                                                                                  *int64            `json:"after"`
	// Only the jobs of exactly this folder.                                                                 
	Cwd                                                                                    *string           `json:"cwd"`
	// Only the jobs that have all these labels.                                                             
	Labels                                                                                 map[string]string `json:"labels"`
}

// The result of `jobs.subscribe`. Every change after `cursor` follows.
type Subscribed struct {
	Cursor int64 `json:"cursor"`
}

// The result of `conversations.get`.
type Transcript struct {
	Name  string     `json:"name"`
	Turns []Exchange `json:"turns"`
}

// The parameters of `agents.usage`.
type UsageParams struct {
	// How far to look back.         
	Days                    *float64 `json:"days"`
}

// The result of `agents.usage`.
type UsageSummary struct {
	Agents []AgentUsage `json:"agents"`
}

// The result of a verification. It has `evidence` once it has completed.
type Verification struct {
	// The run of the check with the change.                
	Check                                   *Check          `json:"check"`
	CheckCommand                            string          `json:"check_command"`
	Evidence                                *Evidence       `json:"evidence"`
	JobID                                   string          `json:"job_id"`
	Message                                 string          `json:"message"`
	Status                                  CandidateStatus `json:"status"`
	Warnings                                []string        `json:"warnings"`
}

// The parameters of `verification.start`. With none of `staged`, `commit`, `range`, `base`,
// `patch` and `job`, the
// change is all that is uncommitted.
type VerifyParams struct {
	// All that has changed since this ref, committed or not.           
	Base                                                       *string  `json:"base"`
	// The command that runs the tests. Default: the project's.         
	Check                                                      *string  `json:"check"`
	// For each run of the check.                                       
	CheckTimeout                                               *float64 `json:"check_timeout"`
	Commit                                                     *string  `json:"commit"`
	Cwd                                                        string   `json:"cwd"`
	// Return at once; `verification.get` has the result later.         
	Detach                                                     *bool    `json:"detach"`
	// A candidate, or a delegation for its best one.                   
	Job                                                        *string  `json:"job"`
	// The text of a unified diff.                                      
	Patch                                                      *string  `json:"patch"`
	// A..B, or A...B.                                                  
	Range                                                      *string  `json:"range"`
	Staged                                                     *bool    `json:"staged"`
}

// The parameters of `agents.keep_warm`.
type WarmParams struct {
	Cwd *string `json:"cwd"`
}

// The parameters of `jobs.watch`. The text is sent from `offset` on.
type WatchParams struct {
	// An id or its start, `last`, `last:FOLDER` or `AGENT@FOLDER`.       
	JobID                                                          string `json:"job_id"`
	// Counted in Unicode code points.                                    
	Offset                                                         *int64 `json:"offset"`
}

type Driver string

const (
	ACP  Driver = "acp"
	File Driver = "file"
)

type Effort string

const (
	EffortHigh   Effort = "high"
	EffortLow    Effort = "low"
	EffortMedium Effort = "medium"
	Max          Effort = "max"
	Minimal      Effort = "minimal"
	Xhigh        Effort = "xhigh"
)

type SkipGitCheckPosition string

const (
	AfterExtraArgs  SkipGitCheckPosition = "after_extra_args"
	BeforeExtraArgs SkipGitCheckPosition = "before_extra_args"
)

type Login string

const (
	Found   Login = "found"
	Missing Login = "missing"
	Unknown Login = "unknown"
)

type ConsultationStatus string

const (
	Disabled      ConsultationStatus = "disabled"
	PurpleError   ConsultationStatus = "error"
	PurpleSuccess ConsultationStatus = "success"
)

type CheckStatus string

const (
	NotRun                 CheckStatus = "not_run"
	Passed                 CheckStatus = "passed"
	PassedWithChangedTests CheckStatus = "passed_with_changed_tests"
	PurpleFailed           CheckStatus = "failed"
)

type AtLeastEnum string

const (
	Broken       AtLeastEnum = "broken"
	Inconclusive AtLeastEnum = "inconclusive"
	Proved       AtLeastEnum = "proved"
	Tested       AtLeastEnum = "tested"
	Untested     AtLeastEnum = "untested"
	Weakened     AtLeastEnum = "weakened"
)

type Change string

const (
	Added    Change = "added"
	Deleted  Change = "deleted"
	Modified Change = "modified"
	Renamed  Change = "renamed"
)

type CandidateStatus string

const (
	Cancelled     CandidateStatus = "cancelled"
	Completed     CandidateStatus = "completed"
	FluffyFailed  CandidateStatus = "failed"
	Interrupted   CandidateStatus = "interrupted"
	PurpleRunning CandidateStatus = "running"
	Queued        CandidateStatus = "queued"
)

type DiagnosticSeverity string

const (
	SeverityError DiagnosticSeverity = "error"
	Warning       DiagnosticSeverity = "warning"
)

type Access string

const (
	AccessRead Access = "read"
	Write      Access = "write"
)

type DecidedBy string

const (
	DecidedByCross    DecidedBy = "cross"
	DecidedByEvidence DecidedBy = "evidence"
	Judge             DecidedBy = "judge"
	OnlyOne           DecidedBy = "only_one"
	Size              DecidedBy = "size"
)

type History string

const (
	New        History = "new"
	StillThere History = "still_there"
)

type Origin string

const (
	AlreadyThere Origin = "already_there"
	Introduced   Origin = "introduced"
)

type ProofStatus string

const (
	Disputed   ProofStatus = "disputed"
	NotTried   ProofStatus = "not_tried"
	Reproduced ProofStatus = "reproduced"
	Unproven   ProofStatus = "unproven"
)

type ProofVerdict string

const (
	Intended   ProofVerdict = "intended"
	Real       ProofVerdict = "real"
	Untestable ProofVerdict = "untestable"
	Wrong      ProofVerdict = "wrong"
)

type FailOnEnum string

const (
	Critical       FailOnEnum = "critical"
	Info           FailOnEnum = "info"
	SeverityHigh   FailOnEnum = "high"
	SeverityLow    FailOnEnum = "low"
	SeverityMedium FailOnEnum = "medium"
)

type Stopped string

const (
	Budget Stopped = "budget"
	Clean  Stopped = "clean"
	Rounds Stopped = "rounds"
	Stuck  Stopped = "stuck"
)

type StoppedBy string

const (
	MaxSeconds StoppedBy = "max_seconds"
	MaxTokens  StoppedBy = "max_tokens"
)

type Action string

const (
	ActionRead Action = "read"
	Command    Action = "command"
	Edit       Action = "edit"
	Other      Action = "other"
	Search     Action = "search"
)

type LogEntryStatus string

const (
	FluffyError   LogEntryStatus = "error"
	FluffySuccess LogEntryStatus = "success"
)

type ConsensusType string

const (
	Majority      ConsensusType = "majority"
	Supermajority ConsensusType = "supermajority"
	Unanimous     ConsensusType = "unanimous"
)

type Vote string

const (
	Abstain  Vote = "abstain"
	Agree    Vote = "agree"
	Disagree Vote = "disagree"
)

type MeetingStatus string

const (
	Consensus      MeetingStatus = "consensus"
	FluffyRunning  MeetingStatus = "running"
	NoConsensus    MeetingStatus = "no_consensus"
	TentacledError MeetingStatus = "error"
	Waiting        MeetingStatus = "waiting"
)

type ReviewerStatus string

const (
	Ok              ReviewerStatus = "ok"
	TentacledFailed ReviewerStatus = "failed"
	Unreadable      ReviewerStatus = "unreadable"
)

type Mode string

const (
	AST     Mode = "ast"
	Hybrid  Mode = "hybrid"
	Runtime Mode = "runtime"
)

type State string

const (
	Refused   State = "refused"
	Rendered  State = "rendered"
	Stale     State = "stale"
	Unchanged State = "unchanged"
	Written   State = "written"
)

type RequireEnum string

const (
	All RequireEnum = "all"
)

type ID struct {
	Double  *float64
	Integer *int64
	String  *string
}

type Timestamp struct {
	Double *float64
	String *string
}

// How many must read each file.
type RequireUnion struct {
	Enum    *RequireEnum
	Integer *int64
}
